"""The first tables and views. `store/tables.py` says what each table is for."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

# Text sorts by code point on both databases, and SQLite keeps times as ISO 8601 text.
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")
UUID = sa.Text().with_variant(sa.Uuid(), "postgresql")
INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _create_event_tables()
    _create_ingest_tables()
    for table, *columns in _INDEXES:
        op.create_index(f"{table}_by_{columns[0]}", table, columns)
    for name, select in _views().items():
        op.execute(f"CREATE VIEW {name} AS {select}")


def _key(type_: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(n, type_, primary_key=True, autoincrement=False) for n in names.split()]


def _required(type_: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=False) for name in names.split()]


def _optional(type_: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_) for name in names.split()]


def _create_event_tables() -> None:
    op.create_table("store_settings", *_key(TEXT, "key"), *_optional(TEXT, "value"))
    op.create_table("store_names", *_key(TEXT, "hash"), *_required(TEXT, "name"))
    op.create_table(
        "store_models",
        *_key(INT, "id"),
        *_required(TEXT, "hash framework"),
        *_optional(TEXT, "architecture_hash file_sha256"),
        *_optional(TEXT, "source source_version producer producer_version"),
        *_optional(INT, "file_size_bytes weight_size_bytes weight_count"),
        *_optional(INT, "api_version memory_size fixed_batch_size opset"),
        *_optional(TEXT, "operators inputs outputs"),
    )
    op.create_table(
        "store_specs",
        *_key(INT, "id"),
        *_required(TEXT, "spec_origin"),
        *_optional(INT, "num_continuous_actions num_discrete_actions total_branch_size"),
        *_optional(TEXT, "branch_sizes actuators"),
    )
    op.create_table(
        "store_observations",
        *_key(INT, "spec_id position"),
        *_optional(TEXT, "name shape sensor_type compression observation_type dimension_flags"),
    )
    op.create_table(
        "store_actions",
        *_key(INT, "spec_id position"),
        *_optional(TEXT, "name"),
        *_required(TEXT, "kind"),
        *_optional(INT, "size"),
    )
    op.create_table(
        "store_profiles",
        *_key(INT, "id"),
        *_required(INT, "content_id model_id spec_id event_count"),
        *_required(TEXT, "origin behavior_hash labels"),
        *_optional(TEXT, "inference_device runtime runtime_version run_hash"),
        *_optional(INT, "training_step"),
        *_optional(sa.Double(), "training_reward"),
        *_required(TIME, "first_seen last_seen"),
    )
    op.create_table(
        "store_labels", *_key(INT, "profile_id"), *_key(TEXT, "key"), *_required(TEXT, "value")
    )
    op.create_table(
        "store_events",
        *_key(UUID, "event_id"),
        *_required(TIME, "occurred_at recorded_at"),
        *_required(INT, "profile_id"),
    )
    op.create_table("store_pruned", *_key(UUID, "event_id"), sqlite_with_rowid=False)


def _create_ingest_tables() -> None:
    op.create_table(
        "store_batches",
        sa.Column("id", INT, primary_key=True),
        *_required(TIME, "started_at"),
        *_optional(TIME, "finished_at"),
        *_required(TEXT, "status"),
        *_required(INT, "stored duplicate rejected unchanged waiting"),
    )
    op.create_table(
        "store_sources",
        *_key(INT, "machine_id"),
        *_key(TEXT, "source_hash"),
        *_required(INT, "root_id"),
        *_optional(INT, "signature log_id line_count"),
        *_optional(TEXT, "companions"),
    )
    op.create_table("store_logs", *_key(INT, "id"), *_required(INT, "head line_count"))
    op.create_table(
        "store_log_parts",
        *_key(INT, "log_id start"),
        *_required(sa.LargeBinary(), "fingerprints marks"),
    )
    op.create_table(
        "store_locations",
        sa.Column("id", INT, primary_key=True),
        *_required(UUID, "event_id"),
        *_required(TEXT, "source_hash location_hash"),
        *_optional(INT, "agent_count"),
        *_required(TIME, "first_seen last_seen"),
        *_optional(TIME, "ended_at"),
    )
    op.create_table(
        "store_project_models",
        *_key(TEXT, "location_hash"),
        *_required(TEXT, "source_hash"),
        *_required(INT, "is_referenced"),
    )
    op.create_table(
        "store_findings",
        *_optional(UUID, "event_id"),
        *_required(TEXT, "source_hash location_hash behavior_hash code severity message"),
        *_required(TIME, "found_at"),
    )
    op.create_table(
        "store_rejections",
        sa.Column("id", INT, primary_key=True),
        *_required(INT, "batch_id fingerprint"),
        *_required(TEXT, "source_hash location_hash reason detail"),
        *_optional(INT, "line"),
        *_required(TIME, "rejected_at"),
        *_optional(TIME, "resolved_at"),
    )


_INDEXES = [
    ("store_events", "occurred_at", "profile_id"),
    ("store_logs", "head"),
    ("store_locations", "event_id"),
    ("store_locations", "source_hash"),
    ("store_findings", "source_hash"),
    ("store_rejections", "source_hash"),
]


def _name(hash_column: str) -> str:
    # As a subquery it costs nothing in a query that does not ask for the name.
    return f"(SELECT n.name FROM store_names n WHERE n.hash = {hash_column})"


def _day(time: str) -> str:
    if op.get_context().dialect.name == "postgresql":
        return f"CAST({time} AT TIME ZONE 'UTC' AS date)"
    return f"substr({time}, 1, 10)"


def _days() -> str:
    """Leap from day to day in the index, where GROUP BY would sort every event."""
    end = f"{_day('first_seen')} || 'T23:59:59.999999Z'"
    if op.get_context().dialect.name == "postgresql":
        end = f"({_day('first_seen')} + TIME '23:59:59.999999') AT TIME ZONE 'UTC'"
    return f"""
        WITH RECURSIVE firsts(first_seen) AS (
            SELECT min(occurred_at) FROM store_events
            UNION ALL
            SELECT (SELECT min(occurred_at) FROM store_events WHERE occurred_at > {end})
            FROM firsts WHERE first_seen IS NOT NULL
        )
        SELECT {_day("first_seen")} AS day, first_seen,
            (SELECT max(occurred_at) FROM store_events WHERE occurred_at <= {end}) AS last_seen
        FROM firsts WHERE first_seen IS NOT NULL"""


def _views() -> dict[str, str]:
    occurrence = f"e.event_id, e.occurred_at, {_day('e.occurred_at')} AS day, e.recorded_at"
    profile = f"""
        p.origin,
        CASE WHEN p.origin IN ('file', 'training') THEN 0 ELSE 1 END AS is_use,
        p.behavior_hash, {_name("p.behavior_hash")} AS behavior_name,
        p.inference_device, p.runtime, p.runtime_version,
        m.hash AS model_hash, m.architecture_hash, m.file_sha256, m.file_size_bytes,
        m.source AS model_source, m.producer AS model_producer,
        m.producer_version AS model_producer_version,
        m.framework, m.weight_size_bytes, m.memory_size,
        s.num_continuous_actions, s.num_discrete_actions, s.branch_sizes, s.total_branch_size,
        s.spec_origin, p.run_hash, {_name("p.run_hash")} AS run_name,
        p.training_step, p.training_reward, p.spec_id, p.id AS profile_id"""
    events = "store_events e JOIN store_profiles p ON p.id = e.profile_id"
    parts = "JOIN store_models m ON m.id = p.model_id JOIN store_specs s ON s.id = p.spec_id"
    model = """
        architecture_hash, file_sha256, file_size_bytes, source, source_version, producer,
        producer_version, framework, api_version, weight_size_bytes, weight_count, memory_size,
        fixed_batch_size, opset, operators, inputs, outputs"""
    observation = "position, name, shape, sensor_type, compression, observation_type"
    return {
        "events": f"SELECT {occurrence}, {profile} FROM {events} {parts}",
        "occurrences": f"SELECT {occurrence}, e.profile_id FROM store_events e",
        "days": _days(),
        "profiles": f"""
            SELECT {profile}, p.event_count, p.first_seen, p.last_seen
            FROM store_profiles p {parts}""",
        # Files can differ and still hold one model. The file that was seen first stands for it.
        "models": f"""
            SELECT m.hash AS model_hash, {model}, t.first_seen, t.last_seen, t.event_count
            FROM (
                SELECT p.model_id, p.first_seen, max(p.last_seen) OVER same AS last_seen,
                    CAST(sum(p.event_count) OVER same AS bigint) AS event_count,
                    row_number() OVER (same ORDER BY p.first_seen, p.id) AS place
                FROM store_profiles p JOIN store_models m ON m.id = p.model_id
                WINDOW same AS (PARTITION BY m.hash)
            ) t JOIN store_models m ON m.id = t.model_id
            WHERE t.place = 1""",
        "observations": f"""
            SELECT e.event_id, {observation}, dimension_flags
            FROM {events} JOIN store_observations o ON o.spec_id = p.spec_id""",
        "actions": f"""
            SELECT e.event_id, position, name, kind, size
            FROM {events} JOIN store_actions a ON a.spec_id = p.spec_id""",
        "labels": """
            SELECT e.event_id, l.key, l.value
            FROM store_events e JOIN store_labels l ON l.profile_id = e.profile_id""",
        "profile_labels": "SELECT profile_id, key, value FROM store_labels",
        "locations": f"""
            SELECT l.event_id, l.location_hash, {_name("l.location_hash")} AS location,
                l.agent_count, l.first_seen, l.last_seen, l.ended_at,
                coalesce(m.source_hash, nullif(l.source_hash, l.location_hash)) AS project_hash,
                {_name("coalesce(m.source_hash, nullif(l.source_hash, l.location_hash))")}
                    AS project,
                m.is_referenced
            FROM store_locations l
            LEFT JOIN store_project_models m ON m.location_hash = l.location_hash
            WHERE EXISTS (SELECT 1 FROM store_events e WHERE e.event_id = l.event_id)""",
        "findings": f"""
            SELECT event_id, behavior_hash, {_name("behavior_hash")} AS behavior_name,
                location_hash, {_name("location_hash")} AS location,
                code, severity, message, found_at
            FROM store_findings""",
        "batches": """
            SELECT id AS batch_id, started_at, finished_at, status,
                stored + duplicate + rejected AS read, stored, duplicate, rejected,
                unchanged, waiting
            FROM store_batches""",
        "rejections": f"""
            SELECT batch_id, rejected_at, reason, location_hash,
                {_name("location_hash")} AS location, line, detail, resolved_at
            FROM store_rejections""",
    }
