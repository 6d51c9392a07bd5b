"""A TensorFlow graph on its way into Barracuda, after `tensorflow_to_barracuda.py`."""

import re
from collections import Counter
from collections.abc import Iterator

from inference_events.checks.findings import error, listed, warning
from inference_events.models.formats.graph import Graph, ModelFile, Node
from inference_events.models.runtimes import Converter
from inference_events.records import Finding, Runtime


def check_conversion(file: ModelFile, converter: Converter, runtime: Runtime) -> Iterator[Finding]:
    graph = file.graph
    lacking = Counter(node.operator for node in graph.nodes if _is_lacking(node, graph, converter))
    if lacking:
        yield error(
            "operator-unsupported",
            f"The model uses {operator_counts(lacking)}, which Barracuda's converter "
            f"{converter.script} lacks",
            "It skips such nodes, so the result would compute something else. Rewrite those "
            f"layers, or go by way of ONNX. {file.format.way_to_onnx}",
        )
    yield warning(
        "format-unsupported",
        f"The model is {file.format.title}, which {runtime} imports only once it is converted",
        f"Give the agent the .nn file that {converter.script} makes of it. ML-Agents' trainer "
        f"writes one by itself, and Barracuda has the script in Tools up to {converter.last_in}.",
    )


def operator_counts(counts: Counter[str]) -> str:
    """`Erf (2 nodes) and If`."""
    return listed(op if n == 1 else f"{op} ({n} nodes)" for op, n in sorted(counts.items()))


def _is_lacking(node: Node, graph: Graph, converter: Converter) -> bool:
    name = node.outputs[0]
    if node.operator in converter.operators or re.match(converter.replaced_scope, name):
        return False
    readers = {reader.operator for reader, _ in graph.readers.get(name, ())}
    return not readers or not readers.issubset(converter.only_before.get(node.operator, ()))
