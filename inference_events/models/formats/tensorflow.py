"""Frozen TensorFlow graphs, after `graph.proto` and `function.proto` of TensorFlow 1 and 2.

The protobuf classes are tensorboardX's, which is imported only once a graph has been met.
How nodes and attributes are read here enters the model hashes: see hashing.py.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from inference_events.files import FileTree
from inference_events.models.formats.graph import (
    Graph,
    ModelFile,
    Node,
    Tensor,
    clean_text,
    damaged,
    too_large,
)
from inference_events.models.formats.kinds import TENSORFLOW, TENSORFLOW_SOURCE
from inference_events.models.formats.protobuf_wire import fields
from inference_events.models.formats.tensorflow_tensors import TensorReader, dtype_name
from inference_events.models.recognition import TRAINER_GRAPH, VARIABLES, starts_as_graph
from inference_events.records import Port
from inference_events.records.errors import InputError, Reason

MAX_NODES = 1_000_000

# `node`, `node:1`, or within a function `node:port:1`.
_REFERENCE = re.compile(r"([^:]*)(?::([A-Za-z_]\w*))?(?::([0-9]{1,9}))?")
_NO_VALUE = ("NoOp", "Assert")

# tensorboardX leaves out `GraphDef.library`, so the way to a function's nodes is by number.
_LIBRARY, _FUNCTION = 2, 1
_SIGNATURE, _NODE, _RETURN = 1, 3, 4
_NAME, _ARGUMENT = 1, 2
_KEY, _VALUE = 1, 2


def matches(data: bytes) -> bool:
    return starts_as_graph(data)


def read(data: bytes, path: Path, scan: bool, tree: FileTree) -> ModelFile:
    from google.protobuf.message import DecodeError
    from tensorboardX.proto.graph_pb2 import GraphDef

    reader = _GraphReader(TensorReader(scan))
    try:
        proto = GraphDef.FromString(data)
        graph = reader.graph(proto.node)
        functions = dict(_functions(data, reader))
    except (DecodeError, ValueError) as error:
        raise damaged("it starts as a TensorFlow graph but cannot be decoded") from error
    return ModelFile(
        path=path,
        sha256=hashlib.sha256(data).hexdigest(),
        size_bytes=len(data),
        source=TENSORFLOW_SOURCE,
        source_version=str(proto.versions.producer) if proto.versions.producer else None,
        producer=None,
        producer_version=None,
        graph=graph,
        functions=functions,
        format=TENSORFLOW,
        tree=tree,
    )


def _functions(data: bytes, reader: "_GraphReader") -> Iterator[tuple[str, Graph]]:
    """The bodies of TensorFlow 2's loops and branches, which may hold weights of their own."""
    from tensorboardX.proto.node_def_pb2 import NodeDef

    def text(message: slice, number: int) -> str:
        return "".join(clean_text(data[span]) for span in fields(data, message, number))

    for library in fields(data, slice(0, len(data)), _LIBRARY):
        for function in fields(data, library, _FUNCTION):
            signature = next(fields(data, function, _SIGNATURE), slice(0, 0))
            arguments = [text(span, _NAME) for span in fields(data, signature, _ARGUMENT)]
            returns = {text(s, _KEY): text(s, _VALUE) for s in fields(data, function, _RETURN)}
            protos = [NodeDef.FromString(data[span]) for span in fields(data, function, _NODE)]
            results = [returns[key] for key in sorted(returns)]
            yield text(signature, _NAME), reader.body(arguments, protos, results)


