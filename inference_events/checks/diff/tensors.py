"""Which weights differ between two files.

Exporters number many names (`38`, `onnx::Gemm_41`), and the numbers shift from one export to
the next. Such weights are matched by the place where the graph uses them.
"""

import re
from collections import ChainMap, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from inference_events.models.formats.graph import Graph, ModelFile, Tensor

_NUMBERED = re.compile(r"(^|[_#])\d+$|^/")


class _Use(NamedTuple):
    """`role` is the operator that reads the weight with the input's position, or an output."""

    name: str
    role: tuple[str, int] | None
    tensor: Tensor


# From the surest sign that two weights are one to the weakest. None matches nothing.
_KEYS: list[Callable[[_Use], Hashable]] = [
    lambda use: None if _NUMBERED.search(use.name) else use.name,
    lambda use: (use.role, use.tensor),
    lambda use: (use.role, use.tensor.shape),
    lambda use: use.role and (use.role, len(use.tensor.shape)),
]


def compare_tensors(a: ModelFile, b: ModelFile, *, is_one_network: bool) -> dict[str, Any]:
    """The number of `unchanged` weights, and the `changes` in the files' own order."""
    old, new = _uses(a), _uses(b)
    pairs: list[tuple[_Use, _Use]] = []
    if is_one_network:  # Both walks meet the same places in the same order.
        pairs = list(zip(*([use for use in uses if use.role] for uses in (old, new)), strict=False))
        old, new = ([use for use in uses if not use.role] for uses in (old, new))
    old, new = _once_each(old), _once_each(new)
    for key in _KEYS:
        matched, old, new = _match(old, new, key)
        pairs += matched
    pairs = list({(x.name, y.name, x.tensor, y.tensor): (x, y) for x, y in pairs}.values())
    place = {id(tensor): index for index, tensor in enumerate(a.weights + b.weights)}
    pairs.sort(key=lambda pair: place[id(pair[0].tensor)])
    old, new = (sorted(uses, key=lambda use: place[id(use.tensor)]) for uses in (old, new))
    changed = [_change(x, y) for x, y in pairs if x.tensor != y.tensor]
    removed = [_change(use, None) for use in old]
    added = [_change(None, use) for use in new]
    return {"unchanged": len(pairs) - len(changed), "changes": changed + removed + added}


def _uses(file: ModelFile) -> list[_Use]:
    roots = [file.graph, *(file.functions[name] for name in sorted(file.functions))]
    uses = [use for root in roots for use in _walk(root, ChainMap())]
    used = {id(use.tensor) for use in uses}
    weights = (item for graph in file.graphs for item in graph.weights.items())
    return uses + [_Use(name, None, tensor) for name, tensor in weights if id(tensor) not in used]


def _walk(graph: Graph, outer: ChainMap[str, Tensor]) -> Iterator[_Use]:
    """Go back from the outputs, so that the order of the file's nodes plays no part."""
    named = {name: graph.weight(name) for name in (*graph.weights, *graph.producers)}
    weights = outer.new_child({name: tensor for name, tensor in named.items() if tensor})
    queue = deque((port.name, (port.name, 0)) for port in graph.outputs)
    seen: set[int] = set()
    while queue:
        name, role = queue.popleft()
        if name in weights:
            yield _Use(name, role, weights[name])
        elif (node := graph.producers.get(name)) and id(node) not in seen:
            seen.add(id(node))
            queue += ((source, (node.operator, i)) for i, source in enumerate(node.inputs))
            for subgraph in node.subgraphs():
                yield from _walk(subgraph, weights)


def _once_each(uses: list[_Use]) -> list[_Use]:
    first: dict[tuple[str, Tensor], _Use] = {}
    for use in uses:
        first.setdefault((use.name, use.tensor), use)
    return list(first.values())


def _match(
    old: list[_Use], new: list[_Use], key: Callable[[_Use], Hashable]
) -> tuple[list[tuple[_Use, _Use]], list[_Use], list[_Use]]:
    """Pair weights of equal keys in order. Also returns what is left on each side."""
    waiting: dict[Hashable, deque[_Use]] = defaultdict(deque)
    for use in new:
        if key(use) is not None:
            waiting[key(use)].append(use)
    pairs = [(use, waiting[key(use)].popleft()) for use in old if waiting[key(use)]]
    taken = {id(use) for pair in pairs for use in pair}
    return pairs, [u for u in old if id(u) not in taken], [u for u in new if id(u) not in taken]


def _change(old: _Use | None, new: _Use | None) -> dict[str, Any]:
    kind = "removed" if old else "added"
    if old and new:
        kind = "values"
        if old.tensor.shape != new.tensor.shape:
            kind = "shape"
        elif old.tensor.dtype != new.tensor.dtype:
            kind = "dtype"
    return {"change": kind, "a": old and _describe(old), "b": new and _describe(new)}


def _describe(use: _Use) -> dict[str, Any]:
    return {"name": use.name, "dtype": use.tensor.dtype, "shape": list(use.tensor.shape)}
