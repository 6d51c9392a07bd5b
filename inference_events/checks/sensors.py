"""How to tell a user that a sensor and an input differ."""

import re
from collections.abc import Iterable, Sequence
from math import prod

from inference_events.checks.findings import counted, error, listed, sizes
from inference_events.records import Finding, ObservationSpec, SensorType

RETRAIN = "Restore the agent to what the model was trained with, or train again."

_UNNAMED: dict[SensorType | None, str] = {
    "unknown": "a custom sensor",
    "reflection": "[Observable] members",
    "physics_body": "a rigid body sensor",
}
_STACKED = re.compile(r"StackingSensor_size([1-9]\d{0,8})_(.*)", re.DOTALL | re.ASCII)


def length(sensor: ObservationSpec) -> int | None:
    """The number of values, if every size is known."""
    if sensor.shape is None or None in sensor.shape:
        return None
    return prod(size for size in sensor.shape if size is not None)


def total_length(sensors: Iterable[ObservationSpec]) -> int:
    """The number of values, of those sensors whose sizes are known."""
    return sum(length(sensor) or 0 for sensor in sensors)


def label(sensor: ObservationSpec) -> str:
    return _unstacked(sensor)[0] or _UNNAMED.get(sensor.sensor_type, "an unnamed sensor")


def described(sensors: Sequence[ObservationSpec]) -> str:
    return listed(f"{label(sensor)} {sizes(sensor.shape)}" for sensor in sensors)


def width_differs(sensors: Sequence[ObservationSpec], name: str | None, width: int) -> Finding:
    """Sensors of known length feed one flat input of another width."""
    terms = f" ({' + '.join(map(_term, sensors))})" if sensors else ""
    if [sensor.name for sensor in sensors] == [name]:
        terms = ""
    taken = f"the model's {name} takes {width}" if width else f"the model has no {name}"
    problem = f"The agent gives {counted(total_length(sensors), 'value')}{terms}, but {taken}"
    return error("observation-shape", problem, RETRAIN)


def shape_differs(sensor: ObservationSpec, port: ObservationSpec) -> Finding:
    given, taken = sensor.shape or (), port.shape or ()
    if len(given) == len(taken) == 1:
        return width_differs([sensor], port.name, taken[0] or 0)
    axes = " (channels, height, width)" if len(given) == 3 else ""
    problem = (
        f"The agent gives {sizes(given)}{axes} from {label(sensor)}, "
        f"but the model's {port.name} takes {sizes(taken)}"
    )
    advice = RETRAIN
    if len(given) == 3 and (given[0], given[2], given[1]) == taken:
        problem += ": height and width are transposed"
        advice = f"Set the sensor's height to {taken[1]} and its width to {taken[2]}."
    elif len(given) == 3 and (given[2], given[0], given[1]) == taken:
        advice = "State an image's shape with its channels first."
    elif len(given) == 3 and given[1:] == taken[1:]:
        advice = "Check the sensor's grayscale setting, stacks or tags, or train again."
    return error("observation-shape", problem, advice)


def _term(sensor: ObservationSpec) -> str:
    stacks, size = _unstacked(sensor)[1], length(sensor) or 0
    amount = f"{size // stacks} x {stacks} stacks" if stacks > 1 else size
    return f"{amount} from {label(sensor)}"


def _unstacked(sensor: ObservationSpec) -> tuple[str | None, int]:
    """The name that the user gave the sensor, and its number of stacks."""
    match = _STACKED.fullmatch(sensor.name or "")
    return (match[2], int(match[1])) if match else (sensor.name, 1)
