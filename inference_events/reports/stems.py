"""A model file's event has the file's stem for a behavior, which is a guess."""

from sqlalchemy import CTE, case, select, union

from inference_events.origins import AGENT_ORIGINS
from inference_events.reports.selection import Selection
from inference_events.reports.sql import columns, step
from inference_events.store import views

_KEPT = """model_hash game_hash game_name origin is_use run_hash training_step weight_size_bytes
    framework events uses first_seen last_seen"""


def without_stems(selection: Selection) -> CTE:
    """`selection.counted`, with no behavior where a project's agents name others than the stem."""
    counted, setups = selection.counted, selection.setups
    stated = step(
        "stated",
        select(*columns(setups, "origin behavior_key game_hash model_hash"))
        .distinct()
        .where(setups.c.origin != "file"),
    )
    is_agent = stated.c.origin.in_(AGENT_ORIGINS)
    # An agent whose model is missing has a finding, and no event.
    games = union(select(stated.c.game_hash).where(is_agent), select(views.findings.c.game_hash))
    is_overruled = counted.c.behavior_key.not_in(select(stated.c.behavior_key).distinct()) & (
        counted.c.model_hash.in_(select(stated.c.model_hash).where(is_agent))
        | counted.c.game_hash.in_(games)
    )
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
