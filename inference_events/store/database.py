"""What the store needs of a database, and the transaction that the rest of it works in."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from sqlalchemy import ColumnElement, Connection, CursorResult, Engine, Executable, TableClause
from sqlalchemy.exc import DBAPIError

from inference_events.errors import StoreError
from inference_events.times import format_time, now

Row = tuple[Any, ...]
Rows = tuple[list[str], Iterator[Row]]


def busy_seconds() -> int:
    """How long a writer waits for another."""
    setting = os.environ.get("INFERENCE_EVENTS_BUSY_SECONDS", "").strip() or "60"
    if not setting.isascii() or not setting.isdigit() or len(setting) > 6:
        raise StoreError("INFERENCE_EVENTS_BUSY_SECONDS is not a whole number of seconds.")
    return int(setting)


class Database(ABC):
    name: str  # Safe to print.
    engine: Engine
    driver_error: type[Exception]
    may_hold_other_tables: bool

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection whose failures become a `StoreError`."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            raise self.explain(error.orig or error) from None
        except self.driver_error as error:
            raise self.explain(error) from None  # The cause may quote the password.

    @abstractmethod
    def exists(self) -> bool:
        """False if connecting would create a file."""

    @abstractmethod
    def explain(self, error: BaseException) -> StoreError: ...

    @abstractmethod
    def lock(self, connection: Connection) -> None:
        """Become the one writer until the transaction ends. A dead writer holds nothing."""

    @abstractmethod
    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        """`column IN values`, for any number of them."""

    @abstractmethod
    def copy(self, connection: Connection, table: TableClause, rows: Sequence[Row]) -> None:
        """Add whole rows in the fastest way there is."""

    @abstractmethod
    def select(self, sql: str, parameters: Mapping[str, object]) -> AbstractContextManager[Rows]:
        """Run one of the user's statements so that it cannot write. Raises `QueryError`."""


class Transaction:
    """Everything that one transaction writes carries the same time."""

    def __init__(self, database: Database, connection: Connection) -> None:
        self._database = database
        self._connection = connection
        self.among = database.among
        self.now = format_time(now())

    def execute(self, statement: Executable) -> CursorResult[Any]:
        return self._connection.execute(statement)

    def execute_many(self, statement: Executable, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self._connection.execute(statement, rows)

    def insert(self, table: TableClause, rows: Sequence[Mapping[str, Any]]) -> None:
        self.execute_many(table.insert(), rows)

    def copy(self, table: TableClause, rows: Sequence[Row]) -> None:
        if rows:
            self._database.copy(self._connection, table, rows)

    def delete(self, column: ColumnElement[Any], values: Collection[Any]) -> None:
        if values:
            self.execute(column.table.delete().where(self.among(column, values)))

    def absent(self, column: ColumnElement[Any], values: Collection[Any]) -> set[Any]:
        """Those of `values` that no row has."""
        if not values:
            return set()
        present = column.table.select().with_only_columns(column).where(self.among(column, values))
        return set(values).difference(self.execute(present).scalars())
