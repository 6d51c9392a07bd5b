"""A *version* is a game's behavior with one model and one set of specs."""

from typing import Any, NamedTuple

from sqlalchemy import CTE, FromClause, case, func, select

from inference_events.records.origins import AGENT_ORIGINS
from inference_events.reports.selection import Selection
from inference_events.reports.sql import columns, flag, greatest, step, sums, whole_span
from inference_events.store.filters import Condition

_FACTS = """behavior_key behavior_hash behavior_name game_hash game_name model_hash
    architecture_hash is_use"""


class Versions(NamedTuple):
    """`setups` gives each setup its `version`, and `totals` has a row for each version.

    A setup `is_build` if it is of a build that players keep running, whatever has shipped since.
    """

    setups: CTE
    totals: CTE


def versions(selection: Selection) -> Versions:
    return versions_of(_setups(selection))


def versions_of(setups: CTE) -> Versions:
    totals = step(
        f"{setups.name}_totals",
        select(
            setups.c.version,
            *greatest(setups, f"{_FACTS} agent_spec graph_spec"),
            *sums(setups, "events"),
            *whole_span(setups),
        ).group_by(setups.c.version),
    )
    return Versions(setups, totals)


def in_order(spans: FromClause) -> dict[str, Any]:
    """The window of one behavior's spans of time."""
    order = columns(spans, "first_seen last_seen version")
    return {"partition_by": spans.c.behavior_key, "order_by": order}


def overlaps(spans: FromClause) -> Condition:
    """Another of the behavior's spans has some time in common with this one."""
    next_start = func.lead(spans.c.first_seen).over(**in_order(spans))
    latest_end = func.max(spans.c.last_seen).over(**in_order(spans), rows=(None, -1))
    return (next_start <= spans.c.last_seen) | (latest_end >= spans.c.first_seen)


def _setups(selection: Selection) -> CTE:
    matching, totals = selection.matching, selection.totals
    setup = matching.c
    source: FromClause = matching
    if totals is not matching:
        source = matching.join(totals, totals.c.setup_id == setup.setup_id)
    given_spec = case((setup.spec_origin == "agent", setup.spec_id))
    least, most = (
        extreme(given_spec).over(partition_by=[setup.behavior_key, setup.model_hash])
        for extreme in (func.min, func.max)
    )
    is_build = (setup.origin == "live") | ((setup.origin == "log") & setup.release.is_not(None))
    # Where the studio's own events tell a behavior's history, what players say has no part in it.
    is_own = flag(setup.origin.in_([*AGENT_ORIGINS, "record"]))
    has_own = func.max(is_own).over(partition_by=setup.behavior_key)
    asked = step(
        "asked",
        select(
            *columns(matching, f"setup_id release_key {_FACTS}"),
            flag(is_build).label("is_build"),
            flag((setup.origin == "live") & (has_own != 0)).label("is_overruled"),
            totals.c.event_count.label("events"),
            *columns(totals, "first_seen last_seen"),
            # A use without an agent is no change from one with it, unless agents differ.
            func.coalesce(given_spec, case((least == most, least))).label("agent_spec"),
            case((setup.spec_origin == "model", setup.spec_id)).label("graph_spec"),
        ).select_from(source),
    )
    order = asked.c.behavior_key, asked.c.model_hash, asked.c.agent_spec.nulls_first()
    version = func.dense_rank().over(order_by=order).label("version")
    return step("versioned", select(asked, version).where(asked.c.is_overruled == 0))
