"""One side of a diff, from a file or from the store, described in the same terms either way."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from inference_events.checks.diff.outlines import outline, ports_by_name
from inference_events.models.builder import LoadedModel, load_model
from inference_events.models.formats.graph import ModelFile
from inference_events.models.formats.onnx import inferred_outputs
from inference_events.models.frameworks.interface import size_per_agent
from inference_events.records import ActionSpec, InferenceEvent, Model
from inference_events.records.errors import InputError, Reason
from inference_events.records.weights import Weights

if TYPE_CHECKING:
    from inference_events.event_store import EventStore

_PREFIX = re.compile(r"(sha256:)?[0-9a-f]{1,64}|unity:[!-~]{1,128}", re.IGNORECASE)
_REF_AND_PATH = re.compile(r"(?![A-Za-z]:[\\/]|[./\\])[^:]+:.")
_MATCHES_SHOWN = 5


@dataclass(frozen=True)
class Side:
    """The specs are the graph's own wherever those are known, and else an agent's."""

    loaded: LoadedModel
    spec_origin: Literal["agent", "model"] = "model"
    # Of a stored model: its weights, and the hashes of what it is derived from.
    stored_weights: Weights | None = None
    parents: frozenset[str] = frozenset()

    @property
    def weights(self) -> Weights | None:
        return self.stored_weights or self.loaded.weights

    @property
    def model(self) -> Model:
        return self.loaded.record

    @property
    def file(self) -> ModelFile | None:
        return None if self.loaded.file.is_outline else self.loaded.file

    @property
    def is_unity_hash(self) -> bool:
        return self.model.hash.startswith("unity:")


def is_hash_prefix(text: str) -> bool:
    """A file wins over a prefix of the same spelling."""
    return bool(_PREFIX.fullmatch(text)) and not Path(text).is_file()


def load_named(text: str) -> LoadedModel:
    """The model in a file, or at a `REF:PATH` of the current folder's repository."""
    # A file wins over a ref of the same spelling, and so does a Windows drive.
    if not _REF_AND_PATH.match(text) or os.path.lexists(text):
        return load_model(Path(text))
    from inference_events.files.git import Repository

    ref, _, name = text.replace("\\", "/").partition(":")
    tree = Repository(".").tree(ref)
    # As in git, the path counts from the repository's top unless it starts with a dot.
    start = Path.cwd().resolve() if name.startswith(("./", "../")) else tree.root
    try:
        return load_model(start / name, tree)
    except InputError as error:
        raise tree.explain(error) from error


def original_named(text: str) -> tuple[str, Weights | None]:
    """The hash and the weights of a model as `load_named` takes it, or the like of a save."""
    if text.lower().endswith(".zip"):
        from inference_events.records.run import key_of_save
        from inference_events.training import weights_of_save

        return key_of_save(saved := weights_of_save(text)), saved
    model = load_named(text)
    return model.record.hash, model.weights


def side_of(loaded: LoadedModel) -> Side:
    model = loaded.record
    is_vague = any(port.shape is None or None in port.shape[1:] for port in model.outputs or ())
    if is_vague and model.framework != "ml-agents":
        model = model.model_copy(update={"outputs": inferred_outputs(loaded.file)})
    return Side(replace(loaded, record=model))


def from_store(store: "EventStore", prefix: str) -> Side:
    """Raises `InputError` unless exactly one stored model's hash starts with `prefix`."""
    event = _example(store, _best_setup(store, prefix))
    model = event.model
    if model.is_unknown or event.spec_origin is None:
        problem = "is a model that only short events name, so nothing is known of it"
        advice = "Ingest or record its file first."
        raise InputError(Reason.MODEL_MISSING, problem, advice).at(prefix)
    actions, origin = event.action_spec, event.spec_origin
    if origin == "agent" and model.inputs is not None:
        if model.framework == "ml-agents":
            actions = _actions(model, actions)
        else:  # Its inputs and outputs decide.
            actions, origin = ActionSpec(), "model"
    from inference_events.store.catalog.weights import stored_weights

    with store.reading() as tx:
        weights, parents = stored_weights(tx, model.hash)
    return Side(outline(model, event.observation_specs, actions), origin, weights, parents)


def as_checked(a: Side, b: Side) -> tuple[LoadedModel, LoadedModel]:
    """One network gives the same actions, even where the store has only an agent's word."""
    if not a.loaded.has_network_of(b.loaded) or a.spec_origin == b.spec_origin == "model":
        return a.loaded, b.loaded
    actions = (b if b.spec_origin == "model" else a).loaded.interface.action_spec
    old, new = (
        replace(side.loaded, interface=replace(side.loaded.interface, action_spec=actions))
        for side in (a, b)
    )
    return old, new


def _best_setup(store: "EventStore", prefix: str) -> int:
    """One whose specs were read off the graph, or else that of the latest agent."""
    rows = store.query(
        """SELECT model_hash, setup_id FROM setups
        WHERE substr(lower(model_hash), 1, :length) = CAST(:prefix AS text)
            OR substr(lower(model_hash), 1, :length + 6) = 'unity:' || CAST(:prefix AS text)
        ORDER BY model_hash, file_sha256 IS NULL, spec_origin DESC NULLS LAST, last_seen DESC,
            setup_id""",
        {"prefix": prefix.lower(), "length": len(prefix)},
    )
    best: dict[str, int] = {}
    for row in rows:
        best.setdefault(row["model_hash"], row["setup_id"])
    found = [prefix] if prefix in best else list(best)
    if len(found) == 1:
        return best[found[0]]
    problem = f"is neither a file nor the start of a model's hash in {store}"
    advice = "`inference-events report models` lists the stored ones."
    if found:
        shown = ", ".join(whole[: len(prefix) + 12] for whole in found[:_MATCHES_SHOWN])
        more = ", ..." if len(found) > _MATCHES_SHOWN else ""
        problem = f"starts the hashes of {len(found)} models ({shown}{more})"
        advice = "Give more of the hash."
    raise InputError(Reason.INVALID_VALUE, problem, advice).at(prefix)


def _example(store: "EventStore", setup_id: int) -> InferenceEvent:
    from inference_events.store.examples import examples

    with store.reading() as tx:
        return examples(tx, [setup_id])[setup_id].event


def _actions(model: Model, agent: ActionSpec) -> ActionSpec:
    """The agent's word counts only where the model's inputs and outputs bear it out."""
    masks, outputs = ports_by_name(model.inputs).get("action_masks"), ports_by_name(model.outputs)
    total = size_per_agent(masks) if masks else 0
    branches = agent.branch_sizes if agent.total_branch_size == total else None
    continuous = agent.num_continuous_actions or None
    if port := outputs.get("continuous_actions"):
        continuous = continuous if size_per_agent(port) in (None, continuous) else None
    elif masks:
        continuous = 0
    return ActionSpec(
        num_continuous_actions=continuous,
        branch_sizes=() if total == 0 else branches,
        total_branch_size=total,
    )
