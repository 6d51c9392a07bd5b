"""Writing one part: its files, and the commit that adds them to the table.

A commit fails if the table has changed since it was loaded. So of two runs that write the same
part, one wins, and no lock is needed. Before a file is written or replaced, the store notes it as
*loose*. Once its part is settled, a loose file that the table lacks is deleted.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import cast
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.exceptions import CommitFailedException, CommitStateUnknownException
from pyiceberg.io.pyarrow import parquet_file_to_data_file
from pyiceberg.manifest import DataFile
from pyiceberg.table import TableProperties
from sqlalchemy import ColumnElement, select

from inference_events.archive import columns
from inference_events.archive.columns import Batch
from inference_events.archive.durable import DurableFileIO
from inference_events.archive.reading import batches
from inference_events.archive.warehouse import LAST_PART, Warehouse, day_of
from inference_events.store.database import Database
from inference_events.store.streams.tables import loose_files

EVENTS_PER_ROW_GROUP = 50_000
EVENTS_PER_FILE = 1_000_000

_SNAPSHOTS_KEPT = 100
# Manifests would hold the least and the greatest of these, also after those events were erased.
_WITHOUT_BOUNDS = {
    f"write.metadata.metrics.column.{name}": "counts" for name in ("session_id", "labels_json")
}
_PARQUET = {
    "compression": "zstd",
    "use_dictionary": [*columns.FACTS, "day", "recorded_at", "agent_count", "setup_id", "part"],
    "column_encoding": {"occurred_at": "DELTA_BINARY_PACKED"},
    "write_page_checksum": True,
    "store_schema": False,
}


class Part:
    def __init__(self, database: Database, warehouse: Warehouse) -> None:
        self._database, self._warehouse, self._table = database, warehouse, warehouse.table
        self._table.metadata.properties.update(_WITHOUT_BOUNDS)
        self._schema = columns.arrow_of(warehouse.stream)
        self.number = warehouse.newest_part + 1
        self.added: list[DataFile] = []
        self._removed: list[DataFile] = []

    @property
    def is_empty(self) -> bool:
        return not (self.added or self._removed)

    def add(self, day: str, events: Iterable[Batch]) -> None:
        """Write one file, unless there are no events."""
        groups = _row_groups(events)
        if (group := next(groups, None)) is None:
            return
        name = f"{self.number:06d}-{uuid4().hex}.parquet"
        path = f"{self._table.location()}/data/occurred_day={day}/{name}"
        self._loosen([path])
        with (
            self._table.io.new_output(path).create(overwrite=True) as file,
            pq.ParquetWriter(file, self._schema, **_PARQUET) as writer,
        ):
            while group is not None:
                writer.write_table(group)
                group = next(groups, None)
        self.added.append(parquet_file_to_data_file(self._table.io, self._table.metadata, path))

    def rewrite(
        self, files: Collection[DataFile], keep: Callable[[Batch], Batch] = lambda batch: batch
    ) -> None:
        """Replace files of one day with one that has those of their rows which `keep` leaves."""
        kept = (keep(batch) for file in files for batch in batches(self._warehouse, file, None))
        self.add(day_of(next(iter(files))), (batch.cast(self._schema) for batch in kept))
        self.remove(files)

    def remove(self, files: Collection[DataFile]) -> None:
        self._loosen([file.file_path for file in files])
        self._removed += files

    def commit(self) -> bool:
        """False if another run has committed first, and this part has come to nothing."""
        io = cast("DurableFileIO", self._table.io)
        # When a commit fails pyiceberg deletes its files, though only the answer may be lost.
        spared: list[str] = []
        io.spared = spared
        try:
            self._commit()
            has_landed = True
        except CommitFailedException:
            if has_landed := self._has_landed():
                spared.clear()
            else:
                spared += (file.file_path for file in self.added)
        finally:
            io.spared = None
        for path in spared:
            self._warehouse.delete(path)
        return has_landed

    def _commit(self) -> None:
        table = self._table
        # A retry would add these events on top of the other run's.
        table.metadata.properties[TableProperties.COMMIT_NUM_RETRIES] = "0"
        with table.transaction() as transaction:
            transaction.set_properties({LAST_PART: str(self.number), **_WITHOUT_BOUNDS})
            update = transaction.update_snapshot()
            with update.overwrite() if self._removed else update.merge_append() as snapshot:
                self._snapshot_id = snapshot.snapshot_id
                # pyiceberg 0.12 shares this filter between threads, and then misses files.
                vars(snapshot)["_build_manifest_evaluator"] = lambda spec: lambda manifest: True
                for file in self._removed:
                    snapshot.delete_data_file(file)
                for file in self.added:
                    snapshot.append_data_file(file)

    def _has_landed(self) -> bool:
        """Raises unless that is certain. A commit is out of the race once the table has changed."""
        latest = self._warehouse.catalog.load_table(self._warehouse.name)
        if latest.metadata_location == self._table.metadata_location:
            raise CommitStateUnknownException
        return latest.snapshot_by_id(self._snapshot_id) is not None

    def _loosen(self, paths: Collection[str]) -> None:
        with self._database.transaction("write") as tx:
            tx.merge(loose_files, [(path, self.number) for path in paths])


def delete_loose_files(database: Database, warehouse: Warehouse) -> None:
    """No commit can add them any more, since their parts are settled."""
    is_settled = (loose_files.c.part <= warehouse.state.last_part) & is_loose_in(warehouse)
    with database.transaction("read") as tx:
        paths = set(tx.execute(select(loose_files.c.path).where(is_settled)).scalars())
    if paths:
        for path in paths.difference(file.file_path for file in warehouse.files()):
            warehouse.delete(path)
        with database.transaction("write") as tx:
            tx.execute(loose_files.delete().where(is_settled, tx.among(loose_files.c.path, paths)))


def has_unsettled_files(database: Database, warehouse: Warehouse) -> bool:
    """Whether a run has begun a part that is not in the table. It may have been killed."""
    is_unsettled = (loose_files.c.part > warehouse.newest_part) & is_loose_in(warehouse)
    with database.transaction("read") as tx:
        return bool(tx.execute(select(1).where(is_unsettled)).first())


def is_loose_in(warehouse: Warehouse) -> ColumnElement[bool]:
    """Each stream's table numbers its own parts."""
    return loose_files.c.path.startswith(f"{warehouse.table.location()}/", autoescape=True)


