"""The fields that only a summary or a failure has, as the values of its row."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from operator import itemgetter
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta

from inference_events.records import health
from inference_events.records.base import MAX_KEY_LENGTH, fold_key
from inference_events.records.errors import InputError, Reason
from inference_events.wire.fields import ADVICE

_Count = Annotated[int, Meta(ge=0, le=health.MAX_DECISIONS)]
_Time = Annotated[float, Meta(ge=0, le=health.MAX_VALUE)]
_Value = Annotated[float, Meta(ge=-health.MAX_VALUE, le=health.MAX_VALUE)]
_Name = Annotated[str, Meta(min_length=1, max_length=MAX_KEY_LENGTH)]


class Summary(msgspec.Struct, gc=False):
    decisions: _Count | None = None
    not_finite: _Count | None = None
    observation_size: _Count | None = None
    latency_ms: list[tuple[_Time, _Count]] | None = None
    outcomes: dict[_Name, list[_Value | bool]] | None = None


class _Failure(msgspec.Struct, gc=False):
    reason: str = ""


FIELDS = {health.SUMMARY: Summary.__struct_fields__, health.FAILURE: _Failure.__struct_fields__}

# Not strict, since Godot's JSON writes a count as 21.0.
_decode_summary = msgspec.json.Decoder(Summary, strict=False).decode
_decode_failure = msgspec.json.Decoder(_Failure).decode
_encode = msgspec.json.Encoder(order="sorted").encode
_REASONS = {fold_key(reason): reason for reason in get_args(health.FailureReason)}
_count_of = itemgetter(1)


def read_own(kind: str, text: bytes, session_id: str | None) -> tuple[Any, ...]:
    """`text` is an object with the keys as `FIELDS` spells them. Raises `InputError`."""
    try:
        if not session_id:
            raise ValueError("it needs a session_id")
        return _READERS[kind](text)
    except ValueError as error:
        cause = re.sub(r"(.*) - at `(?:key` in `)?\$\.(\w+).*", r"\2: \1", str(error))
        cause = cause.replace("`null`", "NaN, an infinity or null").replace("`", "")
        problem = f"is not a valid {kind} ({cause})"
        raise InputError(Reason.INVALID_VALUE, problem, ADVICE) from error


@lru_cache(256)
def split_keys(kind: str, keys: tuple[str, ...]) -> tuple[Mapping[str, str], tuple[str, ...]]:
    """Of a line's keys, those that this kind reads, by their field, and the others."""
    fields = {fold_key(name): name for name in FIELDS.get(kind, ())}
    own = {fields[fold_key(key)]: key for key in keys if fold_key(key) in fields}
    return own, tuple(key for key in keys if key not in own.values())


def _summary(text: bytes) -> tuple[Any, ...]:
    said = _decode_summary(text)
    latency_ms = outcomes = None
    if said.latency_ms:
        _check("latency_ms", len(said.latency_ms), health.MAX_BUCKETS, "buckets")
        _check("latency_ms", sum(map(_count_of, said.latency_ms)), health.MAX_DECISIONS, "times")
        latency_ms = _encode(said.latency_ms).decode()
    if said.outcomes:
        _check("outcomes", len(said.outcomes), health.MAX_OUTCOMES, "outcomes")
        count = sum(map(len, said.outcomes.values()))
        _check("outcomes", count, health.MAX_OUTCOME_VALUES, "values")
        if "\0" in "".join(said.outcomes):
            raise ValueError("outcomes: a name holds a NUL character")
        numbers = {name: list(map(float, values)) for name, values in said.outcomes.items()}
        outcomes = _encode(numbers).decode()
    return said.decisions, said.not_finite, said.observation_size, latency_ms, outcomes


def _check(field: str, count: int, limit: int, things: str) -> None:
    if count > limit:
        raise ValueError(f"{field}: has more than the limit of {limit:,} {things}")


def _failure(text: bytes) -> tuple[Any, ...]:
    """Unity's enum spells `load-failed` as `LoadFailed`."""
    if reason := _REASONS.get(fold_key(_decode_failure(text).reason.strip())):
        return (reason,)
    raise ValueError(f"reason: must be one of {', '.join(_REASONS.values())}")


_READERS: dict[str, Callable[[bytes], tuple[Any, ...]]] = {
    health.SUMMARY: _summary,
    health.FAILURE: _failure,
}
