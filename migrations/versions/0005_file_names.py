"""The names of models' files, and the name that a finding is about."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# Whoever may write events may write to the new table too.
_WRITERS = """
    SELECT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END,
        string_agg(privilege_type, ', ')
    FROM pg_class, aclexplode(relacl)
    WHERE oid = to_regclass('store_batches') AND grantee <> relowner GROUP BY grantee"""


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
    if op.get_context().dialect.name == "postgresql":
        for role, rights in op.get_bind().exec_driver_sql(_WRITERS).all():
            grant = f"GRANT {rights} ON store_file_names TO {role}"
            op.get_bind().exec_driver_sql(grant, execution_options={"no_parameters": True})
