"""What the store needs of a database, and the transaction that the rest of it works in."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    CursorResult,
    Dialect,
    Engine,
    Executable,
    FromClause,
    Select,
    Table,
    select,
)
from sqlalchemy.exc import DBAPIError

from inference_events.records.errors import StoreError
from inference_events.records.rows import EventRow
from inference_events.records.times import format_time, now
from inference_events.store.columns import Json, as_json

_T = TypeVar("_T")

Row = tuple[Any, ...]
Rows = tuple[list[str], Iterator[Row]]
# A reader waits for nobody. Writers work side by side where the database can do that, and
# upkeep, which is a migration or a prune, waits until it is alone.
Mode = Literal["read", "write", "upkeep"]
# From the row that is stored and the one that was offered, the values to keep.
Update = Callable[[FromClause, FromClause], Mapping[str, ColumnElement[Any]]]
# A first and a last time.
Span = tuple[str, str]


class View(NamedTuple):
    definition: Select[*Row]
    # By column.
    comments: Mapping[str, str] = {}


def span_of(first_day: str, last_day: str | None = None) -> Span:
    return f"{first_day}T00:00:00.000000Z", f"{last_day or first_day}T23:59:59.999999Z"


def busy_seconds() -> int:
    """How long a writer waits for another."""
    setting = os.environ.get("INFERENCE_EVENTS_BUSY_SECONDS", "").strip() or "60"
    if not setting.isascii() or not setting.isdigit() or len(setting) > 6:
        raise StoreError("INFERENCE_EVENTS_BUSY_SECONDS is not a whole number of seconds.")
    return int(setting)


class Archive(Protocol):
    """What the store asks of the archive, which lies above it."""

    def find(
        self,
        tx: "Transaction",
        kind: str,
        days: Collection[str],
        *,
        near: Collection[str] = (),
        slack: timedelta = timedelta(),
        **among: Collection[Any],
    ) -> Iterator[list[EventRow]]:
        """The archived events on these days whose fields have one of the values in `among`.

        With times in `near`, events that are further than `slack` from them may be left out. The
        store is asked at once, and the archive as the result is read.
        """

    def log_lines(self, tx: "Transaction", log_id: int, start: int, count: int) -> bytes:
        """The marks and then the fingerprints of some lines of an old log."""


class Reader(ABC):
    """Runs statements so that they cannot write. All of them see the store at one moment."""

    dialect: Literal["sqlite", "postgres"]

    @abstractmethod
    def select(self, sql: str, parameters: Mapping[str, object]) -> AbstractContextManager[Rows]:
        """Raises `QueryError`."""

    @abstractmethod
    def columns(self, sql: str, parameters: Mapping[str, object]) -> list[str]:
        """Of a query, which is not run. After a `QueryError` the reader can still be used."""

    @abstractmethod
    def definition(self, name: str) -> str | None:
        """The statement that would create a view. None for anything else."""


class Database(ABC):
    archive: Archive  # `EventStore` sets this.
    name: str  # Safe to print.
    engine: Engine
    driver_error: type[Exception]
    may_hold_other_tables: bool
    # Set by `select`, if the user's statement can do more than read the store.
    query_warning: str | None = None

    @contextmanager
    def transaction(self, mode: Mode) -> Iterator["Transaction"]:
        """Commits unless it raises. The database's failures become a `StoreError`."""
        try:
            with self.engine.connect() as connection:
                tx = self.begin(connection, mode)
                tx.database, tx.mode = self, mode
                yield tx
                tx.commit()
        except DBAPIError as error:
            raise self.explain(error.orig or error) from None
        except self.driver_error as error:
            raise self.explain(error) from None  # The cause may quote the password.

    @abstractmethod
    def exists(self) -> bool:
        """False if connecting would create a file."""

    @abstractmethod
    def identity(self) -> str:
        """What a copy of the store does not have in common with it."""

    @abstractmethod
    def explain(self, error: BaseException) -> StoreError: ...

    @abstractmethod
    def begin(self, connection: Connection, mode: Mode) -> "Transaction":
        """The locks are the database's own, so a writer that dies holds nothing."""

    @abstractmethod
    def reader(self, *, is_scan: bool, is_archiving: bool) -> AbstractContextManager[Reader]:
        """`is_scan` says that its statements join many rows, and look up none.

        `is_archiving` says that events may move to the archive meanwhile.
        """

    @abstractmethod
    def free_space(self, streams: Collection[Table[Any]], before: str, archived: int) -> None:
        """Tidy up after events from before a time were archived. What cannot be done now waits."""

    def scrub(self, streams: Collection[Table[Any]]) -> None:
        """After a prune, clear what the database's files still hold of the removed events."""
        return


