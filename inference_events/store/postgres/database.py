"""Connecting to Postgres. No message holds the password.

Nothing here outlasts a transaction, neither a setting nor a prepared statement. A pooler such as
PgBouncer may give each transaction another connection.
"""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from typing import Any
from urllib.parse import quote, unquote

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import TextLoader
from sqlalchemy import Connection, Table, create_engine
from sqlalchemy.engine.interfaces import BindTyping

from inference_events.records.errors import QueryError, StoreError, StoreUnavailableError
from inference_events.records.times import format_time
from inference_events.store.database import Database, Mode, Reader, Transaction, busy_seconds
from inference_events.store.postgres import space
from inference_events.store.postgres.locks import STORE_LOCK
from inference_events.store.postgres.reader import PostgresReader
from inference_events.store.postgres.transaction import PostgresTransaction
from inference_events.store.statements import READ_ONLY
from inference_events.store.streams.kinds import STREAMS

_SETTINGS = "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL jit = off"
# A server that lost power never closes its connections, and a collector must not wait for hours.
_KEEPALIVES = {"keepalives_idle": 20, "keepalives_interval": 5, "tcp_user_timeout": 60_000}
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
        defaults = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", 10), **_KEEPALIVES}
        settings: dict[str, Any] = defaults | given | {"client_encoding": "utf8"}
        connection = psycopg.connect(**settings, prepare_threshold=None)
        connection.adapters.register_loader("timestamptz", _TimeLoader)
        for kind in ("uuid", "date"):
            connection.adapters.register_loader(kind, TextLoader)
        return connection

    def _redact(self, text: str) -> str:
        for secret in filter(None, self._secrets):
            text = re.sub(rf"(?<=:){re.escape(secret)}(?=@)", "***", text)
        return _NAMED_PASSWORD.sub("password=***", text)

    def exists(self) -> bool:
        return True

    def identity(self) -> str:
        # A restored dump has other ids for its tables. A failover and `pg_upgrade` keep them.
        asked = "SELECT current_database() || '/' || 'store_events'::regclass::oid"
        with self.transaction("read") as tx:
            return str(tx.connection.exec_driver_sql(asked).scalar_one())

    def explain(self, error: BaseException) -> StoreError:
        cause = self._redact(str(error)).strip().partition("\n")[0]
        if isinstance(error, psycopg.errors.LockNotAvailable | psycopg.errors.DeadlockDetected):
            problem = "is busy with another writer or a long query. Try again later."
        elif isinstance(error, psycopg.errors.DiskFull):
            problem = "cannot grow, as the server's disk is full. Free space and run this again."
        elif isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction):
            problem = f"is not available ({cause}). Check the server and the URL, and try again."
        else:
            return StoreError(f"{self.name}: Postgres refused the request ({cause}).")
        return StoreUnavailableError(f"{self.name}: {problem}")

    def begin(self, connection: Connection, mode: Mode) -> Transaction:
        # Under a stricter default, a writer would not see what was committed while it waited.
        statements = ["SET TRANSACTION ISOLATION LEVEL READ COMMITTED", _SETTINGS]
        if mode != "read":
            lock = "pg_advisory_xact_lock" + ("_shared" if mode == "write" else "")
            statements += [
                f"SET LOCAL lock_timeout = {busy_seconds() * 1000 or 1}",
                # A machine that lost power never closes its connection.
                "SET LOCAL idle_in_transaction_session_timeout = '5min'",
                f"SELECT {lock}({STORE_LOCK})",
            ]
        connection.exec_driver_sql("; ".join(statements))
        return PostgresTransaction(connection)

    @contextmanager
    def reader(self, *, is_scan: bool, is_archiving: bool) -> Iterator[Reader]:
        settings = f"{_SETTINGS}; SET LOCAL cursor_tuple_fraction = 1"
        settings += "; SET LOCAL standard_conforming_strings = on"  # As we read and write SQL.
        if is_scan:
            # Postgres takes a filtered step for a row or two, however many it has, and would then
            # compare each of its rows with every event.
            settings += "; SET LOCAL enable_nestloop = off"
        if is_archiving:
            # This comes before the moment that the reader sees, since a partition that is dropped
            # later would be gone from that moment too.
            settings += f"; LOCK TABLE {', '.join(stream.name for stream in STREAMS.values())}"
            settings += " IN ACCESS SHARE MODE"
        try:
            # Closing without a commit rolls back whatever a function in the query did.
            with closing(self._open()) as connection:
                reader = PostgresReader(connection, settings, self._refusal)
                self.query_warning = reader.warning
                yield reader
        except psycopg.Error as error:
            raise self._refusal(error) from None

    def _refusal(self, error: psycopg.Error) -> Exception:
        if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
            return QueryError(READ_ONLY)
        # Classes 54 and 55 are operational to psycopg, but the statement's own fault.
        is_own = (error.sqlstate or "").startswith(("54", "55"))
        if isinstance(error, psycopg.OperationalError) and not is_own:
            return self.explain(error)
        return QueryError(f"Postgres refused the query: {error.diag.message_primary or error}")

    def free_space(self, streams: Collection[Table[Any]], before: str, archived: int) -> None:
        with suppress(StoreUnavailableError):
            space.free_space(self, streams, before, archived)
