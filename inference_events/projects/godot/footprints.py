"""The part of a scene that an answer rests on. Scenes repeat one agent many times over."""

from collections.abc import Iterable

from inference_events.projects.godot.engine import Engine
from inference_events.projects.godot.nodes import PlacedNode


class Footprint:
    def __init__(self, placed: PlacedNode, ready: Iterable[PlacedNode], engine: Engine) -> None:
        root = placed.root
        # A parent's script may treat its children differently, going by their names.
        self._names = placed.path[min(placed.shared_depth(p) for p in ready if p.root == root) :]
        self._scripts = [item.node.script for item in placed.ancestors()][:1]
        asked: dict[PlacedNode, list[str]] = {item: [] for item in engine.instances}
        for item, name in engine.consulted:
            asked[item].append(name)
        self._facts = [
            (placed.path_to(item), names, _facts(item, names))
            for item, names in asked.items()
            if item.root == root
        ]

    def fits(self, placed: PlacedNode) -> bool:
        """Whether the same code would meet the same scene around this other node."""
        has_names = placed.path[len(placed.path) - len(self._names) :] == self._names
        has_parent = [item.node.script for item in placed.ancestors()][:1] == self._scripts
        facts = (_facts(placed.find(path), names) == old for path, names, old in self._facts)
        return has_names and has_parent and all(facts)


def _facts(placed: PlacedNode | None, names: list[str]) -> object:
    if placed is None:
        return None
    node = placed.node
    values = [(node.properties.get(name), node.resources.get(name)) for name in names]
    return node.script, node.node_type, list(node.children), values
