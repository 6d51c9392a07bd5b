"""Rows back to events. Only the views are read, so a role with no other rights can export."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import TableClause, select

from inference_events.records import InferenceEvent
from inference_events.records.model import NO_FILE, Model
from inference_events.store import views
from inference_events.store.database import Transaction


class Example(NamedTuple):
    """An event that stands for all of a setup's, with the clear texts behind its hashes.

    Its id, time, labels, session and agent count are for the caller to fill in.
    """

    event: InferenceEvent
    names: dict[str, str | None]
    # Its row of `setups`.
    columns: Mapping[Any, Any]


def examples(tx: Transaction, setup_ids: Collection[int]) -> dict[int, Example]:
    """A short event comes with the model that it is joined to, if there is one by now."""
    asked = tx.among(views.all_setups.c.setup_id, setup_ids)
    rows = tx.execute(select(views.all_setups).where(asked)).mappings().all()
    spec_ids = {row["spec_id"] for row in rows} - {None}
    observations = _items(tx, views.spec_observations, spec_ids)
    actions = _items(tx, views.spec_actions, spec_ids)
    return {
        row["setup_id"]: Example(
            _event(row, observations[row["spec_id"]], actions[row["spec_id"]]),
            {name: row[name] for name in ("game_name", "behavior_name", "run_name")},
            row,
        )
        for row in rows
    }


def _event(row: Mapping[Any, Any], observations: list[Any], actions: list[Any]) -> InferenceEvent:
    runtime = {"name": row["runtime"], "version": row["runtime_version"]}
    is_stated = row["training_reward_source"] == "stated"
    training = {
        "step": row["training_step"],
        "reward": row["training_reward"] if is_stated else None,
    }
    model = {name.removeprefix("model_"): value for name, value in row.items()}
    parts = {
        "event_id": UUID(int=0),
        "occurred_at": row["first_seen"],
        "runtime": None if row["runtime"] is None else runtime,
        "model": model if row["model_hash"] else Model.of_file(NO_FILE),
        "action_spec": {**row, "actions": actions},
        "observation_specs": observations,
        "training": row["run_hash"] and training | {"run_hash": row["run_hash"]},
    }
    return InferenceEvent.model_validate({**row, **parts})


def _items(tx: Transaction, view: TableClause, spec_ids: Collection[int]) -> dict[int, list[Any]]:
    items = defaultdict(list)
    statement = select(view).where(tx.among(view.c.spec_id, spec_ids)).order_by(view.c.position)
    for row in tx.execute(statement).mappings():
        items[row["spec_id"]].append(dict(row))
    return items
