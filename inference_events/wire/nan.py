"""Python's `json` writes NaN and Infinity, which JSON lacks. They count as not known."""

import re

_NAN = rb"(?:NaN|-?Infinity)"
# As null, these would pass for not measured. As text, they are refused.
_OF_SUMMARY = rb'"(?i:decisions|not_?finite|observation_?size|latency_?ms|outcomes)" *: *'
_STRING_OR_NAN = re.compile(rb'(%b)%b|("(?:[^"\\\n]|\\.)*+"?)|%b' % (_OF_SUMMARY, _NAN, _NAN))


def without_nan(lines: list[bytes]) -> list[bytes]:
    """The same list, if no line has any."""
    text = b"\n".join(lines)
    return lines if nan_as_null(text) is text else list(map(nan_as_null, lines))


def nan_as_null(text: bytes) -> bytes:
    if b"NaN" not in text and b"Infinity" not in text:
        return text
    return _STRING_OR_NAN.sub(lambda m: m[1] + b'"NaN"' if m[1] else m[2] or b"null", text)
