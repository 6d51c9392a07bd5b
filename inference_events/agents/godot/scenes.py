"""`.tscn` scenes: their nodes, with instances expanded and overrides applied."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from inference_events.agents.scan import CONFLICT_MARK, merge_conflict
from inference_events.errors import InputError, Reason
from inference_events.files import MIB, read_text

MAX_SCENE_BYTES = 512 * MIB
MODEL_PATH = "onnx_model_path"

_STRING = r'"(?:[^"\\]++|\\.)*+"'
# Strings are matched too, so that a line inside one is not taken for a header or a property.
_TOKEN = re.compile(
    rf'^\[(?P<section>[a-z_]+)(?P<attributes>(?:[^"\n]++|{_STRING})*+)'
    rf'|^(?P<key>[\w/]++) *= *(?P<value>(?:[^"\n]++|{_STRING})*+)'
    rf'|{_STRING}|(?P<unclosed>")',
    re.MULTILINE | re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"\b(\w++)=({_STRING}|\w++\([^()]*+\)|\[[^\[\]]*+\]|[^\s\]]++)", re.DOTALL)
_RESOURCE = re.compile(r'(Ext|Sub)Resource\( *"?([^"() ]+)"? *\)')
_VALUE_LENGTHS = range(1, 4096)  # Longer values are meshes and tile maps.


@dataclass(frozen=True)
class SceneNode:
    """Property values are as the file spells them."""

    name: str
    node_type: str = ""
    # A script's `res://` path, or its source if it is built into the scene.
    script: str = ""
    in_agent_group: bool = False
    properties: dict[str, str] = field(default_factory=dict)
    # Scenes that the node's properties hold, which its script may spawn.
    held_scenes: dict[str, str] = field(default_factory=dict)

    @property
    def may_matter(self) -> bool:
        """Most nodes are scenery, and would be copied into every scene that instances them."""
        has_model = MODEL_PATH in self.properties
        return bool(self.script or self.in_agent_group or self.held_scenes or has_model)

    def text(self, key: str) -> str:
        return unquote(self.properties.get(key, ""))


# By node path; the root's is empty.
Scene = dict[str, SceneNode]


def unquote(value: str) -> str:
    value = value.strip().removeprefix("&")
    if not value.startswith('"'):
        return "" if value == "null" else value
    return re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), value[1:-1])


def read_scene(path: Path, source_of: Callable[[str], Scene]) -> Scene:
    """`source_of` gives the expanded scene behind a `res://` path."""
    text = _read_text(path)
    resources: dict[tuple[str, str], str] = {}
    scene: Scene = {}
    for section, attributes, properties in _sections(text):
        identifier = unquote(attributes.get("id", ""))
        if section == "ext_resource":
            resources["Ext", identifier] = unquote(attributes.get("path", ""))
        elif section == "sub_resource" and "script/source" in properties:
            resources["Sub", identifier] = unquote(properties["script/source"])
        elif section == "node":
            _add_node(scene, attributes, properties, resources, source_of)
    return {name: node for name, node in scene.items() if node.may_matter}


def _read_text(path: Path) -> str:
    if path.suffix.lower() == ".tscn":
        text = read_text(path, MAX_SCENE_BYTES).lstrip()
        if CONFLICT_MARK in text:
            raise merge_conflict()
        if text.startswith(("[gd_scene", ";")):
            return text
    problem = "is binary or empty, not a Godot text scene"
    raise InputError(Reason.UNSUPPORTED_FORMAT, problem, "Save it as .tscn in the editor.")


def _sections(text: str) -> Iterator[tuple[str, dict[str, str], dict[str, str]]]:
    section, attributes = "", ""
    properties: dict[str, str] = {}
    for token in _TOKEN.finditer(text):
        if token["section"]:
            yield section, dict(_ATTRIBUTE.findall(attributes)), properties
            section, attributes, properties = token["section"], token["attributes"], {}
        elif token["unclosed"]:
            problem = "is cut short or damaged (a string never ends)"
            raise InputError(Reason.CORRUPT, problem, "Restore it from version control.")
        elif token["key"] == "script/source" or len(token["value"] or "") in _VALUE_LENGTHS:
            properties[token["key"]] = token["value"].strip()
    yield section, dict(_ATTRIBUTE.findall(attributes)), properties


def _add_node(
    scene: Scene,
    attributes: dict[str, str],
    properties: dict[str, str],
    resources: dict[tuple[str, str], str],
    source_of: Callable[[str], Scene],
) -> None:
    def resolve(value: str) -> str:
        match = _RESOURCE.search(value)
        return resources.get((match[1], match[2]), "") if match else ""

    name, parent = unquote(attributes.get("name", "")), unquote(attributes.get("parent", ""))
    path = "" if not parent else f"/{name}" if parent == "." else f"/{parent}/{name}"
    if "instance" in attributes:
        source = source_of(resolve(attributes["instance"]))
        scene.update((path + inner, node) for inner, node in source.items())
    # With no type of its own, the section overrides a node that an instance brought.
    node = scene.get(path) if "type" not in attributes else None
    node = node or SceneNode(name, unquote(attributes.get("type", "")))
    held = {key: resolve(value) for key, value in properties.items() if "Resource(" in value}
    scene[path] = replace(
        node,
        name=name,
        script=resolve(properties["script"]) if "script" in properties else node.script,
        in_agent_group=node.in_agent_group or '"AGENT"' in attributes.get("groups", ""),
        properties=node.properties | properties,
        held_scenes=node.held_scenes | {k: v for k, v in held.items() if v.endswith(".tscn")},
    )
