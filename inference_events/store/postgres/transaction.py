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
from psycopg.sql import quote
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    any_,
    column,
    func,
    literal,
    select,
    table,
    text,
)
from sqlalchemy.schema import CreateView

from inference_events.archive.access import Archive
from inference_events.store.catalog import tables as shared
from inference_events.store.database import Row, Transaction, Update, given_columns
from inference_events.store.postgres import tables
from inference_events.store.postgres.tables import event_ids as ids
from inference_events.store.postgres.tables import events
from inference_events.store.postgres.upgrade import upgrading

# Writers share this lock, and upkeep takes it for itself.
STORE_LOCK = int.from_bytes(b"infevent")
# Queries on Trino share this lock, and a part of the archive is settled while none has it.
OUTSIDE_READERS = int.from_bytes(b"infevarc")

# Whoever may read `events` may read a view that a later release adds.
_READERS = text("""
    SELECT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END
    FROM pg_class, aclexplode(relacl)
    WHERE oid = to_regclass('events') AND privilege_type = 'SELECT' AND grantee <> relowner""")
_WRITERS = text("""
    SELECT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END,
        string_agg(privilege_type, ', ')
    FROM pg_class, aclexplode(relacl)
    WHERE oid = to_regclass('store_batches') AND grantee <> relowner GROUP BY grantee""")


class PostgresTransaction(Transaction):
    def __init__(self, connection: Connection, archive: Archive) -> None:
        super().__init__(connection, archive)
        self._driver = cast("psycopg.Connection[Any]", connection.connection.driver_connection)
        self._waiting: list[tuple[str, str]] = []

    def commit(self) -> None:
        if self._waiting:
            # Every writer takes the tables in one order, so that none waits for another in a ring.
            statements = [sql for _, sql in sorted(self._waiting, key=lambda item: item[0])]
            self._driver.execute(";\n".join([*statements, "COMMIT"]))
        super().commit()

    def _wait_for(self, subject: int) -> None:
        self.execute(select(func.pg_advisory_xact_lock(subject)))

    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        # Left untyped, the array takes the column's type.
        array = literal(f"{{{','.join(map(_element, values))}}}")
        return (column == any_(array)).self_group()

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

    def _insertion(self, table: Table[Any], rows: Sequence[Row]) -> str:
        """An INSERT that holds its own rows, since a message of several statements binds none."""
        columns = given_columns(table)
        types = [
            item.type.compile(self.connection.dialect).split(" COLLATE")[0] for item in columns
        ]
        values = ", ".join(f"CAST(item ->> {n} AS {type_})" for n, type_ in enumerate(types))
        array = quote(msgspec.json.encode(rows).decode(), self._driver)
        target = f"{table.name} ({', '.join(item.name for item in columns)})"
        return f"INSERT INTO {target} SELECT {values} FROM jsonb_array_elements({array}) item"

    def upgrading(self, views: Collection[str]) -> AbstractContextManager[None]:
        return upgrading(self._driver, views)

    def share_new_tables(self, names: Collection[str], *, are_public: bool = False) -> None:
        grants = [tuple(row) for row in self.execute(_WRITERS)]
        if are_public:
            grants += [(role, "SELECT") for role in self.execute(_READERS).scalars()]
        for role, rights in grants if names else ():
            self._driver.execute(f"GRANT {rights} ON {', '.join(names)} TO {role}")

    def wait_for_outside_readers(self) -> None:
        self._wait_for(OUTSIDE_READERS)

    def create_event_tables(self) -> None:
        tables.metadata.create_all(self.connection, checkfirst=False)
        self._driver.execute(tables.PARTITIONING)

    def replace_views(self, definitions: Mapping[str, Select[*Row]]) -> None:
        # Replaced in place, a view keeps its grants, and the user's own views on it.
        readers = ", ".join(self.execute(_READERS).scalars())
        private = {shared.occurrences.name: tables.OCCURRENCES}
        for name, definition in {**private, **definitions}.items():
            is_new = self.execute(select(func.to_regclass(name))).scalar() is None
            self.connection.execute(CreateView(definition, name, or_replace=True))
            if readers and is_new and name not in private:
                self._driver.execute(f"GRANT SELECT ON {name} TO {readers}")
        self._driver.execute("GRANT SELECT ON alembic_version TO PUBLIC")

    def add_events(self, rows: Sequence[Row], look_up: Callable[[set[str]], set[str]]) -> set[str]:
        # An id that another writer has claimed waits for that writer, and only that id does.
        claims = self._insertion(ids, sorted(row[:2] for row in rows))
        claimed = self._driver.execute(f"{claims} ON CONFLICT DO NOTHING RETURNING event_id")
        taken = set()
        if claimed.rowcount < len(rows):
            taken = {row[0] for row in rows}.difference(row[0] for row in claimed)
        # A claim has waited for any run that was moving its event, so the archive shows that now.
        archived = look_up(taken)
        self.delete(ids.c.event_id, archived)
        taken |= archived
        if new := [row for row in rows if row[0] not in taken] if taken else rows:
            days = ",".join({row[1][:10] for row in new})
            self._waiting.append(("", f"SELECT store_add_partitions('{{{days}}}')"))
            self._waiting.append(("", self._insertion(events, new)))
        return taken

    def find_events(self, event_ids: Collection[str]) -> Select[*Row]:
        # Its time leads straight to an event's partition.
        is_it = (events.c.event_id == ids.c.event_id) & (events.c.occurred_at == ids.c.occurred_at)
        return (
            select(events)
            .join_from(ids, events, is_it)
            .where(self.among(ids.c.event_id, event_ids))
        )

    def taken_ids(self, event_ids: Collection[str]) -> set[str]:
        return set(event_ids) - self.absent(ids.c.event_id, event_ids)

    def withdraw_events(self, event_ids: Collection[str]) -> None:
        self.delete(events.c.event_id, event_ids)
        self.delete(ids.c.event_id, event_ids)

    def move_events(
        self, event_ids: Sequence[str], first: str, last: str, kept_ids: Collection[str]
    ) -> int:
        # Behind a subquery the ids are hashed, if they fit into `work_mem`. The rows are then found
        # by their time, where they lie side by side.
        self._driver.execute("SET LOCAL work_mem = '32MB'")
        moved = self._driver.execute(
            f"""DELETE FROM {events.name} WHERE occurred_at BETWEEN %(first)s AND %(last)s
                AND (event_id IN (SELECT unnest(CAST(%(ids)s AS uuid[])))) IS TRUE""",
            {"ids": f"{{{','.join(event_ids)}}}", "first": first, "last": last},
        )
        self.delete(ids.c.event_id, set(event_ids).difference(kept_ids))
        return moved.rowcount

    def keep_ids(self, event_ids: Collection[str]) -> None:
        self.merge(ids, [(event_id, None) for event_id in event_ids])

    def prune_events(self, before: str, kept_ids: Select[str]) -> None:
        for name in tables.partitions_before(self.connection, before):
            self._empty(name, kept_ids)
        goes = (events.c.occurred_at < before) & events.c.event_id.not_in(kept_ids)
        self.execute(events.delete().where(goes))

    def _empty(self, name: str, kept_ids: Select[str]) -> None:
        partition = table(name, *map(column, events.c.keys()))
        kept = self.execute(select(partition).where(partition.c.event_id.in_(kept_ids))).all()
        self._driver.execute(f"TRUNCATE {name}" if kept else f"DROP TABLE {name}")
        self.insert(events, list(map(tuple, kept)))


def _element(value: object) -> str:
    """As it stands in an array's literal."""
    return '"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"'
