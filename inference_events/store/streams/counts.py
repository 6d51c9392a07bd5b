"""The counts that spare reports a scan: for each setup, by day and in all."""

from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, FromClause, case, func, select

from inference_events.store.catalog.tables import daily_usage, occurrences, setups
from inference_events.store.database import Row, Transaction
from inference_events.store.sql import clock_of, day_of, time_at

# For each setup: a number of events, and their first and last time.
Totals = dict[int, tuple[int, str, str]]

_TOTALS = ("event_count", "first_seen", "last_seen")


def add(tx: Transaction, events: Sequence[Row]) -> Totals:
    """Count new rows of `tables.occurrences` by day, and return each setup's share of them."""
    events = sorted(events, key=itemgetter(1))
    times, setup_ids = list(map(itemgetter(1), events)), list(map(itemgetter(3), events))
    rows: list[Row] = []
    start = 0
    while start < len(times):
        day = times[start][:10]
        end = bisect(times, f"{day}U", start)  # The next letter after a time's T.
        rows += _rows_of(day, _totals(setup_ids[start:end], times[start:end]))
        start = end
    tx.merge(daily_usage, rows, _days_added_up)
    return _totals(setup_ids, times)


def _rows_of(day: str, totals: Totals) -> list[Row]:
    return [
        (day, setup_id, count, first[11:-1], last[11:-1] if count > 1 else None)
        for setup_id, (count, first, last) in sorted(totals.items())
    ]


def _totals(setup_ids: list[int], times: list[str]) -> Totals:
    """`times` are in order, and a dictionary keeps the last value that it is given for a key."""
    counts = Counter(setup_ids)
    firsts = dict(zip(reversed(setup_ids), reversed(times), strict=True))
    lasts = dict(zip(setup_ids, times, strict=True))
    return {key: (count, firsts[key], lasts[key]) for key, count in counts.items()}


def added_up(stored: FromClause, new: FromClause) -> dict[str, ColumnElement[Any]]:
    """The `Update` of a setup's totals."""
    return {
        "event_count": stored.c.event_count + new.c.event_count,
        "first_seen": _earlier(stored.c.first_seen, new.c.first_seen),
        "last_seen": _later(stored.c.last_seen, new.c.last_seen),
    }


def _days_added_up(stored: FromClause, new: FromClause) -> dict[str, ColumnElement[Any]]:
    return {
        "event_count": stored.c.event_count + new.c.event_count,
        "first_clock": _earlier(stored.c.first_clock, new.c.first_clock),
        "last_clock": _later(_last_clock(stored), _last_clock(new)),
    }


def _last_clock(usage: FromClause) -> ColumnElement[Any]:
    return func.coalesce(usage.c.last_clock, usage.c.first_clock)


def _earlier(one: ColumnElement[Any], other: ColumnElement[Any]) -> ColumnElement[Any]:
    return case((other < one, other), else_=one)


def _later(one: ColumnElement[Any], other: ColumnElement[Any]) -> ColumnElement[Any]:
    return case((other > one, other), else_=one)


def count_again(tx: Transaction, first_day: str, last_day: str, setup_ids: Collection[int]) -> None:
    """Make these setups' counts true again, after some of their events on these days have gone."""
    tx.execute(
        daily_usage.delete().where(
            daily_usage.c.day.between(first_day, last_day),
            tx.among(daily_usage.c.setup_id, setup_ids),
        )
    )
    time, day = occurrences.c.occurred_at, day_of(occurrences.c.occurred_at)
    ends = func.min(time), func.max(time)
    left = (
        select(day, occurrences.c.setup_id, func.count(), *map(clock_of, ends))
        .where(time.between(f"{first_day}T00:00:00.000000Z", f"{last_day}T23:59:59.999999Z"))
        .where(tx.among(occurrences.c.setup_id, setup_ids))
        .group_by(day, occurrences.c.setup_id)
    )
    tx.execute(daily_usage.insert().from_select(daily_usage.c.keys(), left))


def count_archived(tx: Transaction, day: str, events: Iterable[Sequence[Row]]) -> None:
    """After `count_again`, which sees only the store, add a day's events that are archived."""
    usage = daily_usage.c
    stored = select(usage.setup_id, usage.event_count, *_span(daily_usage)).where(usage.day == day)
    totals: Totals = {row[0]: (row[1], row[2], row[3]) for row in tx.execute(stored)}
    for rows in events:
        for row in rows:
            count, first, last = totals.get(row[3], (0, row[1], row[1]))
            totals[row[3]] = count + 1, min(first, row[1]), max(last, row[1])
    tx.execute(daily_usage.delete().where(usage.day == day))
    tx.insert(daily_usage, _rows_of(day, totals))


def _span(usage: FromClause) -> tuple[ColumnElement[str], ColumnElement[str]]:
    return time_at(usage.c.day, usage.c.first_clock), time_at(usage.c.day, _last_clock(usage))


def total_again(tx: Transaction, setup_ids: Collection[int]) -> None:
    """Add these setups' days up again. One that has no events left is removed."""
    first_seen, last_seen = _span(daily_usage)
    left = (
        select(
            daily_usage.c.setup_id,
            func.sum(daily_usage.c.event_count).label("event_count"),
            func.min(first_seen).label("first_seen"),
            func.max(last_seen).label("last_seen"),
        )
        .where(tx.among(daily_usage.c.setup_id, setup_ids))
        .group_by(daily_usage.c.setup_id)
        .subquery()
    )
    asked = tx.among(setups.c.id, setup_ids)
    tx.execute(setups.update().where(asked).values(event_count=0))
    totals = {name: left.c[name] for name in _TOTALS}
    tx.execute(setups.update().where(setups.c.id == left.c.setup_id).values(totals))
    tx.execute(setups.delete().where(asked, setups.c.event_count == 0))
