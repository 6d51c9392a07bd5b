"""Ids that follow from content, so that every machine arrives at the same. A stored format."""

import json
from hashlib import sha1
from uuid import UUID

from blake3 import blake3

_NAMESPACE = UUID("6f1d5c0e-6a52-4c0b-9d0f-3b8e2f7a41c9").bytes


def digest(*parts: object) -> int:
    """63 bits, which fit a signed column."""
    return digest_json(json.dumps(parts))


def digest_json(parts: str) -> int:
    """The `digest` of parts that are already spelled as `json.dumps` would spell them."""
    return int.from_bytes(blake3(parts.encode("ascii")).digest(8)) >> 1


def digest_text(text: str) -> int:
    return shorten(blake3(text.encode()).digest(8))


def shorten(fingerprint: bytes) -> int:
    return int.from_bytes(fingerprint[:8]) >> 1


def timely_id(milliseconds: int, random_bits: int) -> str:
    """A version 7 UUID. Ids that begin with their time all go to one end of the store's index."""
    bits = milliseconds << 80 | random_bits % 2**80
    return str(UUID(int=bits & ~(0xF << 76 | 0x3 << 62) | 0x7 << 76 | 0x2 << 62))


def event_id(*parts: str | int) -> str:
    """A version 5 UUID. `uuid.uuid5` gives the same, and would take a fifth of a log's time."""
    own = sha1(_NAMESPACE + ":".join(map(str, parts)).encode(), usedforsecurity=False).hexdigest()
    variant = "89ab"[int(own[16], 16) % 4]
    return f"{own[:8]}-{own[8:12]}-5{own[13:16]}-{variant}{own[17:20]}-{own[20:32]}"


def field_id(text: bytes, time: str | None = None) -> str:
    """A version 8 UUID, which no scan gives. Like `timely_id`, it begins with its time, if any."""
    own = blake3(text).hexdigest(15)
    start = f"{time[:4]}{time[5:7]}{time[8:10]}{time[11:13]}{time[14:16]}" if time else own[18:]
    return f"{start[:8]}-{start[8:]}-8{own[:3]}-8{own[3:6]}-{own[6:18]}"
