"""Giving the space of archived events back to the disk.

From day to day, dropping partitions is enough, as new ids reuse the space of old ones. But a first
run can move years, and the tables are then written anew.
"""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Table, func, select, text

from inference_events.store.catalog.tables import log_parts
from inference_events.store.database import Transaction
from inference_events.store.postgres.tables import event_ids, own_partitions, partitions_before
from inference_events.store.postgres.transaction import STORE_LOCK

# Writers wait while that is done, which for this many events takes some seconds.
_MOST_EVENTS_REWRITTEN = 5_000_000
_INDEXES = text("""
    SELECT DISTINCT ON (indrelid) CAST(CAST(indrelid AS regclass) AS text), own.relname
    FROM pg_index JOIN pg_class own ON own.oid = indexrelid
    WHERE indrelid = ANY (CAST(:tables AS regclass[])) AND pg_has_role(own.relowner, 'USAGE')
    ORDER BY indrelid, own.relname DESC""")


def free_space(
    tx: Transaction, streams: Collection[Table[Any]], before: str, archived: int
) -> None:
    """Nothing is locked unless there is something to do."""
    has_moved_most = _has_moved_most(tx, archived)
    if not has_moved_most and not _empty_partitions(tx, streams, before):
        return
    # Writers queue behind these locks, so it gives up rather than wait for a long query. Autovacuum
    # gives way after a second.
    tx.execute(text("SET LOCAL lock_timeout = '3s'"))
    tx.lock(STORE_LOCK)
    for name in _empty_partitions(tx, streams, before):
        tx.execute(text(f"DROP TABLE {name}"))
    if has_moved_most:
        names = [event_ids.name, log_parts.name]
        names += (name for rows in streams for name in own_partitions(tx.connection, rows))
        for table, index in tx.execute(_INDEXES.bindparams(tables=f"{{{','.join(names)}}}")).all():
            # Unlike VACUUM FULL, this runs in a transaction, and so behind a pooler.
            tx.execute(text(f'CLUSTER {table} USING "{index}"'))


def _empty_partitions(tx: Transaction, streams: Collection[Table[Any]], before: str) -> list[str]:
    return [
        name
        for rows in streams
        for name in partitions_before(tx.connection, rows, before)
        if not tx.execute(text(f"SELECT 1 FROM {name} LIMIT 1")).first()
    ]


def _has_moved_most(tx: Transaction, archived: int) -> bool:
    """The ids count, and not the events, since those of pruned events stay."""
    most = min(archived, _MOST_EVENTS_REWRITTEN)
    left = select(func.count()).select_from(select(event_ids).limit(most).subquery())
    return bool(tx.execute(left).scalar_one() < most)
