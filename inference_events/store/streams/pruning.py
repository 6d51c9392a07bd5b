"""Removing events for good: from the store, from the counts and from the archive."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import func, select

from inference_events.archive.state import archive_of
from inference_events.archive.wanted import Scope
from inference_events.records.origins import COLLECTOR
from inference_events.records.times import shifted
from inference_events.store.catalog import tables
from inference_events.store.catalog.tables import archived_days, occurrences, rejections
from inference_events.store.database import Database, Row, Transaction
from inference_events.store.streams import counts as rollup
from inference_events.store.streams import cuts, removal
from inference_events.store.streams.cuts import Cut


def prune(database: Database, cut: Cut) -> int:
    """Archived rows stop counting here. Their files are written anew afterwards."""
    if cut.before and cut.is_by_time_alone:
        with database.transaction("upkeep") as tx:
            count = _prune_before(tx, cut, cut.before)
    else:
        count = _erase(database, cut)
    database.scrub()
    return count


def _prune_before(tx: Transaction, cut: Cut, before: str) -> int:
    count, touched = cuts.total_events(tx), tx.execute(cut.setups()).scalars().all()
    tx.prune_events(before, cuts.spared_ids())
    rollup.count_again(tx, "0001-01-01", before[:10], touched)
    _prune_archive(tx, before, touched)
    rollup.total_again(tx, touched)
    removal.forget_the_past(tx, before)
    removal.forget_unused(tx)
    return count - cuts.total_events(tx)


def _prune_archive(tx: Transaction, before: str, touched: Collection[int]) -> None:
    days, day = archived_days, before[:10]
    state = archive_of(tx)
    if (
        not state
        or not state.last_seen
        or not tx.execute(select(1).where(days.c.day <= day)).first()
    ):
        return
    left = 0

    def of_touched() -> Iterator[list[Row]]:
        nonlocal left
        wanted = set(touched)
        for rows in tx.archive.rows(state, [Scope(before, shifted(f"{day}T00:00Z", timedelta(1)))]):
            left += len(rows)
            yield [row for row in rows if row[3] in wanted]

    rollup.count_archived(tx, day, of_touched())
    counted = select(func.sum(days.c.event_count)).where(days.c.day <= day)
    if tx.execute(counted).scalar_one() > left:
        tx.execute(days.delete().where(days.c.day <= day))
        tx.insert(days, [(day, left)] if left else [])
        end = min(before, shifted(state.last_seen, timedelta(microseconds=1)))
        tx.execute(tables.archive.update().values(pruned_before=end))


def _erase(database: Database, cut: Cut) -> int:
    """The search holds up no writer, and each day then has a short transaction of its own."""
    with database.transaction("read") as tx:
        days = cuts.find(tx, cut).days
    count = 0
    for day, setup_ids in sorted(days.items()):
        with database.transaction("upkeep") as tx:
            count += _erase_stored(tx, cut, day, setup_ids)
            rollup.count_again(tx, day, day, setup_ids)
            count += _erase_archived(tx, cut, day, setup_ids)
            rollup.total_again(tx, setup_ids)
    with database.transaction("upkeep") as tx:
        if cut == Cut(replace(cut.filters, until=None, labels={}, release=None)):  # A whole game.
            is_its = cut.filters.is_game(rejections.c.game_hash)
            tx.execute(rejections.delete().where(rejections.c.source_hash == COLLECTOR, is_its))
        removal.forget_unused(tx)
    return count


def _erase_stored(tx: Transaction, cut: Cut, day: str, setup_ids: Collection[int]) -> int:
    event, (first, last) = occurrences.c, (f"{day}T00:00:00.000000Z", f"{day}T23:59:59.999999Z")
    asked = select(event.event_id).where(
        event.occurred_at.between(first, last),
        tx.among(event.setup_id, setup_ids),
        cut.condition(),
        event.event_id.not_in(cuts.spared_ids()),
    )
    event_ids = tx.execute(asked).scalars().all()
    return tx.move_events(event_ids, first, last, kept_ids=event_ids)


def _erase_archived(tx: Transaction, cut: Cut, day: str, setup_ids: Collection[int]) -> int:
    state = archive_of(tx)
    if not state or tx.absent(archived_days.c.day, [day]):
        return 0
    event_ids: list[str] = []

    def left() -> Iterator[list[Row]]:
        for rows in tx.archive.rows(state, [Scope(setups={day: setup_ids})]):
            event_ids.extend(row[0] for row in rows if cut.has(row))
            yield [row for row in rows if not cut.has(row)]

    rollup.count_archived(tx, day, left())
    tx.insert(tables.erased, [(event_id, day) for event_id in event_ids])
    tx.keep_ids(event_ids)
    is_it, count = archived_days.c.day == day, archived_days.c.event_count
    tx.execute(archived_days.update().where(is_it).values(event_count=count - len(event_ids)))
    tx.execute(archived_days.delete().where(is_it, count == 0))
    return len(event_ids)
