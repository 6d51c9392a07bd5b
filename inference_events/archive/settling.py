"""The step in which a part begins to count: one transaction deletes its events from the store."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pyarrow.compute as pc
from pyiceberg.manifest import DataFile
from sqlalchemy import ColumnElement, FromClause

from inference_events.archive import columns
from inference_events.archive.parts import Part
from inference_events.archive.reading import batches
from inference_events.archive.warehouse import Warehouse, day_of
from inference_events.store.catalog.tables import archive, archived_days, loose_files, redated
from inference_events.store.database import Database, Transaction

_READ = ["event_id", "occurred_at", "recorded_at", "part"]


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
            turn = archive.update().where(archive.c.last_part == settled).values(last_part=newest)
            if not tx.execute(turn).rowcount:
                return 0  # Another run was first.
            count = _delete_events(tx, warehouse, files)
            is_added = tx.among(loose_files.c.path, [file.file_path for file in files])
            tx.execute(loose_files.delete().where(is_added, loose_files.c.part <= newest))
            tx.wait_for_outside_readers()
        return count
    except _PrunedMeanwhileError:
        if newest > settled + 1 or not _is_own(database, newest):
            raise warehouse.damaged("has events that the store never had") from None
        part = Part(database, warehouse)
        for file in files:
            part.rewrite([file], lambda batch: batch.filter(pc.field("part") <= settled))
        part.commit()
        return 0


def _is_own(database: Database, part: int) -> bool:
    """A store that was restored from a backup has no note of the parts that came after it."""
    with database.transaction("read") as tx:
        return not tx.absent(loose_files.c.part, [part])


def _delete_events(tx: Transaction, warehouse: Warehouse, files: Sequence[DataFile]) -> int:
    days: Counter[str] = Counter()
    last_seen = warehouse.state.last_seen or ""
    has_redated = tx.execute(redated.select().limit(1)).first()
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
                kept_ids += set(event_ids) - tx.absent(redated.c.event_id, event_ids)
            if tx.move_events(event_ids, first, last, kept_ids) < len(new):
                raise _PrunedMeanwhileError
            days[day_of(file)] += len(new)
            last_seen = max(last_seen, last)
    tx.merge(archived_days, list(days.items()), _added_up)
    tx.execute(archive.update().values(last_seen=last_seen or None))
    return days.total()


def _added_up(stored: FromClause, new: FromClause) -> dict[str, ColumnElement[Any]]:
    return {"event_count": stored.c.event_count + new.c.event_count}
