"""What collectors need: their daily quotas, and a mark on the files that only they were told of."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
DAY = sa.Text().with_variant(sa.Date(), "postgresql")
INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("store_files", sa.Column("is_hearsay", INT))
    op.create_table(
        "store_quotas",
        sa.Column("day", DAY, primary_key=True),
        sa.Column("quota", TEXT, primary_key=True),
        sa.Column("used", INT, nullable=False),
        sa.Column("refused", INT, nullable=False),
    )
