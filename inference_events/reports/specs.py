"""What a model is: its file's facts and its own specs, and the agents that run it."""

import json
from collections.abc import Collection
from math import prod

from sqlalchemy import BigInteger, case, cast, literal, null, select, union_all

from inference_events.event_store import EventStore
from inference_events.reports import answers
from inference_events.reports.display import Row, many
from inference_events.reports.model_agents import agents
from inference_events.reports.request import Request
from inference_events.store import views
from inference_events.store.steps import Statement, columns, firsts, flag

__all__ = ["agents", "facts", "own_items", "specs", "why_no_actions"]

_FACTS = """model_hash architecture_hash file_sha256 file_size_bytes model_source model_producer
    model_producer_version opset framework weight_size_bytes weight_count memory_size
    model_source_version api_version inputs outputs"""
_SPEC = "spec_id spec_origin branch_sizes total_branch_size"
_ITEM = dict.fromkeys(("spec_id", "part", "position", "name", "kind", "shape", "size"))


def facts(request: Request) -> Statement:
    """One row for each model. The columns of its specs are null unless they are its graph's."""
    setup = views.setups.c
    is_own = setup.spec_origin == "model"
    best = flag(is_own).desc(), flag(setup.file_sha256.is_(None)), setup.last_seen.desc()
    own = (case((is_own, item)).label(item.name) for item in columns(views.setups, _SPEC))
    rows = select(*columns(views.setups, _FACTS), *own)
    rows = rows.where(request.filters.is_model(setup.model_hash))
    return firsts("ranked", rows, [setup.model_hash], [*best, setup.setup_id])


def specs(spec_ids: Collection[int]) -> Statement:
    """The observations of each, and then its actions."""
    seen, done = views.spec_observations.c, views.spec_actions.c
    items = union_all(
        select(
            seen.spec_id,
            literal("observation").label("part"),
            seen.position,
            seen.name,
            seen.sensor_type.label("kind"),
            seen.shape,
            cast(null(), BigInteger).label("size"),
        ).where(seen.spec_id.in_(spec_ids)),
        select(
            done.spec_id, literal("action"), done.position, done.name, done.kind, null(), done.size
        ).where(done.spec_id.in_(spec_ids)),
    ).subquery("items")
    return select(items).order_by(items.c.spec_id, items.c.part.desc(), items.c.position)


def own_items(store: EventStore, model: Row) -> list[Row]:
    """The observations and actions of a row of `facts`, as `specs` gives them.

    Where only the sum of the discrete branches is known, one action has that and `is_total`.
    """
    if model["spec_id"] is None:
        items, total = _from_ports(model)
    else:
        items = list(answers.rows(store, specs([model["spec_id"]])))
        total = model["total_branch_size"] if model["branch_sizes"] is None else None
    found: list[Row] = [{**_ITEM, **item, "is_total": 0} for item in items]
    if total:
        place = sum(item["part"] == "action" for item in items)
        whole = {"part": "action", "position": place, "kind": "discrete", "size": total}
        found.append({**_ITEM, **whole, "spec_id": model["spec_id"], "is_total": 1})
    return found


def why_no_actions(model: Row) -> str | None:
    """For a row of `facts`. None where `own_items` has the actions."""
    if model["inputs"] is None and model["spec_id"] is None:
        return "No scan has read this model's file, so its own specs are not known."
    if model["framework"] == "ml-agents":
        if model["spec_id"] is not None:
            return None
        items, total = _from_ports(model)
        if total or any(item["part"] == "action" for item in items):
            return None
        return "Its inputs and outputs do not show its actions. Ingest its file to see them."
    is_godot = model["framework"] == "godot-rl"
    ports = json.loads(model["outputs"] or "[]")
    sizes = [(p["shape"] or [])[1:] for p in ports if not is_godot or p["name"] == "output"]
    count = "an unstated number of values"
    if sizes and all(size and None not in size for size in sizes):
        count = many(sum(map(prod, sizes)), "value")
    return (
        f"{'A Godot RL model' if is_godot else 'This model'} does not state its actions. It "
        f"outputs {count}, and the agent's code decides what they mean."
    )


def _from_ports(row: Row) -> tuple[list[Row], int | None]:
    """An agent's event has the agent's specs, but also the model's inputs and outputs."""
    if row["inputs"] is None:
        return [], None
    # These take long to import, and most models do not need them.
    from inference_events.checks.diff.outlines import actions_by_ports, outline
    from inference_events.records import Model

    fields = {name.removeprefix("model_"): value for name, value in row.items()}
    ports = {name: json.loads(row[name] or "null") for name in ("inputs", "outputs")}
    model = Model.model_validate(fields | ports)
    actions = actions_by_ports(model)
    items: list[Row] = [
        {
            "part": "observation",
            "position": position,
            "name": item.name,
            "shape": None if item.shape is None else json.dumps(item.shape),
        }
        for position, item in enumerate(outline(model, (), actions).interface.observation_specs)
    ]
    items += ({"part": "action", "position": n, **dict(a)} for n, a in enumerate(actions.actions))
    return items, actions.total_branch_size
