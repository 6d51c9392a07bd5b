"""Rows back to events."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any
from uuid import UUID

from sqlalchemy import TableClause

from inference_events.records import InferenceEvent
from inference_events.store import tables
from inference_events.store.database import Transaction


def events_by_profile(tx: Transaction, profile_ids: Collection[int]) -> dict[int, InferenceEvent]:
    """An event of each profile. Its id and time are for the caller to fill in."""
    profiles = _rows(tx, tables.profiles, profile_ids)
    spec_ids = {row["spec_id"] for row in profiles.values()}
    models = _rows(tx, tables.models, {row["model_id"] for row in profiles.values()})
    specs = _rows(tx, tables.specs, spec_ids)
    observations = _items(tx, tables.observations, spec_ids)
    actions = _items(tx, tables.actions, spec_ids)
    hash_key_id = stored_settings(tx).get("hash_key_id")

    def build(row: dict[str, Any]) -> InferenceEvent:
        spec = specs[row["spec_id"]]
        runtime = {"name": row["runtime"], "version": row["runtime_version"]}
        training = {"step": row["training_step"], "reward": row["training_reward"]}
        content = {
            "event_id": UUID(int=0),
            "occurred_at": row["first_seen"],
            "hash_key_id": hash_key_id,
            "runtime": None if row["runtime"] is None else runtime,
            "model": models[row["model_id"]],
            "action_spec": spec | {"actions": actions[row["spec_id"]]},
            "observation_specs": observations[row["spec_id"]],
            "training": row["run_hash"] and training | {"run_hash": row["run_hash"]},
        }
        return InferenceEvent.model_validate(spec | row | content)

    return {profile_id: build(row) for profile_id, row in profiles.items()}


def stored_settings(tx: Transaction) -> dict[str, str | None]:
    return {row.key: row.value for row in tx.execute(tables.settings.select())}


def _rows(tx: Transaction, table: TableClause, ids: Collection[int]) -> dict[int, dict[str, Any]]:
    rows = tx.execute(table.select().where(tx.among(table.c.id, ids)))
    return {row["id"]: dict(row) for row in rows.mappings()}


def _items(tx: Transaction, table: TableClause, ids: Collection[int]) -> dict[int, list[Any]]:
    items = defaultdict(list)
    statement = table.select().where(tx.among(table.c.spec_id, ids)).order_by(table.c.position)
    for row in tx.execute(statement).mappings():
        items[row["spec_id"]].append(dict(row))
    return items
