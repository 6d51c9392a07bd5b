"""Releases, training runs and their checkpoints."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")
UUID = sa.Text().with_variant(sa.Uuid(), "postgresql")
INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
REAL = sa.Double[float]()


def upgrade() -> None:
    for name in ("game_hash", "release"):
        op.add_column("store_rejections", sa.Column(name, TEXT))
    _create_release_tables()
    _create_run_tables()
    # Models are read once more, for the biases that tie them to checkpoints. Logs are not.
    op.execute("UPDATE store_sources SET signature = NULL WHERE line_count IS NULL")


def _create_release_tables() -> None:
    _table(
        "store_releases",
        *_key(INT, "id"),
        *_required(TEXT, "game_hash release"),
        *_optional(TEXT, "commit_id"),
        *_required(TIME, "released_at"),
        *_optional(INT, "tree_id"),
        *_required(INT, "unread_files"),
    )
    _table(
        "store_release_agents",
        *_required(INT, "release_id"),
        *_required(TEXT, "behavior_hash"),
        *_optional(TEXT, "model_hash architecture_hash"),
        *_optional(INT, "spec_id agent_count"),
        *_required(TEXT, "verdict"),
        *_required(INT, "is_compared is_swapped_in"),
        indexed="release_id",
    )
    _table("store_release_events", *_key(INT, "release_id"), *_key(UUID, "event_id"))


def _create_run_tables() -> None:
    _table(
        "store_runs",
        *_key(INT, "id"),
        *_required(TEXT, "run_hash"),
        *_optional(TEXT, "behavior_hash game_hash"),
        *_required(TEXT, "trainer"),
        *_optional(TEXT, "trainer_version algorithm"),
        *_required(TEXT, "versions settings"),
        *_optional(TEXT, "settings_hash"),
        *_optional(TIME, "started_at updated_at"),
        *_optional(INT, "starts steps"),
        *_optional(REAL, "reward"),
        indexed="run_hash",
    )
    _table("store_run_rewards", *_key(INT, "run_id step"), *_required(REAL, "reward"))
    _table(
        "store_checkpoints",
        *_key(INT, "id"),
        *_required(INT, "run_id"),
        *_optional(INT, "step"),
        *_optional(TEXT, "model_hash matched_by"),
        *_optional(REAL, "reward"),
        *_optional(TEXT, "reward_source"),
        *_optional(INT, "reward_step"),
        indexed="run_id model_hash",
    )
    _table(
        "store_checkpoint_biases",
        *_key(INT, "bias_id checkpoint_id"),
        *_required(INT, "run_id"),
        indexed="run_id",
    )
    _table("store_model_biases", *_key(TEXT, "model_hash"), *_required(INT, "bias_id"))


def _table(name: str, *columns: sa.Column[Any], indexed: str = "") -> None:
    op.create_table(name, *columns)
    for column in indexed.split():
        op.create_index(f"{name}_by_{column}", name, [column])


def _key(type_: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(n, type_, primary_key=True, autoincrement=False) for n in names.split()]


def _required(type_: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=False) for name in names.split()]


def _optional(type_: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_) for name in names.split()]
