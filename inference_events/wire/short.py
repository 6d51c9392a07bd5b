"""The short event. A game cannot read its own model, so it names the model's file by its hash."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from inference_events.records import ActionSpec, Device, Lenient, Model, Runtime
from inference_events.records.base import Text, fold_key, lowered
from inference_events.records.privacy import Privacy, bare_behavior
from inference_events.wire.fields import AnyCaseHash, decode


def _device(value: object) -> object:
    """Unity's enum spells `compute_shader` as `ComputeShader`."""
    if not isinstance(value, str):
        return value
    return fold_key(value.strip()).replace("shader", "_shader") or None


def _runtime(value: object) -> object:
    return (Runtime.parse(value) if value else None) if isinstance(value, str) else value


class _Event(Lenient):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    behavior: Text | None = None
    behavior_hash: AnyCaseHash | None = None
    file_sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$"), BeforeValidator(lowered)]
    inference_device: Annotated[Device | None, BeforeValidator(_device)] = None
    runtime: Annotated[Runtime | None, BeforeValidator(_runtime)] = None
    origin: object = None
    hash_key_id: str | None = None

    @model_validator(mode="after")
    def _has_a_behavior(self) -> Self:
        if not self.behavior and not self.behavior_hash:
            raise ValueError("a short event needs behavior or behavior_hash")
        return self


KEYS = set(map(fold_key, _Event.model_fields))


def read(raw: Mapping[str, bytes]) -> tuple[dict[str, Any], str | None]:
    """The fields that it has of our event, and the behavior's name if it came in clear."""
    short = _Event.model_validate({key: decode(value) for key, value in raw.items()})
    name = bare_behavior(short.behavior) if short.behavior else None
    fields = {
        "origin": "live" if short.origin == "live" else "log",
        "behavior_hash": short.behavior_hash if name is None else Privacy().hash(name),
        "hash_key_id": short.hash_key_id,
        "inference_device": short.inference_device,
        "runtime": short.runtime,
        "model": Model.of_file(short.file_sha256),
        "action_spec": ActionSpec(),
        "observation_specs": (),
        "spec_origin": None,
    }
    return fields, name
