"""A model that takes its likeliest action where it would draw one.

Two models can then be compared on their policies, and not on their luck.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from inference_events.models.formats.graph import ModelFile
from inference_events.models.formats.onnx import runnable_bytes

if TYPE_CHECKING:
    from onnx import FunctionProto, GraphProto, NodeProto

_INT32 = 6
# C++ does not define a normal distribution with no spread.
_NO_SPREAD = 1e-30
_SEEDED = ("Multinomial", "Bernoulli", "RandomNormal", "RandomUniform")


def is_random(operator: str) -> bool:
    return operator.removesuffix("Like") in _SEEDED


def without_sampling(file: ModelFile) -> bytes:
    from onnx import load_model_from_string

    model = load_model_from_string(runnable_bytes(file))
    _settle(model.graph)
    for function in model.functions:
        _settle(function)
    return bytes(model.SerializeToString())


def _settle(graph: "GraphProto | FunctionProto") -> None:
    nodes = [new for node in graph.node for new in _settled(node)]
    graph.ClearField("node")
    graph.node.extend(nodes)


def _settled(node: "NodeProto") -> Iterator["NodeProto"]:
    from onnx import helper

    for attribute in node.attribute:
        for graph in (attribute.g,) if attribute.HasField("g") else attribute.graphs:
            _settle(graph)
    operator = node.op_type.removesuffix("Like")
    if node.domain not in ("", "ai.onnx") or not is_random(operator) or not node.output:
        yield node
        return
    kept = {item.name: item for item in node.attribute}
    counts = {name: item.i for name, item in kept.items()}
    if operator == "Multinomial" and counts.get("sample_size", 1) == 1:
        index = f"{node.output[0]} as an index"
        yield helper.make_node("ArgMax", node.input, [index], axis=1, keepdims=1)
        yield helper.make_node("Cast", [index], node.output, to=counts.get("dtype", _INT32))
        return
    values = {"seed": 0.0}
    if operator == "RandomNormal":
        values["scale"] = _NO_SPREAD
    elif operator == "RandomUniform":
        low, high = (kept[n].f if n in kept else end for n, end in (("low", 0.0), ("high", 1.0)))
        values["low"] = values["high"] = (low + high) / 2
    settled = helper.make_node(node.op_type, node.input, node.output, node.name)
    kept |= {name: helper.make_attribute(name, value) for name, value in values.items()}
    settled.attribute.extend(kept.values())
    yield settled
