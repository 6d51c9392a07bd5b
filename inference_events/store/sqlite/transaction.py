"""Writing to SQLite.

Rows go in by the thousand, in one statement. SQLite then works for long stretches without
Python's global lock, and a log's next lines are parsed meanwhile.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain, count
from operator import attrgetter, itemgetter
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, Select, Table, func, select

from inference_events.records.rows import EventRow
from inference_events.store.database import Row, Span, Transaction, Update, View, given_columns
from inference_events.store.sqlite.tables import definition_of, details, metadata, pruned, table_of

_SIZES, _MAX_VALUES = (4096, 512, 64, 16), 30_000


class SqliteTransaction(Transaction):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._driver = cast("sqlite3.Connection", connection.connection.driver_connection)

    def _wait_for(self, subject: int) -> None:
        """There is only ever one writer."""

    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        items = func.json_each(json.dumps(list(values))).table_valued("value")
        return column.in_(select(items.c.value))

    def ask(self, sql: str, *lists: Collection[Any], is_locking: bool = False) -> list[Row]:
        sql = sql.replace("{}", "IN (SELECT value FROM json_each(?))")
        return self._driver.execute(sql, [json.dumps(list(values)) for values in lists]).fetchall()

    def insert(self, table: Table[Any], rows: Sequence[Row]) -> None:
        for part in _parts(rows):
            self._insert(table, part)

    def merge(self, table: Table[Any], rows: Sequence[Row], update: Update | None = None) -> None:
        ending = self.on_conflict(table, update) if rows else ""
        for part in _parts(rows):
            self._insert(table, part, ending)

    def _insert(self, table: Table[Any], rows: Sequence[Row], ending: str = "") -> sqlite3.Cursor:
        names = [column.name for column in given_columns(table)]
        values = ", ".join([f"({', '.join('?' * len(names))})"] * len(rows))
        # OR FAIL keeps the rows before a failure, so SQLite need not journal every page.
        sql = f"INSERT OR FAIL INTO {table.name} ({', '.join(names)}) VALUES {values} {ending}"
        return self._driver.execute(sql, list(chain.from_iterable(rows)))

    def claim(self, table: Table[Any], rows: Sequence[Row]) -> set[Any]:
        return self._claim(table, rows, 0)

    def _claim(self, table: Table[Any], rows: Sequence[Row], key: int) -> set[Any]:
        taken: set[Any] = set()
        for part in _parts(rows):
            before = self._driver.total_changes
            try:
                self._insert(table, part)
            except sqlite3.IntegrityError:  # Asking for the keys is slower, and seldom needed.
                rest = part[self._driver.total_changes - before :]
                ending = f"ON CONFLICT DO NOTHING RETURNING {table.c[key].name}"
                added = self._insert(table, rest, ending)
                taken |= {row[key] for row in rest}.difference(row[0] for row in added)
        return taken

    def replace_views(self, definitions: Mapping[str, View], earlier: Collection[str] = ()) -> None:
        for name in (*earlier, *definitions):
            self.connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
        for name, (definition, comments) in definitions.items():
            query = definition.compile(self.connection, compile_kwargs={"literal_binds": True})
            # SQLite keeps a comment that is within the statement, and `.schema` shows it.
            notes = "".join(f"\n-- {column}: {text}" for column, text in comments.items())
            self.connection.exec_driver_sql(f"CREATE VIEW {name}{notes}\nAS {query}")

    def lay_out(self, rows: Table[Any]) -> Select[*Row]:
        metadata.create_all(self.connection, [details, pruned, table_of(rows)])
        return definition_of(rows)

    def add_events(
        self, rows: Table[Any], events: Sequence[EventRow], look_up: Callable[[set[str]], set[str]]
    ) -> set[str]:
        taken = self._pruned_ids(event.event_id for event in events)
        taken |= look_up(taken)
        first_id = (self.ask(f"SELECT max(id) FROM {details.name}")[0][0] or 0) + 1
        events = [event for event in events if event.event_id not in taken] if taken else events
        shared = list(map(attrgetter(*details.c.keys()[1:]), events))
        ids = dict(zip(dict.fromkeys(shared), count(first_id)))
        table = table_of(rows)
        columns = (
            map(ids.get, shared) if name == "details_id" else map(attrgetter(name), events)
            for name in table.c.keys()  # noqa: SIM118
        )
        # In the order of their ids, each page of that index is written once.
        new = sorted(zip(*columns, strict=True), key=itemgetter(1))
        self.meanwhile()
        refused = self._claim(table, new, 1)
        if refused:
            kept = (row for row, e in zip(shared, events, strict=True) if e.event_id not in refused)
            ids = {row: ids[row] for row in kept}
        self.insert(details, [(number, *row) for row, number in ids.items()])
        taken |= refused
        return taken

    def taken_ids(self, rows: Table[Any], event_ids: Collection[str]) -> set[str]:
        free = self.absent(table_of(rows).c.event_id, event_ids)
        return set(event_ids) - free | self._pruned_ids(iter(free))

    def _pruned_ids(self, event_ids: Iterator[str]) -> set[str]:
        if not self.ask(f"SELECT 1 FROM {pruned.name} LIMIT 1"):
            return set()
        asked = f"SELECT event_id FROM {pruned.name} WHERE event_id {{}}"
        return {event_id for (event_id,) in self.ask(asked, sorted(event_ids))}

    def remove_events(
        self, rows: Table[Any], event_ids: Collection[str], span: Span, kept_ids: Collection[str]
    ) -> int:
        self.keep_ids(kept_ids)
        events = table_of(rows)
        # As an expression, the id cannot lead SQLite to its index, where rows lie far apart.
        is_it = self.among(events.c.event_id.concat(""), event_ids)
        goes = events.c.occurred_at.between(*span) & is_it
        return self.execute(events.delete().where(goes)).rowcount

    def keep_ids(self, event_ids: Collection[str]) -> None:
        self.merge(pruned, [(event_id,) for event_id in event_ids])

    def prune_events(self, rows: Table[Any], before: str, spared_ids: Select[str]) -> None:
        events = table_of(rows)
        goes = (events.c.occurred_at < before) & events.c.event_id.not_in(spared_ids)
        ids = select(events.c.event_id).where(goes)
        self.execute(pruned.insert().prefix_with("OR IGNORE").from_select(["event_id"], ids))
        self.execute(events.delete().where(goes))


def _parts(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """They have few sizes, since to compile a long statement takes longer than to run it."""
    start = 0
    for size in _SIZES:
        while start + size <= len(rows) and size * len(rows[0]) <= _MAX_VALUES:
            yield rows[start : (start := start + size)]
    if start < len(rows):
        yield rows[start:]
