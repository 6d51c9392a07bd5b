"""Godot RL Agents models. The file says how wide its output is, but not what a column means."""

from inference_events.models.formats.graph import Graph, ModelFile
from inference_events.models.frameworks.interface import (
    Interface,
    fixed_batch_size,
    observation,
    size_per_agent,
)
from inference_events.records import ActionSpec, Port

# Some exporter versions name the state input after the state output.
_STATE_NAMES = ("state_ins", "state_outs")


def matches(file: ModelFile) -> bool:
    graph = file.graph
    return any(port.name in _STATE_NAMES for port in (*graph.inputs, *graph.outputs))


def observation_ports(graph: Graph) -> list[Port]:
    return [port for port in graph.inputs if not port.name.startswith(_STATE_NAMES)]


def read(file: ModelFile) -> Interface:
    graph = file.graph
    ports = observation_ports(graph)
    state = graph.input("state_ins")
    # In the official exporters `state_ins` is one dummy number that passes straight through.
    is_memory = state is not None and len(state.shape or ()) > 1 and size_per_agent(state) != 1
    return Interface(
        framework="godot-rl",
        observation_specs=tuple(observation(port, channels_last=False) for port in ports),
        action_spec=ActionSpec(),
        memory_size=size_per_agent(state) if state and is_memory else 0,
        fixed_batch_size=fixed_batch_size(ports),
    )
