"""A run of `db archive`. Each turn begins by reading what is true, so a run can end anywhere."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain
from typing import NamedTuple

from inference_events.archive import logs, parts
from inference_events.archive.access import Archive, erased_ids
from inference_events.archive.parts import Part
from inference_events.archive.reading import batches, not_before, without
from inference_events.archive.settling import settle
from inference_events.archive.source import Source, count_staying
from inference_events.archive.warehouse import Warehouse, by_day, day_of
from inference_events.records.origins import USE
from inference_events.records.times import format_time, now
from inference_events.store.database import Database
from inference_events.store.streams import tables
from inference_events.store.streams.archived import ArchiveState, archive_states
from inference_events.store.streams.kinds import STREAMS

# Quiet days share a part, since a commit costs as much as thousands of events.
EVENTS_PER_PART = 250_000

# Late events come in small files, of which a day gets no more than this.
_SMALL_FILES_A_DAY = 4
_SMALL_FILE_EVENTS = 100_000


class Moved(NamedTuple):
    """`staying` counts the events from before the time that stay, as they were found on disk."""

    warehouse: str
    archived: int
    staying: int


def move(archive: Archive, before: str, observe: Callable[[int], object]) -> Moved:
    """`observe` is told the number of events each time that some have moved."""
    database, archived = archive.database, 0
    for kind, stream in STREAMS.items():
        archived += _work(archive, kind, Source(database, stream, before), observe)
    state = archive.states()[USE]
    with archive.opened(state) as warehouse:
        logs.move_fingerprints(database, warehouse, before)
    database.free_space([stream.rows for stream in STREAMS.values()], before, archived)
    return Moved(state.warehouse, archived, count_staying(database, before))


def erase_pruned(archive: Archive) -> None:
    for kind in STREAMS:
        _work(archive, kind, None, lambda count: None)


def _work(
    archive: Archive, kind: str, source: Source | None, observe: Callable[[int], object]
) -> int:
    archived = 0
    while state := archive.state(kind):
        with archive.opened(state, anew=True) as warehouse:
            try:
                if warehouse.newest_part > state.last_part:
                    if count := settle(archive.database, warehouse):
                        archived += count
                        observe(count)
                elif not _write_part(archive.database, warehouse, source):
                    break
            except FileNotFoundError:
                # A run that is ahead deletes the files of parts that it has settled.
                if archive.state(kind) == state:
                    raise
    return archived


def _write_part(database: Database, warehouse: Warehouse, source: Source | None) -> bool:
    """False if there was nothing left to write."""
    parts.delete_loose_files(database, warehouse)
    part, erased = Part(database, warehouse), defaultdict(list)
    with database.transaction("read") as tx:
        with_days = erased_ids(warehouse.state.kind).add_columns(tables.marks.c.day)
        for event_id, day in tx.execute(with_days):
            erased[day].append(event_id)
    _leave_out_pruned(part, warehouse)
    if part.is_empty:
        _leave_out_erased(part, warehouse, erased)
    # The files of a killed run hold pruned events too, and go once any part has taken their number.
    if not part.is_empty or (not source and parts.has_unsettled_files(database, warehouse)):
        part.commit()
        return True
    _forget_erased(database, warehouse.state, erased)
    if _clamp_prune_time(database, warehouse.state):
        return True
    if source:
        source.begin(part.number, warehouse.state.pruned_before)
        _copy(part, warehouse, source)
    if part.is_empty or not source:
        parts.tidy_metadata(warehouse)
        return False
    if part.commit():
        source.confirm(part.number)
    return True


def _clamp_prune_time(database: Database, state: ArchiveState) -> bool:
    """Once a prune of times to come has erased its rows, it must not keep new events out."""
    time = format_time(now())
    if not state.pruned_before or state.pruned_before <= time:
        return False
    archive = tables.archive
    is_unchanged = (archive.c.kind == state.kind) & (archive.c.pruned_before == state.pruned_before)
    is_unchanged &= archive.c.last_part == state.last_part
    with database.transaction("write") as tx:
        tx.execute(archive.update().where(is_unchanged).values(pruned_before=time))
    return True


def _leave_out_pruned(part: Part, warehouse: Warehouse) -> None:
    if before := warehouse.state.pruned_before:
        for file in warehouse.files(f"occurred_at < '{before[:-1]}+00:00'"):
            if day_of(file) < before[:10]:
                part.remove([file])
            else:
                part.rewrite([file], lambda batch: batch.filter(not_before(before)))


def _leave_out_erased(part: Part, warehouse: Warehouse, by_day: Mapping[str, list[str]]) -> None:
    for day, files in warehouse.files_on(dict.fromkeys(by_day, 0)).items():
        keep = partial(without, event_ids=by_day[day])
        for file in files:
            if (
                sum(len(keep(b)) for b in batches(warehouse, file, ["event_id"]))
                < file.record_count
            ):
                part.rewrite([file], keep)


def _forget_erased(
    database: Database, state: ArchiveState, by_day: Mapping[str, list[str]]
) -> None:
    """No file has them any more, unless a part has come since the table was loaded."""
    if by_day:
        with database.transaction("write") as tx:
            if archive_states(tx)[state.kind] == state:
                marks, event_ids = tables.marks, list(chain.from_iterable(by_day.values()))
                is_erased = (marks.c.mark == tables.ERASED) & (marks.c.kind == state.kind)
                tx.execute(marks.delete().where(is_erased, tx.among(marks.c.event_id, event_ids)))


def _copy(part: Part, warehouse: Warehouse, source: Source) -> None:
    while sum(file.record_count for file in part.added) < EVENTS_PER_PART:
        if not (day := source.next_day()):
            break
        part.add(day, source.file_of(day, part.number))
    for files in warehouse.files_on(dict.fromkeys(by_day(part.added), 0)).values():
        small = [file for file in files if file.record_count < _SMALL_FILE_EVENTS]
        if len(small) >= _SMALL_FILES_A_DAY:
            part.rewrite(small)
