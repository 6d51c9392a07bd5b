"""Barracuda `.nn` files, versions 16 to 20, as `ModelLoader.cs` of Barracuda 3.0.0 reads them."""

import hashlib
import struct
from collections.abc import Callable
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from inference_events.files import FileTree
from inference_events.models.formats.barracuda_layers import ACTIVATIONS, LAYER_TYPES
from inference_events.models.formats.graph import (
    Graph,
    ModelFile,
    Node,
    Tensor,
    clean_text,
    damaged,
)
from inference_events.models.formats.kinds import BARRACUDA
from inference_events.records import Port
from inference_events.records.errors import InputError, Reason

_VERSIONS = range(16, 21)
_WEIGHT_TYPES = {0: ("float32", 4), 1: ("float16", 2)}
_WEIGHT_ALIGNMENT = 16
_MAX_LIST_LENGTH = 1_000_000

_T = TypeVar("_T")


class _Dataset(NamedTuple):
    name: str
    shape: tuple[int, ...]
    offset: int
    length: int


def matches(data: bytes) -> bool:
    # There is no signature, but no other model starts with a small 64-bit number.
    return len(data) >= 8 and data[0] != 0 and data[2:8] == bytes(6)


def read(data: bytes, path: Path, scan: bool, tree: FileTree) -> ModelFile:
    cursor = _Cursor(data)
    version = cursor.unpack("q")[0] % 255
    if version not in _VERSIONS:
        raise InputError(
            Reason.UNSUPPORTED_FORMAT,
            f"is a Barracuda model of version {version}; versions 16 to 20 can be read",
            "Convert it again with a newer ML-Agents, or export it to ONNX.",
        )
    inputs = cursor.items(lambda: (cursor.string(), cursor.ints()))
    outputs = cursor.items(cursor.string)
    memories = cursor.items(lambda: (cursor.ints(), cursor.string(), cursor.string()))
    layers = cursor.items(lambda: _read_layer(cursor))
    datasets = [item for _, own in layers for item in own]
    weights = _read_weights(cursor, version, datasets, scan)
    source, source_version, producer = _read_trailer(cursor)
    name, _, producer_version = producer.partition(" v")
    ports = [_port(*item) for item in inputs]
    ports += [_port(name, shape) for shape, name, _ in memories]
    graph = Graph(
        inputs=tuple(ports),
        outputs=tuple(Port(name=name) for name in outputs),
        nodes=tuple(node for node, _ in layers),
        weights=weights,
    )
    return ModelFile(
        path=path,
        sha256=hashlib.sha256(data).hexdigest(),
        size_bytes=len(data),
        source=source,
        source_version=source_version,
        producer=name or None,
        producer_version=producer_version or None,
        graph=graph,
        memories={name: output for _, name, output in memories},
        format=BARRACUDA,
        tree=tree,
    )


def _damaged() -> InputError:
    return damaged("it starts as a Barracuda model, but its counts exceed its size")


class _Cursor:
    """Checks every count against the bytes that are left, before it is believed."""

    def __init__(self, data: bytes) -> None:
        self._data = memoryview(data)
        self.position = 0

    def take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self._data) - self.position:
            raise _damaged()
        self.position += size
        return self._data[self.position - size : self.position]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}")))

    def _count(self) -> int:
        count: int = self.unpack("i")[0]
        if not 0 <= count <= min(_MAX_LIST_LENGTH, len(self._data) - self.position):
            raise _damaged()
        return count

    def items(self, read_item: Callable[[], _T]) -> list[_T]:
        return [read_item() for _ in range(self._count())]

    def ints(self) -> tuple[int, ...]:
        return self.unpack(f"{self._count()}i")

    def string(self) -> str:
        # The count is of UTF-16 characters, and each takes one to three bytes of UTF-8.
        count = self._count()
        ahead = bytes(self._data[self.position : self.position + 3 * count])
        text = ahead.decode("utf-8", "surrogateescape")[:count]
        size = len(text.encode("utf-8", "surrogateescape")) + count - len(text)
        return clean_text(bytes(self.take(size)))


def _read_layer(cursor: _Cursor) -> tuple[Node, list[_Dataset]]:
    name = cursor.string()
    layer_type, activation = cursor.unpack("ii")
    _, _, pad, stride, pool = (cursor.ints() for _ in range(5))
    axis, alpha, beta = cursor.unpack("iff")
    cursor.ints()
    inputs = cursor.items(cursor.string)
    datasets = cursor.items(lambda: _read_dataset(cursor))
    operator = LAYER_TYPES.get(layer_type, f"Layer{layer_type}")
    if operator == "Activation":
        operator = ACTIVATIONS.get(activation, operator) if activation else "Nop"
    attributes = {"activation": activation, "pad": pad, "stride": stride, "pool": pool}
    attributes |= {"axis": axis, "alpha": alpha, "beta": beta}
    inputs += [item.name for item in datasets]
    return Node(operator, tuple(inputs), (name,), attributes), datasets


def _read_dataset(cursor: _Cursor) -> _Dataset:
    name, shape = cursor.string(), cursor.ints()
    offset, _item_size, length = cursor.unpack("qii")
    return _Dataset(name, shape, offset, length)


def _read_weights(
    cursor: _Cursor, version: int, datasets: list[_Dataset], scan: bool
) -> dict[str, Tensor]:
    weight_type = cursor.unpack("i")[0] if version >= 20 else 0
    if weight_type not in _WEIGHT_TYPES:
        raise _damaged()
    dtype, item_size = _WEIGHT_TYPES[weight_type]
    if version >= 19:
        cursor.take(_WEIGHT_ALIGNMENT - cursor.position % _WEIGHT_ALIGNMENT)
    total = sum(item.length for item in datasets)
    if any(
        min(item.offset, item.length) < 0 or item.offset + item.length > total for item in datasets
    ):
        raise _damaged()
    array = cursor.take(total * item_size)
    weights: dict[str, Tensor] = {}
    for name, shape, offset, length in datasets:
        if len(shape) > 8 or min(shape, default=0) < 0 or prod(shape) != length:
            shape = (length,)
        values = array[offset * item_size : (offset + length) * item_size]
        # Nothing makes dataset names unique, and a repeated one must not hide a weight.
        weights[f"{name}#{len(weights)}" if name in weights else name] = Tensor.of(
            dtype, shape, values, scan
        )
    return weights


def _read_trailer(cursor: _Cursor) -> tuple[str, str, str]:
    """Source, its version and producer. The file may end anywhere in the trailer."""
    fields = ["Script", "NA", "Script"]
    with suppress(InputError):
        for index in range(len(fields)):
            fields[index] = cursor.string()
    source, version, producer = fields
    if producer == "Script":  # Unity's own event makes the same substitution.
        return "NN", version, "tensorflow_to_barracuda.py"
    return source, version, producer


def _port(name: str, shape: tuple[int, ...]) -> Port:
    """Barracuda pads every shape to N, H, W, C or to 8 dimensions; a vector is N, 1, 1, C."""
    if len(shape) == 8:
        shape = (shape[2], *shape[5:])
    if len(shape) == 4 and shape[1:3] == (1, 1):
        shape = (shape[0], shape[3])
    return Port(name=name, dtype="float32", shape=tuple(n if n >= 0 else None for n in shape))
