"""Erasing from the archive, and what tells copies of events."""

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
