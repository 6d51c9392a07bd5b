"""The controllers that a scene's scripts spawn, from other scenes or with `.new()`."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from inference_events.projects.godot.engine import Game
from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.godot.scenes import SceneNode
from inference_events.projects.godot.scripts import Role
from inference_events.projects.scripts import syntax as s

_SPAWNING_WORDS = re.compile(rb"[lL]oad[(<]|\.new\(|\bnew ")


class Spawning:
    def __init__(
        self, game: Game, with_role: Callable[[SceneNode, Role], list[PlacedNode]]
    ) -> None:
        self._game = game
        self._with_role = with_role
        self._sources_of = cache(self._read_sources)

    def controllers(self, root: SceneNode) -> list[PlacedNode]:
        """At any remove. A scene with a Sync of its own is another level, and is not spawned."""
        scripts = self._game.scripts
        found: list[PlacedNode] = []
        pending, seen = [root], {root}
        while pending:
            node = pending.pop()
            held = [item for items in node.resources.values() for item in items]
            names = [item for item in held if isinstance(item, str) and item.endswith(".tscn")]
            if scripts.may_hold(node.script, _SPAWNING_WORDS):
                for script in scripts.lineage(scripts.of(node.script)):
                    names += self._sources_of(script)
            spawned = [item for item in map(self._game.load, names) if item and item not in seen]
            spawned = [item for item in dict.fromkeys(spawned) if not self._with_role(item, "sync")]
            found += (placed for item in spawned for placed in self._with_role(item, "controller"))
            inner = [*spawned, *(item for item in node.children.values() if item not in seen)]
            seen.update(inner)
            pending += reversed(inner)
        return found

    def _read_sources(self, script: s.Class) -> list[str]:
        """The scenes that a script loads, and the scripts that it makes objects of."""
        scripts = self._game.scripts
        values = tuple(variable.value for variable in script.variables.values())
        nodes = (*s.walk(values), *(n for item in script.all_functions() for n in item.nodes))
        if scripts.is_in_addon(script.path):
            return []
        names = (name for node in nodes for name in self._named_by(node, script))
        return [scripts.resources.locate(script.path, name) for name in names]

    def _named_by(self, node: s.Node, script: s.Class) -> Iterator[str]:
        scripts = self._game.scripts
        match node:
            case s.Call(name="load" | "preload" | "Load", arguments=(s.Literal(value=str(path)),)):
                if path.endswith((".tscn", ".gd")) or path.startswith("uid://"):
                    yield path
            case s.Call(name="new", owner=s.Name(name=name)) | s.New(call=s.Call(name=name)):
                made = scripts.find(name, script)
                if made and not made.outer and scripts.defines(made, "get_action_space"):
                    yield f"res://{scripts.resources.name_of(made.path)}"
