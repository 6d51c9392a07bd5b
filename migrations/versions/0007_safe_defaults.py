"""Erasing from the archive, what tells copies of events, and partitions that follow volume."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

DAY = sa.Text().with_variant(sa.Date(), "postgresql")
UUID = sa.Text().with_variant(sa.Uuid(as_uuid=False), "postgresql")
INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "store_erased",
        sa.Column("event_id", UUID, primary_key=True),
        sa.Column("day", DAY, nullable=False),
    )
    op.create_table("store_redated", sa.Column("event_id", UUID, primary_key=True))
    op.create_table(
        "store_bare_lines",
        sa.Column("fingerprint", INT, primary_key=True, autoincrement=False),
        sa.Column("log_id", INT, nullable=False),
    )
    op.execute("UPDATE store_files SET model_hash = '' WHERE is_hearsay IS NOT NULL")
    if op.get_context().dialect.name == "postgresql":
        op.drop_column("store_files", "is_hearsay")
        op.get_bind().exec_driver_sql(_PARTITIONING, execution_options={"no_parameters": True})
    else:
        _drop_the_column_on_sqlite()


def _drop_the_column_on_sqlite() -> None:
    """DROP COLUMN would fail for any view that is broken, as ours are until the upgrade ends."""
    op.execute("CREATE TABLE store_retired_files AS SELECT * FROM store_files")
    op.drop_table("store_files")
    files = op.create_table(
        "store_files",
        sa.Column("file_sha256", sa.Text(), primary_key=True),
        sa.Column("model_hash", sa.Text(), nullable=False),
        sa.Column("model_id", INT),
        sa.Column("spec_id", INT),
    )
    op.execute(
        f"INSERT INTO store_files SELECT {', '.join(files.c.keys())} FROM store_retired_files"
    )


_PARTITIONING = """
SELECT set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true);
CREATE OR REPLACE FUNCTION store_add_partitions(days date[]) RETURNS void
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
        WHERE inhparent = 'store_events'::regclass;
    FOR wanted IN
        SELECT d FROM unnest(days) d WHERE d >= '2015-01-01' AND d < '2100-01-01' ORDER BY d
    LOOP
        month_name := to_char(wanted, '"store_events_"YYYY_MM');
        chosen := month_name || to_char(wanted, '_DD');
        CONTINUE WHEN known && ARRAY[month_name, chosen];
        IF NOT is_locked THEN
            IF NOT has_table_privilege(session_user, 'store_events', 'INSERT') THEN
                RAISE insufficient_privilege USING MESSAGE = 'permission denied for store_events';
            END IF;
            -- This keeps out other makers of partitions, but no reader or writer of events.
            LOCK TABLE ONLY store_events IN SHARE UPDATE EXCLUSIVE MODE;
            is_locked := true;
            SELECT array_agg(relname) INTO known FROM pg_inherits JOIN pg_class ON oid = inhrelid
                WHERE inhparent = 'store_events'::regclass;
            CONTINUE WHEN known && ARRAY[month_name, chosen];
        END IF;
        IF EXISTS (SELECT FROM unnest(known) k WHERE starts_with(k, month_name)) OR EXISTS (
            SELECT FROM store_daily_usage u WHERE u.day BETWEEN wanted - 7 AND wanted GROUP BY u.day
            HAVING sum(u.event_count) >= 100000 + coalesce(
                (SELECT a.event_count FROM store_archived_days a WHERE a.day = u.day), 0)
        ) THEN
            first := wanted;
            length := '1 day';
        ELSE
            chosen := month_name;
            first := date_trunc('month', wanted::timestamp);
            length := '1 month';
        END IF;
        EXECUTE 'CREATE TABLE ' || chosen || ' (LIKE store_events)';
        EXECUTE 'ALTER TABLE store_events ATTACH PARTITION ' || chosen || ' FOR VALUES FROM ('
            || quote_literal(to_char(first, 'YYYY-MM-DD "00:00Z"')) || ') TO ('
            || quote_literal(to_char(first + length, 'YYYY-MM-DD "00:00Z"')) || ')';
        known := known || chosen;
    END LOOP;
END $$
"""