class _GraphReader:
    def __init__(self, tensors: TensorReader) -> None:
        self._tensors = tensors
        self._room = MAX_NODES

    def graph(self, protos: Sequence[Any]) -> Graph:
        """A graph declares no inputs or outputs, so they are worked out, and sorted by name."""
        self._spend(len(protos))
        if any(proto.op in VARIABLES for proto in protos):
            raise InputError(
                Reason.UNSUPPORTED_FORMAT,
                "is a TensorFlow graph that is not frozen, so its weights are in a checkpoint",
                f"Give the frozen graph: ML-Agents writes it as {TRAINER_GRAPH} or a .bytes file.",
            )
        by_name = {clean_text(proto.name): proto for proto in protos}
        used = {clean_text(n).lstrip("^").partition(":")[0] for p in protos for n in p.input}
        if len(by_name) < len(protos):
            raise damaged("two of its nodes have the same name")
        if not used <= by_name.keys():
            raise damaged("a node reads from one that is not there")
        fed = {name for name, proto in by_name.items() if proto.op == "Placeholder"}
        inner = Graph((), (), *self._nodes([p for n, p in by_name.items() if n not in fed], ()))
        inputs = [_input(name, by_name[name]) for name in sorted(fed)]
        outputs = [
            _output(name, by_name[name], inner)
            for name in sorted(by_name.keys() - fed)
            if _is_output(name, by_name[name].op, inner, is_used=name in used)
        ]
        if not outputs:
            raise damaged("it computes nothing")
        return Graph(tuple(inputs), tuple(outputs), inner.nodes, inner.weights)

    def body(self, arguments: list[str], protos: list[Any], results: list[str]) -> Graph:
        self._spend(1 + len(protos))
        inputs = tuple(Port(name=name) for name in arguments)
        outputs = tuple(Port(name=_value_name(name)) for name in results)
        return Graph(inputs, outputs, *self._nodes(protos, results))

    def _nodes(
        self, protos: list[Any], results: Iterable[str]
    ) -> tuple[tuple[Node, ...], dict[str, Tensor]]:
        # An input that starts with ^ carries no value, and only orders the nodes.
        inputs = [tuple(_value_name(n) for n in p.input if not n.startswith("^")) for p in protos]
        # No node says how many outputs it has, so it gets as many as are read.
        counts: dict[str, int] = defaultdict(int)
        for source in {*map(_value_name, results), *(name for names in inputs for name in names)}:
            name, _, index = source.partition(":")
            counts[name] = max(counts[name], int(index or 0))
        self._spend(sum(counts.values()))
        nodes: list[Node] = []
        weights: dict[str, Tensor] = {}
        for proto, sources in zip(protos, inputs, strict=True):
            name, attributes = clean_text(proto.name), self._attributes(proto.attr)
            if proto.op == "Const":
                value = attributes.pop("value", None)
                if not isinstance(value, Tensor):
                    raise damaged("a constant has no value")
                weights[name] = value
            outputs = (name, *(f"{name}:{index + 1}" for index in range(counts[name])))
            nodes.append(Node(clean_text(proto.op), sources, outputs, attributes))
        return tuple(nodes), weights

    def _attributes(self, protos: Any) -> dict[str, object]:
        # Those that start with _ are TensorFlow's own notes, such as where to place a node.
        keys = sorted(key for key in protos if not key.startswith("_"))
        return {clean_text(key): self._attribute(protos[key]) for key in keys}

    def _attribute(self, proto: Any) -> object:
        kind = proto.WhichOneof("value")
        if kind != "list":
            return kind and self._value(kind, getattr(proto, kind))
        lists = proto.list.ListFields()
        return tuple(self._value(field.name, item) for field, items in lists for item in items)

    def _value(self, kind: str, value: Any) -> object:
        match kind:
            case "type":
                return dtype_name(value)
            case "shape":
                return None if value.unknown_rank else tuple(dim.size for dim in value.dim)
            case "tensor":
                return self._tensors.read(value)
            case "func":
                return (value.name, *self._attributes(value.attr).items())
        return value

    def _spend(self, count: int) -> None:
        self._room -= count
        if self._room < 0:
            raise too_large(f"has more than {MAX_NODES:,} nodes")


def _value_name(reference: str) -> str:
    """`node` for a node's first output, and `node:1` for its second."""
    match = _REFERENCE.fullmatch(clean_text(reference))
    if not match:
        raise damaged("a node's input is no name")
    index = int(match[3] or 0)
    return f"{match[1]}:{index}" if index else match[1]


def _is_output(name: str, operator: str, graph: Graph, *, is_used: bool) -> bool:
    """An `Identity` outside every scope is there to give a result a name, even if it is used."""
    is_named = operator == "Identity" and "/" not in name and graph.weight(name) is None
    return is_named or not (is_used or operator in _NO_VALUE)


def _input(name: str, proto: Any) -> Port:
    # Old graphs write a shape that is not known just as they write a scalar's.
    shape = tuple(dim.size if dim.size >= 0 else None for dim in proto.attr["shape"].shape.dim)
    return Port(name=name, dtype=dtype_name(proto.attr["dtype"].type), shape=shape or None)


def _output(name: str, proto: Any, graph: Graph) -> Port:
    if weight := graph.weight(name):
        return Port(name=name, dtype=weight.dtype, shape=weight.shape)
    # For most operators, `T` is the type of the inputs.
    is_typed = proto.op == "Identity" and "T" in proto.attr
    return Port(name=name, dtype=dtype_name(proto.attr["T"].type) if is_typed else None)
