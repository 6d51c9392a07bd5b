"""Giving the space of archived events back to the disk.

From day to day, dropping partitions is enough, as new ids reuse the space of old ones. But a first
run can move years, and the tables are then written anew.

Each table has a transaction of its own. One that held a table while it waited for the next would
deadlock with a query that reads them in another order.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Table, func, select, text

from inference_events.store.catalog.tables import log_parts
from inference_events.store.database import Database, Transaction
from inference_events.store.postgres.locks import STORE_LOCK
from inference_events.store.postgres.tables import event_ids, own_partitions, partitions_before

# Writers queue behind us, so we give up rather than wait for a long query. Autovacuum gives way
# after a second.
_WAIT_SECONDS = 3
# Writers wait while a table is written anew, which for this many events takes some seconds.
_MOST_EVENTS_REWRITTEN = 5_000_000
_LAST_INDEX = text("""
    SELECT max(relname) FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE indrelid = to_regclass(:table) AND pg_has_role(relowner, 'USAGE')""")


def free_space(
    database: Database, streams: Collection[Table[Any]], before: str, archived: int
) -> None:
    """Nobody is held up unless there is something to do."""
    _drop_empty_partitions(database, streams, before)
    with database.transaction("read") as tx:
        if not _has_moved_most(tx, archived):
            return
        names = [event_ids.name, log_parts.name]
        names += (name for rows in streams for name in own_partitions(tx.connection, rows))
    for name in names:
        with _alone(database) as tx:
            if index := tx.execute(_LAST_INDEX.bindparams(table=name)).scalar():
                # Unlike VACUUM FULL, this runs in a transaction, and so behind a pooler.
                tx.execute(text(f'CLUSTER {name} USING "{index}"'))


def _drop_empty_partitions(
    database: Database, streams: Collection[Table[Any]], before: str
) -> None:
    # As a writer, it sees no partition that another run is dropping.
    with database.transaction("write") as tx:
        empty = [
            (rows, name)
            for rows in streams
            for name in partitions_before(tx.connection, rows, before)
            if _is_empty(tx, name)
        ]
    for rows, name in empty:
        with _alone(database) as tx:
            # Meanwhile another run may have dropped it, or a late event may have come.
            if name in own_partitions(tx.connection, rows) and _is_empty(tx, name):
                tx.execute(text(f"DROP TABLE {name}"))


@contextmanager
def _alone(database: Database) -> Iterator[Transaction]:
    with database.transaction("read") as tx:
        tx.execute(text(f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'"))
        tx.lock(STORE_LOCK)
        yield tx


def _is_empty(tx: Transaction, partition: str) -> bool:
    return not tx.execute(text(f"SELECT 1 FROM {partition} LIMIT 1")).first()


def _has_moved_most(tx: Transaction, archived: int) -> bool:
    """The ids count, and not the events, since those of pruned events stay."""
    most = min(archived, _MOST_EVENTS_REWRITTEN)
    left = select(func.count()).select_from(select(event_ids).limit(most).subquery())
    return bool(tx.execute(left).scalar_one() < most)
