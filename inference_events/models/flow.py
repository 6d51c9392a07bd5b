"""How values flow through a graph: what comes first, and what an output needs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from inference_events.models.formats.graph import Graph, Node

# These read a value's shape alone.
MEASURING = {"Shape", "Size"}


def with_inner_inputs(graph: Graph) -> Graph:
    """The branches of an `If` read values that it does not list. In this graph it lists them."""
    if not graph.subgraphs:
        return graph
    nodes = (
        replace(node, inputs=(*node.inputs, *filter(graph.produces, _read_within(node))))
        for node in graph.nodes
    )
    return replace(graph, nodes=tuple(nodes))


def _read_within(node: Node) -> Iterator[str]:
    for branch in node.subgraphs():
        for graph in branch.with_subgraphs():
            yield from graph.readers
            yield from (port.name for port in graph.outputs)


def in_order(graph: Graph) -> list[Node] | None:
    """Each node after those that it reads, or None if there is a loop or a name is set twice.

    Converters to float16 list their nodes in any order.
    """
    waiting = Counter(id(n) for n in graph.nodes for name in n.inputs if name in graph.producers)
    ordered = [node for node in graph.nodes if id(node) not in waiting]
    done: set[str] = {""}
    for node in ordered:
        for name in filter(None, node.outputs):
            if name in done:
                return None
            done.add(name)
            for reader, _ in graph.readers.get(name, ()):
                waiting[id(reader)] -= 1
                if not waiting[id(reader)]:
                    ordered.append(reader)
    return ordered if len(ordered) == len(graph.nodes) else None


def needed_for(graph: Graph, names: Iterable[str]) -> set[str]:
    """These values, and all that they are worked out from."""
    pending = list(needed := set(names))
    expanded: set[int] = set()
    while pending:
        node = graph.producers.get(pending.pop())
        if node and node.operator not in MEASURING and id(node) not in expanded:
            expanded.add(id(node))
            pending += set(node.inputs) - needed
            needed.update(node.inputs)
    return needed
