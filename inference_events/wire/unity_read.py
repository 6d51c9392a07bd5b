"""Unity's own `ml_agents_inferencemodelset` event, after `Events.cs` of ML-Agents 1.0.7 to 3.0.

Its meaning shifts between versions, and only the runtime that it names says which one wrote it.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BeforeValidator, ConfigDict, Field

from inference_events.files.limits import MIB
from inference_events.models.runtimes import device_from_number, ml_agents_major, version_key
from inference_events.records import (
    ActionSpec,
    Actuator,
    ActuatorType,
    Lenient,
    Model,
    ObservationSpec,
    Runtime,
    SensorType,
)
from inference_events.records.base import Count, Items, Text, fold_key
from inference_events.records.privacy import Privacy, bare_behavior
from inference_events.wire.fields import decode
from inference_events.wire.memo import Memo

_T = TypeVar("_T")

_HASHED = re.compile(r"(?i)[0-9a-f]{32}([0-9a-f]{32})?")
# Unity's own hash has 32 digits at most, so these can only be ours.
_OUR_MODEL_HASH = re.compile(r"(?i)(sha256:)?[0-9a-f]{64}")
_FLOAT_BYTES = 4
_CHANNELS_LAST_FLAGS, _CHANNELS_FIRST_FLAGS = (2, 2, 1), (1, 2, 2)


def _without_point(value: object) -> object:
    """A data frame turns 4 into 4.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


class _Dimension(Lenient):
    size: Count
    flags: Count | None = None


class _Observation(Lenient):
    sensor_name: Text | None = None
    compression_type: Text | None = None
    built_in_sensor_type: int | None = None
    observation_type: int | None = None
    dimension_infos: Items[_Dimension] | None = None


class _Actions(Lenient):
    num_continuous_actions: Count | None = None
    num_discrete_actions: Count | None = None
    branch_sizes: Items[Count] | None = None


class _Actuator(_Actions):
    built_in_actuator_type: int = 0


class _Specs(Lenient):
    observation_specs: Items[_Observation] | None = None
    action_spec: _Actions | None = None
    actuator_infos: Items[_Actuator] | None = None


class _Event(Lenient):
    """Unity's other fields, less the `Barracuda` or `Sentis` that some start with."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    behavior_name: Annotated[str, Field(min_length=1)]
    model_hash: Annotated[str, Field(pattern=r"^[!-~]{1,128}$")]
    model_source: Text | None = None
    model_version: Annotated[Text, BeforeValidator(_without_point)] | None = None
    model_producer: Text | None = None
    package_version: Text | None = None
    inference_device: int | None = None
    memory_size: Annotated[int, Field(ge=-1)] | None = None
    total_weight_size_bytes: Count | None = None
    # Not Unity's: `export --unity` adds it when names are hashed under a secret key.
    hash_key_id: str | None = None


_SPEC_NAMES = tuple(_Specs.model_fields)
_NAMES = {
    prefix + fold_key(name): name
    for name in (*_Event.model_fields, *_Specs.model_fields)
    for prefix in ("", "barracuda", "sentis")
}
KEYS = set(_NAMES)

# Many models share their sensors and actions, which take the longest to validate.
_known_specs = Memo(room_bytes=4 * MIB)


def read(raw: Mapping[str, bytes]) -> tuple[dict[str, Any], str | None]:
    """The fields that it has of our event, and the behavior's name if it came in clear."""
    values = {_NAMES[key]: value for key, value in raw.items()}
    raw_specs = {name: values.pop(name, b"null") for name in _SPEC_NAMES}
    unity = _Event.model_validate({name: decode(value) for name, value in values.items()})
    runtime = _runtime(" ".join(raw), unity.package_version or None)
    key = b"\n".join([*raw_specs.values(), runtime.name.encode() if runtime else b""])
    specs = _known_specs[key] or _known_specs.keep(key, _specs(raw_specs, runtime))
    name = None if _HASHED.fullmatch(unity.behavior_name) else bare_behavior(unity.behavior_name)
    device, model = unity.inference_device, _model(unity, runtime)
    fields = specs | {
        "origin": "log",
        "behavior_hash": unity.behavior_name.lower() if name is None else Privacy().hash(name),
        "hash_key_id": unity.hash_key_id if name is None else None,
        "inference_device": (
            None if device is None else device_from_number(device, ml_agents_major(runtime))
        ),
        "runtime": runtime,
        "model": model,
        "spec_origin": "agent",
    }
    if model.is_unknown and not specs["observation_specs"] and specs["action_spec"] == ActionSpec():
        fields |= {"spec_origin": None, "actuators": None}  # A short event, as `export` wrote it.
    return fields, name


