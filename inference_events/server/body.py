"""A request's body as the JSON text of each event. A fault here refuses the whole request."""

import codecs
import gzip
import re
import zlib
from io import BytesIO
from itertools import accumulate

import msgspec

from inference_events.records.errors import InputError, Reason
from inference_events.server.limits import Limits
from inference_events.wire.nan import nan_as_null

_GZIP = b"\x1f\x8b"
_ADVICE = "Send one JSON object, an array of them, or one on each line."
_SPLIT_IT = "Send fewer events at a time."
_STRING_OR_MARK = re.compile(rb'"(?:[^"\\]|\\.)*+"?|[][{},]', re.DOTALL)
_DEPTH_CHANGES = {b"[": 1, b"{": 1, b"]": -1, b"}": -1}

_decode_value = msgspec.json.Decoder(msgspec.Raw).decode
_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


def too_large(limits: Limits) -> InputError:
    problem = f"is larger than the limit of {limits.body_bytes:,} bytes"
    return InputError(Reason.TOO_LARGE, problem, _SPLIT_IT)


def unpacked(body: bytes, limits: Limits) -> bytes:
    """Gzip is told by its first bytes, as in a log. No more than the limit is ever inflated."""
    if body.startswith(_GZIP):
        try:
            body = gzip.GzipFile(fileobj=BytesIO(body)).read(limits.body_bytes + 1)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            problem = "is gzip that is cut short or damaged"
            raise InputError(Reason.CORRUPT, problem, "Pack it again.") from error
    if len(body) > limits.body_bytes:
        raise too_large(limits)
    return body


def event_texts(body: bytes, limits: Limits) -> list[bytes]:
    """The items of an array, or the lines that are not blank."""
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"{\0" in body[:8]:
        raise InputError.not_utf8()
    text = nan_as_null(_trimmed(body))
    try:
        texts = list(map(bytes, _decode_array(text))) if text.startswith(b"[") else _lone(text)
    except (msgspec.DecodeError, RecursionError) as error:
        texts = _items(text) or _lines(text, limits)
        if not texts:
            raise _not_events(error if text else "it is empty") from error
    if len(texts) > limits.request_events:
        problem = f"has more than the limit of {limits.request_events:,} events"
        raise InputError(Reason.TOO_LARGE, problem, _SPLIT_IT)
    return texts


def depth_of(text: bytes) -> int:
    changes = (_DEPTH_CHANGES.get(token, 0) for token in _STRING_OR_MARK.findall(text))
    return max(accumulate(changes), default=0)


def _lone(text: bytes) -> list[bytes]:
    _decode_value(text)
    if not text.startswith(b"{"):
        raise _not_events("it is a single value")
    return [text]


def _items(text: bytes) -> list[bytes]:
    """Of an array in which an item cannot be read. Empty unless brackets and quotes pair up."""
    items: list[bytes] = []
    start, depth = 1, 0
    for token in _STRING_OR_MARK.finditer(text) if text.startswith(b"[") else ():
        depth += _DEPTH_CHANGES.get(token[0], 0)
        if depth == 0 or (depth == 1 and token[0] == b","):
            items.append(text[start : token.start()].strip())
            start = token.end()
        if depth == 0:
            break
    is_whole = depth == 0 and start == len(text)
    return list(filter(None, items)) if is_whole and any(map(_is_object, items)) else []


def _lines(text: bytes, limits: Limits) -> list[bytes]:
    lines = list(filter(None, map(_trimmed, filter(None, text.splitlines()))))
    # The last line of an array that was cut short can be an object, but that is no JSON Lines.
    is_cut_array = text.startswith(b"[") and not _is_json(lines[0])
    return (
        lines if not is_cut_array and any(map(_is_object, lines[: limits.request_events])) else []
    )


def _is_object(text: bytes) -> bool:
    return text.startswith(b"{") and _is_json(text)


def _trimmed(text: bytes) -> bytes:
    return text.removeprefix(codecs.BOM_UTF8).strip()


def _is_json(text: bytes) -> bool:
    try:
        _decode_value(text)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _not_events(cause: object) -> InputError:
    if isinstance(cause, RecursionError):
        return InputError(Reason.INVALID_JSON, "is nested too deeply", _ADVICE)
    problem = f"holds no events ({str(cause).removeprefix('JSON is malformed: ')})"
    return InputError(Reason.INVALID_JSON, problem, _ADVICE)