class Transaction(ABC):
    """Everything that one transaction writes carries the same time, `now`."""

    database: Database
    mode: Mode

    def __init__(self, connection: Connection) -> None:
        self.connection, self.now = connection, format_time(now())
        # Called as the database begins to take events, when Python has nothing to do for a while.
        self.meanwhile: Callable[[], object] = lambda: None
        self._gathered: dict[Callable[[Transaction, Any], None], Any] = {}

    @property
    def archive(self) -> Archive:
        return self.database.archive

    def execute(self, statement: Executable) -> CursorResult[*Row]:
        return self.connection.execute(statement)

    def execute_many(self, statement: Executable, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self.connection.execute(statement, rows)

    def delete(self, column: ColumnElement[Any], values: Collection[Any]) -> None:
        if values:
            self.execute(column.table.delete().where(self.among(column, values)))

    def absent(self, column: ColumnElement[Any], values: Collection[Any]) -> set[Any]:
        """Those of `values` that no row has."""
        if not values:
            return set()
        asked = f"SELECT DISTINCT {column.name} FROM {column.table.name} WHERE {column.name} {{}}"
        return set(values).difference(value for (value,) in self.ask(asked, values))

    @abstractmethod
    def ask(self, sql: str, *lists: Collection[Any], is_locking: bool = False) -> list[Row]:
        """For what each commit asks, where building a statement takes longer than running it.

        Each `{}` stands for `IN` and one of the lists. `is_locking` keeps writers from the rows.
        """

    def gathered(self, finish: Callable[["Transaction", _T], None], empty: Callable[[], _T]) -> _T:
        """A collection to add to, which `finish` is given once, just before the commit."""
        gathered: _T = self._gathered.setdefault(finish, empty())
        return gathered

    def flush(self) -> None:
        """Do now what would wait for the commit."""
        while self._gathered:
            finish = next(iter(self._gathered))
            finish(self, self._gathered.pop(finish))

    def commit(self) -> None:
        self.flush()
        self.connection.commit()

    def on_conflict(self, table: Table[Any], update: Update | None) -> str:
        """The end of an INSERT, which both databases spell alike."""
        if update is None:
            return "ON CONFLICT DO NOTHING"
        return _on_conflict_update(table, update, self.connection.dialect)

    def upgrading(self, views: Collection[str]) -> AbstractContextManager[None]:
        """What a database needs before and after a migration of a store that has these views."""
        return nullcontext()

    def share_new_tables(self, names: Collection[str], public: Collection[str] = ()) -> None:
        """Let the store's writers write to them, and its readers read those that are `public`."""
        return

    def wait_for_outside_readers(self) -> None:
        """Wait for Trino's queries, which read the store and the archive at different moments."""
        return

    def lock(self, subject: int) -> None:
        """Wait until no other writer works on `subject`, and keep them out until the end."""
        self._wait_for(subject)
        self.now = format_time(now())  # Times must be in the order of the writers' turns.

    @abstractmethod
    def _wait_for(self, subject: int) -> None: ...

    @abstractmethod
    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        """`column IN values`, for any number of them."""

    @abstractmethod
    def insert(self, table: Table[Any], rows: Sequence[Row]) -> None:
        """Add rows that have every column but a counter, with JSON as text."""

    @abstractmethod
    def merge(self, table: Table[Any], rows: Sequence[Row], update: Update | None = None) -> None:
        """Like `insert`, for rows that other writers may add too. A stored one stays or is updated.

        The rows may not be visible before the commit.
        """

    def delete_merged(self, table: Table[Any], condition: str) -> None:
        """Delete rows as they are after the merges so far."""
        self.connection.exec_driver_sql(f"DELETE FROM {table.name} WHERE {condition}")

    @abstractmethod
    def claim(self, table: Table[Any], rows: Sequence[Row]) -> set[Any]:
        """Add the rows whose key, which comes first, is free. Returns the keys that were taken."""

    @abstractmethod
    def replace_views(self, definitions: Mapping[str, View], earlier: Collection[str] = ()) -> None:
        """Create views in place of the `earlier` ones."""

    # In the rest, `rows` is a stream's view of that name.

    @abstractmethod
    def lay_out(self, rows: Table[Any]) -> Select[*Row]:
        """Create a stream's tables unless they exist, and return the definition of `rows`."""

    @abstractmethod
    def add_events(
        self, rows: Table[Any], events: Sequence[EventRow], look_up: Callable[[set[str]], set[str]]
    ) -> set[str]:
        """Add events, and return the ids that were taken already.

        A unique key decides that, and `look_up` gives the ids that are taken in the archive. It is
        called once none of the events can move there any more, with ids that it need not look up.
        The events may not be visible before the commit.
        """

    def find_events(self, rows: Table[Any], event_ids: Collection[str]) -> Select[*Row]:
        return select(rows).where(self.among(rows.c.event_id, event_ids))

    @abstractmethod
    def taken_ids(self, rows: Table[Any], event_ids: Collection[str]) -> set[str]:
        """Those that belong to an event, or to one that was pruned."""

    @abstractmethod
    def remove_events(
        self, rows: Table[Any], event_ids: Collection[str], span: Span, kept_ids: Collection[str]
    ) -> int:
        """Remove events that lie in a span of time, and count them. Only `kept_ids` stay taken."""

    @abstractmethod
    def keep_ids(self, event_ids: Collection[str]) -> None:
        """Let these ids stay taken, though the store has no such events."""

    def keep_readers_out(self, streams: Collection[Table[Any]], before: str) -> None:
        """Take at once whatever `prune_events` will need to take from these streams' readers."""
        return

    @abstractmethod
    def prune_events(self, rows: Table[Any], before: str, spared_ids: Select[str]) -> None:
        """Remove the events from before a time, but for some. Their ids stay taken."""


@lru_cache(maxsize=64)  # It takes longer than a small transaction's own work.
def _on_conflict_update(table: Table[Any], update: Update, dialect: Dialect) -> str:
    options: dict[str, Any] = {"dialect": dialect, "compile_kwargs": {"literal_binds": True}}
    values = update(table, table.alias("excluded")).items()
    changes = ", ".join(f"{name} = {value.compile(**options)}" for name, value in values)
    return f"ON CONFLICT ({', '.join(table.primary_key.c.keys())}) DO UPDATE SET {changes}"


@cache
def given_columns(table: Table[Any]) -> list[ColumnElement[Any]]:
    return [column for column in table.c if column is not table.autoincrement_column]


def row_of(table: Table[Any], values: Mapping[str, Any], **more: object) -> Row:
    """A row for `insert` or `merge`. Postgres takes no boolean for a number."""
    values = {**values, **more}
    cells = ((column, values[column.name]) for column in given_columns(table))
    return tuple(
        as_json(value)
        if isinstance(column.type, Json)
        else int(value)
        if isinstance(value, bool)
        else value
        for column, value in cells
    )


def summed(*names: str) -> Update:
    """The `Update` that adds these columns up. Keep the result, since its SQL is cached."""
    return lambda stored, new: {name: stored.c[name] + new.c[name] for name in names}


def replaced(stored: FromClause, new: FromClause) -> dict[str, ColumnElement[Any]]:
    """The `Update` that keeps the row which was offered."""
    return {column.name: new.c[column.name] for column in stored.c if not column.primary_key}
