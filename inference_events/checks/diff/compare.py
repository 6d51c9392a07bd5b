"""Is B the same model as A, can it take A's place, and what differs?"""

from collections.abc import Iterator, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from inference_events.checks import replacement
from inference_events.checks.checker import require_onnx_runtime
from inference_events.checks.diff.sides import (
    Side,
    as_checked,
    from_store,
    is_hash_prefix,
    load_named,
    side_of,
)
from inference_events.checks.diff.tensors import compare_tensors
from inference_events.checks.replacement import Objection, port_text
from inference_events.models.builder import LoadedModel
from inference_events.projects import read_agent

if TYPE_CHECKING:
    from inference_events.event_store import EventStore

Relation = Literal[
    "same-model", "same-weights", "derived", "retrained", "another-network", "unknown"
]

_SHAPE_TOPICS = {"framework", "observations", "actions"}
_ACTION_FACTS = {"num_continuous_actions", "branch_sizes", "total_branch_size"}
# Unity's event words and counts these in its own way, so they compare only with their like.
_FILE_FACTS = (
    "api_version",
    "fixed_batch_size",
    "weight_count",
    "weight_size_bytes",
    "file_size_bytes",
    "source",
    "source_version",
    "opset",
    "producer",
    "producer_version",
)


def diff(
    a: str | PathLike[str],
    b: str | PathLike[str],
    *,
    store: "EventStore | None" = None,
    run: bool = False,
    agent: str | PathLike[str] | None = None,
    scores: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Compare two models, and return what `diff --format json` prints. Raises `InputError`.

    Each is a file, a `REF:PATH` in git or, given a `store`, the start of a stored model's hash.
    `run` also steps both, on the observations of `agent` if that is a `.demo` file.
    A `store` also adds `training`, by the `scores` that behaviors name or else by the runs' own.
    """
    old, new = (
        from_store(store, text) if store and is_hash_prefix(text) else side_of(load_named(text))
        for text in (fspath(a), fspath(b))
    )
    result = compare(old, new)
    if store:
        result["training"] = _training(old, new, store, scores)
    if run:
        result["run"] = _run(old, new, Path(agent) if agent else None)
    return result


def _training(
    a: Side, b: Side, store: "EventStore", scores: Mapping[str, str] | None
) -> dict[str, Any]:
    from inference_events.checks.training.inquiry import Inquiry

    both = Inquiry(store, (a.loaded, b.loaded), scores).compared(a.model.hash, b.model.hash)
    found = both.model_dump(mode="json")
    return {"a": found["old"], "b": found["new"], "trend": both.trend, "message": both.text()}


def _run(a: Side, b: Side, agent_file: Path | None) -> dict[str, Any]:
    require_onnx_runtime()
    from inference_events.checks.diff.decisions import compare_decisions

    demo = agent_file if agent_file and agent_file.suffix.lower() == ".demo" else None
    agent = read_agent(agent_file, model=b.loaded.file.path) if agent_file else None
    return compare_decisions(a, b, agent, demo)


def compare(a: Side, b: Side) -> dict[str, Any]:
    """The diff as JSON. `can_replace` is None where only the agent can tell."""
    objections = [*replacement.objections(*as_checked(a, b)), *_runtime_notes(a.loaded, b.loaded)]
    answers = {objection.answer for objection in objections}
    relation = _relation(a, b, objections)
    tensors = None
    if a.file and b.file:
        tensors = compare_tensors(a.file, b.file, is_one_network=relation != "another-network")
    return {
        **_verdict(a, b, relation, objections),
        "can_replace": False if "no" in answers else None if "unknown" in answers else True,
        "objections": [objection._asdict() for objection in objections],
        "a": _identity(a),
        "b": _identity(b),
        "differences": _differences(a, b),
        "operators": _operators(a, b),
        "tensors": tensors,
    }


def _runtime_notes(a: LoadedModel, b: LoadedModel) -> Iterator[Objection]:
    """The agent may stay as it is, and its runtime still not load B."""
    old, new = a.record, b.record
    if not (a.has_ports and b.has_ports) or old.framework != new.framework:
        return
    news = sorted((new.operators or {}).keys() - (old.operators or {}).keys())
    if (new.opset or 0) > (old.opset or 0):
        news.insert(0, f"opset {new.opset}")
    if b.file.ir_version > a.file.ir_version:
        news.insert(0, f"IR version {b.file.ir_version}")
    advice = "`check --runtime` tells whether it loads."
    if b.file.format != a.file.format:
        yield Objection("note", "runtime", f"B is {b.file.format.title}, and A is not. {advice}")
    elif news:
        yield Objection("note", "runtime", f"New in B: {', '.join(news)}. {advice}")


def _relation(a: Side, b: Side, objections: list[Objection]) -> Relation:
    if a.is_unity_hash or b.is_unity_hash:
        # Unity's hash covers few weights or none, so only a difference in shape proves anything.
        topics = {objection.topic for objection in objections if objection.answer == "no"}
        has_other_memory = len({a.model.memory_size, b.model.memory_size} - {None}) == 2
        return "another-network" if topics & _SHAPE_TOPICS or has_other_memory else "unknown"
    if a.model.hash == b.model.hash:
        return "same-model"
    old, new = a.model.architecture_hash, b.model.architecture_hash
    if old is None or new is None:
        return "unknown"
    return "retrained" if old == new else "another-network"


def _verdict(a: Side, b: Side, by_hashes: Relation, objections: list[Objection]) -> dict[str, str]:
    """Other hashes may still stand for one policy, in another exporter's graph or rounded."""
    # The same layers, wired to other sensors or branches, are another policy.
    is_rewired = any(
        o.answer == "no" and o.topic in ("observations", "actions") for o in objections
    )
    if by_hashes == "same-model" or is_rewired:
        return {"verdict": by_hashes}
    if a.weights and b.weights and a.weights.id == b.weights.id:
        return {"verdict": "same-weights"}
    for name, original, copy in (("a", a, b), ("b", b, a)):
        if _is_derived(copy, original):
            return {"verdict": "derived", "original": name}
    return {"verdict": by_hashes}


def _is_derived(copy: Side, original: Side) -> bool:
    from inference_events.records.weights import kinships

    if original.model.hash in copy.parents:
        return True
    return bool(
        copy.weights and original.weights and any(kinships([copy.weights], [original.weights]))
    )


def _identity(side: Side) -> dict[str, Any]:
    return {
        "path": side.file and side.file.tree.name_of(side.file.path),
        "hash": side.model.hash,
        "architecture_hash": side.model.architecture_hash,
        "file_sha256": side.model.file_sha256,
        "spec_origin": side.spec_origin,
    }


def _differences(a: Side, b: Side) -> list[dict[str, Any]]:
    old, new = _facts(a, b), _facts(b, a)
    return [
        {"field": field, "a": value, "b": new[field]}
        for field, value in old.items()
        if field in new and value != new[field]
    ]


def _facts(side: Side, other: Side) -> dict[str, Any]:
    """What is known of `side` in a form that can be held against `other`."""
    model = side.model.model_dump(mode="json")
    facts: dict[str, Any] = {"framework": model["framework"]}
    if side.model.framework == other.model.framework == "ml-agents":
        if side.model.hash != other.model.hash:
            interface = side.loaded.interface
            sensors, actions = interface.observation_specs, interface.action_spec
            if shapes := [item.model_dump(mode="json")["shape"] for item in sensors]:
                facts["observations"] = shapes
            facts |= actions.model_dump(mode="json", include=_ACTION_FACTS, exclude_none=True)
    elif side.loaded.has_ports:
        for field, items in (("inputs", side.model.inputs), ("outputs", side.model.outputs)):
            facts[field] = [f"{p.name} {port_text(p)}" for p in items or ()]
    if model["memory_size"] is not None:
        facts["memory_size"] = model["memory_size"]
    if side.is_unity_hash == other.is_unity_hash:
        facts |= {field: model[field] for field in _FILE_FACTS}
    return facts


def _operators(a: Side, b: Side) -> list[dict[str, Any]] | None:
    old, new = a.model.operators, b.model.operators
    if old is None or new is None:
        return None
    counts = ((name, old.get(name, 0), new.get(name, 0)) for name in sorted(old | new))
    return [{"operator": name, "a": x, "b": y} for name, x, y in counts if x != y]
