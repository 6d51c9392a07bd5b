"""Which model each behavior had, and what changed from one span to the next.

A *version* is a game's behavior with one model and one set of specs. A *span* is a run of one
version's slices. It ends where another version's slice falls into the gap before the next.
"""

from dataclasses import replace
from functools import partial

from sqlalchemy import CTE, case, func, or_, select

from inference_events.records.origins import AGENT_ORIGINS
from inference_events.reports.request import Request
from inference_events.reports.selection import Selection, keyed_setups
from inference_events.reports.slices import MAX_SPANS, in_order, overlaps, slices
from inference_events.store.filters import Filters
from inference_events.store.portable import given
from inference_events.store.sql import later
from inference_events.store.steps import (
    Column,
    Statement,
    columns,
    flag,
    greatest,
    nulls_last,
    step,
    sums,
)

_FACTS = """behavior_key behavior_hash behavior_name game_hash game_name model_hash
    architecture_hash is_use"""
_SHOWN = """behavior_hash behavior_name model_hash change swap_back side_by_side in_place
    first_seen last_seen events uses game_hash game_name previous_model_hash"""
_SETUP = """origin is_use release release_key behavior_hash behavior_name model_hash
    architecture_hash spec_id spec_origin event_count first_seen"""
_ORDER = "began turn last_seen version"


def history(request: Request) -> Statement:
    """Files and checkpoints are no uses, and count only if they are asked for by their origin."""
    # The other models end this one's spans, so the filter on the model comes last.
    selection = Selection(
        replace(request.filters, model=None), uses_only=not request.filters.origin
    )
    setups = _versioned(selection)
    spans = _described(selection, setups, _spans(slices(selection, setups)))
    compared = step(
        "compared",
        select(
            spans,
            _change(spans).label("change"),
            _before(spans, spans.c.model_hash).label("previous_model_hash"),
            flag(_before(spans, spans.c.version, within="version").is_not(None)).label("swap_back"),
        ),
    )
    shown = select(compared, flag(_is_side_by_side(compared)).label("side_by_side"))
    rows = shown.where(compared.c.events > 0).subquery("shown")
    return (
        select(*columns(rows, _SHOWN))
        .where(request.filters.is_model(rows.c.model_hash))
        .order_by(*nulls_last(rows, f"behavior_name behavior_hash game_name game_hash {_ORDER}"))
    )


def _versioned(selection: Selection) -> CTE:
    """Each setup with its `version`.

    A setup `is_build` if it is of a build that players keep running, whatever has shipped since.
    Those and the agents of releases stay where the filters leave them no events, so that no filter
    changes what a release came after.
    """
    filters, totals = selection.filters, selection.totals
    whole = Filters(game=filters.game, behavior=filters.behavior, privacy=filters.privacy)
    setups = keyed_setups(_SETUP)
    setup = setups.selected_columns
    setups = setups.where(
        whole.is_game(setup.game_hash),
        whole.is_behavior(setup.behavior_hash),
        setup.origin == given(filters.origin) if filters.origin else setup.is_use != 0,
    )
    every = step("of_behaviors", setups)
    setup, is_hidden = every.c, totals.c.setup_id.is_(None)
    given_spec = case((setup.spec_origin == "agent", setup.spec_id))
    least, most = (
        extreme(given_spec).over(partition_by=[setup.behavior_key, setup.model_hash])
        for extreme in (func.min, func.max)
    )
    is_live, is_agent = setup.origin == "live", setup.origin.in_(AGENT_ORIGINS)
    is_released = setup.release.is_not(None) & ((setup.origin == "log") | (is_agent & is_hidden))
    # Where the studio's own events tell a behavior's history, what players say has no part in it.
    is_own = flag((is_agent | (setup.origin == "record")) & ~is_hidden)
    has_own = func.max(is_own).over(partition_by=setup.behavior_key) != 0
    asked = step(
        "asked",
        select(
            *columns(every, f"setup_id release_key {_FACTS}"),
            flag(is_live | is_released).label("is_build"),
            flag((is_live & has_own) | (is_agent & ~has_own)).label("is_overruled"),
            func.coalesce(totals.c.event_count, 0).label("events"),
            *columns(totals, "first_seen last_seen"),
            setup.event_count.label("all_events"),
            setup.first_seen.label("launched"),
            # A use without an agent is no change from one with it, unless agents differ.
            func.coalesce(given_spec, case((least == most, least))).label("agent_spec"),
            case((setup.spec_origin == "model", setup.spec_id)).label("graph_spec"),
        )
        .outerjoin_from(every, totals, totals.c.setup_id == setup.setup_id)
        .where(~is_hidden | is_live | is_released),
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
    spans = select(
        numbered.c.version,
        *sums(numbered, "events"),
        func.min(numbered.c.first_event).label("first_seen"),
        func.max(numbered.c.last_event).label("last_seen"),
        func.min(numbered.c.first_seen).label("began"),
        func.min(numbered.c.turn).label("turn"),
    )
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
        .where(setups.c.events > 0, filters.locates_labelled(located.c)),
    )
    is_within = found.c.occurred_at.between(spans.c.first_seen, spans.c.last_seen)
    of_setups = select(setups.c.version, *greatest(setups, f"{_FACTS} agent_spec graph_spec"))
    versions = step("versions", of_setups.group_by(setups.c.version))
    return step(
        "described",
        select(
            versions,
            *columns(spans, "events first_seen began turn"),
            later(spans.c.last_seen, func.max(found.c.last_seen)).label("last_seen"),
            (spans.c.events * versions.c.is_use).label("uses"),
            func.coalesce(func.max(found.c.in_place), 0).label("in_place"),
        )
        .outerjoin_from(spans, found, (found.c.version == spans.c.version) & is_within)
        .join(versions, versions.c.version == spans.c.version)
        .group_by(*versions.c, *spans.c),
    )


def _before(spans: CTE, column: Column, within: str = "behavior_key") -> Column:
    return func.lag(column).over(partition_by=spans.c[within], order_by=nulls_last(spans, _ORDER))


def _change(spans: CTE) -> Column:
    span, before = spans.c, partial(_before, spans)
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
