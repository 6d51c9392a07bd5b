"""ML-Agents `.demo` recordings, after `DemonstrationWriter.cs`. They show custom sensors too."""

import io
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from inference_events.files import DISK, FileTree
from inference_events.files.limits import MIB
from inference_events.models.formats.graph import clean_text
from inference_events.records import ActionSpec, Agent, ObservationSpec, validating
from inference_events.records.errors import InputError, Reason
from inference_events.records.privacy import bare_behavior

MAX_STEP_BYTES = 64 * MIB  # Only the first step is read.
MAX_DEMO_BYTES = 2048 * MIB  # For all steps.

_PARAMETERS_OFFSET = 33  # The metadata before it is rewritten in place, so its room is fixed.
_CHANNELS_FIRST_FLAGS = (1, 2, 2)

# The fields that are read, each with its number and type. Brackets mark a repeated field.
_MESSAGES = {
    "Metadata": {"step_count": (3, "int32")},
    "ActionSpec": {"continuous": (1, "int32"), "branches": (3, "[int32]")},
    "Parameters": {
        "old_sizes": (3, "[int32]"),
        "old_is_continuous": (6, "int32"),
        "behavior": (7, "bytes"),
        "action_spec": (9, "ActionSpec"),
    },
    "Floats": {"values": (1, "[float]")},
    "Observation": {
        "shape": (1, "[int32]"),
        "compression": (2, "int32"),
        "image": (3, "bytes"),
        "floats": (4, "Floats"),
        "channel_mapping": (5, "[int32]"),
        "flags": (6, "[int32]"),
        "observation_type": (7, "int32"),
        "name": (8, "bytes"),
    },
    "AgentInfo": {
        "done": (8, "bool"),
        "action_mask": (11, "[bool]"),
        "observations": (13, "[Observation]"),
    },
    "Step": {"info": (1, "AgentInfo")},
}


def read(path: Path, files: FileTree = DISK) -> Agent:
    stream = io.BytesIO(files.read_start(path, MAX_STEP_BYTES))
    stream.seek(_PARAMETERS_OFFSET)
    parameters, step = _next(stream, "Parameters"), _next(stream, "Step")
    with validating("demonstration", "Record it again."):
        return Agent(
            behavior=bare_behavior(clean_text(parameters.behavior)) or None,
            framework="ml-agents",
            # Early recorders wrote an empty vector for an agent that had none.
            observation_specs=tuple(
                observation_spec(item) for item in step.info.observations if all(item.shape)
            ),
            action_spec=_action_spec(parameters),
            may_have_more_actions=True,  # A demo leaves out actuator components.
        )


def read_steps(path: Path) -> Iterator[Any]:
    """Each step's `AgentInfo`."""
    data = DISK.read_bytes(path, MAX_DEMO_BYTES)
    stream = io.BytesIO(data)
    # Real files have a stray copy of the metadata after their steps. A game that crashed while
    # recording leaves a count of 0.
    count = _next(stream, "Metadata").step_count
    stream.seek(_PARAMETERS_OFFSET)
    _next(stream, "Parameters")
    yield from (_next(stream, "Step").info for _ in range(count))
    while count <= 0 and stream.tell() < len(data):
        yield _next(stream, "Step").info


def _next(stream: io.BytesIO, name: str) -> Any:
    from google.protobuf import message, proto

    with suppress(message.DecodeError, ValueError, OverflowError):
        found = proto.parse_length_prefixed(_classes()[name], stream)
        if found is not None and (name != "Step" or found.HasField("info")):
            return found
    problem = "is cut short, has no steps, or is not an ML-Agents demonstration"
    raise InputError(Reason.CORRUPT, problem, "Record it again.")


def _action_spec(parameters: Any) -> ActionSpec:
    if parameters.HasField("action_spec"):
        spec = parameters.action_spec
        return ActionSpec.of_sizes(spec.continuous, spec.branches)
    if parameters.old_is_continuous:
        return ActionSpec.of_sizes(sum(parameters.old_sizes[:1]))
    return ActionSpec.of_sizes(0, parameters.old_sizes)


def observation_spec(item: Any) -> ObservationSpec:
    spec = ObservationSpec(
        name=clean_text(item.name) or None,
        shape=tuple(item.shape),
        compression="png" if item.compression else "none",
        observation_type="goal_signal" if item.observation_type == 1 else "default",
        dimension_flags=tuple(item.flags) or None,
    )
    return spec if has_channels_first(item) else spec.channels_first()


def has_channels_first(item: Any) -> bool:
    return tuple(item.flags) == _CHANNELS_FIRST_FLAGS


@cache
def _classes() -> dict[str, Any]:
    from google.protobuf import descriptor_pb2, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    scalars = {"int32": kinds.TYPE_INT32, "bytes": kinds.TYPE_BYTES}
    scalars |= {"float": kinds.TYPE_FLOAT, "bool": kinds.TYPE_BOOL}
    schema = descriptor_pb2.FileDescriptorProto(name="demo.proto", syntax="proto3")
    for message_name, fields in _MESSAGES.items():
        message = schema.message_type.add(name=message_name)
        for name, (number, spelling) in fields.items():
            kind = spelling.strip("[]")
            message.field.add(
                name=name,
                number=number,
                label=kinds.LABEL_OPTIONAL if kind == spelling else kinds.LABEL_REPEATED,
                type=scalars.get(kind, kinds.TYPE_MESSAGE),
                type_name=None if kind in scalars else kind,
            )
    return dict(message_factory.GetMessages([schema]))
