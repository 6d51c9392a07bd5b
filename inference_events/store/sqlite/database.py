"""Opening a SQLite file, and saying what its errors mean."""

import os
import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, QueuePool, Table, create_engine, select
from sqlalchemy.exc import OperationalError

from inference_events.records.errors import QueryError, StoreError, StoreUnavailableError
from inference_events.store.database import Database, Mode, Reader, Transaction, busy_seconds
from inference_events.store.sqlite.reader import SqliteReader
from inference_events.store.sqlite.tables import details, table_of
from inference_events.store.sqlite.transaction import SqliteTransaction
from inference_events.store.statements import READ_ONLY

# The first with RETURNING and MATERIALIZED.
_OLDEST_VERSION = (3, 35)
_CACHE_KIB = 32 * 1024
_PAGE_BYTES = 8192
# Writers wait while the file is made smaller. A larger one only reuses its free pages.
_MOST_BYTES_REWRITTEN = 10**9

_BUSY = "is busy with another writer. Try again later."
_NOT_WRITABLE = "cannot be opened or written. Check that its folder exists and is writable."
_TRY_LATER = {
    sqlite3.SQLITE_BUSY: _BUSY,
    sqlite3.SQLITE_LOCKED: _BUSY,
    sqlite3.SQLITE_PROTOCOL: _BUSY,
    sqlite3.SQLITE_FULL: "cannot grow, as the disk is full. Free some space and run this again.",
    sqlite3.SQLITE_IOERR: "cannot be read or written. Check whether the disk is full or gone.",
    sqlite3.SQLITE_CANTOPEN: _NOT_WRITABLE,
    sqlite3.SQLITE_READONLY: _NOT_WRITABLE,
    sqlite3.SQLITE_PERM: _NOT_WRITABLE,
}
_FINAL = {
    sqlite3.SQLITE_NOTADB: "is not a SQLite database, and was left alone. Give another --db.",
    sqlite3.SQLITE_CORRUPT: "is damaged. Restore a backup, or try `.recover` in sqlite3.",
}


class Sqlite(Database):
    driver_error = sqlite3.Error
    may_hold_other_tables = False

    def __init__(self, path: str) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_VERSION:
            found, needed = (
                ".".join(map(str, v)) for v in (sqlite3.sqlite_version_info, _OLDEST_VERSION)
            )
            raise StoreError(
                f"{path}: needs SQLite {needed} or later, and this Python has {found}. "
                "Install a newer Python or SQLite, or give a postgresql:// URL as --db."
            )
        self.name = path
        self._path = Path(os.path.abspath(os.path.expanduser(path)))
        self.engine = create_engine("sqlite://", creator=self._open, poolclass=QueuePool)

    def _open(self) -> sqlite3.Connection:
        # WAL needs side files. Where none exists or can be made, nothing is being written.
        is_frozen = not os.access(self._path.parent, os.W_OK) and self.exists()
        is_frozen = is_frozen and not os.path.exists(f"{self._path}-wal")
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?immutable=1" if is_frozen else self._path,
            uri=is_frozen,
            timeout=min(5, busy_seconds()),
            isolation_level=None,
            check_same_thread=False,
        )
        # This is for a new file alone. It comes first, since the cache is counted in pages.
        connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        connection.execute("PRAGMA secure_delete = ON")  # Or else pruned text stays in free pages.
        return connection

    def exists(self) -> bool:
        return os.path.exists(self._path)

    def identity(self) -> str:
        return os.path.normcase(os.path.realpath(self._path))

    def explain(self, error: BaseException) -> StoreError:
        code = _code(error)
        if code in _TRY_LATER:
            return StoreUnavailableError(f"{self.name}: {_TRY_LATER[code]}")
        return StoreError(f"{self.name}: {_FINAL.get(code, error)}")

    def begin(self, connection: Connection, mode: Mode) -> Transaction:
        if mode == "read":
            connection.exec_driver_sql("BEGIN")
        else:
            _become_the_writer(connection)
            self._check_still_there(connection)
        return SqliteTransaction(connection)

    def _check_still_there(self, connection: Connection) -> None:
        """Outside Windows, a connection goes on writing to a file that has been deleted."""
        with suppress(OSError):
            file = os.stat(self._path)
            if os.path.samestat(file, connection.info.setdefault("file", file)):
                return
        connection.invalidate()
        raise StoreUnavailableError(f"{self.name}: was moved or deleted while it was in use.")

    def scrub(self, streams: Collection[Table[Any]]) -> None:
        unused = (details.c.id.not_in(select(table_of(rows).c.details_id)) for rows in streams)
        with self.transaction("write") as tx:
            tx.execute(details.delete().where(*unused))
        with suppress(sqlite3.Error), closing(self._open()) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def free_space(self, streams: Collection[Table[Any]], before: str, archived: int) -> None:
        self.scrub(streams)
        with suppress(sqlite3.Error), closing(self._open()) as connection:
            pages, free, size = (
                connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_count", "freelist_count", "page_size")
            )
            if free > pages / 4 and (pages - free) * size < _MOST_BYTES_REWRITTEN:
                connection.execute("VACUUM")

    @contextmanager
    def reader(self, *, is_scan: bool, is_archiving: bool) -> Iterator[Reader]:
        try:
            with closing(self._open()) as connection:
                yield SqliteReader(connection, self._refusal)
        except sqlite3.Error as error:
            raise self._refusal(error) from error

    def _refusal(self, error: sqlite3.Error) -> BaseException:
        code = _code(error)
        if code == sqlite3.SQLITE_INTERRUPT:
            return KeyboardInterrupt()
        if code == sqlite3.SQLITE_AUTH or "readonly" in str(error):
            return QueryError(READ_ONLY)
        if code in _TRY_LATER or code in _FINAL:
            return self.explain(error)
        return QueryError(f"SQLite refused the query: {error}")


def _become_the_writer(connection: Connection) -> None:
    # SQLite's own wait cannot be interrupted, and it skips the change of journal mode.
    deadline = time.monotonic() + busy_seconds()
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return
        except OperationalError as error:
            if _code(error.orig) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _code(error: BaseException | None) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
