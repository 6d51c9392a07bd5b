"""Talking to a Trino coordinator. No message holds the password."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from itertools import chain, islice
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
import trino
from trino.exceptions import HttpError, TrinoConnectionError, TrinoQueryError, TrinoUserError

from inference_events.archive.access import Archive
from inference_events.archive.trino import views
from inference_events.archive.trino.catalogs import (
    ARCHIVE,
    STORE,
    VIEWS,
    catalog_files,
    connection_settings,
)
from inference_events.archive.trino.parameters import with_values
from inference_events.records.errors import QueryError, StoreError, StoreUnavailableError
from inference_events.records.times import format_time
from inference_events.store.database import Row, Rows
from inference_events.store.postgres import Postgres
from inference_events.store.postgres.locks import OUTSIDE_READERS
from inference_events.store.statements import READ_ONLY, first_word

# Only a query may follow, since EXPLAIN ANALYZE runs its statement.
_EXPLAIN = re.compile(r"(?i)\s*explain\s+(?:analyze\s+(?:verbose\s+)?|\([\w\s,]*\)\s*(?=\w))?")
_QUERY_WORDS = ("select", "with", "values", "table")


class Trino:
    """`url` is like `https://user@host:8443`. Without one, it can only give the catalog files."""

    def __init__(self, url: str | None, archive: Archive) -> None:
        database = archive.database
        if not isinstance(database, Postgres):
            raise StoreError(
                f"{database.name}: Trino cannot read a SQLite store. `query` sees its archive "
                "without --trino, and `export` moves it to Postgres."
            )
        if not (state := archive.state()):
            raise StoreError(
                f"{database.name}: has no archive for Trino yet. Run `inference-events db archive "
                "--before TIME --to WAREHOUSE` first, even with a time before all events."
            )
        self._database, self._archive, self._state = database, archive, state
        if url is not None:
            self._read_url(url)

    def _read_url(self, url: str) -> None:
        try:
            parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
            port = parts.port or {"http": 8080, "https": 443}[parts.scheme]
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError
        except (KeyError, ValueError):
            advice = "Write it like http://host:8080 or https://user@host:8443."
            raise StoreError(f"The URL of Trino cannot be read. {advice}") from None
        host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
        self.name = f"{parts.scheme}://{host}:{port}"
        self._user = unquote(parts.username or "inference-events")
        self._password = unquote(parts.password or "") or os.environ.get("TRINO_PASSWORD")
        if parts.scheme == "http":
            if parts.password:
                raise StoreError(f"{self.name}: a password is sent only to an https:// URL.")
            self._password = None

    def catalog_files(self) -> dict[str, str]:
        return catalog_files(self._database, self._archive, self._state)

    def create_views(self) -> None:
        with self._connected() as cursor:
            self._create_views(cursor)

    @contextmanager
    def select(self, sql: str, parameters: Mapping[str, object]) -> Iterator[Rows]:
        explain = _EXPLAIN.match(sql)
        start = explain.end() if explain else 0
        if first_word(sql[start:]) not in (_QUERY_WORDS if explain else (*_QUERY_WORDS, "show")):
            raise QueryError(READ_ONLY)
        with self._connected() as cursor:
            # Trino forgets the views when it restarts.
            if not self._has_views(cursor):
                self._create_views(cursor)
            query = re.sub(r";\s*$", "", sql[start:])
            query = with_values(query, parameters, lambda text: _input_types(cursor, text))
            with self._holding_archive_still():
                cursor.execute(sql[:start] + query)
                rows = map(_plain, cursor)
                first = list(islice(rows, 1))  # Most failures come before any output.
                yield [column[0] for column in cursor.description], chain(first, rows)

    @contextmanager
    def _holding_archive_still(self) -> Iterator[None]:
        """No event moves to the archive meanwhile. Raises at the end if that is not certain."""
        with self._database.transaction("read") as tx:
            tx.connection.exec_driver_sql(
                "SET LOCAL idle_in_transaction_session_timeout = 0; "
                f"SELECT pg_advisory_xact_lock_shared({OUTSIDE_READERS})"
            )
            yield

    def _check_catalogs(self, cursor: Any) -> None:
        try:
            catalogs = {name for (name,) in cursor.execute("SHOW CATALOGS").fetchall()}
        except (KeyError, ValueError):
            raise StoreError(
                f"{self.name}: does not answer as Trino does. Check the URL."
            ) from None
        if absent := sorted({STORE, ARCHIVE, VIEWS} - catalogs):
            raise StoreError(
                f"{self.name}: has no catalog {absent[0]}. Put the files that `inference-events db "
                "trino` prints into etc/catalog on each node, and restart Trino."
            )

    def _has_views(self, cursor: Any) -> bool:
        with suppress(TrinoUserError):
            found = cursor.execute(f"SELECT mark FROM {views.MARK}").fetchall()
            return bool(found == [[views.mark_of(self._state.archive_id, self._archive.states())]])
        return False

    def _create_views(self, cursor: Any) -> None:
        schema = connection_settings(self._database)["currentSchema"]
        quoted = schema.replace('"', '""')
        state = f'{STORE}."{quoted}".archive_state'
        found = cursor.execute(f"SELECT archive_id FROM {state}").fetchall()
        if found != [[self._state.archive_id]]:
            raise StoreError(
                f"{self.name}: reads another store than {self._database.name}. Give --db that one."
            )
        for statement in views.statements(schema, self._archive.states()):
            cursor.execute(statement).fetchall()

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        """Closing the cursor ends a query whose rows were not all read."""
        password = self._password
        connection = trino.dbapi.Connection(
            self.name,
            user=self._user,
            auth=trino.auth.BasicAuthentication(self._user, password) if password else None,
            source="inference-events",
            catalog=VIEWS,
            schema=views.SCHEMA,
            timezone="UTC",
        )
        try:
            with closing(connection), closing(connection.cursor()) as cursor:
                self._check_catalogs(cursor)
                yield cursor
        except TrinoQueryError as error:
            if error.error_type in ("USER_ERROR", "INSUFFICIENT_RESOURCES"):
                raise QueryError(f"Trino refused the query: {error.message}") from None
            raise self._unavailable(error.message) from None
        except HttpError as error:
            if re.match(r"error 4", str(error)):
                raise StoreError(
                    f"{self.name}: refused the request ({str(error)[:9]}). Check that it is "
                    "Trino's URL, the user in it, and TRINO_PASSWORD."
                ) from None
            raise self._unavailable(str(error)[:9]) from None
        except (TrinoConnectionError, requests.RequestException):
            raise self._unavailable("no connection") from None

    def _unavailable(self, cause: str) -> StoreError:
        return StoreUnavailableError(
            f"{self.name}: Trino could not answer ({cause}). Check the cluster, and try again."
        )


def _input_types(cursor: Any, sql: str) -> list[str]:
    try:
        cursor.execute(f"PREPARE asked FROM {sql}").fetchall()
        try:
            return [type_ for _, type_ in sorted(cursor.execute("DESCRIBE INPUT asked").fetchall())]
        finally:
            cursor.execute("DEALLOCATE PREPARE asked").fetchall()
    except TrinoUserError:
        return []  # The query itself will say what is wrong.


def _plain(row: list[Any]) -> Row:
    return tuple(format_time(item) if isinstance(item, datetime) else item for item in row)
