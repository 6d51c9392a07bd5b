"""A project's GDScript and C# files, and what they make of the nodes that carry them."""

import re
import typing
from functools import cache, cached_property
from pathlib import Path

from inference_events.projects.godot import addon
from inference_events.projects.godot.resources import Resources
from inference_events.projects.godot.scenes import MODEL_PATH, SceneNode
from inference_events.projects.scripts.library import Library
from inference_events.projects.scripts.syntax import Class, Literal
from inference_events.projects.scripts.values import Line

Role = typing.Literal["sync", "controller"]

_ROLE_WORDS = re.compile(
    rb"get_action_space|connect_to_server|(?:extends|:) [^\n]*?(?:[Cc]ontroller|[Ss]ync)"
)
_PLACEHOLDER = re.compile(rb"(?m)^[ \t]*+assert\(\s*false|NotImplemented|is not implemented")
_CONTROLLER_NAME = re.compile(r"(?i)ai_?controller")


class Scripts(Library):
    def __init__(self, resources: Resources) -> None:
        files = resources.files
        paths = (path for name, path in files.items() if name.lower().endswith((".gd", ".cs")))
        super().__init__(paths, resources.tree)
        self.resources = resources
        self.of = cache(self._class_of)
        self.may_hold = cache(self._may_hold)
        self._script_role = cache(self._read_role)
        self._stand_ins: dict[str, Path] = {}
        if not any(name.endswith(f"{addon.ADDON}sync.gd") for name in files):
            for name in addon.SCRIPTS.keys() - files.keys():
                self._stand_ins[name] = resources.root / name
                self.add(resources.root / name, addon.SCRIPTS[name])
            self.paths += sorted(self._stand_ins.values())

    @cached_property
    def addon_sync(self) -> Class | None:
        """This project's own copy of the addon's Sync node, if it is there."""
        path = self.resources.resolve(f"{addon.ADDON}sync.gd")
        return self.main_class(path) if path else None

    @cached_property
    def edited_plugin(self) -> Line | None:
        """The plugin's C# file, if this copy of it does not use the addon's names for tensors."""
        path = self.resources.resolve(f"{addon.ADDON}onnx/csharp/ONNXInference.cs")
        if (script := self.main_class(path) if path else None) is None:
            return None
        nodes = (node for function in script.all_functions() for node in function.nodes)
        texts = {node.value for node in nodes if isinstance(node, Literal)}
        return None if texts >= addon.TENSOR_NAMES else Line.of(script)

    def is_in_addon(self, path: Path) -> bool:
        return addon.ADDON in self.resources.name_of(path)

    def mention(self, text: str) -> bool:
        return any(not self.is_stock(path) for path in self.containing(text))

    def find(self, name: str, user: Class) -> Class | None:
        if name.endswith(".gd") or "://" in name:
            return self.of(self.resources.locate(user.path, name))
        return super().find(name, user)

    def defines(self, script: Class | None, function: str) -> bool:
        """The addon's placeholder does not count, but what a project wrote in its place does."""
        if (found := self.function(script, function)) is None:
            return False
        is_placeholder = not found[1].body or _PLACEHOLDER.search(found[1].source)
        return not (is_placeholder and self.is_in_addon(found[0].path))

    def is_stock(self, path: Path) -> bool:
        """Whether it is a file of the addon in which the project has written no controller."""
        script = self.main_class(path) if _CONTROLLER_NAME.search(path.stem) else None
        is_own = script and any(self.defines(script, f) for f in ("get_obs", "get_action_space"))
        return self.is_in_addon(path) and not is_own

    def is_addons_code(self, script: Class) -> bool:
        """Some projects work on a copy of Sync among their own scripts."""
        is_copy = MODEL_PATH in script.variables and "connect_to_server" in script.functions
        return is_copy or self.is_in_addon(script.path)

    def may_change_children(self, name: str, script: Class | None) -> bool:
        """Which node a call acts on cannot always be told, so its function naming one is enough."""
        own = self.lineage(script)
        words = _folded(name.encode())
        for call in ("add_child", "AddChild", "remove_child", "queue_free", "QueueFree"):
            calling = self.containing(call) if words else []
            naming = [path for path in calling if words in _folded(self.source(path))]
            found = self.functions([*naming, *(item.path for item in own)], call)
            if any(owner in own or words in _folded(function.source) for owner, function in found):
                return True
        return False

    def role(self, name: str, node: SceneNode) -> Role | None:
        if not node.script:  # It may come from a scene that is not there.
            return _role_without_script(name, node) if MODEL_PATH in node.properties else None
        if not self.may_hold(node.script, _ROLE_WORDS):
            return "controller" if node.in_agent_group else None
        script = self.of(node.script)
        if role := self._script_role(script, "" if script else node.script):
            return role
        if node.in_agent_group:
            return "controller"
        is_unread = script is None or "." in self.engine_base(script)
        return _role_without_script(name, node) if is_unread else None

    def _may_hold(self, script: str, words: re.Pattern[bytes]) -> bool:
        """False only for a script that is sure not to matter, and so need not be parsed."""
        path = None if "\n" in script else self.resources.resolve(script)
        if path is None or self.is_in_addon(path) or not self.source(path):
            return bool(script)
        return self.may_inherit(path, words)

    def _class_of(self, script: str) -> Class | None:
        """The class behind a `res://` path, or behind the source of a built-in script."""
        if "\n" in script:
            self.add(path := self.resources.root / f"built-in {hash(script):x}.gd", script)
            return self.main_class(path)
        found = self.resources.resolve(script) or self._stand_ins.get(script.removeprefix("res://"))
        return self.main_class(found) if found else None

    def _read_role(self, script: Class | None, absent_path: str) -> Role | None:
        absent = Path(self.engine_base(script) if script else absent_path).stem
        own = list(filter(self.is_addons_code, self.lineage(script)))
        in_addon = [item.path.stem if self.is_in_addon(item.path) else "sync" for item in own]
        if any(stem.lower() == "sync" for stem in (*in_addon, absent)):
            return "sync"
        is_named = any(map(_CONTROLLER_NAME.search, (*in_addon, absent)))
        return "controller" if is_named or self.function(script, "get_action_space") else None


def _folded(text: bytes) -> bytes:
    return text.replace(b"_", b"").lower()


def _role_without_script(name: str, node: SceneNode) -> Role | None:
    """Judge by what the scene sets. Sync is a plain `Node`; a controller is 2D or 3D."""
    has_addon_property = bool({MODEL_PATH, "policy_name"} & node.properties.keys())
    is_named_sync = name == "Sync" and node.node_type in ("Node", "")
    if is_named_sync or (node.node_type == "Node" and has_addon_property):
        return "controller" if "policy_name" in node.properties else "sync"
    return "controller" if has_addon_property or _CONTROLLER_NAME.search(name) else None
