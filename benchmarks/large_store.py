"""A store of a fleet's events that is too large to ingest in good time."""

from pathlib import Path

import psycopg

from benchmarks import data
from benchmarks.reports import add_lines, count_events

INGESTED = 10_000_000
# With Postgres's defaults, the index of ids would not stay in its memory.
SETTINGS = "shared_buffers = 2GB\nmax_wal_size = 4GB\n"

# Each copy has its own ids, sessions and matches, so it compresses no better than the original.
_COPY = """
    SELECT gen_random_uuid(), occurred_at, recorded_at, setup_id, agent_count,
        md5(session_id || n),
        overlay(labels PLACING left(md5(n || session_id), 16) FROM length('{"match": "') + 1)
    FROM store_events, generate_series(2, %s) n"""
_INDEXED = ("event_id", "occurred_at")


def fill(db: str, folder: Path, count: int) -> None:
    """Past `INGESTED` the events are copied in SQL, which needs Postgres."""
    if not count_events(db):
        ingested = min(count, INGESTED)
        add_lines(db, folder, data.fleet_lines(ingested), ingested)
    if (times := count // count_events(db)) > 1:
        multiply(db, times)


def multiply(db: str, times: int) -> None:
    with psycopg.connect(db) as connection:
        connection.execute("SET LOCAL maintenance_work_mem = '1GB'")
        for column in _INDEXED:
            connection.execute(f"DROP INDEX store_events_by_{column}")
        connection.execute(f"INSERT INTO store_events {_COPY}", [times])
        for column in _INDEXED:
            connection.execute(f"CREATE INDEX store_events_by_{column} ON store_events ({column})")
        connection.execute(
            """ALTER TABLE store_event_ids DROP CONSTRAINT store_event_ids_pkey;
            TRUNCATE store_event_ids;
            INSERT INTO store_event_ids SELECT event_id, occurred_at FROM store_events;
            ALTER TABLE store_event_ids ADD PRIMARY KEY (event_id)"""
        )
        for table in ("store_setups", "store_daily_usage"):
            connection.execute(f"UPDATE {table} SET event_count = event_count * %s", [times])
        counts = "UPDATE store_daily_sessions SET session_count = session_count * %s"
        connection.execute(counts, [times])
    with psycopg.connect(db, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
