"""A request's body as the JSON text of each event. A fault here refuses the whole request."""

import codecs
import gzip
import zlib
from io import BytesIO

import msgspec

from inference_events.errors import InputError, Reason
from inference_events.server.limits import Limits
from inference_events.wire.nan import nan_as_null

_GZIP = b"\x1f\x8b"
_ADVICE = "Send one JSON object, an array of them, or one on each line."
_SPLIT_IT = "Send fewer events at a time."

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
        texts = list(filter(None, map(_trimmed, filter(None, text.splitlines()))))
        # The last line of a broken array can be an object, but the array is no JSON Lines.
        is_cut_array = text.startswith(b"[") and not _is_json(texts[0])
        objects = (line for line in texts[: limits.request_events] if line.startswith(b"{"))
        if is_cut_array or not any(map(_is_json, objects)):
            raise _not_events(error if text else "it is empty") from error
    if len(texts) > limits.request_events:
        problem = f"has more than the limit of {limits.request_events:,} events"
        raise InputError(Reason.TOO_LARGE, problem, _SPLIT_IT)
    return texts


def _lone(text: bytes) -> list[bytes]:
    _decode_value(text)
    if not text.startswith(b"{"):
        raise _not_events("it is a single value")
    return [text]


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
