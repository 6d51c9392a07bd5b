"""What summaries and failures add up to, and which problems were announced."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
DAY = sa.Text().with_variant(sa.Date(), "postgresql")
INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "store_daily_measures",
        *(_key("day", DAY), _key("setup_id", INT), _key("session_id", TEXT)),
        *(_key("measure", TEXT), _key("bucket", sa.Double())),
        *(_required(name, sa.Double()) for name in ("weight", "total", "squares")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "store_session_measures",
        *(_key("id", INT), _required("day", DAY)),
        *(_required("setup_id", INT), _required("means", TEXT)),
    )
    op.create_table(
        "store_notices",
        *(_key("receiver", INT), _key("problem", INT), _required("subject", TEXT)),
    )


def _key(name: str, type_: sa.types.TypeEngine[Any]) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def _required(name: str, type_: sa.types.TypeEngine[Any]) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False)
