"""What Godot gives a script: the scene's values, its other nodes, resources and autoloads."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from inference_events.projects.godot import startup
from inference_events.projects.godot.game import Game
from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.godot.scenes import SceneNode
from inference_events.projects.scripts import containers, gdscript
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.evaluator import Evaluator
from inference_events.projects.scripts.flow import Frame
from inference_events.projects.scripts.objects import Arguments, Doubt, Slot
from inference_events.projects.scripts.state import UNSET, Unset
from inference_events.projects.scripts.values import Array, Instance, Line, Unknown, Value, array

_CHILDREN = object()
_PLAIN_TYPES = ("var", "int", "float", "bool", "String", "StringName", "NodePath")
# Types of the engine that no other of its types extends.
_FINAL_TYPE = re.compile(r"(RayCast|ShapeCast|Area|Marker|CollisionShape)[23]D")
_MOVES_ITSELF = re.compile(rb"(\s|self\.)(queue_free|free|reparent|add_sibling)\(")
_LOADERS = ("", "GD", "ResourceLoader")
_read_value = lru_cache(maxsize=4096)(gdscript.read_value)


class Engine(Evaluator):
    """`is_whole` is False for a scene that others complete, where an empty export means little."""

    def __init__(self, game: Game, doubts: Mapping[Slot, Doubt], *, is_whole: bool) -> None:
        super().__init__(game.scripts, doubts)
        self._game = game
        self._is_whole = is_whole
        self._held: Iterator[str | SceneNode] = iter(())
        self.instances: dict[PlacedNode, Instance] = {}
        # The scene's values that were asked for, and could be read.
        self.consulted: list[tuple[PlacedNode, str]] = []

    def instance(self, placed: PlacedNode) -> Instance:
        if placed not in self.instances:
            self.instances[placed] = Instance(self._game.scripts.of(placed.node.script), placed)
        return self.instances[placed]

    def saved(self, owner: Instance, variable: s.Variable, line: Line) -> Value | Unset:
        placed = owner.host
        if not isinstance(placed, PlacedNode) or owner.script is None:
            return UNSET
        value = self._saved(placed, variable, Frame(owner, owner.script, line.path), line)
        if not isinstance(value, Unknown):
            self.consulted.append((placed, variable.name))
        return value

    def _saved(
        self, placed: PlacedNode, variable: s.Variable, frame: Frame, line: Line
    ) -> Value | Unset:
        spelling = placed.node.properties.get(variable.name)
        if spelling is None:
            is_export = "export" in variable.marks or variable.attributes
            is_link = variable.type_name not in ("", *_PLAIN_TYPES)
            return Unknown(line) if is_export and is_link and not self._is_whole else UNSET
        self._held = iter(placed.node.resources.get(variable.name, ()))
        value = self.value_apart(_read_value(spelling), frame)
        if isinstance(value, Unknown):
            return Unknown(line)
        is_link = "NodePath(" in spelling and variable.type_name not in ("", "var", "NodePath")
        return self._linked(placed, value, line) if is_link else value

    def _linked(self, placed: PlacedNode, value: Value, line: Line) -> Value:
        if isinstance(value, Array) and isinstance(items := self.state.content(value), tuple):
            return array(tuple(self._linked(placed, item, line) for item in items))
        return self._node(placed.find(value) if value and isinstance(value, str) else None, line)

    def _node(self, placed: PlacedNode | None, line: Line) -> Value:
        return self.instance(placed) if placed else Unknown(line)

    def _resource(self, source: str | SceneNode, line: Line) -> Value:
        if isinstance(source, str) and source.endswith((".gd", ".cs")):
            script = self._game.scripts.of(source)
            return self.class_of(script) if script else Unknown(line)
        if isinstance(source, str):
            node = self._game.load(source) if source.endswith(".tres") else None
            return self._node(PlacedNode(node) if node else None, line)
        return self.instance(PlacedNode(source))

    def engine_name(self, this: Instance, name: str, line: Line) -> Value:
        if placed := self._game.autoload(name):
            return self.instance(placed)
        return self.engine_member(this, name, line) if name == "owner" else Unknown(line, name)

    def engine_member(self, owner: Instance, name: str, line: Line) -> Value:
        if name == "owner" and isinstance(owner.host, PlacedNode):
            return self._node(owner.host.owner, line)
        return Unknown(line)

    def is_of_type(self, owner: Value, kind: Value, line: Line) -> Value:
        if isinstance(owner, Instance) and isinstance(owner.host, PlacedNode):
            node = owner.host.node
            name = kind.name if isinstance(kind, Unknown) and node.node_type else ""
            if name and (name == node.node_type or _FINAL_TYPE.fullmatch(name)):
                return name == node.node_type
            if owner.script is None and (node.script or node.is_partial):
                return Unknown(line)
        return super().is_of_type(owner, kind, line)

    def engine_call(
        self, owner: Value, name: str, given: Arguments, type_name: str, frame: Frame, line: Line
    ) -> Value | Unset:
        plain, first = name.replace("_", "").lower(), given.get(0)
        source = owner.name if isinstance(owner, Unknown) else "" if owner is frame.this else None
        if (source, plain) == ("Engine", "iseditorhint"):
            return False
        if plain in ("extresource", "subresource"):
            return self._resource(next(self._held, ""), line)
        if plain in ("globalizepath", "uidtopath", "ensurepath") and source:
            return first
        if plain in ("load", "preload") and source in _LOADERS and isinstance(first, str):
            return self._resource(self._game.resources.locate(frame.path, first), line)
        if not isinstance(owner, Instance):
            return UNSET
        if plain == "call" and isinstance(first, str):
            found = self.library.function(owner.script, first, len(given) - 1)
            rest: Arguments = dict(enumerate(list(given.values())[1:]))
            return self.enter(owner, *found, rest, line) if found else UNSET
        if plain in ("call", "callv") and not isinstance(first, str):
            self.blind_names.update(*(c.functions for c in self.library.lineage(owner.script)))
        if plain == "hasmethod" and self.library.function(owner.script, str(first)):
            return True
        return self._tree_call(owner, plain, first, line)

    def _tree_call(self, owner: Instance, name: str, first: Value, line: Line) -> Value | Unset:
        if name in ("addchild", "removechild"):
            self.state.set(owner, _CHILDREN, Unknown(line))
            if name == "addchild" and isinstance(first, Instance) and not first.host:
                startup.start(self, [first])
            return None
        placed = owner.host
        if not isinstance(placed, PlacedNode):
            return UNSET
        match name:
            case "getnode" | "getnodeornull" if isinstance(first, str):
                autoload = self._game.autoload(first.removeprefix("/root/"))
                return self._node(autoload if first[:1] == "/" else placed.find(first), line)
            case "hasnode" if isinstance(first, str) and placed.find(first):
                return True
            case "findchild":
                named = (item for item in placed.descendants() if item.name == first)
                return self._node(next(named, None), line)
            case "getparent":
                return self._node(placed.parent, line)
            case "getchildren" | "getchildcount" | "getchild":
                children = array(self._children(owner, placed, line))
                if name == "getchildcount":
                    return containers.call(self.state, children, "size", (), line)
                if name == "getchild":
                    return containers.get_item(self.state, children, first, line)
                return children
        return UNSET

    def _children(
        self, owner: Instance, placed: PlacedNode, line: Line
    ) -> tuple[Value, ...] | Unknown:
        is_changed = not isinstance(self.state.get(owner, _CHILDREN), Unset)
        if is_changed or placed.node.is_partial or not placed.node.children:
            return Unknown(line)
        links = (
            key
            for item in (placed.root, *placed.root.descendants())
            for key, value in item.node.properties.items()
            if f'{placed.name}")' in value
        )
        scripts = self._game.scripts
        if any(scripts.may_change_children(name, owner.script) for name in {placed.name, *links}):
            return Unknown(line)
        children = tuple(map(self.instance, placed.children()))
        sources = (scripts.source(c.path) for v in children for c in scripts.lineage(v.script))
        return Unknown(line) if any(map(_MOVES_ITSELF.search, sources)) else children
