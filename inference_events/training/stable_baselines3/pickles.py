"""The plain values that a pickle spells out.

`pickletools.genops` only lists opcodes. It builds no object, imports nothing and runs nothing.
"""

import base64
from contextlib import suppress
from itertools import islice

from inference_events.files.limits import MIB

MAX_PICKLE_BYTES = 4 * MIB

_MAX_OPCODES = 10_000
_FLAGS = {"NEWTRUE": True, "NEWFALSE": False}
_NO_VALUES = {"PROTO", "FRAME", "PUT", "BINPUT", "LONG_BINPUT", "GET", "BINGET", "LONG_BINGET"}


def literals(pickle: bytes) -> list[object]:
    """Its numbers, flags, texts and bytes in their order, as far as they can be listed."""
    import pickletools

    found = []
    with suppress(ValueError, DeprecationWarning):
        for opcode, argument, _ in islice(pickletools.genops(pickle), _MAX_OPCODES):
            value = _FLAGS.get(opcode.name, argument)
            if value is not None and opcode.name not in _NO_VALUES:
                found.append(value)
    return found


def literals_of_field(field: object) -> list[object]:
    """For a field of a save's JSON, where a pickle is in Base64."""
    text = field.get(":serialized:") if isinstance(field, dict) else None
    with suppress(ValueError):
        if isinstance(text, str) and len(text) <= MAX_PICKLE_BYTES:
            return literals(base64.b64decode(text))
    return []
