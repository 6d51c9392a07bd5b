"""Any other model. Its inputs are observations, except those that carry recurrent state."""

import re

from inference_events.models.formats.graph import Graph, ModelFile
from inference_events.models.frameworks.interface import (
    Interface,
    fixed_batch_size,
    observation,
    size_per_agent,
)
from inference_events.records import ActionSpec, Port

# Where each recurrent operator takes its first state.
_STATE_INPUTS = {"LSTM": slice(5, 7), "GRU": slice(5, 6), "RNN": slice(5, 6)}
_RESHAPING = {"Cast", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Transpose"}
_RESHAPING |= {"Unsqueeze"}
_STATE_NAME = re.compile(r"(?i)(^|_)(hidden|memory|recurrent|rnn|lstm|gru|[hc][x0]?)(_|\d|$)")


def read(file: ModelFile) -> Interface:
    states = state_inputs(file)
    ports = [port for port in file.graph.inputs if port not in states]
    sizes = [size_per_agent(port, batch_axis(port, file.graph)) for port in states]
    state_batches = (port.shape[batch_axis(port, file.graph)] for port in states if port.shape)
    return Interface(
        framework="generic",
        observation_specs=tuple(observation(p, channels_last=file.channels_last) for p in ports),
        action_spec=ActionSpec(),
        memory_size=None if None in sizes else sum(filter(None, sizes)),
        fixed_batch_size=next(filter(None, state_batches), None) or fixed_batch_size(ports),
    )


def state_inputs(file: ModelFile) -> list[Port]:
    """Inputs that feed a recurrent operator's state, or that look like it and come back out."""
    graph = file.graph
    wired = {
        _source(graph, name)
        for node in graph.nodes
        for name in node.inputs[_STATE_INPUTS.get(node.operator, slice(0))]
    }
    return [
        port
        for port in graph.inputs
        if port.name in wired or port.name in file.memories or _comes_back(port, graph)
    ]


def batch_axis(state: Port, graph: Graph) -> int:
    """ONNX lays state out as layers, batch, hidden. Exporters may put the batch first."""
    if not state.shape or len(state.shape) != 3 or state.shape[0] is None:
        return 0
    batches = {port.shape[0] for port in graph.inputs if port.shape and port != state}
    return 0 if state.shape[1] == 1 and state.shape[0] != 1 and batches == {state.shape[0]} else 1


def _source(graph: Graph, name: str) -> str:
    """Follow a value back through the operators that only rearrange it."""
    for _ in range(16):
        node = graph.producers.get(name)
        if node is None or node.operator not in _RESHAPING or not node.inputs:
            break
        name = node.inputs[0]
    return name


def _comes_back(port: Port, graph: Graph) -> bool:
    """A hand-written cell has no recurrent operator, only a state that goes in and out."""
    paired = graph.output(re.sub(r"(?<![a-z])in(?=s?(\b|_))", "out", port.name)) is not None
    same_shape = any(port.shape and out.shape == port.shape for out in graph.outputs)
    is_named = bool(_STATE_NAME.search(port.name))
    return (is_named and same_shape) or (paired and (is_named or "state" in port.name.lower()))
