"""One line of a log to an event, in our spelling or in Unity's.

Most lines differ from an earlier one only in id and time. So a line is first split into raw
fields, and the rest of it is decoded and validated once for each distinct content.
"""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

import msgspec

from inference_events import ids
from inference_events.errors import InputError, Reason
from inference_events.files import MIB
from inference_events.ingest.logs.attachments import Attachments, read_attachments
from inference_events.ingest.logs.lines import MAX_LINE_BYTES
from inference_events.privacy import Privacy
from inference_events.records import InferenceEvent, validating
from inference_events.records.base import fold_key
from inference_events.records.entry import Profile
from inference_events.times import respell_time
from inference_events.wire import unity_read

_CONTENTS_KEPT_BYTES = 16 * MIB
_ADVICE = "Repair or remove the line."
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OWN_KEYS = set(map(fold_key, InferenceEvent.model_fields)) - {"eventid", "occurredat"}
# Each line's own id and time are kept beside its profile.
_PLACEHOLDERS = {"event_id": UUID(int=0), "occurred_at": "2000-01-01"}

_split_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode: Callable[[Any], Any] = msgspec.json.Decoder().decode


class _Layout(NamedTuple):
    """Which keys of a line mean what."""

    is_own: bool
    content: tuple[str, ...]
    event_id: str | None
    occurred_at: str | None
    attachments: tuple[str, ...]


class _Content(NamedTuple):
    profile: Profile
    attachments: Attachments | None
    rehash: Callable[[str], str]


class LineReader:
    def __init__(self, privacy: Privacy, labels: Mapping[str, str]) -> None:
        self._privacy = privacy
        self._labels = labels
        self._contents: dict[tuple[tuple[str, ...], bytes], _Content] = {}
        self._kept_bytes = 0

    def read(self, line: bytes) -> tuple[str | None, str | None, Profile, Attachments | None]:
        """The id and time, where the line states them, and all else. Raises `InputError`."""
        if len(line) > MAX_LINE_BYTES:
            problem = f"is longer than the limit of {MAX_LINE_BYTES // MIB} MiB for a line"
            raise InputError(Reason.TOO_LARGE, problem, "Write one event on each line.")
        try:
            fields = _split_fields(line)
            layout = _layout(tuple(fields))
            key = layout.content, b"\n".join([fields[name] for name in layout.content])
            profile, attachments, rehash = self._contents.get(key) or self._learn(
                key, layout, fields
            )
            if layout.attachments:
                attached = {name: _decode(fields[name]) for name in layout.attachments}
                attachments = read_attachments(attached, profile.event, rehash)
            event_id = layout.event_id and _read_id(_decode(fields[layout.event_id]))
            time = layout.occurred_at and _read_time(_decode(fields[layout.occurred_at]))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise _not_json(line, error) from error
        except RecursionError:
            raise InputError(Reason.TOO_LARGE, "is nested too deeply", _ADVICE) from None
        return event_id, time, profile, attachments

    def _learn(
        self, key: tuple[tuple[str, ...], bytes], layout: _Layout, fields: dict[str, msgspec.Raw]
    ) -> _Content:
        values = {name: _decode(fields[name]) for name in layout.content}
        with validating("event", _ADVICE):
            values, clear_name = (values, None) if layout.is_own else unity_read.read(values)
            _refuse_newer(values)
            event = InferenceEvent.model_validate(values | _PLACEHOLDERS)
        rehash = self._second_step(event)
        is_kept = self._privacy.keep_names
        names = Attachments(names=(clear_name,)) if clear_name and is_kept else None
        if event.hash_key_id != self._privacy.hash_key_id:
            event = _rekeyed(event, self._privacy)
        self._kept_bytes += len(key[1])
        if self._kept_bytes > _CONTENTS_KEPT_BYTES:
            self._contents, self._kept_bytes = {}, 0
        self._contents[key] = _Content(Profile(event, self._labels), names, rehash)
        return self._contents[key]

    def _second_step(self, event: InferenceEvent) -> Callable[[str], str]:
        """What turns the event's hashes into this store's."""
        if event.hash_key_id == self._privacy.hash_key_id:
            return str
        if event.hash_key_id is None:
            return self._privacy.rehash
        problem = "has names that were hashed under a secret key which this store does not have"
        advice = "Ingest it into a store with the same INFERENCE_EVENTS_HASH_KEY."
        raise InputError(Reason.INVALID_VALUE, problem, advice)


def _not_json(line: bytes, error: Exception) -> InputError:
    try:
        line.decode("utf-8")
    except UnicodeDecodeError:
        return InputError.not_utf8()
    problem = f"is not a JSON object ({str(error).removeprefix('JSON is malformed: ')})"
    is_joined = "trailing characters" in problem
    advice = "End each event with a line feed, and nothing else." if is_joined else _ADVICE
    return InputError(Reason.INVALID_JSON, problem, advice)


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...]) -> _Layout:
    spelled = {fold_key(key): key for key in keys}
    is_own = {"behaviorhash", "model"} <= spelled.keys()
    if not is_own and not {"behaviorname", "modelhash"} & spelled.keys():
        problem = "is no event: it has neither behavior_hash and model, nor Unity's BehaviorName"
        raise InputError(Reason.INVALID_VALUE, problem, _ADVICE)
    wanted = _OWN_KEYS if is_own else unity_read.KEYS
    attachments = ("locations", "names") if is_own else ()
    return _Layout(
        is_own,
        content=tuple(key for folded, key in spelled.items() if folded in wanted),
        event_id=spelled.get("eventid"),
        occurred_at=spelled.get("occurredat"),
        attachments=tuple(spelled[name] for name in attachments if name in spelled),
    )


def _refuse_newer(values: dict[str, Any]) -> None:
    version = values.get("schema_version")
    if isinstance(version, int) and version > 1:
        problem = "is an event from a newer release"
        raise InputError(Reason.UNSUPPORTED_FORMAT, problem, "Upgrade inference-events.")


def _rekeyed(event: InferenceEvent, privacy: Privacy) -> InferenceEvent:
    """Give hashes that were made under Unity's public key their secret second step."""
    training = event.training and event.training.model_copy(
        update={"run_hash": privacy.rehash(event.training.run_hash)}
    )
    hashes = {"behavior_hash": privacy.rehash(event.behavior_hash), "training": training}
    return event.model_copy(update={"hash_key_id": privacy.hash_key_id, **hashes})


def _read_id(value: object) -> str | None:
    """An id of another kind, such as a row number, stands for the same UUID every time."""
    if isinstance(value, str) and _UUID.fullmatch(value):
        return value
    if value is None or value == "":
        return None
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InputError(Reason.INVALID_VALUE, "has an event_id that is not text", _ADVICE)
    try:
        return str(UUID(str(value).strip()))
    except ValueError:
        return ids.event_id("id", value)


def _read_time(value: object) -> str | None:
    if value is None or value == "":
        return None
    try:
        return respell_time(str(value))
    except ValueError as error:
        problem = f"has an occurred_at that cannot be read ({error})"
        raise InputError(Reason.INVALID_VALUE, problem, _ADVICE) from error
