"""A project's GDScript and C# files, and what they make of the nodes that carry them."""

import posixpath
import re
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Literal

from inference_events.agents.godot.action_space import defines_action_space
from inference_events.agents.godot.scenes import MODEL_PATH, SceneNode
from inference_events.agents.scan import Scan
from inference_events.files import MIB, read_text

MAX_SCRIPT_BYTES = 16 * MIB

Role = Literal["sync", "controller"]

_ADDON = "addons/godot_rl_agents/"
# A string that never ends takes the rest of its line, so that no line is searched twice.
_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_GDSCRIPT_COMMENT = re.compile(rf"({_STRING})|#[^\n]*")
_CSHARP_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)")
_BASE = re.compile(
    r"""^(?:@?\w+ (?:\w+ )?)?extends[ \t]+["']?([^"'\s]+)|\bclass \w+\s*:\s*([\w.]+)""", re.M
)
_CLASS_NAME = re.compile(r"\bclass_name[ \t]+(\w+)|\bpartial class (\w+)")
_CONTROLLER_NAME = re.compile(r"(?i)ai_?controller")
_MAX_INHERITANCE = 32


def read_source(path: Path) -> str:
    """A script without its comments, where a commented-out definition would mislead."""
    comment = _CSHARP_COMMENT if path.suffix.lower() == ".cs" else _GDSCRIPT_COMMENT
    return comment.sub(lambda match: match[1] or "", read_text(path, MAX_SCRIPT_BYTES))


class Scripts:
    def __init__(self, files: dict[str, Path], scan: Scan) -> None:
        """`files` are all of the project's, by their path from its root."""
        self._scan = scan
        self._paths = {
            name: path for name, path in files.items() if name.lower().endswith((".gd", ".cs"))
        }
        self._source = cache(self._read_source)
        self._lineage = cache(self._read_lineage)
        self._script_role = cache(self._read_role)

    @cached_property
    def addon_sync(self) -> str:
        """The source of this project's own copy of the addon's Sync node, if it is there."""
        return self._source(f"{_ADDON}sync.gd")

    def own_sources(self, script: str) -> list[str]:
        """A script and its bases, less the addon's, which hold only placeholders."""
        return [source for name, source in self._lineage(script) if source and _ADDON not in name]

    def mention(self, text: str) -> bool:
        return any(text in source for source in self._all_own_sources)

    def search(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, self._all_own_sources))

    def role(self, node: SceneNode) -> Role | None:
        if not node.script:  # It may come from a scene that is not there.
            return _role_without_script(node) if MODEL_PATH in node.properties else None
        if role := self._script_role(node.script):
            return role
        if node.in_agent_group:
            return "controller"
        last_name, last_source = self._lineage(node.script)[-1]
        is_unread = not last_source and "." in last_name
        return _role_without_script(node) if is_unread else None

    def _read_role(self, script: str) -> Role | None:
        for name, source in self._lineage(script):
            stem = PurePosixPath(name).stem.lower()
            if stem == "sync" and (_ADDON in name or not source):
                return "sync"
            if defines_action_space(source) or (not source and _CONTROLLER_NAME.search(stem)):
                return "controller"
        return None

    def _read_lineage(self, script: str) -> list[tuple[str, str]]:
        """The name and source of a script and each base. The last has no source here."""
        is_built_in = "\n" in script
        name = "" if is_built_in else script.removeprefix("res://")
        source = _GDSCRIPT_COMMENT.sub(r"\1", script) if is_built_in else self._source(name)
        lineage = [(name, source)]
        while len(lineage) < _MAX_INHERITANCE and (match := _BASE.search(source)):
            base = match[1] or match[2].rpartition(".")[2]
            if base.endswith(".gd") and not base.startswith("res://"):
                base = posixpath.normpath(posixpath.join(posixpath.dirname(name), base))
            name = self._by_class.get(base, base.removeprefix("res://"))
            source = self._source(name)
            lineage.append((name, source))
        return lineage

    @cached_property
    def _all_own_sources(self) -> list[str]:
        return [self._source(name) for name in self._paths if _ADDON not in name]

    @cached_property
    def _by_class(self) -> dict[str, str]:
        matches = ((name, _CLASS_NAME.search(self._source(name))) for name in self._paths)
        return {match[1] or match[2]: name for name, match in matches if match}

    def _read_source(self, name: str) -> str:
        if name in self._paths:
            with self._scan.surviving(self._paths[name]):
                return read_source(self._paths[name])
        return ""


def _role_without_script(node: SceneNode) -> Role | None:
    """Judge by what the scene sets. Sync is a plain `Node`; a controller is 2D or 3D."""
    has_addon_property = bool({MODEL_PATH, "policy_name"} & node.properties.keys())
    is_named_sync = node.name == "Sync" and node.node_type in ("Node", "")
    if is_named_sync or (node.node_type == "Node" and has_addon_property):
        return "controller" if "policy_name" in node.properties else "sync"
    return "controller" if has_addon_property or _CONTROLLER_NAME.search(node.name) else None
