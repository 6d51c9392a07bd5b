"""The names of models' files, and the name that a finding is about."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("store_findings", sa.Column("culprit_hash", TEXT))
    op.create_table(
        "store_file_names",
        sa.Column("model_hash", TEXT, primary_key=True),
        sa.Column("file_name_hash", TEXT, primary_key=True),
    )
    # The next `ingest` reads the model files and projects again, and so fills both in.
    op.execute(
        """UPDATE store_sources SET signature = NULL WHERE source_hash IN (
            SELECT source_hash FROM store_locations UNION SELECT source_hash FROM store_findings)"""
    )
