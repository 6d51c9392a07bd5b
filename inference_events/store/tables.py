"""The private tables, as `migrations/` leaves them. The public views are in docs/sql.md.

An `id` that is not a counter is a digest of the row's content, so equal things are stored once.
"""

import json
from typing import Any

from sqlalchemy import Dialect, TableClause, column, table
from sqlalchemy.types import NullType, TypeDecorator


class _Json(TypeDecorator[Any]):
    """JSON as text, which reads and compares alike on both databases."""

    impl = NullType
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value, ensure_ascii=False)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


def _table(name: str, columns: str, json_columns: str = "") -> TableClause:
    # The columns need no types: times and UUIDs travel as text, to and from both databases.
    types = dict.fromkeys(columns.split()) | dict.fromkeys(json_columns.split(), _Json())
    return table(name, *(column(*item) for item in types.items()))


settings = _table("store_settings", "key value")
# The only clear text, written under `--keep-names` alone.
names = _table("store_names", "hash name")

models = _table(
    "store_models",
    """id hash framework architecture_hash file_sha256 source source_version producer
    producer_version file_size_bytes weight_size_bytes weight_count api_version memory_size
    fixed_batch_size opset""",
    "operators inputs outputs",
)
specs = _table(
    "store_specs",
    "id spec_origin num_continuous_actions num_discrete_actions total_branch_size",
    "branch_sizes actuators",
)
observations = _table(
    "store_observations",
    "spec_id position name sensor_type compression observation_type",
    "shape dimension_flags",
)
actions = _table("store_actions", "spec_id position name kind size")
# All of an event but its id and time, with running totals that spare reports a scan.
profiles = _table(
    "store_profiles",
    """id content_id model_id spec_id origin behavior_hash inference_device runtime
    runtime_version run_hash training_step training_reward event_count first_seen last_seen""",
    "labels",
)
labels = _table("store_labels", "profile_id key value")
events = _table("store_events", "event_id occurred_at recorded_at profile_id")
# The ids of removed events, so that `ingest` does not bring them back.
pruned = _table("store_pruned", "event_id")

batches = _table(
    "store_batches",
    "id started_at finished_at status stored duplicate rejected unchanged waiting",
)
# A source is a model file, a log or a project, as one machine last saw it.
sources = _table(
    "store_sources", "machine_id source_hash root_id signature log_id line_count", "companions"
)
logs = _table("store_logs", "id head line_count")
log_parts = _table("store_log_parts", "log_id start fingerprints marks")
locations = _table(
    "store_locations",
    "id event_id source_hash location_hash agent_count first_seen last_seen ended_at",
)
project_models = _table("store_project_models", "location_hash source_hash is_referenced")
findings = _table(
    "store_findings",
    "event_id source_hash location_hash behavior_hash code severity message found_at",
)
rejections = _table(
    "store_rejections",
    "id batch_id fingerprint source_hash location_hash reason detail line rejected_at resolved_at",
)
