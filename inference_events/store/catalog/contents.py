"""The models, files and specs that events bring with them."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, FromClause, case, func

from inference_events.records.entry import Content
from inference_events.store.catalog import tables
from inference_events.store.columns import as_json
from inference_events.store.database import Transaction, row_of


def add_contents(tx: Transaction, contents: Collection[Content]) -> None:
    _add_models(tx, contents)
    _add_files(tx, contents)
    _add_specs(tx, contents)


def _add_models(tx: Transaction, contents: Collection[Content]) -> None:
    models = {content.columns["model_id"]: content.event.model for content in contents}
    models.pop(None, None)
    new = tx.absent(tables.models.c.id, models)
    tx.merge(tables.models, [row_of(tables.models, models[n].model_dump(), id=n) for n in new])


def _add_files(tx: Transaction, contents: Collection[Content]) -> None:
    # One statement may not change a row twice, and a file can come with several contents.
    files = {
        (model.file_sha256, model.hash, content.columns["model_id"], _graph_spec_id(content))
        for content in contents
        if (model := content.event.model).file_sha256 and not model.is_unknown
    }
    while files:
        distinct = {row[0]: row for row in sorted(files, key=str)}
        tx.merge(tables.files, list(distinct.values()), _joined_unless_ambiguous)
        files -= set(distinct.values())


def _graph_spec_id(content: Content) -> int | None:
    return content.columns["spec_id"] if content.event.spec_origin == "model" else None


def _joined_unless_ambiguous(stored: FromClause, new: FromClause) -> dict[str, ColumnElement[Any]]:
    is_same = (stored.c.model_hash == new.c.model_hash) & stored.c.model_id.is_not(None)
    yields = stored.c.model_hash == ""
    spec_id = func.coalesce(stored.c.spec_id, new.c.spec_id)
    return {
        "model_hash": case((yields, new.c.model_hash), else_=stored.c.model_hash),
        "model_id": case((yields, new.c.model_id), (is_same, stored.c.model_id)),
        "spec_id": case((yields, new.c.spec_id), (is_same, spec_id)),
    }


def _add_specs(tx: Transaction, contents: Collection[Content]) -> None:
    events = {content.columns["spec_id"]: content.event for content in contents}
    events.pop(None, None)
    rows = []
    for spec_id in tx.absent(tables.specs.c.id, events):
        spec = events[spec_id].model_dump(
            include={"spec_origin", "actuators", "action_spec", "observation_specs"}
        )
        spec |= spec["action_spec"]
        lists = {
            "observations": _rows(spec["observation_specs"]),
            "actions": _rows(spec["actions"]),
        }
        rows.append(row_of(tables.specs, spec, id=spec_id, **lists))
    tx.merge(tables.specs, rows)


def _rows(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A list within an item is JSON text, which each database then gives back as it is."""
    return [
        {"position": position}
        | {k: as_json(v) if isinstance(v, list | tuple) else v for k, v in item.items()}
        for position, item in enumerate(items)
    ]
