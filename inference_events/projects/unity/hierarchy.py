"""One file's documents to a tree, with its prefab instances expanded."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from inference_events.projects.scan import MAX_OBJECTS, too_many_objects
from inference_events.projects.unity import documents
from inference_events.projects.unity.documents import Document, split_documents
from inference_events.projects.unity.instances import instantiate
from inference_events.projects.unity.references import GUID
from inference_events.projects.unity.scripts import BEHAVIOR_PARAMETERS, BUILT_IN
from inference_events.projects.unity.tree import (
    Address,
    Component,
    GameObject,
    Part,
    Tree,
    object_id,
)

_OVERRIDDEN_GUID = re.compile(rb"objectReference: \{fileID: -?\d+,\s+guid: ([0-9a-f]{32})")
# Fields that give away scripts of Unity's own packages, whose source is not in a project:
# UI, TextMesh Pro, the render pipelines, the Input System and Cinemachine.
_HARMLESS_FIELDS = re.compile(
    rb"\n  m_(?:RaycastTarget|UiScaleMode|IgnoreReversedGraphics|Navigation|ChildAlignment"
    rb"|RenderShadows|UsePipelineSettings|NotificationBehavior|StreamingVersion):"
)


def build_tree(data: bytes, sources: Mapping[str, Tree], *, is_prefab: bool) -> Tree:
    """`sources` has the expanded prefabs that the file instances, by GUID."""
    return _Builder(data, sources, is_prefab).build()


class _Builder:
    def __init__(self, data: bytes, sources: Mapping[str, Tree], is_prefab: bool) -> None:
        self._data = data
        self._sources = sources
        self._is_prefab = is_prefab
        self._addresses: dict[int, Address] = {}
        self._instances: list[tuple[int, Address, Tree]] = []
        self._object_count = 0
        self._documents: dict[int, Document] = {}
        self._owners: dict[int, int] = {}  # From a transform to its GameObject.
        self._held_guids: set[bytes] = set()
        self._offsets: list[tuple[int, GameObject]] = []
        self._children: defaultdict[int, list[int]] = defaultdict(list)
        # A stripped document stands for an object inside an instance, to hang additions on.
        self._stand_ins: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)

    def build(self) -> Tree:
        self._link()
        root = GameObject(self._parts(self._children[0], ()))
        for transform, owner in self._owners.items() if self._is_prefab else ():
            if owner in self._addresses:
                self._addresses[transform] = self._addresses[owner]
        addresses = {object_id(file_id): address for file_id, address in self._addresses.items()}
        return Tree(
            root,
            addresses,
            tuple(self._instances),
            self._object_count,
            self._lines(),
            frozenset(self._held_guids),
        )

    def _lines(self) -> tuple[tuple[int, GameObject], ...]:
        lines, line, counted = [], 1, 0
        for offset, item in sorted(self._offsets, key=lambda pair: pair[0]):
            line, counted = line + self._data.count(b"\n", counted, offset), offset
            lines.append((line, item))
        return tuple(lines)

    def _link(self) -> None:
        parents: dict[int, int] = {}
        stripped = set()
        for document in split_documents(self._data):
            file_id = document.file_id
            if document.is_stripped:
                source_id = document.link(b"m_CorrespondingSourceObject")
                self._stand_ins[document.link(b"m_PrefabInstance")].append((file_id, source_id))
                stripped.add(file_id)
            elif document.class_id in (documents.TRANSFORM, documents.RECT_TRANSFORM):
                self._owners[file_id] = document.link(b"m_GameObject")
                parents[self._owners[file_id]] = document.link(b"m_Father")
            elif file_id:
                self._documents[file_id] = document
                if document.class_id == documents.PREFAB_INSTANCE:
                    parents[file_id] = document.link(b"m_TransformParent")
                elif document.class_id != documents.GAME_OBJECT:
                    parents[file_id] = document.link(b"m_GameObject")
        for file_id in self._documents:
            parent = parents.get(file_id, 0)
            parent = self._owners.get(parent, parent)
            is_known = parent in self._documents or parent in stripped
            self._children[parent if is_known else 0].append(file_id)

    def _parts(self, file_ids: list[int], address: Address, start: int = 0) -> tuple[Part, ...]:
        parts: list[Part] = []
        for file_id in file_ids:
            document = self._documents[file_id]
            here = (*address, start + len(parts))
            self._count(1)
            if self._is_prefab:
                self._addresses[file_id] = here
            if document.class_id == documents.PREFAB_INSTANCE:
                parts.append(self._instance(document, here))
            elif document.class_id == documents.GAME_OBJECT:
                parts.append(self._game_object(document, here))
            else:
                parts.append(self._component(document))
        return tuple(parts)

    def _game_object(self, document: Document, address: Address) -> GameObject:
        is_active = b"m_IsActive: 0" not in document.body
        if document.file_id not in self._children:  # Most objects are scenery.
            return GameObject((), is_active)
        parts = self._parts(self._children.pop(document.file_id), address)
        components = [part for part in parts if isinstance(part, Component)]
        has_body = any(item.class_id in documents.PHYSICS for item in components)
        naming = Component("", document.body) if has_body else None
        result = GameObject(parts, is_active, naming)
        for item in components:
            if item.script_guid == BEHAVIOR_PARAMETERS:
                self._offsets.append((self._documents[item.file_id].offset, result))
        return result

    def _instance(self, document: Document, address: Address) -> GameObject:
        source = self._sources.get(document.guid(b"m_SourcePrefab")) or Tree()
        if self._is_prefab:
            self._count(source.object_count)
            self._instances.append((document.file_id, address, source))
        root = instantiate(source, document.body)
        self._held_guids.update(_OVERRIDDEN_GUID.findall(document.body))
        for stand_in, source_id in self._stand_ins.pop(document.file_id, []):
            if not (added := self._children.pop(stand_in, None)):
                continue
            # A mesh file's hierarchy cannot be read, so what is added to it hangs on its root.
            inner = source.find(source_id) or ()
            if isinstance(target := root.at(inner), GameObject):
                parts = self._parts(added, address + inner, len(target.parts))
                root = root.edited(inner, partial(_with_parts, parts))
        self._offsets.append((document.offset, root))
        return root

    def _component(self, document: Document) -> Component | None:
        if document.class_id != documents.MONO_BEHAVIOUR:
            return Component("", document.body, (), document.class_id, document.file_id)
        guid = document.guid(b"m_Script")
        if guid not in BUILT_IN and _HARMLESS_FIELDS.search(document.body):
            return None
        # The lines before the script differ in every copy, and would defeat the parser's cache.
        body = b"Component:" + document.body[document.body.find(b"\n  m_Script:") :]
        self._held_guids.update(GUID.findall(body))
        return Component(guid, body, file_id=document.file_id)

    def _count(self, objects: int) -> None:
        self._object_count += objects
        if self._object_count > MAX_OBJECTS:
            raise too_many_objects()


def _with_parts(parts: tuple[Part, ...], target: Part) -> Part:
    return replace(target, parts=target.parts + parts) if isinstance(target, GameObject) else target
