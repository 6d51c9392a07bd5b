"""Frozen pydantic records: the words that every other part speaks. No I/O."""

from inference_events.origins import Origin
from inference_events.records.agent import Agent, ScriptLine
from inference_events.records.base import Hash, Labels, Lenient, Record, Tag, Time, validating
from inference_events.records.event import Device, InferenceEvent, Runtime, Training
from inference_events.records.findings import (
    Finding,
    IgnoredFinding,
    ModelChange,
    Severity,
    Verdict,
)
from inference_events.records.model import Framework, Model, Port
from inference_events.records.specs import (
    Action,
    ActionSpec,
    Actuator,
    ActuatorType,
    ObservationSpec,
    SensorType,
)

__all__ = [
    "Action",
    "ActionSpec",
    "Actuator",
    "ActuatorType",
    "Agent",
    "Device",
    "Finding",
    "Framework",
    "Hash",
    "IgnoredFinding",
    "InferenceEvent",
    "Labels",
    "Lenient",
    "Model",
    "ModelChange",
    "ObservationSpec",
    "Origin",
    "Port",
    "Record",
    "Runtime",
    "ScriptLine",
    "SensorType",
    "Severity",
    "Tag",
    "Time",
    "Training",
    "Verdict",
    "validating",
]
