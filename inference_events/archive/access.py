"""The way to a store's archive. The extra is imported only once an archived event is needed."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from sqlalchemy import Select, select

from inference_events.records.errors import StoreError
from inference_events.records.origins import USE
from inference_events.records.rows import EventRow
from inference_events.store.database import Database, Transaction
from inference_events.store.streams.archived import ArchiveState, archive_states, archived_days
from inference_events.store.streams.tables import ERASED, marks

if TYPE_CHECKING:
    from inference_events.archive.warehouse import Warehouse


class Archive:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.is_known_to_exist = False
        self._warehouses: dict[str, Warehouse] = {}

    def states(self) -> dict[str, ArchiveState]:
        with self.database.transaction("read") as tx:
            return archive_states(tx)

    def state(self, kind: str = USE) -> ArchiveState | None:
        return self.states().get(kind)

    @contextmanager
    def opened(
        self, state: ArchiveState, *, anew: bool = False, is_still: bool = False
    ) -> Iterator["Warehouse"]:
        """The warehouse, with at least the parts that `state` counts. Raises only `StoreError`.

        It `is_still` while the caller keeps out all other writers.
        """
        require_extra(self.database.name)
        from inference_events.archive.warehouse import Warehouse, explaining

        # After a failure it is opened anew, since files may have been merged meanwhile.
        known = self._warehouses.pop(state.kind, None)
        with explaining(self.database, state):
            is_current = known and known.state == state and not anew
            warehouse = known if known and is_current else Warehouse(self.database, state)
            try:
                yield warehouse
            except FileNotFoundError as error:
                # Or else it was merged into another meanwhile, or the drive is not mounted.
                if (is_still or self.state(state.kind) == state) and warehouse.is_there():
                    raise warehouse.damaged(f"lacks a file ({error})") from error
                raise
        if not anew:
            self._warehouses[state.kind] = warehouse

    def find(
        self,
        tx: Transaction,
        kind: str,
        days: Collection[str],
        *,
        near: Collection[str] = (),
        slack: timedelta = timedelta(),
        **among: Collection[Any],
    ) -> Iterator[list[EventRow]]:
        state = archive_states(tx).get(kind)
        if not state or not all(among.values()) or not (counts := archived_days(tx, kind, days)):
            return iter(())
        erased = tx.execute(erased_ids(kind)).scalars().all()

        def rows(state: ArchiveState, counts: Mapping[str, int]) -> Iterator[list[EventRow]]:
            with self.opened(state, is_still=tx.mode == "upkeep") as warehouse:
                from inference_events.archive import columns, reading

                spans = reading.around(near, slack)
                for batch in reading.events(warehouse, counts, erased, spans=spans, among=among):
                    yield columns.to_rows(warehouse.stream, batch)

        return rows(state, counts)

    def log_lines(self, tx: Transaction, log_id: int, start: int, count: int) -> bytes:
        with self.opened(archive_states(tx)[USE]) as warehouse:
            from inference_events.archive.logs import read_lines

            return read_lines(warehouse, log_id, start, count)


def erased_ids(kind: str) -> Select[str]:
    """The rows that no longer count. They change while the state stays."""
    return select(marks.c.event_id).where(marks.c.mark == ERASED, marks.c.kind == kind)


def require_extra(store: str, *modules: str) -> None:
    if not all(map(find_spec, ("pyiceberg", "pyarrow", *modules))):
        raise StoreError(
            f"{store}: its archive needs the extra inference-events[archive]. "
            'Run `pip install ".[archive]"` in the checkout that you installed from.'
        )
