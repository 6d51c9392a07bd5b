"""The counts that spare reports a scan: for each setup, by day and in all."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, FromClause, case, func, select

from inference_events.store.database import Row, Transaction
from inference_events.store.sql import day_of
from inference_events.store.tables import daily_usage, occurrences, setups

# For each setup: a number of events, and their first and last time.
Totals = dict[int, list[Any]]

_TOTALS = ("event_count", "first_seen", "last_seen")


def add(tx: Transaction, events: Sequence[Row]) -> Totals:
    """Count new rows of `tables.occurrences` by day, and return each setup's share of them."""
    days: dict[tuple[str, int], list[Any]] = {}
    for row in events:
        time = row[1]
        if (counted := days.get(key := (time[:10], row[3]))) is None:
            days[key] = [1, time, time]
            continue
        counted[0] += 1
        if time > counted[2]:
            counted[2] = time
        elif time < counted[1]:
            counted[1] = time
    rows: list[Row] = sorted([(*key, *counted) for key, counted in days.items()])
    tx.merge(daily_usage, rows, added_up)

    totals: Totals = {}
    for _, setup_id, count, first, last in rows:
        if (total := totals.get(setup_id)) is None:
            totals[setup_id] = [count, first, last]
        else:
            total[0] += count
            total[2] = last
    return totals


def added_up(stored: FromClause, new: FromClause) -> dict[str, ColumnElement[Any]]:
    first, last = stored.c.first_seen, stored.c.last_seen
    return {
        "event_count": stored.c.event_count + new.c.event_count,
        "first_seen": case((new.c.first_seen < first, new.c.first_seen), else_=first),
        "last_seen": case((new.c.last_seen > last, new.c.last_seen), else_=last),
    }


def count_again(tx: Transaction, first_day: str, last_day: str, setup_ids: Collection[int]) -> None:
    """Make these setups' counts true again, after some of their events on these days have gone."""
    tx.execute(
        daily_usage.delete().where(
            daily_usage.c.day.between(first_day, last_day),
            tx.among(daily_usage.c.setup_id, setup_ids),
        )
    )
    time, day = occurrences.c.occurred_at, day_of(occurrences.c.occurred_at)
    left = (
        select(day, occurrences.c.setup_id, func.count(), func.min(time), func.max(time))
        .where(time.between(f"{first_day}T00:00:00.000000Z", f"{last_day}T23:59:59.999999Z"))
        .where(tx.among(occurrences.c.setup_id, setup_ids))
        .group_by(day, occurrences.c.setup_id)
    )
    tx.execute(daily_usage.insert().from_select(daily_usage.c.keys(), left))


def total_again(tx: Transaction, setup_ids: Collection[int]) -> None:
    """Add these setups' days up again. One that has no events left is removed."""
    left = (
        select(
            daily_usage.c.setup_id,
            func.sum(daily_usage.c.event_count).label("event_count"),
            func.min(daily_usage.c.first_seen).label("first_seen"),
            func.max(daily_usage.c.last_seen).label("last_seen"),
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
