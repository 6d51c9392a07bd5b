"""`.tscn` scenes and `.tres` resources, with instances expanded and overrides applied.

An instance shares its scene's nodes, and an override copies only the path to its target.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from inference_events.files import FileTree
from inference_events.files.limits import MIB
from inference_events.projects.godot.resources import Resources
from inference_events.projects.scan import CONFLICT_MARK, merge_conflict
from inference_events.projects.scripts.parsing import unescaped
from inference_events.projects.scripts.values import Line
from inference_events.records.errors import InputError, Reason

MAX_SCENE_BYTES = 512 * MIB
MODEL_PATH = "onnx_model_path"

STRING = r'"(?:[^"\\]++|\\.)*+"'
# Of a line. With `*+`, Python before 3.11.5, as in Debian 12, would swallow an unclosed quote.
_REST = rf'(?>(?:[^"\n]++|{STRING})*)'
# Strings are matched too, so that a line inside one is not taken for a header or a property.
_TOKEN = re.compile(
    rf"^\[(?P<section>[a-z_]+)(?P<attributes>{_REST})"
    rf"|^(?P<key>[\w/]++) *= *(?P<value>{_REST})"
    rf'|{STRING}|(?P<unclosed>")',
    re.MULTILINE | re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"\b(\w++)=({STRING}|\w++\([^()]*+\)|\[[^\[\]]*+\]|[^\s\]]++)", re.DOTALL)
_RESOURCE = re.compile(r'(Ext|Sub)Resource\( *"?([^"() ]+)"? *\)')
_NAMING = re.compile(r"\.(?:onnx|tscn)", re.IGNORECASE)
_MAX_VALUE_LENGTH = 4096  # Longer values are meshes and tile maps.
# Nearly every instance sets these, and leaving them out lets equal instances stay one object.
_PLACEMENT = {"transform", "position", "rotation", "scale", "visible"}


@dataclass(eq=False)
class SceneNode:
    """A node or a resource. Property values are as the file spells them."""

    node_type: str = ""
    # A script's `res://` path, or its source if it is built into the scene.
    script: str = ""
    in_agent_group: bool = False
    properties: dict[str, str] = field(default_factory=dict)
    # The resources that each property holds: a file's path, or one built into the scene.
    resources: dict[str, list["str | SceneNode"]] = field(default_factory=dict)
    children: dict[str, "SceneNode"] = field(default_factory=dict)
    is_scene_root: bool = False
    # An instance of a file that cannot be read, such as a mesh, has more to it than is listed.
    is_partial: bool = False
    # The sections that set its properties, the outermost last.
    lines: tuple[Line, ...] = ()

    def text(self, key: str) -> str:
        return unquote(self.properties.get(key, ""))


class Scene(NamedTuple):
    root: SceneNode
    # The line of each node's section, by the names on the way down to it.
    lines: dict[tuple[str, ...], int]
    # The texts in the file that may name a model, a scene or a folder.
    texts: set[str]
    # The files that its properties hold, those that it instances, and its built-in scripts.
    held: set[str]
    instanced: set[str]
    sources: list[str]


class _Section(NamedTuple):
    kind: str
    attributes: dict[str, str]
    properties: dict[str, str]
    line: int


def unquote(value: str) -> str:
    value = value.strip().removeprefix("&")
    if not value.startswith('"'):
        return "" if value == "null" else value
    return unescaped(value[1:-1])


def read_scene(
    resources: Resources, path: Path, source_of: Callable[[str], SceneNode | None]
) -> Scene:
    """`source_of` gives the scene at a `res://` path."""
    tree = resources.tree
    sections, texts = tree.remember(("scene", path), lambda: _parse(_read_text(tree, path)))
    builder = _Builder(path, source_of)
    sources: list[str] = []
    for section in sections:
        identifier = unquote(section.attributes.get("id", ""))
        if section.kind == "ext_resource":
            stated = (unquote(section.attributes.get(key, "")) for key in ("path", "uid"))
            builder.resources["Ext", identifier] = resources.locate(path, *stated)
        elif section.kind == "sub_resource":
            source = unquote(section.properties.get("script/source", ""))
            builder.resources["Sub", identifier] = source or builder.set(SceneNode(), section)
            sources += filter(None, [source])
        elif section.kind in ("node", "resource"):
            builder.add(section)
    files = (item for (kind, _), item in builder.resources.items() if kind == "Ext")
    # Values of several lines are not read, so a file that no instance explains counts as held.
    held = {item for item in files if isinstance(item, str)} - builder.instanced | builder.held
    return Scene(builder.root, builder.lines, texts, held, builder.instanced, sources)


def _parse(text: str) -> tuple[list[_Section], set[str]]:
    # Not from the properties, since a path in a list or a dictionary has a line of its own.
    lines = (line for line in text.split("\n") if line[:1] != "[")
    short = _MAX_VALUE_LENGTH
    naming = (x for x in lines if "://" in x or (len(x) < short and _NAMING.search(x)))
    texts = {unquote(item) for line in naming for item in re.findall(STRING, line)}
    return list(_sections(text)), texts


def _read_text(tree: FileTree, path: Path) -> str:
    if path.suffix.lower() in (".tscn", ".tres"):
        text = tree.read_text(path, MAX_SCENE_BYTES)
        if CONFLICT_MARK in text:
            raise merge_conflict()
        if text.lstrip().startswith(("[gd_scene", "[gd_resource", ";")):
            return text
    problem = "is binary or empty, not a Godot text scene"
    raise InputError(Reason.UNSUPPORTED_FORMAT, problem, "Save it as .tscn in the editor.")


def _sections(text: str) -> Iterator[_Section]:
    section, position = _Section("", {}, {}, 1), 0
    for token in _TOKEN.finditer(text):
        if token["section"]:
            yield section
            line, position = section.line + text.count("\n", position, token.start()), token.start()
            attributes = dict(_ATTRIBUTE.findall(token["attributes"]))
            section = _Section(token["section"], attributes, {}, line)
        elif token["unclosed"]:
            problem = "is cut short or damaged (a string never ends)"
            raise InputError(Reason.CORRUPT, problem, "Restore it from version control.")
        elif (key := token["key"]) and key not in _PLACEMENT and token["value"]:
            is_read = key == "script/source" or len(token["value"]) < _MAX_VALUE_LENGTH
            section.properties[key] = token["value"].strip() if is_read else "?"
    yield section


class _Builder:
    def __init__(self, path: Path, source_of: Callable[[str], SceneNode | None]) -> None:
        self._path = path
        self._source_of = source_of
        self.resources: dict[tuple[str, str], str | SceneNode] = {}
        self.root = SceneNode(is_scene_root=True)
        self.lines: dict[tuple[str, ...], int] = {}
        self.held: set[str] = set()
        self.instanced: set[str] = set()
        # The nodes that no other scene shares, and that can be changed in place.
        self._own = {self.root}

    def add(self, section: _Section) -> None:
        name, parent = (unquote(section.attributes.get(key, "")) for key in ("name", "parent"))
        path = (*(part for part in parent.split("/") if part != "."), name) if parent else ()
        self.lines[path] = section.line
        if node := self._new_node(section):
            node.is_scene_root |= not path
            if path:
                self._editable(path[:-1]).children[name] = node
            else:
                self.root = node
        self.held.update(
            filter(None, [unquote(section.attributes.get("instance_placeholder", ""))])
        )
        if section.properties or "groups" in section.attributes:
            self.set(self._editable(path), section)

    def _new_node(self, section: _Section) -> SceneNode | None:
        """None for a section that overrides a node which an instance brought."""
        if "instance" in section.attributes:
            found = self._held(section.attributes["instance"])
            if found and isinstance(found[0], str):
                self.instanced.add(found[0])
                if source := self._source_of(found[0]):
                    return source
        elif "type" not in section.attributes:
            return None
        node_type = unquote(section.attributes.get("type", ""))
        self._own.add(node := SceneNode(node_type, is_partial=not node_type))
        return node

    def set(self, node: SceneNode, section: _Section) -> SceneNode:
        held = {k: self._held(v) for k, v in section.properties.items() if "Resource(" in v}
        if "script" in section.properties:
            script = next(iter(held.pop("script", ())), "")
            node.script = script if isinstance(script, str) else ""
        self.held.update(item for items in held.values() for item in items if isinstance(item, str))
        node.in_agent_group |= '"AGENT"' in section.attributes.get("groups", "")
        node.properties = node.properties | section.properties
        node.resources = node.resources | held
        node.lines += (Line(self._path, section.line),)
        return node

    def _held(self, value: str) -> list[str | SceneNode]:
        items = value.partition("](")[2] if value.startswith("Array[") else value  # Not its type.
        return [self.resources.get(key, "") for key in _RESOURCE.findall(items)]

    def _editable(self, path: tuple[str, ...]) -> SceneNode:
        node = self.root = self._owned(self.root)
        for name in path:
            child = node.children.get(name) or SceneNode(is_partial=True)
            node.children[name] = child = self._owned(child)
            node = child
        return node

    def _owned(self, node: SceneNode) -> SceneNode:
        if node not in self._own:
            self._own.add(node := replace(node, children=node.children.copy()))
        return node
