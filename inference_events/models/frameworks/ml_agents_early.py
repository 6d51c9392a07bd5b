"""Graphs of ML-Agents 0.3 to 0.5. They have today's input names, but no constants.

So the actions are read off the layers that lead to `action`.
"""

from dataclasses import replace

from inference_events.models.formats.graph import Graph, ModelFile, Node
from inference_events.models.frameworks import ml_agents
from inference_events.models.frameworks.interface import Interface
from inference_events.records import ActionSpec

_CHOICE, _NOISE, _LAYER = "Multinomial", "RandomStandardNormal", "MatMul"


def matches(file: ModelFile) -> bool:
    is_named_so = ml_agents.has_observations(file.graph) and file.graph.produces("action")
    return is_named_so and file.format.may_predate_constants


def read(file: ModelFile) -> Interface:
    return replace(ml_agents.read(file), action_spec=_action_spec(file.graph))


def _action_spec(graph: Graph) -> ActionSpec:
    if graph.input("action_masks"):
        return ml_agents.from_total(graph, 0, None)
    nodes = _last_nodes(graph, "action")
    layers = [node for node in nodes if node.operator == _LAYER]
    width = _width(graph, layers[0]) if len(layers) == 1 else None
    operators = {node.operator for node in nodes}
    if width and _CHOICE in operators:  # Before masks, an agent had one branch.
        return ActionSpec.of_sizes(0, [width])
    if width and (_NOISE in operators or graph.input("epsilon")):
        return ActionSpec.of_sizes(width)
    return ActionSpec()


def _last_nodes(graph: Graph, name: str) -> list[Node]:
    """The nodes between a value and the nearest dense layers before it, those included."""
    found: dict[int, Node] = {}
    pending = [name]
    while pending:
        node = graph.producers.get(pending.pop())
        if node and id(node) not in found:
            found[id(node)] = node
            pending += () if node.operator == _LAYER else node.inputs
    return list(found.values())


def _width(graph: Graph, layer: Node) -> int | None:
    kernel = graph.weight(layer.inputs[-1]) if layer.inputs else None
    if kernel is None or len(kernel.shape) != 2:
        return None
    return kernel.shape[0 if layer.attributes.get("transpose_b") else 1]
