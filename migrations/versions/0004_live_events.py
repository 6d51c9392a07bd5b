"""What collectors need: their daily quotas, and a mark on the files that only they were told of."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
DAY = sa.Text().with_variant(sa.Date(), "postgresql")
INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

# Whoever may write events may write to the new table too.
_WRITERS = """
    SELECT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END,
        string_agg(privilege_type, ', ')
    FROM pg_class, aclexplode(relacl)
    WHERE oid = to_regclass('store_batches') AND grantee <> relowner GROUP BY grantee"""


def upgrade() -> None:
    op.add_column("store_files", sa.Column("is_hearsay", INT))
    op.create_table(
        "store_quotas",
        sa.Column("day", DAY, primary_key=True),
        sa.Column("quota", TEXT, primary_key=True),
        sa.Column("used", INT, nullable=False),
        sa.Column("refused", INT, nullable=False),
    )
    if op.get_context().dialect.name == "postgresql":
        for role, rights in op.get_bind().exec_driver_sql(_WRITERS).all():
            grant = f"GRANT {rights} ON store_quotas TO {role}"
            op.get_bind().exec_driver_sql(grant, execution_options={"no_parameters": True})
