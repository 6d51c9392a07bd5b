"""The agent spec file, in YAML or JSON. Lists keep their order."""

import json
import re
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, ValidationInfo, field_validator

from inference_events.files import DISK
from inference_events.files.limits import MIB
from inference_events.files.yaml_text import load_yaml
from inference_events.models.runtimes import runtime_of
from inference_events.records import (
    Action,
    ActionSpec,
    Agent,
    Device,
    Lenient,
    ObservationSpec,
    Runtime,
    validating,
)
from inference_events.records.base import Items, Shape, Text
from inference_events.records.errors import InputError, Reason

MAX_SPEC_BYTES = MIB

_ADVICE = "A spec file has the keys behavior, device, runtime, observations and actions."
_CHOICES = {"device", "kind", "sensor_type", "compression", "observation_type"}


class _Typed(Lenient):
    """Typed by a person, so a misspelt key is an error and not a silent default."""

    model_config = ConfigDict(extra="forbid")

    @field_validator("*", mode="before")
    @classmethod
    def _read_scalar(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, str):
            return value
        value = value.strip()
        if value.lower() in ("", "~", "null"):
            return None
        if info.field_name in _CHOICES:
            return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[- ]", "_", value).lower()
        return [value] if info.field_name == "shape" else value


class _Observation(_Typed, ObservationSpec):
    shape: Shape | None
    stacks: int = Field(default=1, ge=1, le=1000)


class _Action(_Typed, Action):
    size: int = Field(ge=1)


class _Spec(_Typed):
    behavior: str | None = None
    device: Device | None = None
    runtime: Text | Runtime | None = None
    ml_agents_version: Text | None = None
    deterministic: bool = False
    observations: Items[_Observation] | None = None
    actions: Items[_Action] | None = None


def read(path: Path) -> Agent:
    load = _load_json if path.suffix.lower() == ".json" else load_yaml
    content = load(DISK.read_bytes(path, MAX_SPEC_BYTES))
    if not content or not isinstance(content, dict):
        raise InputError(Reason.INVALID_VALUE, "is not an agent spec", _ADVICE)
    with validating("agent spec", _ADVICE):
        return _agent(_Spec.model_validate(content))


def _load_json(data: bytes) -> Any:
    try:
        return json.loads(data, parse_int=str, parse_float=str)  # Scalars as text, as in YAML.
    except json.JSONDecodeError as error:
        refusal = InputError(Reason.INVALID_JSON, f"is not valid JSON ({error.msg})", "Correct it.")
        refusal.line = error.lineno
        raise refusal from error
    except RecursionError:
        raise InputError(Reason.TOO_LARGE, "nests too deeply", "Write it out flat.") from None


def _agent(spec: _Spec) -> Agent:
    runtime = Runtime.parse(spec.runtime) if isinstance(spec.runtime, str) else spec.runtime
    observations = tuple(
        ObservationSpec(**item.model_dump(exclude={"stacks"})).stacked(item.stacks)
        for item in spec.observations or ()
    )
    actions = (Action(**item.model_dump()) for item in spec.actions or ())
    return Agent(
        behavior=spec.behavior,
        framework="ml-agents" if spec.ml_agents_version else None,
        device=spec.device,
        runtime=runtime or runtime_of(spec.ml_agents_version or ""),
        observation_specs=None if spec.observations is None else observations,
        action_spec=None if spec.actions is None else ActionSpec.of(actions),
        ml_agents_version=spec.ml_agents_version,
        deterministic=spec.deterministic,
    )
