"""Streams of any kind, counts of sessions, and fewer tables. Profiles are gone."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
DAY = sa.Text().with_variant(sa.Date(), "postgresql")
UUID = sa.Text().with_variant(sa.Uuid(as_uuid=False), "postgresql")
INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_ARCHIVE = "archive_id, warehouse, catalog, s3_endpoint, last_part, last_seen, pruned_before"


def upgrade() -> None:
    is_postgres = op.get_context().dialect.name == "postgresql"
    for table in ("store_setups", "store_daily_usage"):
        op.add_column(table, sa.Column("kind", TEXT, nullable=False, server_default="use"))
    lacks_sessions = sa.Column("lacks_sessions", INT, nullable=False, server_default="0")
    op.add_column("store_setups", lacks_sessions)
    _count_archived_by_setup(is_postgres)
    _create_tables()
    op.execute("""INSERT INTO store_marks (mark, kind, event_id, day)
        SELECT 'erased', 'use', event_id, day FROM store_erased
        UNION ALL SELECT 'redated', 'use', event_id, NULL FROM store_redated""")
    for name in ("observations", "actions"):
        rows = _run(f"SELECT * FROM store_{name} ORDER BY spec_id, position").mappings()
        items = ((row.spec_id, {k: v for k, v in row.items() if k != "spec_id"}) for row in rows)
        _add_lists("store_specs", name, items)
    ids = _run("SELECT release_id, CAST(event_id AS text) FROM store_release_events ORDER BY 1, 2")
    _add_lists("store_releases", "event_ids", map(tuple, ids))
    for name in ("archived_days", "erased", "redated", "observations", "actions", "release_events"):
        op.drop_table(f"store_{name}")
    if is_postgres:
        op.execute("ALTER TABLE store_events DROP profile_id")
        op.execute("DROP FUNCTION store_add_partitions(date[])")
        op.execute("""ALTER TABLE store_archive DROP id,
            ADD kind text COLLATE "C" NOT NULL DEFAULT 'use', ADD PRIMARY KEY (kind)""")
        op.execute("ALTER TABLE store_archive ALTER kind DROP DEFAULT")
    else:
        _drop_columns_on_sqlite()


def _run(sql: str) -> sa.CursorResult[Any]:
    return op.get_bind().execute(sa.text(sql))


def _key(name: str, type_: sa.types.TypeEngine[Any]) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def _create_tables() -> None:
    op.create_table(
        "store_sessions",
        _key("id", INT),
        sa.Column("day", DAY, nullable=False),
        sa.Column("cohort_id", INT, nullable=False),
    )
    op.create_table(
        "store_daily_sessions",
        *(_key("day", DAY), _key("cohort_id", INT)),
        *(_key("session_id", TEXT), _key("setup_id", INT)),
        sa.Column("session_count", INT, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "store_marks",
        *(_key("mark", TEXT), _key("kind", TEXT), _key("event_id", UUID)),
        sa.Column("day", DAY),
        sqlite_with_rowid=False,
    )


def _count_archived_by_setup(is_postgres: bool) -> None:
    """What is counted and is not in the store is in the archive."""
    column = sa.Column("archived_count", INT, nullable=False, server_default="0")
    op.add_column("store_daily_usage", column)
    op.execute("""UPDATE store_daily_usage SET archived_count = event_count
        WHERE day IN (SELECT day FROM store_archived_days)""")
    day = (
        "CAST(occurred_at AT TIME ZONE 'UTC' AS date)"
        if is_postgres
        else "substr(occurred_at, 1, 10)"
    )
    op.execute(f"""UPDATE store_daily_usage SET archived_count = archived_count - stored.events
        FROM (
            SELECT {day} AS its_day, setup_id AS its_setup, count(*) AS events FROM store_events
            WHERE occurred_at <= (SELECT last_seen FROM store_archive)
                OR {day} = (SELECT max(day) FROM store_archived_days)
            GROUP BY 1, 2
        ) stored WHERE day = its_day AND setup_id = its_setup AND archived_count > 0""")


def _add_lists(table: str, column: str, items: Iterable[tuple[int, Any]]) -> None:
    lists: Mapping[int, list[Any]] = defaultdict(list)
    for key, item in items:
        lists[key].append(item)
    op.add_column(table, sa.Column(column, TEXT))
    op.execute(f"UPDATE {table} SET {column} = '[]'")
    if lists:
        values = [{"id": k, "list": json.dumps(v, ensure_ascii=False)} for k, v in lists.items()]
        op.get_bind().execute(
            sa.text(f"UPDATE {table} SET {column} = :list WHERE id = :id"), values
        )


def _drop_columns_on_sqlite() -> None:
    """DROP COLUMN would fail for any view that is broken, as ours are until the upgrade ends."""
    op.execute("PRAGMA legacy_alter_table = ON")
    try:
        for name in ("details", "archive"):
            op.rename_table(f"store_{name}", f"store_retired_{name}_0007")
    finally:
        op.execute("PRAGMA legacy_alter_table = OFF")
    op.execute("""CREATE TABLE store_details (id INTEGER NOT NULL PRIMARY KEY,
        recorded_at TEXT NOT NULL, session_id TEXT, labels TEXT)""")
    op.execute("""INSERT INTO store_details
        SELECT id, recorded_at, session_id, labels FROM store_retired_details_0007""")
    op.execute("""CREATE TABLE store_archive (archive_id TEXT NOT NULL, warehouse TEXT NOT NULL,
        catalog TEXT, s3_endpoint TEXT, last_part INTEGER NOT NULL, last_seen TEXT,
        pruned_before TEXT, kind TEXT NOT NULL PRIMARY KEY)""")
    op.execute(
        f"INSERT INTO store_archive SELECT {_ARCHIVE}, 'use' FROM store_retired_archive_0007"
    )
