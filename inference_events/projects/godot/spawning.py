"""The controllers that a scene's scripts spawn, from other scenes or with `.new()`."""

import re
from functools import cache, partial

from inference_events.projects.godot.game import Game
from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.godot.scenes import SceneNode
from inference_events.projects.godot.scripts import Scripts
from inference_events.projects.scripts import syntax as s

_SPAWNING_WORDS = re.compile(rb"[lL]oad[(<]|\.new\(|\bnew ")


def spawned_controllers(game: Game, *roots: SceneNode) -> list[PlacedNode]:
    """At any remove. A scene with a Sync of its own is another level, and is not spawned."""
    scripts = game.scripts
    sources_of = cache(partial(_sources, scripts))
    found: list[PlacedNode] = []
    pending, seen = list(roots), set(roots)
    while pending:
        node = pending.pop()
        held = [item for items in node.resources.values() for item in items]
        names = [item for item in held if isinstance(item, str) and item.endswith(".tscn")]
        if scripts.may_hold(node.script, _SPAWNING_WORDS):
            for script in scripts.lineage(scripts.of(node.script)):
                names += sources_of(script)
        spawned = [item for item in map(game.load, names) if item and item not in seen]
        spawned = [item for item in dict.fromkeys(spawned) if not game.with_role(item, "sync")]
        found += (placed for item in spawned for placed in game.with_role(item, "controller"))
        inner = [*spawned, *(item for item in node.children.values() if item not in seen)]
        seen.update(inner)
        pending += reversed(inner)
    return found


def _sources(scripts: Scripts, script: s.Class) -> list[str]:
    """The scenes that a script loads, and the scripts that it makes objects of."""
    if scripts.is_in_addon(script.path):
        return []
    values = tuple(variable.value for variable in script.variables.values())
    names = []
    for node in (*s.walk(values), *(n for item in script.all_functions() for n in item.nodes)):
        match node:
            case s.Call(name="load" | "preload" | "Load", arguments=(s.Literal(value=str(path)),)):
                if path.endswith((".tscn", ".gd")) or path.startswith("uid://"):
                    names.append(path)
            case s.Call(name="new", owner=s.Name(name=name)) | s.New(call=s.Call(name=name)):
                made = scripts.find(name, script)
                if made and not made.outer and scripts.defines(made, "get_action_space"):
                    names.append(f"res://{scripts.resources.name_of(made.path)}")
    return [scripts.resources.locate(script.path, name) for name in names]
