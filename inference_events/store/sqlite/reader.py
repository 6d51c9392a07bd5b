"""Running the user's SQL on SQLite."""

import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager

from inference_events.store.database import Reader, Rows
from inference_events.store.statements import as_number, without_semicolon

_DESCRIBING_PRAGMAS = {"table_info", "table_xinfo", "table_list", "index_list", "index_info"}
_DESCRIBING_PRAGMAS |= {"integrity_check", "quick_check"}
_CACHE_KIB = 4 * 1024


class SqliteReader(Reader):
    dialect = "sqlite"

    def __init__(
        self, connection: sqlite3.Connection, refusal: Callable[[sqlite3.Error], BaseException]
    ) -> None:
        self._connection, self._refusal = connection, refusal
        # It reads most pages once, and fresh memory for each would cost more than reading it.
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        connection.executescript("PRAGMA query_only = ON; PRAGMA threads = 2; BEGIN")
        connection.set_authorizer(_authorize)
        # Without a call into Python now and then, Ctrl-C would wait for the query.
        connection.set_progress_handler(lambda: None, 1_000_000)

    @contextmanager
    def select(self, sql: str, parameters: Mapping[str, object]) -> Iterator[Rows]:
        # Postgres reads `5` as the context asks, but in SQLite `count(*) > '5'` is never true.
        values = {name: as_number(value) for name, value in parameters.items()}
        try:
            with closing(self._connection.execute(sql, values)) as cursor:
                yield [column[0] for column in cursor.description or ()], cursor
        except sqlite3.Error as error:
            raise self._refusal(error) from error

    def columns(self, sql: str, parameters: Mapping[str, object]) -> list[str]:
        with self.select(f"EXPLAIN {sql}", parameters):
            pass  # A mistake is named as it would be without the query around it.
        empty = f"SELECT * FROM ({without_semicolon(sql)}\n) LIMIT 0"
        with self.select(empty, parameters) as (names, _):
            return [re.sub(r":\d+$", "", name) for name in names]  # It numbers repeated names.

    def definition(self, name: str) -> str | None:
        asked = "SELECT sql FROM sqlite_master WHERE type = 'view' AND name = ? COLLATE NOCASE"
        return next((str(sql) for (sql,) in self._connection.execute(asked, [name])), None)


def _authorize(action: int, subject: str | None, *_: str | None) -> int:
    """Deny what `query_only` lets through: making other files, and undoing `query_only`."""
    is_setting = action == sqlite3.SQLITE_PRAGMA and str(subject).lower() not in _DESCRIBING_PRAGMAS
    return (
        sqlite3.SQLITE_DENY if is_setting or action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
    )
