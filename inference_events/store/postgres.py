"""Postgres through psycopg 3. No message from here holds the password."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from typing import Any, cast
from urllib.parse import quote, unquote

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import TextLoader
from sqlalchemy import ColumnElement, Connection, TableClause, any_, create_engine, literal
from sqlalchemy.engine.interfaces import BindTyping

from inference_events.errors import QueryError, StoreError, StoreUnavailableError
from inference_events.store.database import Database, Row, Rows, busy_seconds
from inference_events.store.statements import READ_ONLY, first_word, replace_parameters
from inference_events.times import format_time

_WRITER_LOCK = int.from_bytes(b"infevent")
# A pasted password may hold `@` or `/`. Digits up to a slash and an `=` are a port and options.
_URL_PASSWORD = re.compile(r"(\w+://[^:/?]*:)(?!\d+(?:/[^@?]*)?\?\w+=)(.*)(@[^@]*)", re.DOTALL)
_NAMED_PASSWORD = re.compile(r"(?i)password\s*=\s*('(?:[^'\\]|\\.)*'|[^&\s]+)")


class _TimeLoader(Loader):
    """Times come back as the text that SQLite holds."""

    def load(self, data: Buffer) -> str:
        text = bytes(data).decode("ascii")
        try:
            return format_time(datetime.fromisoformat(text))
        except ValueError:  # Such as `infinity`.
            return text


class Postgres(Database):
    driver_error = psycopg.Error
    may_hold_other_tables = True

    def __init__(self, url: str) -> None:
        url = re.sub(r"(?i)^postgres(ql)?(\+\w+)?://", "postgresql://", url)
        self._secrets = _NAMED_PASSWORD.findall(url)
        if match := _URL_PASSWORD.fullmatch(url):
            encoded = quote(unquote(match[2]), safe="")
            url = f"{match[1]}{encoded}{match[3]}"
            self._secrets += [encoded, match[2]]
        self._url = url
        self.name = self._redact(url)
        self.engine = create_engine("postgresql+psycopg://", creator=self._open, pool_pre_ping=True)
        # Times and UUIDs are bound as text, and take their type from the column that they meet.
        self.engine.dialect.bind_typing = BindTyping.NONE

    def _open(self) -> psycopg.Connection[Any]:
        try:
            given = conninfo_to_dict(self._url)
        except (psycopg.Error, UnicodeError):  # Its message quotes what it could not read.
            advice = "Write it like postgresql://user:password@host:5432/database."
            raise StoreError(f"The Postgres URL cannot be read. {advice}") from None
        defaults = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", 10)}
        settings: dict[str, Any] = defaults | given | {"client_encoding": "utf8"}
        connection = psycopg.connect(**settings)
        connection.adapters.register_loader("timestamptz", _TimeLoader)
        connection.adapters.register_loader("uuid", TextLoader)
        connection.execute("SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET jit = off")
        connection.commit()
        return connection

    def _redact(self, text: str) -> str:
        for secret in filter(None, self._secrets):
            text = re.sub(rf"(?<=:){re.escape(secret)}(?=@)", "***", text)
        return _NAMED_PASSWORD.sub("password=***", text)

    def exists(self) -> bool:
        return True

    def explain(self, error: BaseException) -> StoreError:
        cause = self._redact(str(error)).strip().partition("\n")[0]
        if isinstance(error, psycopg.errors.LockNotAvailable):
            problem = "is busy with another writer. Try again later."
        elif isinstance(error, psycopg.errors.DiskFull):
            problem = "cannot grow, as the server's disk is full. Free space and run this again."
        elif isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction):
            problem = f"is not available ({cause}). Check the server and the URL, and try again."
        else:
            return StoreError(f"{self.name}: Postgres refused the request ({cause}).")
        return StoreUnavailableError(f"{self.name}: {problem}")

    def lock(self, connection: Connection) -> None:
        # Under a stricter default, the snapshot would date from before the wait for the lock.
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = {busy_seconds() * 1000 or 1}")
        # A machine that lost power never closes its connection.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '5min'")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})")

    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        # Only ids and hashes come here. Left untyped, the array takes the column's type.
        array = literal(f"{{{','.join(map(str, values))}}}")
        return (column == any_(array)).self_group()

    def copy(self, connection: Connection, table: TableClause, rows: Sequence[Row]) -> None:
        driver = cast("psycopg.Connection[Any]", connection.connection.driver_connection)
        statement = f"COPY {table.name} ({', '.join(table.c.keys())}) FROM STDIN"
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)

    @contextmanager
    def select(self, sql: str, parameters: Mapping[str, object]) -> Iterator[Rows]:
        values = []

        def bind(name: str) -> str:
            # Each use is a parameter of its own, so that each takes its type from its place.
            values.append(parameters[name])
            return f"${len(values)}"

        sql = replace_parameters(sql, bind)
        try:
            # Closing without a commit rolls back whatever a function in the query did.
            with closing(self._open()) as connection:
                connection.read_only = True
                connection.execute("SET LOCAL cursor_tuple_fraction = 1")
                with _cursor(connection, sql) as cursor:
                    cursor.execute(sql, values, binary=False)
                    yield [column.name for column in cursor.description or ()], iter(cursor)
        except psycopg.errors.ReadOnlySqlTransaction as error:
            raise QueryError(READ_ONLY) from error
        except psycopg.Error as error:
            # Classes 54 and 55 are operational to psycopg, but the statement's own fault.
            is_own = (error.sqlstate or "").startswith(("54", "55"))
            if isinstance(error, psycopg.OperationalError) and not is_own:
                raise self.explain(error) from None
            cause = error.diag.message_primary or error
            raise QueryError(f"Postgres refused the query: {cause}") from error


def _cursor(connection: psycopg.Connection[Any], sql: str) -> psycopg.Cursor[Row]:
    """A cursor on the server streams its rows, but takes queries alone."""
    if first_word(sql) in ("explain", "show"):
        connection.prepare_threshold = 0  # What is prepared cannot hold a second statement.
        return psycopg.RawCursor(connection)
    cursor = psycopg.RawServerCursor(connection, "query")
    cursor.itersize = 5000
    return cursor
