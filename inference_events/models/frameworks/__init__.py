"""What a graph says of its agent. A convention is a module and a line in `_FRAMEWORKS`."""

from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from inference_events.models.formats.graph import Graph, ModelFile, Skeleton
from inference_events.models.frameworks import generic, godot_rl, ml_agents, ml_agents_early
from inference_events.models.frameworks.interface import Interface

_FRAMEWORKS = [(module.matches, module.read) for module in (ml_agents, ml_agents_early, godot_rl)]

_Constants = dict[str, tuple[int, ...] | None]

_known = WeakKeyDictionary[Skeleton, tuple[Interface, _Constants]]()


@dataclass(frozen=True)
class _WatchedGraph(Graph):
    """Notes the values that a framework reads. It must read them all through `integers`."""

    constants: _Constants = field(default_factory=dict)

    def integers(self, name: str) -> tuple[int, ...] | None:
        self.constants[name] = super().integers(name)
        return self.constants[name]


def read_interface(file: ModelFile) -> Interface:
    """Files of one skeleton share an interface, unless a constant that it was read from differs."""
    graph = file.graph
    if file.skeleton and file.skeleton in _known:
        interface, constants = _known[file.skeleton]
        if all(graph.integers(name) == values for name, values in constants.items()):
            return interface
    watched = _WatchedGraph(graph.inputs, graph.outputs, graph.nodes, graph.weights)
    seen = replace(file, graph=watched)
    interface = next((read for matches, read in _FRAMEWORKS if matches(seen)), generic.read)(seen)
    if file.skeleton:
        _known[file.skeleton] = interface, watched.constants
    return interface
