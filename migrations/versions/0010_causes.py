"""The causes of a release's verdicts, what a finding or a rejection is of, and delayed events."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")
UUID = sa.Text().with_variant(sa.Uuid(as_uuid=False), "postgresql")


def upgrade() -> None:
    has_findings = sa.Column("has_findings", INT, nullable=False, server_default="0")
    op.add_column("store_releases", has_findings)
    op.add_column("store_findings", sa.Column("model_hash", TEXT))
    op.add_column("store_rejections", sa.Column("platform", TEXT))
    op.create_table(
        "store_delayed",
        sa.Column("slot", INT, primary_key=True, autoincrement=False),
        sa.Column("number", INT, nullable=False),
        sa.Column("event_id", UUID, nullable=False),
        *(sa.Column(name, TIME, nullable=False) for name in ("occurred_at", "recorded_at")),
        sa.Column("setup_id", INT, nullable=False),
        sa.Column("labels", TEXT),
    )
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
    if op.get_context().dialect.name == "sqlite":
        op.create_index(
            "store_daily_measures_of_outcomes",
            "store_daily_measures",
            ["setup_id", "session_id", "measure", "bucket", "weight", "total", "squares"],
            sqlite_where=sa.text("substr(measure, 1, 8) = 'outcome:'"),
        )
