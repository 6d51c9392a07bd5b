"""The words that every other part speaks: frozen records, ids, times and errors. No I/O."""

# mypy: implicit-reexport
# ruff: noqa: F401

from typing import TYPE_CHECKING

from inference_events.lazy import lazy_names

if TYPE_CHECKING:
    from inference_events.records.agent import (
        Agent,
        ObservationCount,
        ScriptLine,
        UnreachableAction,
    )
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
    from inference_events.records.origins import Origin
    from inference_events.records.specs import (
        Action,
        ActionSpec,
        Actuator,
        ActuatorType,
        ObservationSpec,
        SensorType,
    )

# A command that only queries needs no pydantic.
__getattr__ = lazy_names(
    __name__,
    origins="Origin",
    agent="Agent ObservationCount ScriptLine UnreachableAction",
    base="Hash Labels Lenient Record Tag Time validating",
    event="Device InferenceEvent Runtime Training",
    findings="Finding IgnoredFinding ModelChange Severity Verdict",
    model="Framework Model Port",
    specs="Action ActionSpec Actuator ActuatorType ObservationSpec SensorType",
)
