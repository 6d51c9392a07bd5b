"""ONNX files, after https://onnx.ai/onnx/repo-docs/IR.html.

The protobuf is read directly. `onnx.checker` would refuse real models that Unity runs.
"""

import hashlib
import struct
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from blake3 import blake3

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
from inference_events.models.formats.onnx_checkpoints import recall, recall_values, remember
from inference_events.models.formats.onnx_schema import model_class
from inference_events.models.formats.onnx_tensors import TensorReader, dtype_name
from inference_events.models.formats.typed_values import string_tensor
from inference_events.records import Port
from inference_events.records.errors import InputError

if TYPE_CHECKING:
    from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, ValueInfoProto

MAX_NODES = 1_000_000

# The field that holds an attribute's value, by `AttributeProto.type`.
_ATTRIBUTE_FIELDS = {
    1: "f",
    2: "i",
    3: "s",
    4: "t",
    5: "g",
    6: "floats",
    7: "ints",
    8: "strings",
    9: "tensors",
    10: "graphs",
    11: "sparse_tensor",
    12: "sparse_tensors",
    13: "tp",
    14: "type_protos",
}


def matches(data: bytes) -> bool:
    # Protobuf has no signature. Writers start with the lowest field that is set: the IR
    # version, or else the producer or the graph.
    return data.startswith((b"\x08", b"\x12", b"\x3a"))


def read(data: bytes, path: Path, scan: bool, tree: FileTree) -> ModelFile:
    if not scan and (file := recall(data, path)):
        return replace(file, tree=tree)
    proto = _parse(data)
    reader = _GraphReader(TensorReader(tree, path.parent, scan))
    graph = reader.graph(proto.graph)
    functions = {
        clean_text(f"{function.domain}.{function.name}:{function.overload}"): reader.body(
            [Port(name=clean_text(name)) for name in function.input],
            [Port(name=clean_text(name)) for name in function.output],
            function.node,
            {},
        )
        for function in proto.functions
    }
    file = ModelFile(
        path=path,
        sha256=hashlib.sha256(data).hexdigest(),
        size_bytes=len(data),
        source="ONNX",
        source_version=str(proto.ir_version) if proto.ir_version else None,
        producer=clean_text(proto.producer_name) or None,
        producer_version=clean_text(proto.producer_version) or None,
        graph=graph,
        opsets={_domain(entry.domain): entry.version for entry in proto.opset_import},
        functions=functions,
        external_files=tuple(sorted(reader.tensors.external_files)),
        external_in_order=reader.tensors.external_in_order,
        tree=tree,
    )
    return file if scan else remember(file, data, proto.graph)


def runnable_bytes(file: ModelFile) -> bytes:
    """The model without the outputs that nothing produces, which Unity's importers drop too."""
    with file.tree.open(file.path) as stream:
        proto = _parse(stream.read())
    for index, port in reversed(list(enumerate(file.graph.outputs[: len(proto.graph.output)]))):
        if not file.graph.produces(port.name):
            del proto.graph.output[index]
    return bytes(proto.SerializeToString())


def read_values(file: ModelFile, names: Collection[str]) -> dict[str, bytes] | None:
    """The bytes of some of the main graph's weights, unless the file has gone or changed."""
    if recalled := recall_values(file, names):
        return recalled
    reader, weights = TensorReader(file.tree, file.path.parent, scan=False), file.graph.weights
    try:
        graph = _parse(file.tree.read_bytes(file.path, file.size_bytes)).graph
        protos = {clean_text(item.name): item for item in graph.initializer}
        if not protos.keys() >= set(names):
            constants = (node for node in graph.node if node.op_type == "Constant")
            protos |= {clean_text(n.output[0]): n.attribute[0].t for n in constants}
        values = {name: reader.values(protos[name], weights[name].size_bytes) for name in names}
    except (InputError, OSError, ValueError, LookupError):
        return None
    is_same = all(blake3(data).digest() == weights[name].digest for name, data in values.items())
    return values if is_same else None


def inferred_outputs(file: ModelFile) -> tuple[Port, ...]:
    """The outputs after shape inference. Slow, as it imports all of `onnx`."""
    if file.is_outline or not file.format.is_onnx:
        return file.graph.outputs
    from onnx import checker, shape_inference

    try:
        inferred = shape_inference.infer_shapes(runnable_bytes(file), data_prop=True)
        return tuple(map(_port, inferred.graph.output))
    except (shape_inference.InferenceError, checker.ValidationError, ValueError, RuntimeError):
        return file.graph.outputs


