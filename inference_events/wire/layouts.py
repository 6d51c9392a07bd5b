"""Which spelling a line has, and which of its keys mean what. The keys alone decide."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from inference_events.records import InferenceEvent
from inference_events.records.base import fold_key
from inference_events.records.entry import Spelling
from inference_events.records.errors import InputError, Reason
from inference_events.wire import short, store_records, unity_read
from inference_events.wire.fields import ADVICE, decode

# From raw JSON by folded key to the fields of our event, and the behavior's name if it is in clear.
Reader = Callable[[Mapping[str, bytes]], tuple[dict[str, Any], str | None]]

_SHIPPING = ("kind", "game", "game_hash", "release", "platform")
PER_LINE = ("event_id", "occurred_at", "labels", "session_id", "agent_count")
_SHORT_ATTACHMENTS = ("names", fold_key("is_undated"))
ATTACHMENTS = ("locations", *_SHORT_ATTACHMENTS, fold_key(store_records.KEY))
_OWN_NAMES = {
    fold_key(name): name for name in InferenceEvent.model_fields.keys() - {*_SHIPPING, *PER_LINE}
}
# Every key that can make a difference to a line's content, or to its spelling.
CONTENT_KEYS = {*_OWN_NAMES, *short.KEYS, *unity_read.KEYS, *map(fold_key, _SHIPPING)}


class Layout(NamedTuple):
    """Keys as the line spells them. One that it lacks is None."""

    read: Reader
    is_strict: bool
    # By folded key, those that `read` takes. By field, those that say where the event comes from.
    content: dict[str, str]
    shipping: dict[str, str]
    attachments: tuple[str, ...]
    event_id: str | None
    occurred_at: str | None
    labels: str | None
    session_id: str | None
    agent_count: str | None
    ignored: tuple[str, ...]

    @property
    def spelling(self) -> Spelling:
        return "short" if self.read is short.read else "whole" if self.is_strict else "unity"

    @property
    def misplaced(self) -> tuple[str, ...]:
        """The ignored keys that another spelling has."""
        return tuple(key for key in self.ignored if fold_key(key) in CONTENT_KEYS)


def layout_of(keys: tuple[str, ...]) -> Layout:
    spelled = {fold_key(key): key for key in keys}
    read, wanted = _spelling(set(spelled))
    content = {folded: key for folded, key in spelled.items() if folded in wanted}
    shipping = {name: spelled[fold_key(name)] for name in _SHIPPING if fold_key(name) in spelled}
    # An export has short events only of the kinds that are no uses.
    is_exported = read is short.read and "kind" in spelled
    allowed = ATTACHMENTS if read is _read_own else _SHORT_ATTACHMENTS if is_exported else ()
    attached = tuple(spelled[name] for name in allowed if name in spelled)
    own = {name: spelled.get(fold_key(name)) for name in PER_LINE}
    used = {*content.values(), *shipping.values(), *attached, *own.values()}
    ignored = tuple(key for key in keys if key not in used)
    is_strict = read is not unity_read.read
    return Layout(read, is_strict, content, shipping, attached, ignored=ignored, **own)


def _spelling(keys: set[str]) -> tuple[Reader, set[str]]:
    names_a_file = "filesha256" in keys and "actionspec" not in keys
    if {"behaviorhash", "model"} <= keys and not names_a_file:
        return _read_own, set(_OWN_NAMES)
    unity_keys = {"behaviorname", "modelhash"} & keys
    if len(unity_keys) < 2 and (
        keys & {"filesha256", "behavior"} or {"kind", "behaviorhash"} <= keys
    ):
        return short.read, short.KEYS
    if unity_keys:
        return unity_read.read, unity_read.KEYS
    problem = (
        "is no event: it has neither behavior and file_sha256, nor behavior_hash and model, "
        "nor Unity's BehaviorName"
    )
    raise InputError(Reason.INVALID_VALUE, problem, ADVICE)


def _read_own(raw: Mapping[str, bytes]) -> tuple[dict[str, Any], None]:
    values = {_OWN_NAMES[key]: decode(value) for key, value in raw.items()}
    version = values.get("schema_version")
    if isinstance(version, int) and version > 1:
        problem = "is an event from a newer release"
        raise InputError(Reason.UNSUPPORTED_FORMAT, problem, "Upgrade inference-events.")
    return values, None
