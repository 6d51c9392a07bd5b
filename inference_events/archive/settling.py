"""The step in which a part begins to count: one transaction deletes its events from the store."""

from collections import Counter
from collections.abc import Sequence
from itertools import repeat

import pyarrow.compute as pc
from pyiceberg.manifest import DataFile
from sqlalchemy import select

from inference_events.archive import columns
from inference_events.archive.parts import Part, is_loose_in
from inference_events.archive.reading import batches
from inference_events.archive.warehouse import Warehouse, day_of
from inference_events.store.database import Database, Transaction
from inference_events.store.streams import counts
from inference_events.store.streams.tables import REDATED, archive, loose_files, marks

_READ = ["event_id", "occurred_at", "recorded_at", "setup_id", "part"]


class _PrunedMeanwhileError(Exception):
    pass


def settle(database: Database, warehouse: Warehouse) -> int:
    """Let the table's newer parts count. Returns the number of events that have moved.

    The ids are read back from the files, so only what can be read there is deleted here.
    """
    settled = warehouse.state.last_part
    files = warehouse.files(f"part > {settled}")
    try:
        with database.transaction("write") as tx:
            newest = warehouse.newest_part
            is_turn = (archive.c.kind == warehouse.state.kind) & (archive.c.last_part == settled)
            if not tx.execute(archive.update().where(is_turn).values(last_part=newest)).rowcount:
                return 0  # Another run was first.
            count = _delete_events(tx, warehouse, files)
            is_added = tx.among(loose_files.c.path, [file.file_path for file in files])
            tx.execute(loose_files.delete().where(is_added, loose_files.c.part <= newest))
            tx.wait_for_outside_readers()
        return count
    except _PrunedMeanwhileError:
        if newest > settled + 1 or not _is_own(database, warehouse):
            raise warehouse.damaged("has events that the store never had") from None
        part = Part(database, warehouse)
        for file in files:
            part.rewrite([file], lambda batch: batch.filter(pc.field("part") <= settled))
        part.commit()
        return 0


def _is_own(database: Database, warehouse: Warehouse) -> bool:
    """A store that was restored from a backup has no note of the parts that came after it."""
    is_noted = (loose_files.c.part == warehouse.newest_part) & is_loose_in(warehouse)
    with database.transaction("read") as tx:
        return bool(tx.execute(select(1).where(is_noted)).first())


def _delete_events(tx: Transaction, warehouse: Warehouse, files: Sequence[DataFile]) -> int:
    moved: Counter[tuple[str, int]] = Counter()
    stream, last_seen = warehouse.stream, warehouse.state.last_seen or ""
    redated = select(marks.c.event_id).where(marks.c.mark == REDATED, marks.c.kind == stream.kind)
    has_redated = tx.execute(redated.limit(1)).first()
    for file in files:
        for batch in batches(warehouse, file, _READ):
            if not len(new := batch.filter(pc.field("part") > warehouse.state.last_part)):
                continue
            first, last = columns.times_in(new["occurred_at"].sort().take([0, len(new) - 1]))
            # One that was dated by its arrival, or by a corrected clock, would come again with
            # another time. The archive is searched by time, so only the store can know it again.
            undated = new.filter(pc.field("occurred_at") == pc.field("recorded_at"))
            event_ids, kept_ids = columns.ids_in(new), columns.ids_in(undated)
            if has_redated:
                kept_ids += tx.execute(
                    redated.where(tx.among(marks.c.event_id, event_ids))
                ).scalars()
            if tx.remove_events(stream.rows, event_ids, (first, last), kept_ids) < len(new):
                raise _PrunedMeanwhileError
            moved.update(zip(repeat(day_of(file)), new["setup_id"].to_pylist()))
            last_seen = max(last_seen, last)
    counts.note_archived(tx, stream, moved)
    is_its = archive.c.kind == stream.kind
    tx.execute(archive.update().where(is_its).values(last_seen=last_seen or None))
    return moved.total()
