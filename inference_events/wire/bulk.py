"""Hundreds of ordinary lines at once, with each step a loop in C.

This is only a short cut. It gives what `Decoder` gives, asks it about each new content, and gives
up on a group of lines in which anything is unusual.
"""

import re
from collections import deque
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import chain, compress
from operator import attrgetter
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw

from inference_events.files.limits import MIB
from inference_events.records.base import (
    MAX_COUNT,
    MAX_ITEMS,
    MAX_KEY_LENGTH,
    MAX_TEXT_LENGTH,
    fold_key,
)
from inference_events.records.entry import Content, Entry, LabelSet
from inference_events.records.errors import InputError
from inference_events.records.origins import USE
from inference_events.wire import health
from inference_events.wire.decoder import MAX_EVENT_BYTES, Decoder
from inference_events.wire.fields import keep_from_scans, read_id, read_time
from inference_events.wire.layouts import ATTACHMENTS, CONTENT_KEYS, PER_LINE
from inference_events.wire.memo import Memo

_MAX_KEYS = 100
_NONE = Raw()
_Key = Annotated[str, Meta(min_length=1, max_length=MAX_KEY_LENGTH)]
_Labels = Annotated[
    dict[_Key, Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]], Meta(max_length=MAX_ITEMS)
]
# The type and the default of each of `PER_LINE`.
_TYPES: dict[str, tuple[Any, Any]] = {
    "event_id": (str, ""),
    "occurred_at": (str, ""),
    "labels": (Raw, _NONE),
    "session_id": (_Key | None, None),
    "agent_count": (Annotated[int, Meta(ge=0, le=MAX_COUNT)] | None, None),
}
_HEX_AS_ZERO = bytes.maketrans(b"0123456789abcdef", b"0" * 16)
_DIGITS_AS_ZERO = bytes.maketrans(b"0123456789", b"0" * 10)
_UUID_SHAPE = b"00000000-0000-0000-0000-000000000000"
_UTC_SHAPE = re.compile(rb"0000-00-00T00:00:00(\.0{1,6})?(Z|\+00:00)")

_decode_labels = msgspec.json.Decoder(_Labels).decode
_split_fields = msgspec.json.Decoder(dict[str, Raw]).decode


class BulkDecoder:
    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self._labels = Memo(self._read_labels)
        self._keys: dict[str, str] = {}
        self._decode: Callable[[bytes], Any] = _refuse

    def read(self, lines: Sequence[bytes]) -> list[Entry] | None:
        """An entry for each line, or None."""
        try:
            if max(map(len, lines)) > MAX_EVENT_BYTES:
                return None
            try:
                events = list(map(self._decode, lines))
            except msgspec.ValidationError:
                self._learn_keys(lines)
                events = list(map(self._decode, lines))
            return self._entries(lines, events)
        except (InputError, ValueError, RecursionError, msgspec.DecodeError):
            return None

    def _entries(self, lines: Sequence[bytes], events: list[Any]) -> list[Entry]:
        ids, times, raw_labels, sessions, counts = (
            list(map(attrgetter(name), events)) for name in PER_LINE
        )
        if "\0" in "".join(filter(None, sessions)):
            raise ValueError
        keys = list(map(b"\n".join, map(self._content_of, events)))
        contents = list(map(self._contents.get, keys))
        if None in contents:
            contents = [
                content or self._contents[key] or self._learn_content(key, line)
                for content, key, line in zip(contents, keys, lines, strict=True)
            ]
        labels = map(self._labels.__getitem__, map(bytes, raw_labels))
        entries = list(map(Entry, _ids(ids), _times(times), contents, labels, sessions, counts))
        if "5" in "".join([text[14:15] for text in ids]) or set(map(len, ids)) - {0, 36}:
            for entry, stated in zip(entries, ids, strict=True):
                keep_from_scans(entry, stated)
        kinds = list(map(attrgetter("kind"), contents))
        if set(kinds) != {USE}:
            for entry, kind, line in zip(entries, kinds, lines, strict=True):
                if kind != USE:
                    entry.own = health.read_own(kind, line, entry.session_id)
        # Some keys mean nothing in any spelling, and others only in their line's.
        ignored = [
            key
            for name, key in self._unread
            for kind in set(compress(kinds, map(attrgetter(name), events)))
            if _is_ignored(key, kind)
        ]
        self.decoder.note_ignored(chain(ignored, *set(map(attrgetter("ignored_keys"), contents))))
        return entries

    def _learn_content(self, key: bytes, line: bytes) -> Content:
        entry, _ = self.decoder.read(line)
        self._contents.keep(key, entry.content)
        return entry.content

    def _read_labels(self, raw: bytes) -> LabelSet:
        defaults = self.decoder.default_labels
        if b"\\u0000" in raw:
            raise ValueError
        return LabelSet(_decode_labels(raw), defaults.values) if raw else defaults

    def _learn_keys(self, lines: Sequence[bytes]) -> None:
        """Make a decoder that knows every key of these lines, and refuses a line with any other."""
        keys = {key for line in lines for key in _split_fields(line)}
        folded = {fold_key(key): key for key in keys}
        if len(folded) < len(keys) or len(keys) > _MAX_KEYS or folded.keys() & ATTACHMENTS:
            raise ValueError
        if len(self._keys) < _MAX_KEYS:  # A rare key should not have to be learned again.
            folded = {fold_key(key): key for key in self._keys.values()} | folded
        spelled = {name: folded.pop(fold_key(name), name) for name in PER_LINE}
        others = {f"field{n}": key for n, key in enumerate(sorted(folded.values()))}
        content = [name for name, key in others.items() if fold_key(key) in CONTENT_KEYS]
        if len(content) < 2 or others | spelled == self._keys:
            raise ValueError
        fields = [(name, *_TYPES.get(name, (Raw, _NONE))) for name in others | spelled]
        event = msgspec.defstruct(
            "Event", fields, rename=others | spelled, forbid_unknown_fields=True, gc=False
        )
        self._keys = others | spelled
        self._decode = msgspec.json.Decoder(event).decode
        self._content_of = attrgetter(*content)
        self._unread = [(name, key) for name, key in others.items() if name not in content]
        self._contents = Memo(room_bytes=8 * MIB)


def _is_ignored(key: str, kind: str) -> bool:
    own, _ = health.split_keys(kind, (key,))
    if own and key not in own:  # It is spelled in another way, so `read_own` has missed it.
        raise ValueError
    return not own


def _refuse(line: bytes) -> None:
    raise msgspec.ValidationError("no keys are known yet")


def _ids(ids: list[str]) -> list[str]:
    return ids if _shape(ids, _HEX_AS_ZERO) == _UUID_SHAPE else list(map(read_id, ids))


def _times(times: list[str]) -> Sequence[str | None]:
    match = _UTC_SHAPE.fullmatch(_shape(times, _DIGITS_AS_ZERO))
    text, zone = "\n".join(times), match[2].decode() if match else ""
    if not match or "T24" in text or text.count(zone) < len(times):
        return list(map(read_time, times))
    deque(map(datetime.fromisoformat, times), maxlen=0)  # Refuses a 31st of April.
    ending = ".000000Z"[len(match[1] or "") :]
    return times if ending == zone else text.replace(zone, ending).split("\n")


def _shape(texts: list[str], table: bytes) -> bytes:
    """What each of the texts becomes under a translation, or nothing if they differ in that."""
    first = texts[0].encode().translate(table)
    all_alike = "\n".join(texts).encode().translate(table) == b"\n".join([first] * len(texts))
    return first if all_alike else b""
