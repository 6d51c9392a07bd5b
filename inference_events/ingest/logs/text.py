"""Telling events from the lines that an engine prints around them."""

import re

import msgspec

_EVENT_KEY = re.compile(
    rb'(?i)"(?:behavior(?:[_-]?(?:name|hash))?|model[_-]?hash|file[_-]?sha256)\\?"\s*:'
)
_OBJECT_START = re.compile(rb'\{\s*"')
_KEY_PAIRS = [
    [re.compile(rb'(?i)"%b\\?"\s*:' % key.replace(b"_?", b"[_-]?")) for key in pair]
    for pair in [
        (rb"behavior_?name", rb"model_?hash"),
        (rb"behavior_?hash", rb"schema_?version"),
        (rb"behavior(?:_?hash)?", rb"(?:(?:file_?)?sha256|occurred_?at)"),
        (rb"store_records", rb"hash_key_id"),  # An export of a store that has no events.
    ]
]


def has_event_keys(text: bytes) -> bool:
    """Whether the text has the keys that make an event, in any spelling."""
    return any(all(key.search(text) for key in pair) for pair in _KEY_PAIRS)


def is_text_line(line: bytes) -> bool:
    """False for anything that may be a damaged event, as that must be rejected."""
    if _EVENT_KEY.search(line.replace(b"\0", b"")):  # PowerShell appends UTF-16 to any file.
        return False
    if not _OBJECT_START.match(line):
        return True
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True
