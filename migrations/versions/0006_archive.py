"""The archive, and the time by which a log's fingerprints follow its events there."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")
DAY = sa.Text().with_variant(sa.Date(), "postgresql")
INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "store_archive",
        sa.Column("id", INT, primary_key=True, autoincrement=False),
        sa.Column("archive_id", TEXT, nullable=False),
        sa.Column("warehouse", TEXT, nullable=False),
        sa.Column("catalog", TEXT),
        sa.Column("s3_endpoint", TEXT),
        sa.Column("last_part", INT, nullable=False),
        sa.Column("last_seen", TIME),
        sa.Column("pruned_before", TIME),
    )
    op.create_table(
        "store_archived_days",
        sa.Column("day", DAY, primary_key=True),
        sa.Column("event_count", INT, nullable=False),
    )
    op.create_table(
        "store_loose_files",
        sa.Column("path", TEXT, primary_key=True),
        sa.Column("part", INT, primary_key=True, autoincrement=False),
    )
    op.add_column("store_log_parts", sa.Column("archived_lines", INT))
    op.add_column("store_logs", sa.Column("last_seen", TIME))
    # No log that was read has a later event than the store.
    op.execute("UPDATE store_logs SET last_seen = (SELECT max(last_seen) FROM store_setups)")
