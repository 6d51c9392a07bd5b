"""Writing to SQLite.

Rows go in by the thousand, in one statement. SQLite then works for long stretches without
Python's global lock, and a log's next lines are parsed meanwhile.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, Select, Table, func, select
from sqlalchemy.schema import CreateView

from inference_events.archive.access import Archive
from inference_events.store.catalog import tables as shared
from inference_events.store.database import Row, Transaction, Update, given_columns
from inference_events.store.sqlite.tables import OCCURRENCES, details, events, metadata, pruned

_VALUES_AT_ONCE = 6000


class SqliteTransaction(Transaction):
    def __init__(self, connection: Connection, archive: Archive) -> None:
        super().__init__(connection, archive)
        self._driver = cast("sqlite3.Connection", connection.connection.driver_connection)

    def _wait_for(self, subject: int) -> None:
        """There is only ever one writer."""

    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        items = func.json_each(json.dumps(list(values))).table_valued("value")
        return column.in_(select(items.c.value))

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

    def create_event_tables(self) -> None:
        metadata.create_all(self.connection, checkfirst=False)

    def replace_views(self, definitions: Mapping[str, Select[*Row]]) -> None:
        for name, definition in {shared.occurrences.name: OCCURRENCES, **definitions}.items():
            self.connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
            self.connection.execute(CreateView(definition, name))

    def add_events(self, rows: Sequence[Row], look_up: Callable[[set[str]], set[str]]) -> set[str]:
        taken = self._pruned_ids(row[0] for row in rows)
        taken |= look_up(taken)
        first_id = (self.execute(select(func.max(details.c.id))).scalar() or 0) + 1
        ids: dict[Row, int] = {}
        new = []
        for event_id, time, recorded_at, setup_id, profile_id, agents, session_id, labels in rows:
            if event_id not in taken:
                shared = recorded_at, session_id, labels, profile_id and profile_id ^ setup_id
                if (details_id := ids.get(shared)) is None:
                    details_id = ids[shared] = first_id + len(ids)
                new.append((time, event_id, setup_id, agents, details_id))
        for part in _parts(new):
            taken |= self._add_part(part)
        used = {row[-1] for row in new if row[1] not in taken} if taken else None
        self.insert(details, [(n, *row) for row, n in ids.items() if used is None or n in used])
        return taken

    def _add_part(self, rows: Sequence[Row]) -> set[str]:
        before = self._driver.total_changes
        try:
            self._insert(events, rows)
        except sqlite3.IntegrityError:  # Asking for the ids is slower, and seldom needed.
            rest = rows[self._driver.total_changes - before :]
            added = self._insert(events, rest, "ON CONFLICT DO NOTHING RETURNING event_id")
            return {row[1] for row in rest}.difference(row[0] for row in added)
        return set()

    def taken_ids(self, event_ids: Collection[str]) -> set[str]:
        free = self.absent(events.c.event_id, event_ids)
        return set(event_ids) - free | self._pruned_ids(iter(free))

    def _pruned_ids(self, event_ids: Iterator[str]) -> set[str]:
        if not self.execute(select(pruned).limit(1)).first():
            return set()
        asked = self.among(pruned.c.event_id, sorted(event_ids))
        return set(self.execute(select(pruned.c.event_id).where(asked)).scalars())

    def withdraw_events(self, event_ids: Collection[str]) -> None:
        self.delete(events.c.event_id, event_ids)

    def move_events(
        self, event_ids: Sequence[str], first: str, last: str, kept_ids: Collection[str]
    ) -> int:
        self.keep_ids(kept_ids)
        # As an expression, the id cannot lead SQLite to its index, where rows lie far apart.
        is_it = self.among(events.c.event_id.concat(""), event_ids)
        goes = events.c.occurred_at.between(first, last) & is_it
        return self.execute(events.delete().where(goes)).rowcount

    def keep_ids(self, event_ids: Collection[str]) -> None:
        self.merge(pruned, [(event_id,) for event_id in event_ids])

    def prune_events(self, before: str, kept_ids: Select[str]) -> None:
        goes = (events.c.occurred_at < before) & events.c.event_id.not_in(kept_ids)
        self.execute(
            pruned.insert().from_select(["event_id"], select(events.c.event_id).where(goes))
        )
        self.execute(events.delete().where(goes))


def _parts(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    size = _VALUES_AT_ONCE // len(rows[0]) if rows else 1
    return (rows[start : start + size] for start in range(0, len(rows), size))
