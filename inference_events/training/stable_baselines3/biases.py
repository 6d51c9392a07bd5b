"""One layer's bias tells a checkpoint from all others, and an export keeps its bytes as they are.

Kernels would not do: an exporter may transpose them.
"""

from typing import TYPE_CHECKING

from inference_events.records.ids import digest

if TYPE_CHECKING:
    from inference_events.models.formats.graph import ModelFile

# Fewer than four values could be equal by chance.
MIN_BYTES, MAX_BYTES = 16, 4096


def bias_id(values: bytes) -> int | None:
    """None for zeros, which every network starts with."""
    return digest(values.hex()) if MIN_BYTES <= len(values) <= MAX_BYTES and any(values) else None


def last_bias_id(file: "ModelFile") -> int | None:
    """The last layers are those that training is surest to change."""
    graph = file.graph
    products = {name for node in graph.nodes if node.operator == "MatMul" for name in node.outputs}
    for node in reversed(graph.nodes):
        is_sum = node.operator == "Add" and not products.isdisjoint(node.inputs)
        for name in node.inputs if is_sum or node.operator in ("Gemm", "Conv") else ():
            weight = graph.weights.get(name)
            if weight and len(weight.shape) == 1 and (found := bias_id(weight.small_data or b"")):
                return found
    return None
