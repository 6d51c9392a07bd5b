"""Connecting to Postgres, and running the user's SQL on it. No message holds the password.

Nothing here outlasts a transaction, neither a setting nor a prepared statement. A pooler such as
PgBouncer may give each transaction another connection.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from typing import Any
from urllib.parse import quote, unquote

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import TextLoader
from sqlalchemy import Connection, create_engine
from sqlalchemy.engine.interfaces import BindTyping

from inference_events.records.errors import QueryError, StoreError, StoreUnavailableError
from inference_events.records.times import format_time
from inference_events.store.database import (
    Database,
    Mode,
    Recall,
    Row,
    Rows,
    Transaction,
    busy_seconds,
)
from inference_events.store.postgres import space
from inference_events.store.postgres.recall import recall_into
from inference_events.store.postgres.transaction import (
    STORE_LOCK,
    PostgresTransaction,
)
from inference_events.store.statements import READ_ONLY, first_word, replace_parameters

_SETTINGS = "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL jit = off"
# A server that lost power never closes its connections, and a collector must not wait for hours.
_KEEPALIVES = {"keepalives_idle": 20, "keepalives_interval": 5, "tcp_user_timeout": 60_000}
_REACHES_THE_SERVER = """
    SELECT bool_or(pg_has_role(oid, 'USAGE')), bool_or(rolname = current_user AND rolsuper)
    FROM pg_roles WHERE rolname = current_user AND rolsuper OR rolname IN (
        'pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')"""
# The path is pinned first, since its "$user" would come to mean the other role.
_BECOME_A_READER = """
    SELECT set_config('search_path', coalesce((
        SELECT string_agg(quote_ident(name), ',') FROM unnest(current_schemas(false)) name
    ), ''), true), set_config('role', rolname, true)
    FROM pg_roles WHERE rolname = 'pg_read_all_data'"""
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
        if isinstance(error, psycopg.errors.LockNotAvailable):
            problem = "is busy with another writer. Try again later."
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
        return PostgresTransaction(connection, self.archive)

    @contextmanager
    def select(
        self, sql: str, parameters: Mapping[str, object], is_scan: bool, recall: Recall | None
    ) -> Iterator[Rows]:
        values: list[object] = []

        def bind(name: str) -> str:
            # Each use is a parameter of its own, so that each takes its type from its place.
            values.append(parameters[name])
            return f"${len(values)}"

        sql = replace_parameters(sql, bind)
        try:
            # Closing without a commit rolls back whatever a function in the query did.
            with closing(self._open()) as connection:
                connection.execute(f"{_SETTINGS}; SET LOCAL cursor_tuple_fraction = 1")
                if recall:
                    recall_into(connection, self, recall)
                connection.execute("SET TRANSACTION READ ONLY")
                if is_scan:
                    # Postgres takes a filtered step for a row or two, however many it has, and
                    # would then compare each of its rows with every event.
                    connection.execute("SET LOCAL enable_nestloop = off")
                self._give_up_rights(connection)
                with _run(connection, sql, values) as cursor:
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

    def free_space(self, before: str, archived: int) -> None:
        with suppress(StoreUnavailableError), self.transaction("read") as tx:
            space.free_space(tx, before, archived)

    def _give_up_rights(self, connection: psycopg.Connection[Any]) -> None:
        """A query could take the rights back with `set_config`, so the user is warned as well."""
        [(reaches_files, is_superuser)] = connection.execute(_REACHES_THE_SERVER)
        if is_superuser:
            connection.execute(_BECOME_A_READER)
        if reaches_files:
            self.query_warning = (
                "this Postgres role can reach the server's files, and a query cannot be kept "
                "from that for certain. Run SQL that you did not write as a role that may only "
                "read the views (docs/store.md has the grants)."
            )


def _run(
    connection: psycopg.Connection[Any], sql: str, values: list[object]
) -> psycopg.Cursor[Row]:
    """A cursor on the server streams its rows, but takes queries alone."""
    if first_word(sql) in ("explain", "show"):
        with connection.pipeline():  # In a pipeline, the text cannot hold a second statement.
            return psycopg.RawCursor(connection).execute(sql, values)
    cursor = psycopg.RawServerCursor(connection, "query")
    cursor.itersize = 5000
    return cursor.execute(sql, values, binary=False)
