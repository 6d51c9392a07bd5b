"""One event's JSON, in any spelling, to an entry for the store.

Most events differ from an earlier one only in id, time, session and labels. So the text is first
split into raw fields, and the rest is decoded and validated once for each distinct content.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from xxhash import xxh3_64_digest

from inference_events.files.limits import MIB
from inference_events.records import InferenceEvent, validating
from inference_events.records.base import fold_key
from inference_events.records.entry import Content, Entry, LabelSet
from inference_events.records.errors import InputError, Reason
from inference_events.records.health import FAILURE
from inference_events.records.model import NO_FILE
from inference_events.records.origins import USE
from inference_events.records.privacy import Privacy
from inference_events.records.text import for_terminal
from inference_events.records.times import parse_time
from inference_events.wire import health
from inference_events.wire.attachments import Attachments, read_attachments
from inference_events.wire.fields import (
    ADVICE,
    decode,
    keep_from_scans,
    read_field,
    read_id,
    read_time,
)
from inference_events.wire.layouts import Layout, layout_of
from inference_events.wire.memo import Memo
from inference_events.wire.store_records import KEY, StoreRecords, read_records, second_step

MAX_EVENT_BYTES = MIB

_KEPT_BYTES = 8 * MIB
MAX_IGNORED_KEYS = 20
_KEY_LENGTH = 60
_MAX_LAYOUTS = 256
_hash = Privacy().hash
# An entry has its own id and time, beside its content.
_PLACEHOLDERS = {"event_id": UUID(int=0), "occurred_at": parse_time("2000-01-01")}

_Fields = dict[str, msgspec.Raw]
_split_fields = msgspec.json.Decoder(_Fields).decode


class _Learned(NamedTuple):
    content: Content
    # What turns the event's hashes into this store's.
    rehash: Callable[[str], str]


class Decoder:
    """`labels`, `game` and `release` are for events that state none of their own.

    With `is_live`, a collector got the event, so it cannot pass for a scan's or a checkpoint.
    `unless_short` is raised for any event but a short one.
    """

    def __init__(
        self,
        privacy: Privacy,
        labels: Mapping[str, str],
        game: str | None = None,
        release: str | None = None,
        *,
        is_live: bool = False,
        unless_short: InputError | None = None,
    ) -> None:
        self._unless_short = unless_short
        # Of the events that were read since it was last cleared.
        self.ignored_keys: set[str] = set()
        self._privacy, self._game, self._is_live = privacy, game, is_live
        self._defaults = privacy.hash(game) if game else None, release
        self.default_labels = LabelSet({}, labels)
        self.learned_count = 0  # Of contents.
        self._layout = lru_cache(_MAX_LAYOUTS)(self._prepare)
        self._contents = Memo(room_bytes=_KEPT_BYTES)
        self._memos = {
            is_strict: (
                Memo(partial(self._read_labels, is_strict=is_strict)),
                Memo(partial(read_field, "session_id", is_strict=is_strict)),
                Memo(partial(read_field, "agent_count", is_strict=is_strict)),
            )
            for is_strict in (False, True)
        }

    def read(self, text: bytes) -> tuple[Entry, Attachments | None]:
        """The entry's id is empty if the text states none. Raises `InputError`."""
        if len(text) > MAX_EVENT_BYTES:
            problem = f"is longer than the limit of {MAX_EVENT_BYTES // MIB} MiB for a line"
            raise InputError(Reason.TOO_LARGE, problem, "Write one event on each line.")
        try:
            fields = _split_fields(text)
            layout, mark, content_of, (labels, sessions, counts) = self._layout(tuple(fields))
            key = b"\n".join(content_of(fields)) + mark
            content, rehash = self._contents[key] or self._contents.keep(
                key, self._learn(layout, fields)
            )
            attached, id_key, time_key, labels_key, session_key, count_key, ignored = layout[4:]
            attachments = None
            if attached:
                values = {name: decode(fields[name]) for name in attached}
                attachments = read_attachments(values, rehash, self._privacy)
            entry = Entry(
                read_id(stated_id := decode(fields[id_key]) if id_key else None),
                read_time(decode(fields[time_key])) if time_key else None,
                content,
                labels[bytes(fields[labels_key])] if labels_key else self.default_labels,
                sessions[bytes(fields[session_key])] if session_key else None,
                counts[bytes(fields[count_key])] if count_key else None,
            )
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise _not_json(text, error) from error
        except RecursionError:
            raise InputError(Reason.TOO_LARGE, "is nested too deeply", ADVICE) from None
        keep_from_scans(entry, stated_id)
        if content.kind != USE:
            keys, ignored = health.split_keys(content.kind, ignored)
            own = msgspec.json.encode({name: fields[key] for name, key in keys.items()})
            entry.own = health.read_own(content.kind, own, entry.session_id)
        if ignored:
            self.note_ignored(ignored)
        return entry, attachments

    def note_ignored(self, keys: Iterable[str]) -> None:
        if len(self.ignored_keys) < MAX_IGNORED_KEYS:
            shown = (for_terminal(key[:_KEY_LENGTH]) for key in islice(keys, MAX_IGNORED_KEYS))
            self.ignored_keys.update(shown)

    def ignored_values(self, text: bytes, kind: str) -> bytes:
        """What a text that `read` has taken says beside its event, in one spelling."""
        fields = _split_fields(text)
        _, ignored = health.split_keys(kind, self._layout(tuple(fields))[0].ignored)
        pairs = sorted(
            (fold_key(key), msgspec.json.format(fields[key], indent=-1)) for key in ignored
        )
        return b"".join(b"%a:%b," % pair for pair in pairs)

    def read_records(self, text: bytes) -> StoreRecords:
        """A line of an export that has no event. Raises `InputError`."""
        try:
            return read_records(decode(_split_fields(text)[KEY]), self._privacy)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise _not_json(text, error) from error

    def _prepare(
        self, keys: tuple[str, ...]
    ) -> tuple[Layout, bytes, Callable[[_Fields], Any], tuple[Memo, Memo, Memo]]:
        layout = layout_of(keys)
        if self._unless_short and layout.spelling != "short":
            raise InputError(*self._unless_short.args)
        wanted = [*layout.content.values(), *layout.shipping.values()]
        # Equal values under other keys are another content. One key alone would give no tuple.
        mark = xxh3_64_digest(ascii([wanted, layout.misplaced]).encode())
        content_of = itemgetter(*wanted) if len(wanted) > 1 else lambda f: [f[k] for k in wanted]
        return layout, mark, content_of, self._memos[layout.is_strict]

    def _read_labels(self, raw: bytes, *, is_strict: bool) -> LabelSet:
        stated = read_field("labels", raw, is_strict=is_strict)
        return LabelSet(stated, self.default_labels.values) if stated else self.default_labels

    def _learn(self, layout: Layout, fields: _Fields) -> _Learned:
        self.learned_count += 1
        shipping = {
            name: read_field(name, bytes(fields[key]), is_strict=layout.is_strict)
            for name, key in layout.shipping.items()
        }
        game, kind = shipping.pop("game", None), shipping.pop("kind", None) or USE
        if kind != USE and layout.spelling != "short":
            problem = f"is a {kind}, which has the fields of a short event and not of a whole one"
            raise InputError(Reason.INVALID_VALUE, problem, ADVICE)
        with validating("event", ADVICE):
            raw = {folded: bytes(fields[key]) for folded, key in layout.content.items()}
            if kind == FAILURE and raw.get("filesha256", b"null") in (b"null", b'""'):
                raw["filesha256"] = msgspec.json.encode(NO_FILE)
            values, behavior = layout.read(raw)
            if self._is_live:
                origin = "record" if values.get("origin") == "record" else "live"
                values |= {"origin": origin, "training": None}
            event = InferenceEvent.model_validate(values | shipping | _PLACEHOLDERS)
        rehash = second_step(event.hash_key_id, self._privacy)
        hashes: dict[str, object] = {}
        if event.hash_key_id != self._privacy.hash_key_id:
            hashes = _rekeyed(event, self._privacy)
        clear = {"behavior_hash": behavior, "game_hash": game}
        hashes |= {field: self._privacy.hash(name) for field, name in clear.items() if name}
        hashed = event.model_copy(update=hashes) if hashes else event
        content = Content(hashed, *self._defaults, kind)
        content.stated = event.model_copy(update={"game_hash": _hash(game)}) if game else event
        content.spelling, content.ignored_keys = layout.spelling, layout.misplaced
        content.names = tuple(filter(None, [behavior, game or self._game]))
        return _Learned(content, rehash)


def _rekeyed(event: InferenceEvent, privacy: Privacy) -> dict[str, object]:
    """Hashes that were made under Unity's public key, after their secret second step."""
    training = event.training and event.training.model_copy(
        update={"run_hash": privacy.rehash(event.training.run_hash)}
    )
    return {
        "hash_key_id": privacy.hash_key_id,
        "behavior_hash": privacy.rehash(event.behavior_hash),
        "game_hash": event.game_hash and privacy.rehash(event.game_hash),
        "training": training,
    }


def _not_json(text: bytes, error: Exception) -> InputError:
    try:
        text.decode("utf-8")
    except UnicodeDecodeError:
        return InputError.not_utf8()
    problem = f"is not a JSON object ({str(error).removeprefix('JSON is malformed: ')})"
    advice = ADVICE
    if "trailing characters" in problem:
        advice = "End each event with a line feed, and nothing else."
    elif not text.startswith((b"{", b"[{")) and b'{"' in text:
        advice = "Write each event on a line of its own, with no text before it."
    return InputError(Reason.INVALID_JSON, problem, advice)
