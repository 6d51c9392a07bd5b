"""Weights that are NaN or infinite, as training leaves them when it diverges."""

from collections.abc import Iterator

from inference_events.checks.case import Case
from inference_events.checks.findings import counted, error, listed
from inference_events.models.formats.floats import NonFinite
from inference_events.models.formats.graph import Graph, Node, Tensor
from inference_events.records import Finding

_NAMES_SHOWN = 3

# The operators of every format. A layer reads its data and its kernels first, and then its bias.
_KERNEL_COUNTS = {"BiasAdd": 0, "ScaleBias": 1, "LSTM": 2, "GRU": 2, "RNN": 2}
_KERNEL_COUNTS |= dict.fromkeys(("MatMul", "Gemm", "Dense", "Conv", "ConvTranspose", "Conv2D"), 1)
_ARITHMETIC = {"Add", "AddV2", "Sub", "Mul", "Div", "RealDiv", "Pow", "Exp", "Sqrt"}
_ARITHMETIC |= _KERNEL_COUNTS.keys()
# These may well leave a value unused. `Load` only names the constants of a .nn file.
_CHOOSING = {"Where", "Select", "SelectV2", "Equal", "IsNaN", "Shape", "Load"}
_REARRANGING = {"Identity", "Cast", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Expand"}


def check_weights(case: Case) -> Iterator[Finding]:
    spoiled = {
        name: weight
        for graph in case.model.scanned.graphs
        for name, weight in graph.weights.items()
        if weight.non_finite and any(_spoils(weight, *use) for use in _uses(graph, name))
    }
    if spoiled:
        has_nan = {NonFinite.NAN in weight.non_finite for weight in spoiled.values()}
        what = listed(word for word, key in (("NaN", True), ("infinity", False)) if key in has_nan)
        more = ", ..." if len(spoiled) > _NAMES_SHOWN else ""
        yield error(
            "weights-not-finite",
            f"The model has {what} in {counted(len(spoiled), 'weight tensor')}",
            "Training has diverged, or a conversion to float16 overflowed. "
            "Use an earlier checkpoint, or export it as float32.",
            # TensorFlow's names may start with the behavior's.
            ", ".join(list(spoiled)[:_NAMES_SHOWN]) + more,
        )


def _spoils(weight: Tensor, node: Node, place: int) -> bool:
    """Infinity is at home in masks and bounds, and a lone NaN as a filler. Neither is learned."""
    if NonFinite.NAN in weight.non_finite:
        return node.operator not in _CHOOSING if weight.count > 1 else node.operator in _ARITHMETIC
    if node.operator not in _KERNEL_COUNTS or weight.count == 1:
        return False
    # A bias of minus infinity rules an action out.
    return place <= _KERNEL_COUNTS[node.operator] or NonFinite.PLUS_INFINITY in weight.non_finite


def _uses(graph: Graph, name: str) -> Iterator[tuple[Node, int]]:
    """What reads a value, seen through the operators that only rearrange it."""
    pending, seen = [name], {name}
    while pending:
        for node, place in graph.readers.get(pending.pop(), ()):
            if node.operator not in _REARRANGING:
                yield node, place
            else:
                pending += (output for output in node.outputs if output not in seen)
                seen.update(node.outputs)
