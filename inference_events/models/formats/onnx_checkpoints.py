"""Reading a checkpoint without decoding it, once another of the same network has been read.

An exporter writes the same bytes for each checkpoint, except where the weights' values lie.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from inference_events.files.limits import MIB
from inference_events.models.formats.graph import Graph, ModelFile, Skeleton, Tensor, clean_text
from inference_events.models.formats.protobuf_wire import fields

if TYPE_CHECKING:
    from onnx import GraphProto

_MAX_TEMPLATES = 16  # Checkpoints lie side by side, so few networks are in use at a time.
_MAX_FIXED_BYTES = MIB // 4  # Several thousand nodes. They stay in memory.
_MAX_KEPT_BYTES = 16 * MIB

# The numbers of `ModelProto.graph`, `GraphProto.initializer` and `TensorProto.raw_data`.
_GRAPH, _INITIALIZER, _RAW_DATA = 7, 5, 9


class _Template(NamedTuple):
    file: ModelFile
    values: dict[str, slice]  # By the weight's name.
    fixed: dict[int, bytes]  # All other bytes, by offset.


_templates: dict[int, _Template] = {}  # By the file's size.
# The file that was recalled last, whose values are likely to be asked for next.
_latest: list[tuple[Graph, _Template, bytes]] = []


def recall(data: bytes, path: Path) -> ModelFile | None:
    """None unless `data` differs from a remembered file in nothing but its weights' values."""
    template = _templates.get(len(data))
    if not template or not all(data.startswith(part, at) for at, part in template.fixed.items()):
        return None
    weights, view = dict(template.file.graph.weights), memoryview(data)
    for name, span in template.values.items():
        weights[name] = Tensor.of(weights[name].dtype, weights[name].shape, view[span])
    graph = template.file.graph.with_weights(weights)
    _latest[:] = [(graph, template, data)] if len(data) <= _MAX_KEPT_BYTES else []
    return replace(template.file, path=path, sha256=hashlib.sha256(data).hexdigest(), graph=graph)


def recall_values(file: ModelFile, names: Collection[str]) -> dict[str, bytes] | None:
    """The bytes of some weights, if they are still at hand."""
    for graph, template, data in _latest:
        if graph is file.graph and all(name in template.values for name in names):
            return {name: data[template.values[name]] for name in names}
    return None


def remember(file: ModelFile, data: bytes, proto: "GraphProto") -> ModelFile:
    """Keep `file` as a template if it can be one, and then return it with a skeleton."""
    names = _plain_weights(file, proto)
    value_bytes = sum(file.graph.weights[name].size_bytes for name in names.values())
    if file.external_files or len(data) - value_bytes > _MAX_FIXED_BYTES:
        return file
    try:
        values = {names[index]: span for index, span in _raw_data(data) if index in names}
    except ValueError:
        return file
    starts = [0, *(span.stop for span in values.values())]
    stops = [*(span.start for span in values.values()), len(data)]
    fixed = {start: data[start:stop] for start, stop in zip(starts, stops, strict=True)}
    file = replace(file, skeleton=Skeleton())
    if len(_templates) >= _MAX_TEMPLATES:
        _templates.clear()
    _templates[len(data)] = _Template(file, values, fixed)
    return file


def _plain_weights(file: ModelFile, proto: "GraphProto") -> dict[int, str]:
    """By index, the initializers whose `raw_data` is the value of the weight of their name."""
    names = [clean_text(item.name) for item in proto.initializer]
    sparse = [clean_text(item.values.name) for item in proto.sparse_initializer]
    uses = Counter([*names, *sparse, *(name for node in file.graph.nodes for name in node.outputs)])
    return {
        index: name
        for index, (name, item) in enumerate(zip(names, proto.initializer, strict=True))
        if uses[name] == 1 and item.HasField("raw_data") and item.data_type != item.STRING
    }


def _raw_data(data: bytes) -> Iterator[tuple[int, slice]]:
    """Each initializer's index, and where its values lie."""
    graphs = fields(data, slice(0, len(data)), _GRAPH)
    tensors = (tensor for graph in graphs for tensor in fields(data, graph, _INITIALIZER))
    for index, tensor in enumerate(tensors):
        for span in list(fields(data, tensor, _RAW_DATA))[-1:]:  # Protobuf takes the last.
            if span.start < span.stop:
                yield index, span
