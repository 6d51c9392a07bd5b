"""A model file's event has the file's stem for a behavior, which is a guess."""

from sqlalchemy import CTE, case, select, union

from inference_events.records.origins import AGENT_ORIGINS
from inference_events.reports.selection import keyed_setups
from inference_events.store import views
from inference_events.store.steps import step


def without_stems(counted: CTE) -> CTE:
    """A `Selection`'s counts, with no behavior where a project's agents name other ones."""
    setup = views.setups.c
    others = keyed_setups("behavior_hash").where(setup.origin.not_in(["file", "live"]))
    stated = others.with_only_columns(others.selected_columns.behavior_key).distinct()
    placed = select(setup.game_hash, setup.model_hash).where(setup.origin.in_(AGENT_ORIGINS))
    agents = step("agents", placed.distinct())
    # An agent whose model is missing has a finding, and no event.
    games = union(select(agents.c.game_hash), select(views.findings.c.game_hash))
    is_guess = (counted.c.origin == "file") & counted.c.behavior_key.not_in(stated)
    is_placed = counted.c.model_hash.in_(select(agents.c.model_hash))
    is_overruled = is_guess & (is_placed | counted.c.game_hash.in_(games))
    shown = (
        case((is_overruled, None), else_=column).label(column.name)
        if column.name.startswith("behavior_")
        else column
        for column in counted.c
    )
    return select(*shown).cte("named")
