"""The store's way to its archive. The extra is imported only once an archived event is needed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from inference_events.archive.state import STATE_SQL, State
from inference_events.archive.wanted import Scope
from inference_events.records.errors import StoreError

if TYPE_CHECKING:
    from inference_events.archive.warehouse import Warehouse
    from inference_events.store.database import Database, Row


class Archive:
    def __init__(self, database: "Database") -> None:
        self._database = database
        self._warehouse: Warehouse | None = None

    def state(self) -> State | None:
        with self._database.transaction("read") as tx:
            row = tx.connection.exec_driver_sql(STATE_SQL).first()
        return State._make(row) if row else None

    @contextmanager
    def opened(self, state: State, *, anew: bool = False) -> Iterator["Warehouse"]:
        """The warehouse, with at least the parts that `state` counts. Raises only `StoreError`."""
        require_extra(self._database.name, "pyiceberg", "pyarrow")
        from inference_events.archive.warehouse import Warehouse, explaining

        # After a failure it is opened anew, since files may have been merged meanwhile.
        known, self._warehouse = None if anew else self._warehouse, None
        with explaining(self._database, state):
            warehouse = (
                known if known and known.state == state else Warehouse(self._database, state)
            )
            try:
                yield warehouse
            except FileNotFoundError as error:
                # Or else it was merged into another meanwhile, or the drive is not mounted.
                if self.state() == state and warehouse.is_there():
                    raise warehouse.damaged(f"lacks a file ({error})") from error
                raise
        self._warehouse = None if anew else warehouse

    def recall(
        self, scopes: Callable[[State], Sequence[Scope]], state: State
    ) -> Iterator[list["Row"]]:
        return self.rows(state, scopes(state))

    def rows(self, state: State, scopes: Sequence[Scope]) -> Iterator[list["Row"]]:
        """The archived events that are in any of the scopes, as rows of `tables.occurrences`."""
        if scopes := [scope for scope in scopes if reaches(scope, state)]:
            with self.opened(state) as warehouse:
                from inference_events.archive.reading import rows_in

                yield from rows_in(warehouse, scopes)


def reaches(scope: Scope, state: State) -> bool:
    """False if no archived event can be in the scope."""
    return bool(state.last_seen and (scope.since or "") <= state.last_seen and scope.setups != {})


def require_extra(store: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise StoreError(
            f"{store}: its archive needs the extra inference-events[archive]. "
            'Run `pip install ".[archive]"` in the checkout that you installed from.'
        )
