"""The neutral description that every format is read into."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from pathlib import Path

from blake3 import blake3

from inference_events.files import DISK, FileTree
from inference_events.models.formats.floats import NonFinite, non_finite
from inference_events.models.formats.kinds import ONNX, Format
from inference_events.records import Port
from inference_events.records.errors import InputError, Reason
from inference_events.records.imprints import sample_of

# Tensors up to this size keep their bytes: ML-Agents states its specs in small constants.
_SMALL_TENSOR_BYTES = 4096
_NUMBER_CODES = {"float32": "f", "float16": "e", "float64": "d", "int32": "i", "int64": "q"}


@dataclass(frozen=True, slots=True)
class Tensor:
    """A weight. Its values are known by a digest of their little-endian bytes."""

    dtype: str
    shape: tuple[int, ...]
    size_bytes: int
    digest: bytes
    small_data: bytes | None = None
    # Looked for only in a file that is read with `scan`.
    non_finite: NonFinite = field(default=NonFinite.NONE, compare=False)
    # A few float32 values of a tensor that has no `small_data`.
    sample: bytes = field(default=b"", compare=False)

    @classmethod
    def of(
        cls, dtype: str, shape: tuple[int, ...], data: bytes | memoryview, scan: bool = False
    ) -> "Tensor":
        small_data = bytes(data) if len(data) <= _SMALL_TENSOR_BYTES else None
        sample = sample_of(data) if small_data is None and dtype == "float32" else b""
        found = non_finite(dtype, data) if scan else NonFinite.NONE
        return cls(dtype, shape, len(data), blake3(data).digest(), small_data, found, sample)

    @property
    def is_sparse(self) -> bool:
        return self.dtype.startswith("sparse ")

    @property
    def count(self) -> int:
        return prod(self.shape)

    def integers(self) -> tuple[int, ...] | None:
        """The values, if they are few and all whole numbers."""
        if self.small_data is None or self.dtype not in _NUMBER_CODES:
            return None
        layout = f"<{_NUMBER_CODES[self.dtype]}"
        values = [value for (value,) in struct.iter_unpack(layout, self.small_data)]
        whole = all(float(value).is_integer() for value in values)
        return tuple(map(int, values)) if whole else None


@dataclass(frozen=True, slots=True)
class Node:
    """An attribute is a number, text, a `Tensor`, a `Graph`, or a tuple of those."""

    operator: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, object]
    domain: str = ""

    def subgraphs(self) -> Iterator["Graph"]:
        for value in self.attributes.values():
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, Graph):
                    yield item


@dataclass(frozen=True)
class Graph:
    """`weights` holds initializers and the values of `Constant` nodes, by the name they feed."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    nodes: tuple[Node, ...]
    weights: dict[str, Tensor]

    @cached_property
    def producers(self) -> dict[str, Node]:
        return {output: node for node in self.nodes for output in node.outputs if output}

    @cached_property
    def readers(self) -> dict[str, list[tuple[Node, int]]]:
        """The nodes that read each value, with its place among their inputs."""
        readers: dict[str, list[tuple[Node, int]]] = {}
        for node in self.nodes:
            for place, name in enumerate(node.inputs):
                readers.setdefault(name, []).append((node, place))
        return readers

    @cached_property
    def subgraphs(self) -> list["Graph"]:
        return [subgraph for node in self.nodes for subgraph in node.subgraphs()]

    def with_weights(self, weights: dict[str, Tensor]) -> "Graph":
        graph = replace(self, weights=weights)
        # The nodes are the same, so what is cached of them still holds.
        vars(graph).update(producers=self.producers, subgraphs=self.subgraphs)
        return graph

    def input(self, name: str) -> Port | None:
        return next((port for port in self.inputs if port.name == name), None)

    def output(self, name: str) -> Port | None:
        return next((port for port in self.outputs if port.name == name), None)

    def produces(self, name: str) -> bool:
        """Whether a value exists. Real files declare outputs that nothing produces."""
        return name in self.producers or name in self.weights or self.input(name) is not None

    def weight(self, name: str) -> Tensor | None:
        """The weight behind a name, seen through any `Identity` nodes."""
        for _ in range(16):  # Real chains have one link; a damaged graph may have a loop.
            if name in self.weights:
                return self.weights[name]
            node = self.producers.get(name)
            if node is None or node.operator != "Identity" or not node.inputs:
                break
            name = node.inputs[0]
        return None

    def integers(self, name: str) -> tuple[int, ...] | None:
        weight = self.weight(name)
        return weight.integers() if weight else None

    def with_subgraphs(self) -> Iterator["Graph"]:
        yield self
        for subgraph in self.subgraphs:
            yield from subgraph.with_subgraphs()


class Skeleton:
    """Shared by files that differ only in the values of `graph.weights`, to key caches by."""


@dataclass(frozen=True)
class ModelFile:
    """One file's content. Images among the inputs are N, C, H, W unless `channels_last`."""

    path: Path
    sha256: str
    size_bytes: int
    source: str
    source_version: str | None
    producer: str | None
    producer_version: str | None
    graph: Graph
    opsets: dict[str, int] = field(default_factory=dict)
    functions: dict[str, Graph] = field(default_factory=dict)
    # Inputs that the format itself marks as recurrent state, each with the output that feeds it.
    memories: dict[str, str] = field(default_factory=dict)
    external_files: tuple[Path, ...] = ()
    # Whether each external weight starts where the one listed before it ends.
    external_in_order: bool = True
    format: Format = ONNX
    # An outline stands for a stored model. It has the inputs and outputs, and no file behind it.
    is_outline: bool = False
    skeleton: Skeleton | None = field(default=None, compare=False)
    # Where `path` is, for what has to read the file again.
    tree: FileTree = field(default=DISK, compare=False)

    @property
    def channels_last(self) -> bool:
        """TensorFlow's order, N, H, W, C, outlives a conversion."""
        return not self.format.is_onnx or self.producer == "tf2onnx"

    @property
    def ir_version(self) -> int:
        """That of ONNX, or 0 if there is none."""
        return int(self.source_version or 0) if self.format.is_onnx else 0

    @cached_property
    def graphs(self) -> list[Graph]:
        roots = [self.graph, *self.functions.values()]
        return [graph for root in roots for graph in root.with_subgraphs()]

    @property
    def nodes(self) -> list[Node]:
        return [node for graph in self.graphs for node in graph.nodes]

    @property
    def weights(self) -> list[Tensor]:
        return [weight for graph in self.graphs for weight in graph.weights.values()]


def damaged(what: str) -> InputError:
    return InputError(
        Reason.CORRUPT, f"is cut short or damaged ({what})", "Export or copy the model again."
    )


def too_large(problem: str) -> InputError:
    return InputError(Reason.TOO_LARGE, problem, "Check that it is the right file.")


def clean_text(text: str | bytes) -> str:
    """Protobuf hands over bytes where a string is not UTF-8, and no database takes NUL."""
    decoded = text if isinstance(text, str) else text.decode("utf-8", "replace")
    return decoded.replace("\0", "\ufffd")
