"""Tensors that protobuf holds as lists of numbers or strings, as the bytes that are hashed."""

import struct
import sys
from array import array
from typing import NamedTuple

from blake3 import blake3

from inference_events.models.formats.graph import Tensor


class DataType(NamedTuple):
    name: str
    bits: int
    typed_field: str = "int32_data"
    struct_code: str = "B"


def string_tensor(shape: tuple[int, ...], strings: list[bytes]) -> Tensor:
    framed = b"".join(struct.pack("<Q", len(item)) + item for item in strings)
    return Tensor("string", shape, sum(map(len, strings)), blake3(framed).digest())


def typed_bytes(proto: object, data_type: DataType) -> bytes:
    """Encode a typed field as the tensor's raw bytes would hold it."""
    values = getattr(proto, data_type.typed_field)
    code = data_type.struct_code
    if code in "BHI":  # Narrow types travel in wider fields, with or without their sign.
        mask = (1 << 8 * struct.calcsize(f"<{code}")) - 1
        values = (value & mask for value in values)
    packed = array(code, values)
    if sys.byteorder == "big":
        packed.byteswap()
    return packed.tobytes()
