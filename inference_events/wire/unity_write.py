"""An event as ML-Agents' `InferenceEvent` spells it, after its `Runtime/Analytics/Events.cs`."""

import re
from typing import Any, get_args

from inference_events.models.runtimes import device_to_number, ml_agents_major, version_key
from inference_events.records import (
    Actuator,
    ActuatorType,
    InferenceEvent,
    Model,
    ObservationSpec,
    SensorType,
)

_COMPRESSIONS = {"none": "None", "png": "PNG", None: None}
_OBSERVATION_TYPES = ("default", "goal_signal")


def unity_fields(event: InferenceEvent) -> dict[str, Any]:
    """Unity's fields in Unity's order. Under a secret key, `hash_key_id` follows them."""
    model, actions, actuators = event.model, event.action_spec, event.actuators
    known_major = ml_agents_major(event.runtime)
    # Without a runtime of Unity's, only a device that Sentis lacks speaks for Barracuda.
    major = known_major or (2 if event.inference_device in ("cpu", "gpu") else 3)
    version = event.runtime.version if event.runtime and known_major else None
    engine = "Sentis" if major == 3 else "Barracuda"
    counts_bytes = major == 3 and not (version and version_key(version) < (2,))
    is_from_unity = model.file_sha256 is None
    source, source_version, producer = _provenance(model, major, is_from_unity)
    fields = {
        "BehaviorName": event.behavior_hash,
        f"{engine}ModelSource": source,
        f"{engine}ModelVersion": source_version,
        f"{engine}ModelProducer": producer,
        f"{engine}PackageVersion": version,
        "InferenceDevice": device_to_number(event.inference_device, major),
        "ObservationSpecs": [
            _observation(item, major, is_from_unity) for item in event.observation_specs
        ],
        "ActionSpec": {
            "NumContinuousActions": actions.num_continuous_actions,
            "NumDiscreteActions": actions.num_discrete_actions,
            "BranchSizes": actions.branch_sizes,
        },
        "ActuatorInfos": None if actuators is None else list(map(_actuator, actuators)),
        "MemorySize": model.memory_size,
        "TotalWeightSizeBytes": model.weight_size_bytes if counts_bytes else model.weight_count,
        "ModelHash": model.hash.removeprefix("unity:"),
    }
    # Without it, a reader would take BehaviorName for a hash under Unity's public key.
    return fields | ({"hash_key_id": event.hash_key_id} if event.hash_key_id else {})


def _provenance(
    model: Model, major: int, is_from_unity: bool
) -> tuple[str | None, str | int | None, str | None]:
    """Source, version and producer. Sentis' version is a number."""
    version, producer = model.source_version, model.producer
    if producer and model.producer_version:
        producer += f" v{model.producer_version}"
    if major < 3:
        return model.source, version, producer
    if is_from_unity and (model.source, version, producer) == ("ONNX", None, None):
        # What Sentis 2.1 says of every ONNX model, and `ingest` has put right.
        api_version = -1 if model.api_version is None else model.api_version
        return "NN", api_version, "tensorflow_to_barracuda.py"
    number = re.fullmatch(r"-?[0-9]{1,18}", version or "")
    return model.source, int(number[0]) if number else None, producer


def _observation(spec: ObservationSpec, major: int, is_from_unity: bool) -> dict[str, Any]:
    flags = dict(enumerate(spec.dimension_flags or ()))
    unstated = 0 if is_from_unity else None  # `ingest` keeps Unity's "unspecified" as null.
    sizes = enumerate(spec.shape or ())
    dimensions = [{"Size": size, "Flags": flags.get(i, unstated)} for i, size in sizes]
    if major < 3 and len(dimensions) == 3:  # Barracuda's images are H, W, C.
        dimensions.append(dimensions.pop(0))
    return {
        "SensorName": spec.name,
        "CompressionType": _COMPRESSIONS[spec.compression],
        "BuiltInSensorType": _number(spec.sensor_type, get_args(SensorType)),
        "ObservationType": _number(spec.observation_type, _OBSERVATION_TYPES),
        "DimensionInfos": None if spec.shape is None else dimensions,
    }


def _actuator(actuator: Actuator) -> dict[str, Any]:
    return {
        "BuiltInActuatorType": _number(actuator.actuator_type, get_args(ActuatorType)),
        "NumContinuousActions": actuator.num_continuous_actions,
        "NumDiscreteActions": actuator.num_discrete_actions,
    }


def _number(name: str | None, names: tuple[str, ...]) -> int | None:
    return None if name is None else names.index(name)
