"""`model.hash` and `architecture_hash`. Both are a stored format, which tests pin.

1. Values are numbered in the order that a breadth-first walk back from the outputs meets them. That
   leaves out every inner name, and the order in which a file happens to list its nodes and weights.
   Nodes that no output needs follow in file order.
2. The structure is written as compact ASCII JSON, with a weight at each of its uses as its type and
   shape. `architecture_hash` is the BLAKE3 of that text.
3. `hash` is the BLAKE3 of that digest, followed for each of those uses by the BLAKE3 of the
   weight's little-endian bytes. Weights that nothing uses come last in their graph.

In a TensorFlow graph each `Const` is a weight of its full shape, and the bodies of functions count.
Control inputs, devices, the producer and attributes that start with `_` do not.
"""

import json
import struct
from typing import NamedTuple
from weakref import WeakKeyDictionary

from blake3 import blake3

from inference_events.models.formats.graph import Graph, ModelFile, Node, Skeleton, Tensor
from inference_events.records import Port


class Hashes(NamedTuple):
    hash: str
    architecture_hash: str


class _Recipe(NamedTuple):
    """How to hash any file of one skeleton."""

    architecture: bytes
    # In the order met: a weight of the main graph by its name, and any other by its digest.
    weights: list[str | bytes]
    # Unused weights of one type and shape are ordered by value, which the next file changes.
    is_reusable: bool


_recipes = WeakKeyDictionary[Skeleton, _Recipe]()


def hash_model(file: ModelFile) -> Hashes:
    recipe = _recipes.get(file.skeleton) if file.skeleton else None
    if recipe is None:
        recipe = _recipe(file)
        if file.skeleton and recipe.is_reusable:
            _recipes[file.skeleton] = recipe
    weights = file.graph.weights
    digests = (weights[item].digest if isinstance(item, str) else item for item in recipe.weights)
    whole = blake3(recipe.architecture + b"".join(digests)).digest()
    return Hashes(whole.hex(), recipe.architecture.hex())


def _recipe(file: ModelFile) -> _Recipe:
    outline = _Outline()
    domains = {node.domain for node in file.nodes}
    structure = [
        file.format.name,
        [port.name for port in file.graph.inputs],
        [port.name for port in file.graph.outputs],
        sorted([domain, version] for domain, version in file.opsets.items() if domain in domains),
        outline.describe(file.graph, None, list(file.memories.values())),
        [[name, outline.describe(file.functions[name], None)] for name in sorted(file.functions)],
    ]
    architecture = blake3(json.dumps(structure, separators=(",", ":")).encode("ascii")).digest()
    names = {id(weight): name for name, weight in file.graph.weights.items()}
    weights = [names.get(id(weight), weight.digest) for weight in outline.weights]
    return _Recipe(architecture, weights, not outline.is_ordered_by_value)


class _Scope:
    """One graph's values. A subgraph also sees those of the graphs around it."""

    def __init__(self, graph: Graph, outer: "_Scope | None") -> None:
        self.graph = graph
        self.outer = outer
        self.depth: int = outer.depth + 1 if outer else 0
        self.inputs = {port.name: index for index, port in enumerate(graph.inputs)}
        self.numbers: dict[int, int] = {}
        self.queue: list[Node] = []
        self.unused = {id(weight): weight for weight in graph.weights.values()}

    def number(self, node: Node) -> int:
        if id(node) not in self.numbers:
            self.numbers[id(node)] = len(self.queue)
            self.queue.append(node)
        return self.numbers[id(node)]

    def is_weight(self, node: Node) -> bool:
        """A constant, and `Identity` over a weight, only say how a weight is stored."""
        stores = node.operator in ("Const", "Constant", "Identity") and len(node.outputs) == 1
        return stores and self.graph.weight(node.outputs[0]) is not None


class _Outline:
    """Describes structure as JSON, and sets each weight aside in the order met."""

    def __init__(self) -> None:
        self.weights: list[Tensor] = []
        self.is_ordered_by_value = False

    def describe(
        self, graph: Graph, outer: _Scope | None, roots: list[str] | None = None
    ) -> object:
        scope = _Scope(graph, outer)
        names = [port.name for port in graph.outputs] + (roots or [])
        outputs = [self._reference(name, scope) for name in names]
        nodes: list[object] = []
        # Nodes that no output needs follow in file order.
        for dead in [None, *graph.nodes]:
            if dead and not scope.is_weight(dead):
                scope.number(dead)
            while len(nodes) < len(scope.queue):
                nodes.append(self._node(scope.queue[len(nodes)], scope))
        unused = sorted(scope.unused.values(), key=lambda w: (w.dtype, w.shape, w.digest))
        self.is_ordered_by_value |= len({(w.dtype, w.shape) for w in unused}) < len(unused)
        ports = [list(map(_port, graph.inputs)), list(map(_port, graph.outputs))]
        return [ports, outputs, nodes, list(map(self._weight, unused))]

    def _node(self, node: Node, scope: _Scope) -> object:
        inputs = [self._reference(name, scope) for name in node.inputs]
        attributes = [
            [name, self._attribute(node.attributes[name], scope)]
            for name in sorted(node.attributes)
        ]
        return [node.domain, node.operator, inputs, len(node.outputs), attributes]

    def _reference(self, name: str, scope: _Scope | None) -> object:
        while name and scope:
            if name in scope.inputs:
                return ["input", scope.depth, scope.inputs[name]]
            if weight := scope.graph.weight(name):
                scope.unused.pop(id(weight), None)
                return self._weight(weight)
            if node := scope.graph.producers.get(name):
                return ["node", scope.depth, scope.number(node), node.outputs.index(name)]
            scope = scope.outer
        return None

    def _weight(self, weight: Tensor) -> object:
        # Every use counts alone, since exporters merge weights that happen to be equal.
        self.weights.append(weight)
        return ["weight", weight.dtype, weight.shape]

    def _attribute(self, value: object, scope: _Scope) -> object:
        match value:
            case tuple():
                return [self._attribute(item, scope) for item in value]
            case float():
                return ["float", struct.pack("<f", value).hex()]
            case bytes():
                return ["bytes", value.hex()]
            case Tensor():
                return ["tensor", value.dtype, value.shape, value.digest.hex()]
            case Graph():
                return ["graph", self.describe(value, scope)]
        return value


def _port(port: Port) -> object:
    return [port.dtype, port.shape]
