"""Removing events for good: from the store, from the counts and from the archive."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import chain
from typing import Any

from inference_events.records.origins import COLLECTOR
from inference_events.records.rows import EventRow
from inference_events.records.times import shifted
from inference_events.store.catalog.tables import rejections
from inference_events.store.database import Database, Transaction, span_of
from inference_events.store.streams import counts, cuts, removal
from inference_events.store.streams.archived import archive_states, count_archived
from inference_events.store.streams.cuts import Cut
from inference_events.store.streams.kinds import STREAMS
from inference_events.store.streams.stream import Stream
from inference_events.store.streams.tables import ERASED, archive, daily_usage, marks


def prune(database: Database, cut: Cut) -> int:
    """Archived rows stop counting here. Their files are written anew afterwards."""
    streams = [stream.rows for stream in STREAMS.values()]
    if cut.before and cut.is_by_time_alone:
        with database.transaction("upkeep") as tx:
            tx.keep_readers_out(streams, cut.before)
            count = cuts.total_events(tx)
            for stream in STREAMS.values():
                _prune_before(tx, stream, cut, cut.before)
            removal.forget_the_past(tx, cut.before)
            removal.forget_unused(tx)
            count -= cuts.total_events(tx)
    else:
        count = sum(_erase(database, stream, cut) for stream in STREAMS.values())
        with database.transaction("upkeep") as tx:
            if cut == Cut(replace(cut.filters, until=None, labels={}, release=None)):  # A game.
                is_its = cut.filters.is_game(rejections.c.game_hash)
                tx.execute(rejections.delete().where(rejections.c.source_hash == COLLECTOR, is_its))
            removal.forget_unused(tx)
    database.scrub(streams)
    return count


def _prune_before(tx: Transaction, stream: Stream, cut: Cut, before: str) -> None:
    """Whole days go unread, and the archive's rows by their time alone."""
    day, touched = before[:10], tx.execute(cut.setups(stream)).scalars().all()
    is_archived = tx.execute(count_archived(stream.kind).where(daily_usage.c.day < day)).first()
    midnight = span_of(day)[0]
    archived = _remove(tx, stream, cut, day, touched)[1] if before > midnight else []
    tx.prune_events(stream.rows, midnight, cuts.spared_ids())
    last_whole = date.fromordinal(max(1, date.fromisoformat(day).toordinal() - 1)).isoformat()
    counts.count_again(tx, stream, (date.min.isoformat(), last_whole), touched)
    counts.total_again(tx, touched)
    for count in stream.counts:
        count.drop(tx, day)
    if (is_archived or archived) and (last_seen := archive_states(tx)[stream.kind].last_seen):
        end = min(before, shifted(last_seen, timedelta(microseconds=1)))
        tx.execute(archive.update().where(archive.c.kind == stream.kind).values(pruned_before=end))


def _erase(database: Database, stream: Stream, cut: Cut) -> int:
    """The search holds up no writer, and each day then has a short transaction of its own."""
    with database.transaction("read") as tx:
        days = cuts.find(tx, stream, cut).days
    count = 0
    for day, setup_ids in sorted(days.items()):
        with database.transaction("upkeep") as tx:
            stored, archived = _remove(tx, stream, cut, day, setup_ids)
            counts.total_again(tx, setup_ids)
            tx.insert(marks, [(ERASED, stream.kind, event_id, day) for event_id in archived])
            tx.keep_ids(archived)
        count += len(stored) + len(archived)
    return count


def _remove(
    tx: Transaction, stream: Stream, cut: Cut, day: str, setup_ids: Collection[int]
) -> tuple[list[str], list[str]]:
    """Take a day's events out of the store and the counts. Returns the stored and archived ids."""
    event, of_day = stream.rows.c, stream.of_day(day)
    goes = cut.condition(stream) & event.event_id.not_in(cuts.spared_ids())
    stored = [
        stream.row(*row)
        for row in tx.execute(of_day.where(goes, tx.among(event.setup_id, setup_ids)))
    ]
    archived = list(cut.archived(tx, stream, day, setup_ids))
    stored_ids, archived_ids = ([row.event_id for row in rows] for rows in (stored, archived))
    tx.remove_events(stream.rows, stored_ids, span_of(day), kept_ids=stored_ids)
    gone = set(archived_ids)

    def still_archived(its: Stream, **among: Any) -> Iterator[list[EventRow]]:
        found = tx.archive.find(tx, its.kind, [day], **among)
        return ([row for row in rows if row.event_id not in gone] for rows in found)

    sessions = {row.session_id for row in (*stored, *archived)} - {None}
    left = {}
    for its in STREAMS.values():
        asked = its.of_day(day).where(tx.among(its.rows.c.session_id, sessions))
        left[its] = [row for rows in still_archived(its, session_id=sessions) for row in rows]
        left[its] += (its.row(*row) for row in tx.execute(asked))
    kept = still_archived(stream, setup_id=setup_ids)
    counts.count_again(tx, stream, (day, day), setup_ids, kept)
    for count in stream.counts:
        counted = (rows for its, rows in left.items() if count in its.counts)
        count.remove(tx, [*stored, *archived], list(chain.from_iterable(counted)))
    tx.flush()
    return stored_ids, archived_ids
