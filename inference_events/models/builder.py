"""A model file and an agent become an event."""

import logging
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from inference_events.files import DISK, FileTree
from inference_events.files.games import game_at
from inference_events.models.formats import read_model_file
from inference_events.models.formats.graph import ModelFile
from inference_events.models.formats.hashing import hash_model
from inference_events.models.frameworks import read_interface
from inference_events.models.frameworks.interface import Interface
from inference_events.models.recognition import TRAINER_GRAPH
from inference_events.records import (
    Agent,
    Device,
    InferenceEvent,
    Model,
    Origin,
    Training,
    validating,
)
from inference_events.records.errors import InputError, reading
from inference_events.records.privacy import Privacy, bare_behavior
from inference_events.records.times import now

if TYPE_CHECKING:
    from inference_events.records.weights import Weights

_log = logging.getLogger(__name__)
# ML-Agents names a checkpoint `<Behavior>-<step>`.
_CHECKPOINT = re.compile(r"(.+)-\d{1,14}", re.DOTALL | re.ASCII)


@dataclass(frozen=True)
class LoadedModel:
    """A model file with all that can be derived from it alone."""

    file: ModelFile
    interface: Interface
    record: Model
    is_scanned: bool = False

    @cached_property
    def scanned(self) -> ModelFile:
        """The file with `Tensor.non_finite` filled in. It is read again, as no values are kept."""
        with suppress(InputError):  # It has gone or changed since, and the next run will see that.
            if not (self.is_scanned or self.file.is_outline):
                again = read_model_file(self.file.path, self.file.tree, scan=True)
                return again if again.sha256 == self.file.sha256 else self.file
        return self.file

    @cached_property
    def weights(self) -> "Weights | None":
        from inference_events.models.weights import weights_of  # `record` has no use for it.

        return weights_of(self.file)

    @property
    def has_ports(self) -> bool:
        """Whether its inputs and outputs are known. Unity's own event lists none."""
        return self.record.inputs is not None and self.record.outputs is not None

    def has_network_of(self, other: "LoadedModel") -> bool:
        architecture = self.record.architecture_hash
        return architecture is not None and architecture == other.record.architecture_hash


def build_event(
    path: str | PathLike[str],
    *,
    behavior: str | None = None,
    device: Device | None = None,
    agent: Agent | None = None,
    labels: Mapping[str, str] | None = None,
    occurred_at: datetime | None = None,
    privacy: Privacy | None = None,
    game: str | None = None,
    release: str | None = None,
) -> InferenceEvent:
    """Build the event for one use of the model at `path`. Nothing is stored.

    `behavior` and `device` win over the agent's. `game` defaults to that of the project which the
    file lies in, and `privacy` to the environment's settings. Raises `InputError` if the file or
    a value is refused.
    """
    path = Path(path)
    model = load_model(path)
    if model.file.format.is_onnx and path.suffix.lower() == ".nn":
        _log.warning("%s: holds ONNX, but Unity goes by the extension. Rename it to .onnx.", path)
    agent = agent or Agent()
    update = {"behavior": behavior_name(path, behavior, agent), "device": device or agent.device}
    with reading(path):
        return assemble_event(
            model,
            agent.model_copy(update=update),
            origin="record",
            privacy=privacy or Privacy.from_environment(),
            labels=labels,
            occurred_at=occurred_at,
            game=game or game_at(path),
            release=release,
        )


def behavior_name(path: Path, behavior: str | None = None, agent: Agent | None = None) -> str:
    """The given name, else the agent's, else the file's stem less a checkpoint's step.

    The trainer's frozen graphs all have one name, so theirs is that of their folder.
    """
    folder = path.absolute().parent.name if path.name == TRAINER_GRAPH else ""
    checkpoint = _CHECKPOINT.fullmatch(path.stem)
    own = folder or (checkpoint[1] if checkpoint else path.stem)
    return bare_behavior(behavior or (agent and agent.behavior) or own)


def load_model(path: Path, tree: FileTree = DISK, *, scan: bool = False) -> LoadedModel:
    """`scan` saves a model that will be checked from being read a second time."""
    file = read_model_file(path, tree, scan=scan)
    with reading(path), validating("model", "Export the model again."):
        interface = read_interface(file)
        return LoadedModel(file, interface, _describe(file, interface), scan)


def assemble_event(
    model: LoadedModel,
    agent: Agent,
    *,
    origin: Origin,
    privacy: Privacy,
    labels: Mapping[str, str] | None = None,
    occurred_at: datetime | None = None,
    training: Training | None = None,
    game: str | None = None,
    release: str | None = None,
) -> InferenceEvent:
    """The agent's own specs win; the graph supplies what the agent leaves unsaid."""
    observations, actions = agent.observation_specs, agent.action_spec
    with validating("event", "Correct that value."):
        return InferenceEvent(
            event_id=uuid4(),
            occurred_at=occurred_at or now(),
            origin=origin,
            behavior_hash=privacy.hash(agent.behavior or ""),
            hash_key_id=privacy.hash_key_id,
            inference_device=agent.device,
            runtime=agent.runtime,
            model=model.record,
            action_spec=actions or model.interface.action_spec,
            observation_specs=(
                model.interface.observation_specs if observations is None else observations
            ),
            actuators=agent.actuators,
            spec_origin="model" if observations is None and actions is None else "agent",
            training=training,
            labels=dict(labels or {}),
            game_hash=privacy.hash(game) if game else None,
            release=release,
        )


def _describe(file: ModelFile, interface: Interface) -> Model:
    hashes, weights = hash_model(file), file.weights
    return Model(
        hash=hashes.hash,
        architecture_hash=hashes.architecture_hash,
        file_sha256=file.sha256,
        file_size_bytes=file.size_bytes,
        source=file.source,
        source_version=file.source_version,
        producer=file.producer,
        producer_version=file.producer_version,
        framework=interface.framework,
        api_version=interface.api_version,
        weight_size_bytes=sum(weight.size_bytes for weight in weights),
        weight_count=sum(weight.count for weight in weights),
        memory_size=interface.memory_size,
        fixed_batch_size=interface.fixed_batch_size,
        opset=file.opsets.get(""),
        operators=Counter(node.operator for node in file.nodes),
        inputs=file.graph.inputs,
        outputs=file.graph.outputs,
    )