def tidy_metadata(warehouse: Warehouse) -> None:
    """Every commit copies the list of snapshots, so it must not grow for ever."""
    table = warehouse.table
    snapshots = sorted(table.snapshots(), key=lambda snapshot: snapshot.timestamp_ms)
    named = {ref.snapshot_id for ref in table.refs().values()}
    if old := [item for item in snapshots[:-_SNAPSHOTS_KEPT] if item.snapshot_id not in named]:
        try:
            table.maintenance.expire_snapshots().by_ids([s.snapshot_id for s in old]).commit()
        except CommitFailedException:
            return  # The other run will.
        for snapshot in old:
            warehouse.delete(snapshot.manifest_list)
    # With this, DuckDB finds the table without the catalog.
    version = table.metadata_location.rpartition("/")[2].removesuffix(".metadata.json")
    warehouse.write(f"{warehouse.stream.name}/metadata/version-hint.text", version.encode())


def _row_groups(events: Iterable[Batch]) -> Iterator[Batch]:
    waiting: list[Batch] = []
    for batch in filter(len, events):
        waiting.append(batch)
        if sum(map(len, waiting)) >= EVENTS_PER_ROW_GROUP:
            yield pa.concat_tables(waiting)
            waiting = []
    if waiting:
        yield pa.concat_tables(waiting)
