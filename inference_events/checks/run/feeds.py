"""The inputs that an engine would give a model."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inference_events.checks.case import Case
from inference_events.models.frameworks.generic import batch_axis, state_inputs
from inference_events.models.frameworks.ml_agents import bare, spelled
from inference_events.records import Port

MAX_INPUT_VALUES = 50_000_000

Tensors = dict[str, NDArray[Any]]

# Every action is allowed, Godot's state is a dummy, and a decision is one step long.
_ONES = {"action_masks", "state_ins", "sequence_length"}
_NUMBER_TYPES = ("float16", "float32", "float64", "int8", "int32", "int64", "uint8", "bool")


class UnfeedableError(Exception):
    """No input can be made up for this model."""


def memories(case: Case) -> dict[str, str | None]:
    """Each input that holds recurrent state, with the output that feeds it at the next step."""
    graph = case.graph
    match case.model.interface.framework:
        case "ml-agents":
            name = spelled(graph, "recurrent_in")
            return {name: spelled(graph, "recurrent_out")} if graph.input(name) else {}
        case "godot-rl":
            return {}
    # Exporters list states last, and in the same order on both sides.
    states = [port.name for port in state_inputs(case.model.file)]
    outputs: list[str | None] = [None] * len(states)
    outputs += [port.name for port in graph.outputs[1:]]
    return dict(zip(states, outputs[len(outputs) - len(states) :], strict=True))


def make_feed(case: Case, batch_size: int, random: np.random.Generator) -> Tensors:
    """One step's inputs, with an empty memory."""
    states = memories(case)
    ports = case.graph.inputs
    shapes = [_shape(case, port, batch_size, port.name in states) for port in ports]
    if sum(map(prod, shapes)) > MAX_INPUT_VALUES:
        raise UnfeedableError(f"its inputs hold more than {MAX_INPUT_VALUES:,} values")
    feed: Tensors = {}
    for port, shape in zip(ports, shapes, strict=True):
        name = bare(port.name)
        if port.dtype not in _NUMBER_TYPES:
            raise UnfeedableError(f"its input {name} is of type {port.dtype}")
        if name in _ONES or name == "batch_size":
            values = np.full(shape, 1.0 if name in _ONES else batch_size)
        elif port.name in states or name == "prev_action":
            values = np.zeros(shape)
        elif name == "epsilon":
            values = random.standard_normal(shape)
        else:  # Pixels are 0 to 1, and other observations are meant to be scaled to -1 to 1.
            values = random.uniform(0 if len(shape) == 4 else -1, 1, shape)
        feed[port.name] = np.asarray(values).astype(port.dtype)
    return feed


def _shape(case: Case, port: Port, batch_size: int, is_state: bool) -> tuple[int, ...]:
    if port.shape is None:
        raise UnfeedableError(f"its input {port.name} states no shape")
    shape = list(port.shape)
    is_state_name = port.name.startswith("state_")
    if len(shape) > 1 or (shape == [None] and is_state_name):
        is_generic = case.model.interface.framework == "generic"
        shape[batch_axis(port, case.graph) if is_state and is_generic else 0] = batch_size
    if None in shape[1:] and (sensor := _sensor_shape(case, port)):
        shape[1:] = sensor
    # What is still free is the length of a sequence, and a decision is one step of it.
    return tuple(1 if size is None else size for size in shape)


def _sensor_shape(case: Case, port: Port) -> tuple[int | None, ...] | None:
    """The agent's own shape, for an input that leaves its sizes free."""
    sensors = (case.agent and case.agent.observation_specs) or ()
    for sensor, spec in zip(sensors, case.model.interface.observation_specs, strict=False):
        if spec.name == port.name and len(sensor.shape or ()) == len(spec.shape or ()):
            return sensor.shape
    return None
