"""The values of one of PyTorch's tensors, from the weight that an exporter made of it."""

import struct
from array import array
from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from blake3 import blake3

from inference_events.models.formats.graph import Tensor
from inference_events.records import imprints

FLOATS = {"float32", "float64", "float16", "bfloat16"}
_CODES = {"float32": "f", "float64": "d", "float16": "e", "bfloat16": "H"}
_CODES |= {"int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i"}
_ARRAY_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}
_RELATIVE_ERRORS = {"float16": 2**-11, "bfloat16": 2**-8}
# Converters to float16 raise the smallest values to this, so that none becomes zero.
_SMALLEST_HALF = 2**-23


class UnknownLayoutError(Exception):
    """The graph is damaged, or has weights in a form that is not understood."""


class Part(NamedTuple):
    """One of PyTorch's tensors, within a weight."""

    name: str
    is_transposed: bool = False
    # After transposing, the weight is cut into `block_count` equal blocks, and these are joined.
    blocks: tuple[int, ...] = (0,)
    block_count: int = 1
    # A quantized value is `(stored - zero_point) * scales`, which may differ along the `axis`.
    scales: tuple[str, ...] = ()
    zero_point: str = ""
    axis: int = 0


class Values:
    def __init__(self, weights: Mapping[str, Tensor], contents: Mapping[str, bytes]) -> None:
        """`contents` has the bytes of the weights that have no `small_data`."""
        self._weights = weights
        self._contents = contents

    def _arranged(self, part: Part) -> bytes:
        """The stored values in PyTorch's order."""
        data, (rows, columns) = self._data(part.name), self._sides(part)
        if rows > 1 and columns > 1:
            stored = array(_ARRAY_CODES[len(data) // (rows * columns)], data)
            turned = stored[:]
            # Python loops over the shorter side only.
            for n in range(min(rows, columns)):
                if rows < columns:
                    turned[n::rows] = stored[n * columns : (n + 1) * columns]
                else:
                    turned[n * rows : (n + 1) * rows] = stored[n::columns]
            data = turned.tobytes()
        size = len(data) // part.block_count
        return b"".join(data[n * size : (n + 1) * size] for n in part.blocks)

    def describe(self, part: Part, slack: float) -> tuple[bytes, int, bytes, float]:
        """The digest, size, sample and error for an imprint. `slack` widens a half's error."""
        weight, (rows, columns) = self._weights[part.name], self._sides(part)
        if weight.count % part.block_count or (weight.dtype in FLOATS) == bool(part.scales):
            raise UnknownLayoutError
        hasher = blake3(self._arranged(part))
        for name in (*part.scales, part.zero_point) if part.zero_point else part.scales:
            hasher.update(self._data(name))
        block = weight.count // part.block_count
        size, sample, error = block * len(part.blocks), [], 0.0
        for position in imprints.sampled(size):
            column, row = divmod(part.blocks[position // block] * block + position % block, rows)
            value, off = self._value(part, row * columns + column, slack)
            sample.append(value)
            error = max(error, off)
        return hasher.digest(), size, struct.pack(f"<{len(sample)}f", *sample), error

    def _value(self, part: Part, index: int, slack: float) -> tuple[float, float]:
        """A value, and how far it may lie from the one that was rounded to it."""
        weight, value = self._weights[part.name], self._number(part.name, index)
        if not part.scales:
            relative = _RELATIVE_ERRORS.get(weight.dtype, 0)
            return value, relative and abs(value) * relative * slack + _SMALLEST_HALF

        def own(name: str) -> float:
            """This value's entry among scales or zero points."""
            count = self._weights[name].count
            if count == 1:
                return self._number(name, 0)
            sides = weight.shape[part.axis :]
            if sides[:1] != (count,):
                raise UnknownLayoutError
            return self._number(name, index // prod(sides[1:]) % count)

        scale = prod(map(own, part.scales))
        if not 0 < scale < float("inf"):
            raise UnknownLayoutError
        value = (value - (own(part.zero_point) if part.zero_point else 0)) * scale
        # Half a step, and what the quantizer's own arithmetic adds.
        return value, scale * 0.51 + abs(value) * 2**-21

    def _sides(self, part: Part) -> tuple[int, int]:
        """The rows and columns of a transposed matrix. Anything else is one column."""
        weight = self._weights[part.name]
        sides = [side for side in weight.shape if side > 1]
        return (sides[0], sides[1]) if part.is_transposed and len(sides) == 2 else (weight.count, 1)

    def _data(self, name: str) -> bytes:
        weight = self._weights.get(name)
        if weight is None or weight.dtype not in _CODES or not weight.count:
            raise UnknownLayoutError
        return weight.small_data or self._contents[name]

    def _number(self, name: str, index: int) -> float:
        data, dtype = self._data(name), self._weights[name].dtype
        layout = f"<{_CODES[dtype]}"
        (number,) = struct.unpack_from(layout, data, index * struct.calcsize(layout))
        if dtype == "bfloat16":  # The upper half of a float32.
            (number,) = struct.unpack("<f", struct.pack("<I", number << 16))
        return float(number)
