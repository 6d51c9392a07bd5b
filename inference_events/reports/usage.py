"""Events over time. Each event is in exactly one row, so the rows add up to the total."""

from collections.abc import Sequence

from sqlalchemy import CTE, FromClause, Text, case, cast, func, select

from inference_events.records.origins import SCANNED_ORIGINS
from inference_events.reports import labels
from inference_events.reports.request import DIMENSIONS, Period, Request
from inference_events.reports.selection import Selection, is_whole_day
from inference_events.store import views
from inference_events.store.filters import Condition, spellings_of
from inference_events.store.portable import CrossJoin, given
from inference_events.store.sql import release_key
from inference_events.store.steps import Column, Statement, columns, one_spelling, step, total


def usage(request: Request, *, reported_only: bool = False) -> Statement:
    selection = Selection(request.filters, uses_only=reported_only)
    matching = selection.matching
    counts = selection.totals if request.per is Period.TOTAL else selection.daily()
    if "release" in request.by:
        is_own = counts is matching
        matching = _with_one_spelling(matching, request.by)
        counts = matching if is_own else counts
    keys = [split.partition(":")[2] for split in request.by if split.startswith("label")]
    if keys:
        counts = labels.split(selection, counts, keys)
    label_names = iter(labels.names(keys))
    parts: list[Column] = []
    for split in request.by:
        if split.startswith("label"):
            parts.append(counts.c[next(label_names)])
        else:
            parts += (matching.c[source].label(name) for name, source in DIMENSIONS[split].items())
    period = _period(counts, request.per)
    events = total(counts.c.event_count).label("events")
    uses = total(counts.c.event_count * matching.c.is_use).label("uses")
    rows = select(*period, *parts, events, uses)
    if counts is not matching:
        rows = rows.select_from(CrossJoin(counts, matching))
        rows = rows.where(matching.c.setup_id == counts.c.setup_id)
    if reported_only:
        rows = rows.where(_is_reported(matching))
    if period or parts:
        rows = rows.group_by(*period, *parts).having(func.sum(counts.c.event_count) > 0)
    return rows.order_by(*period, events.desc(), *(part.nulls_last() for part in parts))


def uses(request: Request) -> Statement:
    """`usage` of the uses that a running game, a log or `record` has reported."""
    rows = usage(request, reported_only=True)
    return rows.with_only_columns(*(c for c in rows.selected_columns if c.name != "events"))


def uses_by_series(values: Sequence[str | None], request: Request) -> Statement:
    """`uses` for each `day` and `series`: the place of a value in `values`, or after them all."""
    day, stated, count = uses(request).order_by(None).subquery("all_values").c
    value: Column = stated
    if request.by == ("release",):  # Under other times it may have another spelling.
        value, values = release_key(value), [item and spellings_of(item)[0] for item in values]
    places = (
        (value.is_(None) if item is None else value == given(item), place)
        for place, item in enumerate(values)
    )
    series = case(*places, else_=len(values)).label("series")
    placed = select(day, series, count).subquery("placed").c
    return select(placed.day, placed.series, total(placed.uses).label("uses")).group_by(
        placed.day, placed.series
    )


def reach(counts: int, request: Request) -> Statement:
    """The first use, and the `last_unread` day if only so many daily counts are read."""
    matching = Selection(request.filters, uses_only=True).matching
    setup = select(matching).where(_is_reported(matching)).cte("reported").c
    counted = views.daily_usage_by_setup.c
    latest = select(counted.day).where(
        counted.setup_id.in_(select(setup.setup_id)), is_whole_day(request.filters, counted.day)
    )
    unread = latest.order_by(counted.day.desc()).limit(1).offset(counts)
    return select(
        select(func.min(setup.first_seen)).label("first_seen"), unread.label("last_unread")
    )


def _is_reported(setups: FromClause) -> Condition:
    return setups.c.origin.not_in(SCANNED_ORIGINS)


def _with_one_spelling(setups: CTE, splits: Sequence[str]) -> CTE:
    """A tag's `v1.4` and a running game's `1.4` are one release, as they are to the filter."""
    others = [name for split in splits for name in DIMENSIONS.get(split, {}).values()]
    kept = (setups.c[name] for name in others if name not in ("release", "origin"))
    counts = columns(setups, "setup_id is_use event_count origin")
    return step("spelled", select(*counts, *kept, one_spelling(setups)))


def _period(counts: FromClause, per: Period) -> list[Column]:
    match per:
        case Period.DAY:
            return [counts.c.day]
        case Period.MONTH:
            return [func.substr(cast(counts.c.day, Text), 1, len("2026-01")).label("month")]
        case Period.TOTAL:
            return []
