"""Unity's own `ml_agents_inferencemodelset` event, after `Events.cs` of ML-Agents 1.0.7 to 3.0.

Its meaning shifts between versions, and only the runtime that it names says which one wrote it.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BeforeValidator, ConfigDict, Field

from inference_events.privacy import Privacy, bare_behavior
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
from inference_events.runtimes import device_from_number, ml_agents_major, version_key

_T = TypeVar("_T")

_PREFIX = re.compile(r"(?i)barracuda_?|sentis_?")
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


class _Event(Lenient):
    """Unity's fields, less the `Barracuda` or `Sentis` that some start with."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    behavior_name: Annotated[str, Field(min_length=1)]
    model_hash: Annotated[str, Field(pattern=r"^[!-~]{1,128}$")]
    model_source: Text | None = None
    model_version: Annotated[Text, BeforeValidator(_without_point)] | None = None
    model_producer: Text | None = None
    package_version: Text | None = None
    inference_device: int | None = None
    observation_specs: Items[_Observation] | None = None
    action_spec: _Actions | None = None
    actuator_infos: Items[_Actuator] | None = None
    memory_size: Annotated[int, Field(ge=-1)] | None = None
    total_weight_size_bytes: Count | None = None
    # Not Unity's: `export --unity` adds it when names are hashed under a secret key.
    hash_key_id: str | None = None


KEYS = {
    prefix + fold_key(name)
    for name in _Event.model_fields
    for prefix in ("", "barracuda", "sentis")
}


def read(values: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
    """The fields of our event but id and time, and the behavior's name if it came in clear."""
    unity = _Event.model_validate({_unprefixed(key): value for key, value in values.items()})
    runtime = _runtime(" ".join(values).lower(), unity.package_version or None)
    name = None if _HASHED.fullmatch(unity.behavior_name) else bare_behavior(unity.behavior_name)
    device = unity.inference_device
    model = _model(unity, runtime)
    fields = {
        "origin": "log",
        "behavior_hash": unity.behavior_name.lower() if name is None else Privacy().hash(name),
        "hash_key_id": unity.hash_key_id if name is None else None,
        "inference_device": (
            None if device is None else device_from_number(device, ml_agents_major(runtime))
        ),
        "runtime": runtime,
        "model": model,
        "action_spec": _action_spec(unity.action_spec or _Actions()),
        "observation_specs": [
            _observation(item, runtime) for item in unity.observation_specs or ()
        ],
        "actuators": unity.actuator_infos and list(map(_actuator, unity.actuator_infos)),
        "spec_origin": "agent",
    }
    if not unity.observation_specs and fields["action_spec"] == ActionSpec() and model.is_unknown:
        fields |= {"spec_origin": None, "actuators": None}  # A short event, as `export` wrote it.
    return fields, name


@lru_cache(maxsize=256)
def _unprefixed(key: str) -> str:
    return _PREFIX.sub("", key)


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


@lru_cache(maxsize=1024)  # Many models share their sensors and actions.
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


@lru_cache(maxsize=1024)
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
