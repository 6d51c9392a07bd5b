"""The fields that every spelling may have, each read from its raw JSON."""

import re
from collections.abc import Callable
from types import NoneType
from typing import Annotated, Any, Literal
from uuid import UUID

import msgspec
from pydantic import BeforeValidator, ValidationError

from inference_events.records import Hash, Labels, Lenient, Tag, ids, validating
from inference_events.records.base import Count, Text, lowered
from inference_events.records.entry import Entry
from inference_events.records.errors import InputError, Reason
from inference_events.records.times import respell_time

ADVICE = "Repair or remove the line."

decode: Callable[[Any], Any] = msgspec.json.Decoder().decode

_UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}")
_NUMBER_STARTS = b"-0123456789"
_STARTS = {"labels": b"{", "agent_count": _NUMBER_STARTS}

_Kind = Literal["use", "summary", "failure"]


AnyCaseHash = Annotated[Hash, BeforeValidator(lowered)]


class _Shared(Lenient):
    kind: Annotated[_Kind | None, BeforeValidator(lambda v: lowered(v) or None)] = None
    game: Text | None = None
    game_hash: AnyCaseHash | None = None
    release: Tag = None
    platform: Tag = None
    session_id: Tag = None
    agent_count: Count | None = None
    labels: Labels | None = None


def read_field(name: str, raw: bytes, *, is_strict: bool) -> Any:
    """The value of one of `_Shared`'s fields, or None.

    Unity's event has none of them, so its writer may mean something else by the same key. Unless
    `is_strict`, a value of another kind, such as a list, is therefore passed over.
    """
    if not is_strict and raw[0] not in _STARTS.get(name, b'"' + _NUMBER_STARTS):
        return None
    # As a number, release 1.10 would become 1.1.
    is_tag_number = raw[0] in _NUMBER_STARTS and name not in _STARTS
    value = raw.decode("ascii") if is_tag_number else decode(raw)
    if name == "labels" and isinstance(value, dict):
        passed_over = NoneType if is_strict else (NoneType, list, dict)
        value = {key: item for key, item in value.items() if not isinstance(item, passed_over)}
    try:
        return getattr(_Shared.model_validate({name: value}), name)
    except ValidationError:
        with validating("event", ADVICE):
            raise


def read_id(value: object) -> str:
    """Empty for none. An id of another kind, such as a row number, always gives the same UUID."""
    if isinstance(value, str) and _UUID.fullmatch(value):
        return value
    if value is None or value == "":
        return ""
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InputError(Reason.INVALID_VALUE, "has an event_id that is not text", ADVICE)
    try:
        return str(UUID(str(value).strip()))
    except ValueError:
        return ids.event_id("id", value)


def keep_from_scans(entry: Entry, stated: object) -> None:
    """A scan's ids are version 5 UUIDs that anyone can work out, so a short event gets another."""
    is_like_a_scans = entry.event_id[14:15] == "5" and entry.content.spelling == "short"
    if is_like_a_scans and entry.event_id != ids.event_id("id", str(stated)):
        entry.stated_id, entry.event_id = entry.event_id, ids.field_id(entry.event_id.encode())


def read_time(value: object) -> str | None:
    if value is None or value == "":
        return None
    try:
        return respell_time(str(value))
    except ValueError as error:
        problem = f"has an occurred_at that cannot be read ({error})"
        raise InputError(Reason.INVALID_VALUE, problem, ADVICE) from error
