"""The counts that spare reports a scan: for each setup, by day and in all."""

from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, FromClause, func, literal, select

from inference_events.records.rows import EventRow
from inference_events.store.catalog.tables import setups
from inference_events.store.database import Row, Transaction, span_of
from inference_events.store.sql import clock_of, day_of, earlier, later, time_at
from inference_events.store.streams.stream import Stream
from inference_events.store.streams.tables import daily_usage, last_clock

if TYPE_CHECKING:
    from inference_events.store.streams.setups import Setup

# For each setup: a number of events, and their first and last time.
Totals = dict[int, tuple[int, str, str]]

_TOTALS = ("event_count", "first_seen", "last_seen")
_EVENTS_AT_ONCE = 50_000

_usage = daily_usage.c
_time, _setup_id = attrgetter("occurred_at"), attrgetter("setup_id")


def add(
    tx: Transaction, stream: Stream, events: Sequence[EventRow], its_setups: Sequence["Setup"]
) -> Totals:
    """Count new events, and return each setup's share of them."""
    for count in stream.counts:
        count.add(tx, events, its_setups)
    events = sorted(events, key=_time)
    _add_days(tx, stream, events, are_archived=False)
    return _totals(events)


def _add_days(
    tx: Transaction, stream: Stream, events: Sequence[EventRow], *, are_archived: bool
) -> None:
    """The events are in order of time."""
    rows: list[Row] = []
    start = 0
    while start < len(events):
        day = events[start].day
        end = bisect(events, span_of(day)[1], start, key=_time)
        for key, (n, first, last) in sorted(_totals(events[start:end]).items()):
            clocks = first[11:-1], last[11:-1] if n > 1 else None
            rows.append((day, key, n, *clocks, stream.kind, n * are_archived))
        start = end
    tx.merge(daily_usage, rows, _days_added_up)


def lacking_sessions(events: Sequence[EventRow]) -> set[int]:
    return {event.setup_id for event in events if not event.session_id}


def note_archived(tx: Transaction, stream: Stream, counts: Counter[tuple[str, int]]) -> None:
    """So many events of each day and setup have moved to the archive."""
    rows = [(*key, 0, "00:00:00", None, stream.kind, n) for key, n in counts.items()]
    tx.merge(daily_usage, rows, _more_archived)


def _totals(events: Sequence[EventRow]) -> Totals:
    """They are in order of time, and a dictionary keeps the last value that a key is given."""
    setup_ids, times = list(map(_setup_id, events)), list(map(_time, events))
    counts = Counter(setup_ids)
    firsts = dict(zip(reversed(setup_ids), reversed(times), strict=True))
    lasts = dict(zip(setup_ids, times, strict=True))
    return {key: (count, firsts[key], lasts[key]) for key, count in counts.items()}


def added_up(stored: FromClause, new: FromClause) -> dict[str, ColumnElement[Any]]:
    """The `Update` of a setup's totals."""
    return {
        "event_count": stored.c.event_count + new.c.event_count,
        "first_seen": earlier(stored.c.first_seen, new.c.first_seen),
        "last_seen": later(stored.c.last_seen, new.c.last_seen),
        "lacks_sessions": stored.c.lacks_sessions.bitwise_or(new.c.lacks_sessions),
    }


def _days_added_up(stored: FromClause, new: FromClause) -> dict[str, ColumnElement[Any]]:
    return {
        "event_count": stored.c.event_count + new.c.event_count,
        **_more_archived(stored, new),
        "first_clock": earlier(stored.c.first_clock, new.c.first_clock),
        "last_clock": later(last_clock(stored), last_clock(new)),
    }


def _more_archived(stored: FromClause, new: FromClause) -> dict[str, ColumnElement[Any]]:
    return {"archived_count": stored.c.archived_count + new.c.archived_count}


def count_again(
    tx: Transaction,
    stream: Stream,
    days: tuple[str, str],
    setup_ids: Collection[int],
    archived: Iterable[Sequence[EventRow]] = (),
) -> None:
    """Make these setups' counts true again, after some of their events on these days have gone.

    `archived` are those that the archive still has.
    """
    is_asked = _usage.day.between(*days) & tx.among(_usage.setup_id, setup_ids)
    tx.execute(daily_usage.delete().where(is_asked, _usage.kind == stream.kind))
    event = stream.rows.c
    group = day_of(event.occurred_at), event.setup_id
    ends = (clock_of(end(event.occurred_at)) for end in (func.min, func.max))
    left = (
        select(*group, func.count(), *ends, literal(stream.kind), literal(0))
        .where(event.occurred_at.between(*span_of(*days)), tx.among(event.setup_id, setup_ids))
        .group_by(*group)
    )
    tx.execute(daily_usage.insert().from_select(_usage.keys(), left))
    for events in archived:
        _add_days(tx, stream, sorted(events, key=_time), are_archived=True)
        tx.flush()


def count_everything(tx: Transaction, stream: Stream) -> None:
    """Count what format 0007 did not, from all of a stream's events."""
    days = select(_usage.day).where(_usage.kind == stream.kind).distinct().order_by(_usage.day)
    lacking: set[int] = set()
    for day in tx.execute(days).scalars().all():
        of_day = stream.of_day(day)
        stored = tx.execute(of_day.execution_options(yield_per=_EVENTS_AT_ONCE)).partitions()
        rows = ([stream.row(*row) for row in part] for part in stored)
        for events in chain(tx.archive.find(tx, stream.kind, [day]), rows):
            for count in stream.counts:
                count.add(tx, events, ())
            tx.flush()
            lacking |= lacking_sessions(events)
    tx.execute(setups.update().where(tx.among(setups.c.id, lacking)).values(lacks_sessions=1))


def total_again(tx: Transaction, setup_ids: Collection[int]) -> None:
    """Add these setups' days up again. One that has no events left is removed."""
    first_seen = time_at(_usage.day, _usage.first_clock)
    last_seen = time_at(_usage.day, last_clock())
    left = (
        select(
            _usage.setup_id,
            func.sum(_usage.event_count).label("event_count"),
            func.min(first_seen).label("first_seen"),
            func.max(last_seen).label("last_seen"),
        )
        .where(tx.among(_usage.setup_id, setup_ids))
        .group_by(_usage.setup_id)
        .subquery()
    )
    asked = tx.among(setups.c.id, setup_ids)
    tx.execute(setups.update().where(asked).values(event_count=0))
    totals = {name: left.c[name] for name in _TOTALS}
    tx.execute(setups.update().where(setups.c.id == left.c.setup_id).values(totals))
    tx.execute(setups.delete().where(asked, setups.c.event_count == 0))
