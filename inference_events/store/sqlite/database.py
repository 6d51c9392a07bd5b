"""Opening a SQLite file, and running the user's SQL on it."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path

from sqlalchemy import Connection, QueuePool, create_engine, select
from sqlalchemy.exc import OperationalError

from inference_events.archive.state import STATE_SQL, State
from inference_events.records.errors import QueryError, StoreError, StoreUnavailableError
from inference_events.store.database import Database, Mode, Recall, Rows, Transaction, busy_seconds
from inference_events.store.sqlite.tables import details, events
from inference_events.store.sqlite.transaction import SqliteTransaction
from inference_events.store.statements import READ_ONLY

# The first with RETURNING and MATERIALIZED.
_OLDEST_VERSION = (3, 35)
_CACHE_KIB = 32 * 1024
_PAGE_BYTES = 8192
# Writers wait while the file is made smaller. A larger one only reuses its free pages.
_MOST_BYTES_REWRITTEN = 10**9
_NUMBER = re.compile(r"(-?(?:0|[1-9]\d{0,17}))|-?(?:0|[1-9]\d*)\.\d*[1-9]", re.ASCII)
_DESCRIBING_PRAGMAS = {"table_info", "table_xinfo", "table_list", "index_list", "index_info"}
_DESCRIBING_PRAGMAS |= {"integrity_check", "quick_check"}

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
        return SqliteTransaction(connection, self.archive)

    def _check_still_there(self, connection: Connection) -> None:
        """Outside Windows, a connection goes on writing to a file that has been deleted."""
        with suppress(OSError):
            file = os.stat(self._path)
            if os.path.samestat(file, connection.info.setdefault("file", file)):
                return
        connection.invalidate()
        raise StoreUnavailableError(f"{self.name}: was moved or deleted while it was in use.")

    def scrub(self) -> None:
        with self.transaction("write") as tx:
            tx.execute(details.delete().where(details.c.id.not_in(select(events.c.details_id))))
        with suppress(sqlite3.Error), closing(self._open()) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def free_space(self, before: str, archived: int) -> None:
        self.scrub()
        with suppress(sqlite3.Error), closing(self._open()) as connection:
            pages, free, size = (
                connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_count", "freelist_count", "page_size")
            )
            if free > pages / 4 and (pages - free) * size < _MOST_BYTES_REWRITTEN:
                connection.execute("VACUUM")

    def _recall(self, connection: sqlite3.Connection, recall: Recall) -> None:
        from inference_events.store import recalled

        connection.execute("BEGIN")  # The state and the events must be those of one moment.
        rows = chain.from_iterable(recall(State(*connection.execute(STATE_SQL).fetchone())))
        if first := next(rows, None):
            connection.execute(recalled.create_table(self.engine.dialect))
            insertion = f"INSERT INTO {recalled.TABLE} VALUES ({', '.join('?' * len(first))})"
            connection.executemany(insertion, chain([first], rows))
            for statement in recalled.create_views(self.engine.dialect, "main"):
                connection.execute(statement)

    @contextmanager
    def select(
        self, sql: str, parameters: Mapping[str, object], is_scan: bool, recall: Recall | None
    ) -> Iterator[Rows]:
        try:
            with closing(self._open()) as connection:
                if recall:
                    self._recall(connection, recall)
                connection.execute("PRAGMA query_only = ON")
                connection.execute("PRAGMA threads = 2")
                connection.set_authorizer(_authorize)
                # Without a call into Python now and then, Ctrl-C would wait for the query.
                connection.set_progress_handler(lambda: None, 1_000_000)
                cursor = connection.execute(sql, {k: _typed(v) for k, v in parameters.items()})
                yield [column[0] for column in cursor.description or ()], cursor
        except sqlite3.Error as error:
            code = _code(error)
            if code == sqlite3.SQLITE_INTERRUPT:
                raise KeyboardInterrupt from None
            if code == sqlite3.SQLITE_AUTH or "readonly" in str(error):
                raise QueryError(READ_ONLY) from error
            if code in _TRY_LATER or code in _FINAL:
                raise self.explain(error) from error
            raise QueryError(f"SQLite refused the query: {error}") from error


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


def _authorize(action: int, subject: str | None, *_: str | None) -> int:
    """Deny what `query_only` lets through: making other files, and undoing `query_only`."""
    is_setting = action == sqlite3.SQLITE_PRAGMA and str(subject).lower() not in _DESCRIBING_PRAGMAS
    return (
        sqlite3.SQLITE_DENY if is_setting or action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
    )


def _typed(value: object) -> object:
    """Postgres reads `5` as the context asks, but in SQLite `count(*) > '5'` is never true."""
    if isinstance(value, str) and (match := _NUMBER.fullmatch(value)):
        number = int(value) if match[1] else float(value)
        return number if str(number) == value else value
    return value
