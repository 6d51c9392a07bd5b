"""Writing to Postgres, so that a writer which stalls stops no other.

Writers share rows, such as a day's count, and a changed row is locked until the commit. So those
changes wait here, and travel in one message with the COMMIT. The server then finishes the work
whatever becomes of the client.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, cast

import msgspec
import psycopg
from msgspec.structs import astuple
from psycopg.sql import quote
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    any_,
    column,
    func,
    inspect,
    literal,
    select,
    table,
)

from inference_events.records.rows import EventRow
from inference_events.store.database import Row, Span, Transaction, Update, View, given_columns
from inference_events.store.postgres import tables, upgrade
from inference_events.store.postgres.locks import OUTSIDE_READERS, lock_all
from inference_events.store.postgres.tables import event_ids as ids
from inference_events.store.postgres.tables import table_of


class PostgresTransaction(Transaction):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._driver = cast("psycopg.Connection[Any]", connection.connection.driver_connection)
        self._waiting: list[tuple[str, str]] = []

    def flush(self, *ending: str) -> None:
        super().flush()
        # Every writer takes the tables in one order, so that none waits for another in a ring.
        statements = [sql for _, sql in sorted(self._waiting, key=lambda item: item[0])]
        self._waiting.clear()
        if statements:
            self._driver.execute(";\n".join([*statements, *ending]))

    def commit(self) -> None:
        self.flush("COMMIT")
        super().commit()

    def _wait_for(self, subject: int) -> None:
        self.execute(select(func.pg_advisory_xact_lock(subject)))

    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        # Left untyped, the array takes the column's type.
        return (column == any_(literal(_array(values)))).self_group()

    def ask(self, sql: str, *lists: Collection[Any], is_locking: bool = False) -> list[Row]:
        sql = sql.replace("{}", "= ANY (%s)") + " FOR UPDATE" * is_locking
        return self._driver.execute(sql, list(map(_array, lists))).fetchall()

    def insert(self, table: Table[Any], rows: Sequence[Row]) -> None:
        if not rows:
            return
        names = ", ".join(column.name for column in given_columns(table))
        statement = f"COPY {table.name} ({names}) FROM STDIN"
        with self._driver.cursor() as cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)

    def merge(self, table: Table[Any], rows: Sequence[Row], update: Update | None = None) -> None:
        if rows:
            # The key comes first in a row, and rows too are taken in one order.
            keyed = sorted(rows, key=lambda row: row[: len(table.primary_key)])
            sql = f"{self._insertion(table, keyed)} {self.on_conflict(table, update)}"
            self._waiting.append((table.name, sql))

    def delete_merged(self, table: Table[Any], condition: str) -> None:
        self._waiting.append((table.name, f"DELETE FROM {table.name} WHERE {condition}"))

    def claim(self, table: Table[Any], rows: Sequence[Row]) -> set[Any]:
        """A key that another writer has claimed waits for that writer, and only that key does."""
        if not rows:
            return set()
        ending = f"ON CONFLICT DO NOTHING RETURNING {table.c[0].name}"
        claimed = self._driver.execute(f"{self._insertion(table, sorted(rows))} {ending}")
        if claimed.rowcount == len(rows):
            return set()
        return {row[0] for row in rows}.difference(row[0] for row in claimed)

    def _insertion(self, table: Table[Any], rows: Sequence[Row]) -> str:
        """An INSERT that holds its own rows, since a message of several statements binds none."""
        columns = given_columns(table)
        values = ", ".join(map(self._unnested, columns, zip(*rows, strict=True)))
        return f"INSERT INTO {table.name} ({', '.join(c.name for c in columns)}) SELECT {values}"

    def _unnested(self, column: ColumnElement[Any], values: Sequence[Any]) -> str:
        """Postgres reads an array faster than JSON. The two differ only in how text is escaped."""
        listed = msgspec.json.encode(values).decode()
        type_ = column.type.compile(self.connection.dialect)
        if type_.startswith("TEXT"):
            return f"json_array_elements_text({quote(listed, self._driver)})"
        return f"unnest(CAST({quote(f'{{{listed[1:-1]}}}', self._driver)} AS {type_}[]))"

    def upgrading(self, views: Collection[str]) -> AbstractContextManager[None]:
        return upgrade.upgrading(self._driver, views)

    def share_new_tables(self, names: Collection[str], public: Collection[str] = ()) -> None:
        upgrade.share(self._driver, names, public)

    def replace_views(self, definitions: Mapping[str, View], earlier: Collection[str] = ()) -> None:
        upgrade.replace_views(self._driver, self.connection.dialect, definitions, earlier)

    def wait_for_outside_readers(self) -> None:
        self._wait_for(OUTSIDE_READERS)

    def lay_out(self, rows: Table[Any]) -> Select[*Row]:
        events = table_of(rows)
        if not inspect(self.connection).has_table(events.name):
            tables.metadata.create_all(self.connection, [ids, events])
            self._driver.execute(tables.OUTER_PARTITIONS.format(events.name))
            self.share_new_tables([events.name])
        self._driver.execute(tables.PARTITIONING)
        return select(events)

    def add_events(
        self, rows: Table[Any], events: Sequence[EventRow], look_up: Callable[[set[str]], set[str]]
    ) -> set[str]:
        self.meanwhile()
        taken = self.claim(ids, [(event.event_id, event.occurred_at) for event in events])
        # A claim has waited for any run that was moving its event, so the archive shows that now.
        archived = look_up(taken)
        self.delete(ids.c.event_id, archived)
        taken |= archived
        if new := [event for event in events if event.event_id not in taken] if taken else events:
            table, days = table_of(rows), ",".join({event.occurred_at[:10] for event in new})
            self._waiting.append(("", f"SELECT store_add_partitions('{table.name}', '{{{days}}}')"))
            self._waiting.append(("", self._insertion(table, list(map(astuple, new)))))
        return taken

    def find_events(self, rows: Table[Any], event_ids: Collection[str]) -> Select[*Row]:
        # Its time leads straight to an event's partition.
        is_it = (rows.c.event_id == ids.c.event_id) & (rows.c.occurred_at == ids.c.occurred_at)
        return select(rows).join_from(ids, rows, is_it).where(self.among(ids.c.event_id, event_ids))

    def taken_ids(self, rows: Table[Any], event_ids: Collection[str]) -> set[str]:
        return set(event_ids) - self.absent(ids.c.event_id, event_ids)

    def remove_events(
        self, rows: Table[Any], event_ids: Collection[str], span: Span, kept_ids: Collection[str]
    ) -> int:
        # Behind a subquery the ids are hashed, if they fit into `work_mem`. The rows are then found
        # by their time, where they lie side by side.
        self._driver.execute("SET LOCAL work_mem = '32MB'")
        removed = self._driver.execute(
            f"""DELETE FROM {table_of(rows).name} WHERE occurred_at BETWEEN %s AND %s
                AND (event_id IN (SELECT unnest(CAST(%s AS uuid[])))) IS TRUE""",
            [*span, f"{{{','.join(event_ids)}}}"],
        )
        self.delete(ids.c.event_id, set(event_ids).difference(kept_ids))
        return removed.rowcount

    def keep_ids(self, event_ids: Collection[str]) -> None:
        self.merge(ids, [(event_id, None) for event_id in event_ids])

    def keep_readers_out(self, streams: Collection[Table[Any]], before: str) -> None:
        # A query locks a table before its partitions, so none gets to those either.
        old = [rows for rows in streams if tables.partitions_before(self.connection, rows, before)]
        lock_all(self._driver, [f"LOCK TABLE ONLY {table_of(rows).name}" for rows in old])

    def prune_events(self, rows: Table[Any], before: str, spared_ids: Select[str]) -> None:
        events = table_of(rows)
        for name in tables.partitions_before(self.connection, rows, before):
            partition = table(name, *map(column, events.c.keys()))
            spared = select(partition).where(partition.c.event_id.in_(spared_ids))
            kept = self.execute(spared).all()
            self._driver.execute(f"TRUNCATE {name}" if kept else f"DROP TABLE {name}")
            self.insert(events, list(map(tuple, kept)))
        goes = (events.c.occurred_at < before) & events.c.event_id.not_in(spared_ids)
        self.execute(events.delete().where(goes))


def _array(values: Collection[Any]) -> str:
    escaped = (str(value).replace("\\", "\\\\").replace('"', '\\"') for value in values)
    return "{" + ",".join(f'"{text}"' for text in escaped) + "}"
