"""The event: a behavior used a model, on a device, at a time."""

import re
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import Field, FiniteFloat, model_validator

from inference_events.records.base import Count, Hash, Items, Labels, Lenient, Tag, Text, Time
from inference_events.records.model import Model
from inference_events.records.origins import Origin
from inference_events.records.specs import ActionSpec, Actuator, ObservationSpec

Device = Literal["default", "cpu", "gpu", "npu", "burst", "compute_shader", "pixel_shader"]


class Runtime(Lenient):
    """The library that runs the model in the game."""

    name: Text
    version: Text | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `sentis-2.1.0`, `Sentis 2.1.0` or a bare name."""
        name, *version = re.split(r"[-@ ]v?(?=\d)", text.strip().lower(), maxsplit=1)
        return cls(name=re.sub("[ _]", "-", name), version=version[0] if version else None)

    def __str__(self) -> str:
        return f"{self.name}-{self.version}" if self.version else self.name


class Training(Lenient):
    run_hash: Hash
    step: Count | None = None
    reward: FiniteFloat | None = None


class InferenceEvent(Lenient):
    """One event. `model_dump(mode="json")` is its public JSON; what is not known is null."""

    schema_version: Literal[1] = 1
    event_id: UUID
    occurred_at: Time
    origin: Origin
    behavior_hash: Hash
    hash_key_id: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")] | None = None
    inference_device: Device | None = None
    runtime: Runtime | None = None
    model: Model
    action_spec: ActionSpec
    observation_specs: Items[ObservationSpec]
    actuators: Items[Actuator] | None = None
    spec_origin: Literal["agent", "model"] | None
    training: Training | None = None
    labels: Labels = Field(default_factory=dict)
    game_hash: Hash | None = None
    release: Tag = None
    platform: Tag = None
    session_id: Tag = None
    agent_count: Count | None = None

    @model_validator(mode="after")
    def _specs_have_an_origin(self) -> Self:
        if self.spec_origin is None and (
            self.observation_specs or self.actuators is not None or self.action_spec != ActionSpec()
        ):
            raise ValueError("spec_origin may be null only if no specs are given")
        return self
