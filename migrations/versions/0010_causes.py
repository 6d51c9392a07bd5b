"""Why a release has its verdicts, and which model a finding is of."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    has_findings = sa.Column("has_findings", INT, nullable=False, server_default="0")
    op.add_column("store_releases", has_findings)
    op.add_column("store_findings", sa.Column("model_hash", TEXT))
    op.create_table(
        "store_release_findings",
        sa.Column("release_id", INT, nullable=False),
        *(sa.Column(name, TEXT) for name in ("behavior_hash", "model_hash")),
        *(
            sa.Column(name, TEXT, nullable=False)
            for name in ("location_hash", "code", "severity", "message")
        ),
        sa.Column("culprit_hash", TEXT),
    )
    op.create_index(
        "store_release_findings_by_release_id", "store_release_findings", ["release_id"]
    )
