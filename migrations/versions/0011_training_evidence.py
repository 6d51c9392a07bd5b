"""A run's other curves, its checkpoints' scores and files, its parent, and all weights."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
REAL = sa.Double[float]()


def upgrade() -> None:
    _add("store_runs", score_name=TEXT, score=REAL, parent=TEXT, parent_run_id=INT, parent_step=INT)
    _add("store_runs", steps_before=INT, normalizer=TEXT, export_failure=TEXT)
    _add("store_checkpoints", original=TEXT, updates=INT, location_hash=TEXT, has_file=INT)
    op.create_index("store_checkpoints_by_original", "store_checkpoints", ["original"])
    copies = "store_checkpoint_copies"
    op.create_table(copies, *_key(location_hash=TEXT), *_required(checkpoint_id=INT))
    op.create_index(f"{copies}_by_checkpoint_id", copies, ["checkpoint_id"])
    op.create_table(
        "store_run_curves", *_key(run_id=INT, name=TEXT, step=INT), *_required(value=REAL)
    )
    op.create_table(
        "store_scores",
        *_key(checkpoint_id=INT, name=TEXT),
        *_required(run_id=INT, value=REAL, source=TEXT, step=INT, low=REAL, high=REAL),
        *_required(basis=INT, is_best=INT),
        sa.Column("better_id", INT),
    )
    op.create_index("store_scores_by_run_id", "store_scores", ["run_id"])
    op.create_table(
        "store_weights",
        *_key(original=TEXT),
        *_required(weights_id=INT, kind=TEXT, has_normalizer=INT, tensors=TEXT),
    )
    for column in ("weights_id", "kind"):
        op.create_index(f"store_weights_by_{column}", "store_weights", [column])
    op.create_table(
        "store_kinships", *_key(model_hash=TEXT, original=TEXT), *_required(matched_by=TEXT)
    )
    op.create_index("store_kinships_by_original", "store_kinships", ["original"])
    op.create_table("store_parents", *_key(model_hash=TEXT), *_required(original=TEXT))
    # Models and runs are read once more, for their weights and curves. Logs are not.
    op.execute("UPDATE store_sources SET signature = NULL WHERE line_count IS NULL")


def _add(table: str, **types: sa.types.TypeEngine[Any]) -> None:
    for name, type_ in types.items():
        op.add_column(table, sa.Column(name, type_))


def _key(**types: sa.types.TypeEngine[Any]) -> list[sa.Column[Any]]:
    return [
        sa.Column(n, type_, primary_key=True, autoincrement=False) for n, type_ in types.items()
    ]


def _required(**types: sa.types.TypeEngine[Any]) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=False) for name, type_ in types.items()]