def _specs(raw: Mapping[str, bytes], runtime: Runtime | None) -> dict[str, Any]:
    unity = _Specs.model_validate({name: decode(value) for name, value in raw.items()})
    observations = unity.observation_specs or ()
    return {
        "observation_specs": tuple(_observation(item, runtime) for item in observations),
        "action_spec": _action_spec(unity.action_spec or _Actions()),
        "actuators": unity.actuator_infos and tuple(map(_actuator, unity.actuator_infos)),
    }


def _runtime(keys: str, version: str | None) -> Runtime | None:
    if "sentis" in keys:  # The event kept that spelling when the package was renamed.
        name = "inference-engine" if version_key(version) >= (2, 2) else "sentis"
        return Runtime(name=name, version=version)
    return Runtime(name="barracuda", version=version) if "barracuda" in keys else None


def _model(unity: _Event, runtime: Runtime | None) -> Model:
    is_ours = _OUR_MODEL_HASH.fullmatch(unity.model_hash)
    model_hash = unity.model_hash.lower() if is_ours else f"unity:{unity.model_hash}"
    if model_hash.startswith("sha256:"):
        return Model.of_file(model_hash.removeprefix("sha256:"))
    producer, _, producer_version = (unity.model_producer or "").partition(" v")
    facts: dict[str, object] = {
        "source": unity.model_source or None,
        "source_version": unity.model_version or None,
        "producer": producer or None,
        "producer_version": producer_version or None,
    }
    stated = unity.total_weight_size_bytes
    is_sentis = runtime is not None and runtime.name != "barracuda"
    if runtime and is_sentis and version_key(runtime.version) >= (2,):
        facts["weight_size_bytes"] = stated
    elif runtime and stated is not None and (runtime.version or not is_sentis):
        facts |= {"weight_count": stated, "weight_size_bytes": stated * _FLOAT_BYTES}
    if is_sentis and unity.model_source == "NN":
        # Sentis reads ONNX alone. From 2.1 it loses the producer, and Unity fills in the values
        # of a .nn file, with the API version in place of the file's.
        version = unity.model_version or ""
        facts |= {"source": "ONNX", "source_version": None, "producer": None}
        facts["api_version"] = version if version.isdecimal() else None
    memory_size = None if unity.memory_size == -1 else unity.memory_size
    identity = {"hash": model_hash, "framework": "ml-agents"}
    return Model.model_validate(facts | identity | {"memory_size": memory_size})


def _observation(unity: _Observation, runtime: Runtime | None) -> ObservationSpec:
    dimensions = unity.dimension_infos
    flags = tuple(dimension.flags or 0 for dimension in dimensions or ())
    compression = (unity.compression_type or "").lower()
    spec = ObservationSpec.model_validate(
        {
            "name": unity.sensor_name,
            "shape": dimensions and [dimension.size for dimension in dimensions],
            "sensor_type": _pick(get_args(SensorType), unity.built_in_sensor_type),
            "compression": compression if compression in ("none", "png") else None,
            "observation_type": _pick(("default", "goal_signal"), unity.observation_type),
            "dimension_flags": flags if any(flags) else None,
        }
    )
    is_old = runtime is not None and runtime.name == "barracuda"
    is_channels_last = flags == _CHANNELS_LAST_FLAGS or (is_old and flags != _CHANNELS_FIRST_FLAGS)
    return spec.channels_first() if is_channels_last else spec


def _action_spec(unity: _Actions) -> ActionSpec:
    continuous, branch_count = unity.num_continuous_actions, unity.num_discrete_actions
    if continuous is not None and (unity.branch_sizes or not branch_count):
        return ActionSpec.of_sizes(continuous, unity.branch_sizes or ())
    spec = ActionSpec.of_sizes(0, unity.branch_sizes) if unity.branch_sizes else ActionSpec()
    stated = {"num_discrete_actions": spec.num_discrete_actions or branch_count}
    return spec.model_copy(update={"num_continuous_actions": continuous, **stated})


def _actuator(unity: _Actuator) -> Actuator:
    return Actuator(
        actuator_type=_pick(get_args(ActuatorType), unity.built_in_actuator_type) or "unknown",
        num_continuous_actions=unity.num_continuous_actions,
        num_discrete_actions=unity.num_discrete_actions,
    )


def _pick(names: Sequence[_T], number: int | None) -> _T | None:
    """None for a number that a later version of Unity's enum may have added."""
    return names[number] if number is not None and 0 <= number < len(names) else None
