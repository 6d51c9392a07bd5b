"""How Postgres lays out events: in partitions by time, so that old ones can be dropped whole.

A partition is a month, or a day if the store holds a busy day in the week before it. Its name says
which: `store_events_2026_03` or `store_events_2026_03_01`. A unique key cannot span partitions, so
the ids have their own table.
"""

import re
from datetime import date, timedelta
from functools import cache
from typing import Any

from sqlalchemy import Connection, Index, MetaData, Table, TypedColumns, text

from inference_events.store.columns import TIME, UUID, key, optional

BUSY_EVENTS_A_DAY = 100_000

metadata = MetaData()


class _EventIds(TypedColumns):
    """An id stays when its event is pruned, so that `ingest` does not bring the event back."""

    event_id = key(UUID)
    occurred_at = optional(TIME)


event_ids = Table("store_event_ids", metadata, _EventIds)

# Only its owner can drop a partition. Any other role prunes row by row.
_OWN_PARTITIONS = text("""
    SELECT relname FROM pg_inherits JOIN pg_class ON oid = inhrelid
    WHERE inhparent = CAST(:table AS regclass) AND pg_has_role(relowner, 'USAGE')""")
_PARTITION = re.compile(r"\w+?_(\d{4})_(\d\d)(?:_(\d\d))?")

# These take the times of broken clocks, which would otherwise make thousands of partitions.
OUTER_PARTITIONS = """
CREATE TABLE {0}_early PARTITION OF {0} FOR VALUES FROM (MINVALUE) TO ('2015-01-01 00:00Z');
CREATE TABLE {0}_late PARTITION OF {0} FOR VALUES FROM ('2100-01-01 00:00Z') TO (MAXVALUE)"""

# The function runs as the store's owner, so any role that may add events can add partitions.
# Its path therefore has the store's schema alone, ahead of the caller's temporary tables.
PARTITIONING = f"""
SELECT set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true);
CREATE OR REPLACE FUNCTION store_add_partitions(stream text, days date[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    wanted date;
    month_name text;
    known text[];
    is_locked boolean := false;
    first date;
    length interval;
    chosen text;
BEGIN
    SELECT array_agg(relname) INTO known FROM pg_inherits JOIN pg_class ON oid = inhrelid
        WHERE inhparent = stream::regclass;
    FOR wanted IN
        SELECT d FROM unnest(days) d WHERE d >= '2015-01-01' AND d < '2100-01-01' ORDER BY d
    LOOP
        month_name := stream || to_char(wanted, '_YYYY_MM');
        chosen := month_name || to_char(wanted, '_DD');
        CONTINUE WHEN known && ARRAY[month_name, chosen];
        IF NOT is_locked THEN
            IF stream !~ '^store_[a-z_]+$'
                OR NOT has_table_privilege(session_user, stream, 'INSERT') THEN
                RAISE insufficient_privilege USING MESSAGE = 'permission denied for ' || stream;
            END IF;
            -- This keeps out other makers of partitions, but no reader or writer of events.
            EXECUTE 'LOCK TABLE ONLY ' || stream || ' IN SHARE UPDATE EXCLUSIVE MODE';
            is_locked := true;
            SELECT array_agg(relname) INTO known FROM pg_inherits JOIN pg_class ON oid = inhrelid
                WHERE inhparent = stream::regclass;
            CONTINUE WHEN known && ARRAY[month_name, chosen];
        END IF;
        IF EXISTS (SELECT FROM unnest(known) k WHERE starts_with(k, month_name)) OR EXISTS (
            SELECT FROM store_daily_usage u WHERE u.day BETWEEN wanted - 7 AND wanted GROUP BY u.day
            HAVING sum(u.event_count - u.archived_count) >= {BUSY_EVENTS_A_DAY}
        ) THEN
            first := wanted;
            length := '1 day';
        ELSE
            chosen := month_name;
            first := date_trunc('month', wanted::timestamp);
            length := '1 month';
        END IF;
        EXECUTE 'CREATE TABLE ' || chosen || ' (LIKE ' || stream || ')';
        EXECUTE 'ALTER TABLE ' || stream || ' ATTACH PARTITION ' || chosen || ' FOR VALUES FROM ('
            || quote_literal(to_char(first, 'YYYY-MM-DD "00:00Z"')) || ') TO ('
            || quote_literal(to_char(first + length, 'YYYY-MM-DD "00:00Z"')) || ')';
        known := known || chosen;
    END LOOP;
END $$
"""


@cache
def table_of(rows: Table[Any]) -> Table[Any]:
    table = rows.to_metadata(metadata, name=rows.info["table"])
    table.dialect_options["postgresql"]["partition_by"] = "RANGE (occurred_at)"
    for name in ("event_id", "occurred_at"):
        Index(f"{table.name}_by_{name}", table.c[name])
    return table


def own_partitions(connection: Connection, rows: Table[Any]) -> list[str]:
    return list(connection.execute(_OWN_PARTITIONS, {"table": rows.info["table"]}).scalars())


def partitions_before(connection: Connection, rows: Table[Any], time: str) -> list[str]:
    """Those that end by then, and that this role can drop."""
    names = own_partitions(connection, rows)
    return [name for name in names if (end := _end_of(name)) and end.isoformat() <= time[:10]]


def _end_of(partition: str) -> date | None:
    """The day after a partition's last."""
    if not (match := _PARTITION.fullmatch(partition)):
        return None
    first = date(int(match[1]), int(match[2]), int(match[3] or 1))
    return first + timedelta(1) if match[3] else (first + timedelta(31)).replace(day=1)