def _parse(data: bytes) -> "ModelProto":
    from google.protobuf.message import DecodeError

    try:
        proto = model_class().FromString(data)
    except DecodeError as error:
        raise damaged("it starts as ONNX but cannot be decoded") from error
    # A cut between two fields leaves valid protobuf. The opsets are written after the graph.
    if not proto.graph.output and not proto.graph.node:
        raise damaged("it has no graph")
    if proto.ir_version >= 3 and not proto.opset_import:
        raise damaged("it names no opset")
    if len(proto.graph.node) > MAX_NODES:
        raise too_large(f"has more than {MAX_NODES:,} nodes")
    return proto


def _domain(name: str) -> str:
    return "" if name in ("", "ai.onnx") else clean_text(name)


def _port(proto: "ValueInfoProto") -> Port:
    tensor = proto.type.tensor_type
    shape = tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None
        for dim in tensor.shape.dim
    )
    return Port(
        name=clean_text(proto.name),
        dtype=dtype_name(tensor.elem_type) if tensor.elem_type else proto.type.WhichOneof("value"),
        shape=shape if tensor.HasField("shape") else None,
    )


class _GraphReader:
    def __init__(self, tensors: TensorReader) -> None:
        self.tensors = tensors

    def graph(self, proto: "GraphProto") -> Graph:
        weights = {clean_text(item.name): self.tensors.read(item) for item in proto.initializer}
        for sparse in proto.sparse_initializer:
            weights[clean_text(sparse.values.name)] = self.tensors.read_sparse(sparse)
        # Up to IR version 3 every weight is listed as an input too.
        inputs = [_port(item) for item in proto.input if clean_text(item.name) not in weights]
        return self.body(inputs, map(_port, proto.output), proto.node, weights)

    def body(
        self,
        inputs: Iterable[Port],
        outputs: Iterable[Port],
        protos: Iterable["NodeProto"],
        weights: dict[str, Tensor],
    ) -> Graph:
        nodes = tuple(map(self._node, protos))
        for node in nodes:
            is_constant = node.operator == "Constant" and node.outputs
            if is_constant and (value := _constant(node, self.tensors.scan)):
                weights[node.outputs[0]] = value
        return Graph(tuple(inputs), tuple(outputs), nodes, weights)

    def _node(self, proto: "NodeProto") -> Node:
        return Node(
            operator=clean_text(proto.op_type),
            inputs=tuple(map(clean_text, proto.input)),
            outputs=tuple(map(clean_text, proto.output)),
            attributes={clean_text(item.name): self._attribute(item) for item in proto.attribute},
            domain=_domain(proto.domain),
        )

    def _attribute(self, proto: "AttributeProto") -> object:
        if proto.ref_attr_name:
            return f"@{clean_text(proto.ref_attr_name)}"
        field = _ATTRIBUTE_FIELDS.get(proto.type)
        if field is None:  # The oldest files leave the type out.
            present = (descriptor.name for descriptor, _ in proto.ListFields())
            field = next((name for name in present if name in _ATTRIBUTE_FIELDS.values()), "s")
        value = getattr(proto, field)
        is_list = field.endswith("s") and field != "s"
        return tuple(map(self._value, value)) if is_list else self._value(value)

    def _value(self, value: Any) -> object:
        if isinstance(value, int | float | bytes):
            return value
        match value.DESCRIPTOR.name:
            case "TensorProto":
                return self.tensors.read(value)
            case "SparseTensorProto":
                return self.tensors.read_sparse(value)
            case "GraphProto":
                return self.graph(value)
        return value.SerializeToString(deterministic=True)


def _constant(node: Node, scan: bool) -> Tensor | None:
    """A `Constant` node's value as a tensor, in whichever attribute it is given."""
    value = next(iter(node.attributes.values()), None)
    if isinstance(value, Tensor):
        return value
    items: list[Any] = list(value) if isinstance(value, tuple) else [value]
    shape = (len(items),) if isinstance(value, tuple) else ()
    if all(isinstance(item, int) for item in items):
        return Tensor.of("int64", shape, struct.pack(f"<{len(items)}q", *items))
    if all(isinstance(item, float) for item in items):
        return Tensor.of("float32", shape, struct.pack(f"<{len(items)}f", *items), scan)
    if all(isinstance(item, bytes) for item in items):
        return string_tensor(shape, items)
    return None
