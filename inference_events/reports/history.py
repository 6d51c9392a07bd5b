"""Which model each behavior had, and what changed from one span to the next.

A *version* is a game's behavior with one model and one set of specs. A *span* is a run of one
version's slices. It ends where another version's slice falls into the gap before the next.
"""

from dataclasses import replace

from sqlalchemy import CTE, case, func, or_, select

from inference_events.records.origins import AGENT_ORIGINS
from inference_events.reports.request import Request
from inference_events.reports.selection import Selection
from inference_events.reports.slices import MAX_SPANS, in_order, overlaps, slices
from inference_events.reports.sql import (
    Column,
    Statement,
    columns,
    flag,
    greatest,
    nulls_last,
    step,
    sums,
    whole_span,
)
from inference_events.store.sql import later

_FACTS = """behavior_key behavior_hash behavior_name game_hash game_name model_hash
    architecture_hash is_use"""
_SHOWN = """behavior_hash behavior_name model_hash change swap_back side_by_side in_place
    first_seen last_seen events uses game_hash game_name"""
_ORDER = "behavior_name behavior_hash game_name game_hash first_seen last_seen version"


def history(request: Request) -> Statement:
    """Files and checkpoints are no uses, and count only if they are asked for by their origin."""
    # The other models end this one's spans, so the filter on the model comes last.
    selection = Selection(
        replace(request.filters, model=None), uses_only=not request.filters.origin
    )
    setups = _versioned(selection)
    spans = _described(selection, setups, _spans(slices(selection, setups)))
    is_back = spans.c.first_seen > func.min(spans.c.first_seen).over(partition_by=spans.c.version)
    compared = step(
        "compared",
        select(
            spans,
            _change(spans).label("change"),
            flag(is_back).label("swap_back"),
            flag(_is_side_by_side(spans)).label("side_by_side"),
        ),
    )
    return (
        select(*columns(compared, _SHOWN))
        .where(request.filters.is_model(compared.c.model_hash))
        .order_by(*nulls_last(compared, _ORDER))
    )


def _versioned(selection: Selection) -> CTE:
    """Each setup with its `version`.

    A setup `is_build` if it is of a build that players keep running, whatever has shipped since.
    """
    matching, totals = selection.matching, selection.totals
    setup = matching.c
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
        ).select_from(selection.with_totals),
    )
    order = asked.c.behavior_key, asked.c.model_hash, asked.c.agent_spec.nulls_first()
    version = func.dense_rank().over(order_by=order).label("version")
    return step("versioned", select(asked, version).where(asked.c.is_overruled == 0))


def _spans(parts: CTE) -> CTE:
    part = parts.c
    own_end = func.lag(part.last_seen).over(partition_by=part.version, order_by=part.first_seen)
    is_return = (func.lag(part.first_seen).over(**in_order(parts)) > own_end) & (
        func.lag(part.last_seen).over(**in_order(parts)) < part.first_seen
    )
    marked = step("returns", select(parts, flag(is_return).label("is_return")))
    returns, version = func.sum(marked.c.is_return), marked.c.version
    so_far = returns.over(partition_by=version, order_by=marked.c.first_seen)
    number = case((returns.over(partition_by=version) < MAX_SPANS, so_far))
    numbered = step("numbered", select(marked, number.label("span")))
    ends = whole_span(numbered)[0], func.max(numbered.c.last_event).label("last_seen")
    spans = select(numbered.c.version, *sums(numbered, "events"), *ends)
    return step("spans", spans.group_by(numbered.c.version, numbered.c.span))


def _described(selection: Selection, setups: CTE, spans: CTE) -> CTE:
    """A project's event has one time, but its span lasts for as long as `ingest` finds it."""
    filters, located = selection.filters, selection.located
    last_found = case((filters.in_time(located.c.last_seen), located.c.last_seen))
    found = step(
        "found",
        select(
            setups.c.version,
            located.c.occurred_at,
            flag(located.c.ended_at.is_(None)).label("in_place"),
            last_found.label("last_seen"),
        )
        .join_from(located, setups, setups.c.setup_id == located.c.setup_id)
        .where(filters.locates_labelled(located.c)),
    )
    is_within = found.c.occurred_at.between(spans.c.first_seen, spans.c.last_seen)
    of_setups = select(setups.c.version, *greatest(setups, f"{_FACTS} agent_spec graph_spec"))
    versions = step("versions", of_setups.group_by(setups.c.version))
    return step(
        "described",
        select(
            versions,
            *columns(spans, "events first_seen"),
            later(spans.c.last_seen, func.max(found.c.last_seen)).label("last_seen"),
            (spans.c.events * versions.c.is_use).label("uses"),
            func.coalesce(func.max(found.c.in_place), 0).label("in_place"),
        )
        .outerjoin_from(spans, found, (found.c.version == spans.c.version) & is_within)
        .join(versions, versions.c.version == spans.c.version)
        .group_by(*versions.c, *spans.c),
    )


def _change(spans: CTE) -> Column:
    span = spans.c

    def before(column: Column) -> Column:
        return func.lag(column).over(**in_order(spans))

    has_new_specs = or_(*(before(spec) != spec for spec in (span.agent_spec, span.graph_spec)))
    return case(
        (before(span.model_hash).is_(None), "first"),
        (has_new_specs, "new specs"),
        (before(span.model_hash) == span.model_hash, "same model"),
        (before(span.architecture_hash) == span.architecture_hash, "new weights"),
        (before(span.architecture_hash) != span.architecture_hash, "new network"),
        else_="unknown",
    )


def _is_side_by_side(spans: CTE) -> Column:
    """A span that is still in place also runs beside every later one."""
    in_place, window = spans.c.in_place, in_order(spans)
    return or_(
        overlaps(spans),
        (in_place != 0) & func.lead(spans.c.version).over(**window).is_not(None),
        func.sum(in_place).over(**window) > in_place,
    )
