"""A prefab instance: what it changes in its source."""

import re
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from inference_events.agents.unity.documents import parse_body
from inference_events.agents.unity.fields import READ_FIELDS, Override, field_key
from inference_events.agents.unity.tree import Component, GameObject, Part, Tree

_READ = b"|".join(name.encode() for name in READ_FIELDS)
_READ_PATH = re.compile(rb"propertyPath: ['\"]?(?:m_)?(?i:" + _READ + rb")\b")
_REMOVAL = re.compile(rb"m_Removed(?:Components|GameObjects):(?:\s+- \{[^{}]*\})+")
_ENTRY_START = b"- target:"
_ENTRY_END = re.compile(rb"objectReference: \{[^{}]*\}|(?=- target:)|\Z")


def instantiate(source: Tree, body: bytes) -> GameObject:
    """The source's tree with the overrides and removals of this `PrefabInstance` document."""
    return _apply(source, _changes(body)) if source.addresses else source.root


def _changes(body: bytes) -> bytes:
    """The document cut down to what concerns an agent. Most of it moves and renames things."""
    entries = []
    end = 0
    for path in _READ_PATH.finditer(body):
        start = body.rfind(_ENTRY_START, end, path.start())
        if start >= 0 and (last := _ENTRY_END.search(body, path.end())):
            line_start, end = body.rfind(b"\n", 0, start) + 1, last.end()
            entries.append(body[line_start:end])
    removals = (b"  " + removal for removal in _REMOVAL.findall(body))
    return b"\n".join([b"Changes:", b"  m_Modifications:", *entries, *removals])


@lru_cache(maxsize=1024)
def _apply(source: Tree, changes: bytes) -> GameObject:
    fields = parse_body(changes)
    overrides = [
        Override(
            target=_file_id(entry.get("target")),
            property_path=str(entry.get("propertyPath", "")),
            value=str(entry.get("value", "")),
            guid=str(_mapping(entry.get("objectReference")).get("guid", "")),
        )
        for entry in map(_mapping, _items(fields.get("m_Modifications")))
    ]
    root = source.root
    # Unity leaves an override under a field's old name in place beside the one that replaced it.
    for override in sorted(overrides, key=lambda override: not override.has_old_name):
        if (address := source.find(override.target)) is not None:
            root = root.edited(address, partial(_overridden, override))
    for field, kind in (("m_RemovedComponents", Component), ("m_RemovedGameObjects", GameObject)):
        for reference in _items(fields.get(field)):
            address = source.find(_file_id(reference))
            if address and isinstance(root.at(address), kind):
                root = root.edited(address, lambda _: None)
    return root


def _overridden(override: Override, part: Part) -> Part:
    if isinstance(part, Component):
        return replace(part, overrides=(*part.overrides, override))
    if part and field_key(override.property_path) == "isactive":
        return replace(part, is_active=override.value != "0")
    return part


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _file_id(reference: Any) -> int:
    text = str(_mapping(reference).get("fileID", ""))
    return int(text) if re.fullmatch(r"-?[0-9]{1,20}", text) else 0
