"""A prefab instance: what it changes in its source."""

import re
from dataclasses import replace
from functools import lru_cache, partial

from inference_events.projects.unity.tree import Component, GameObject, Part, Tree

# Most entries move or rename something. They differ in every instance, and concern no agent.
_PLACEMENT = rb"m_(?:Local|RootOrder|Name\s|Anchor|SizeDelta|Pivot|Materials|Mesh|Layer\s)"
_ENTRY = re.compile(
    rb"- target: \{fileID: (-?\d{1,20})[^{}]{0,200}+\}\s{1,80}+propertyPath: (?!%b)" % _PLACEMENT
)
_ENTRY_END = re.compile(rb"objectReference: \{[^{}]*\}|(?=- target:)|\Z")
_ACTIVITY = re.compile(rb"propertyPath: m_IsActive\s+value: (\d)")
_REMOVAL = re.compile(rb"m_Removed(Components|GameObjects):((?:\s+- \{[^{}]*\})+)")

_Changes = tuple[tuple[int, bytes], ...]


def instantiate(source: Tree, body: bytes) -> GameObject:
    """The source's tree with the overrides and removals of this `PrefabInstance` document."""
    if not source.addresses:
        return source.root
    entries = []
    for entry in _ENTRY.finditer(body):
        if end := _ENTRY_END.search(body, entry.end()):
            entries.append((int(entry[1]), b"    " + body[entry.start() : end.end()]))
    removals = [
        (int(file_id), kind)
        for kind, items in _REMOVAL.findall(body)
        for file_id in re.findall(rb"fileID: (-?\d{1,20})", items)
    ]
    return _apply(source, tuple(entries), tuple(removals))


@lru_cache(maxsize=1024)
def _apply(source: Tree, entries: _Changes, removals: _Changes) -> GameObject:
    root = source.root
    for target, entry in entries:
        if (address := source.find(target)) is not None:
            root = root.edited(address, partial(_overridden, entry))
    for target, kind in removals:
        address = source.find(target)
        if address and isinstance(root.at(address), Component) == (kind == b"Components"):
            root = root.edited(address, lambda _: None)
    return root


def _overridden(entry: bytes, part: Part) -> Part:
    if isinstance(part, Component):
        return replace(part, overrides=(*part.overrides, entry))
    if part and (activity := _ACTIVITY.search(entry)):
        return replace(part, is_active=activity[1] != b"0")
    return part
