"""Python's `json` writes NaN and Infinity, which JSON lacks. They count as not known."""

import re

_STRING_OR_NAN = re.compile(rb'("(?:[^"\\\n]|\\.)*+"?)|NaN|-?Infinity')


def without_nan(lines: list[bytes]) -> list[bytes]:
    """The same list, if no line has any."""
    text = b"\n".join(lines)
    return lines if nan_as_null(text) is text else list(map(nan_as_null, lines))


def nan_as_null(text: bytes) -> bytes:
    if b"NaN" not in text and b"Infinity" not in text:
        return text
    return _STRING_OR_NAN.sub(lambda match: match[1] or b"null", text)
