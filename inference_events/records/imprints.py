"""What is kept of one tensor: enough to know it again, and too little to rebuild it.

A stored format. An imprint is 48 little-endian bytes, which make 64 characters of Base64:

    8 bytes      The start of the BLAKE3 digest of the values, in PyTorch's layout
    uint32       The number of values
    float32      How far rounding may have moved a sampled value, or 0 if they are exact
    8 x float32  The sample, filled up with zeros

The sample is every `step`th value from the first on. It has a quarter of the values, rounded up,
and at most 8.
"""

import struct
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterable
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

MAX_IMPRINTS = 256
PATTERN = "(?:[A-Za-z0-9+/]{64})*"
LENGTH = 64

_MAX_SAMPLED = 8
_WRITTEN, _READ = struct.Struct("<8sIf32s"), struct.Struct("<8sIf8f")


class Imprint(NamedTuple):
    digest: bytes
    size: int
    error: float
    sample: tuple[float, ...]

    @property
    def is_finite(self) -> bool:
        return isfinite(sum(self.sample, self.error))

    @property
    def is_telling(self) -> bool:
        """Not so a uniform tensor, which any network may have, or one rounded beyond knowing."""
        return max(self.sample) - min(self.sample) > 4 * self.error

    def agrees_with(self, exact: "Imprint") -> bool:
        if not self.error:
            return self.digest == exact.digest
        return self.size == exact.size and all(
            abs(a - b) <= self.error for a, b in zip(self.sample, exact.sample, strict=True)
        )


@lru_cache(maxsize=1024)
def sampled(size: int) -> range:
    """The positions of the sample. They reach to the end, and so cross a kernel diagonally."""
    count = min(-(-size // 4), _MAX_SAMPLED)
    step = (size - 1) // (count - 1) if count > 1 else 1
    return range(0, count * step, step)


def sample_of(data: bytes | memoryview) -> bytes:
    """Of float32 values."""
    size = len(data) // 4
    at = sampled(size)
    return memoryview(data)[: size * 4].cast("f")[: at.stop : at.step].tobytes()


def pack(digest: bytes, size: int, sample: bytes, error: float = 0) -> bytes:
    return _WRITTEN.pack(digest, size % 2**32, error, sample)


def encode(packed: Iterable[bytes]) -> str:
    return b2a_base64(b"".join(packed), newline=False).decode()


def decode(text: str) -> list[Imprint]:
    """Any text of the `PATTERN` can be read. Each imprint has at least one sampled value."""
    return [
        Imprint(row[0], row[1], abs(row[2]), row[3 : 3 + len(sampled(row[1] or 1))])
        for row in _READ.iter_unpack(a2b_base64(text))
    ]
