"""Finding NaN and infinity among little-endian floats, without NumPy."""

import math
import struct
from enum import Flag, auto

from inference_events.files.limits import MIB


class NonFinite(Flag):
    NONE = 0
    NAN = auto()
    PLUS_INFINITY = auto()
    MINUS_INFINITY = auto()


# Each type's `struct` code, and the bits of its last byte that belong to the exponent.
_FLOATS = {"float16": ("e", 0x7C), "float32": ("f", 0x7F), "float64": ("d", 0x7F)}
_ORDINARY = {
    dtype: bytes(byte for byte in range(256) if byte & mask != mask)
    for dtype, (_, mask) in _FLOATS.items()
}


def non_finite(dtype: str, data: bytes | memoryview) -> NonFinite:
    """What `data` holds. The search ends at the first NaN."""
    found = NonFinite.NONE
    if dtype not in _FLOATS:
        return found
    code = _FLOATS[dtype][0]
    size = struct.calcsize(f"<{code}")
    for start in range(0, len(data), MIB):
        chunk = bytes(data[start : start + MIB])
        # Only a value with a huge exponent can be one, so sound weights are never decoded.
        if not chunk[size - 1 :: size].translate(None, _ORDINARY[dtype]):
            continue
        values = struct.unpack_from(f"<{len(chunk) // size}{code}", chunk)
        if any(map(math.isnan, values)):
            return NonFinite.NAN
        if math.inf in values:
            found |= NonFinite.PLUS_INFINITY
        if -math.inf in values:
            found |= NonFinite.MINUS_INFINITY
    return found
