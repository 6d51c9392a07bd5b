"""A model file's event has the file's stem for a behavior, which is a guess."""

from sqlalchemy import CTE, case, select, union

from inference_events.records.origins import AGENT_ORIGINS
from inference_events.reports.selection import Selection, keyed_setups
from inference_events.reports.sql import columns, step
from inference_events.store import views

_KEPT = """setup_id model_hash game_hash game_name origin is_use run_hash training_step
    weight_size_bytes framework events uses first_seen last_seen"""


def without_stems(selection: Selection) -> CTE:
    """`selection.counted`, with no behavior where a project's agents name others than the stem."""
    counted, setup = selection.counted, views.setups.c
    others = keyed_setups("behavior_hash").where(setup.origin.not_in(["file", "live"]))
    stated = others.with_only_columns(others.selected_columns.behavior_key).distinct()
    placed = select(setup.game_hash, setup.model_hash).where(setup.origin.in_(AGENT_ORIGINS))
    agents = step("agents", placed.distinct())
    # An agent whose model is missing has a finding, and no event.
    games = union(select(agents.c.game_hash), select(views.findings.c.game_hash))
    is_guess = (counted.c.origin == "file") & counted.c.behavior_key.not_in(stated)
    is_placed = counted.c.model_hash.in_(select(agents.c.model_hash))
    is_overruled = is_guess & (is_placed | counted.c.game_hash.in_(games))
    marked = step(
        "marked",
        select(
            *columns(counted, f"{_KEPT} behavior_hash behavior_name"),
            case((is_overruled, None), else_=counted.c.behavior_key).label("behavior_key"),
        ),
    )
    behavior = (
        case((marked.c.behavior_key.is_not(None), column)).label(column.name)
        for column in columns(marked, "behavior_hash behavior_name")
    )
    return select(*columns(marked, f"{_KEPT} behavior_key"), *behavior).cte("named")
