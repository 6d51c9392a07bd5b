"""A node in its place in a scene, from where a script's node paths lead to others."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile

from inference_events.projects.expansion import depth_first
from inference_events.projects.godot.scenes import SceneNode

_MAX_SEARCHED = 10_000


@dataclass(frozen=True)
class PlacedNode:
    node: SceneNode
    name: str = ""
    parent: "PlacedNode | None" = None
    # The names on the way down from the scene's root.
    path: tuple[str, ...] = field(default=(), compare=False)

    def child(self, name: str) -> "PlacedNode | None":
        node = self.node.children.get(name)
        return PlacedNode(node, name, self, (*self.path, name)) if node else None

    def children(self) -> list["PlacedNode"]:
        return list(filter(None, map(self.child, self.node.children)))

    def ancestors(self) -> Iterator["PlacedNode"]:
        placed = self.parent
        while placed:
            yield placed
            placed = placed.parent

    def descendants(self) -> Iterator["PlacedNode"]:
        return islice(depth_first(self, PlacedNode.children), 1, _MAX_SEARCHED + 1)

    @property
    def root(self) -> "PlacedNode":
        return self.parent.root if self.parent else self

    @property
    def owner(self) -> "PlacedNode | None":
        return next((item for item in self.ancestors() if item.node.is_scene_root), None)

    @property
    def ready_order(self) -> tuple[float, ...]:
        """Godot readies a node after its children, and siblings in their order."""
        chain = [self, *self.ancestors()][::-1]
        places = (list(p.parent.node.children).index(p.name) for p in chain if p.parent)
        return (*places, float("inf"))

    def shared_depth(self, other: "PlacedNode") -> int:
        """How many names the two paths start with alike."""
        return len(list(takewhile(bool, map(str.__eq__, self.path, other.path))))

    def path_to(self, other: "PlacedNode") -> str:
        depth = self.shared_depth(other)
        return "/".join([".."] * (len(self.path) - depth) + list(other.path[depth:]))

    def find(self, node_path: str) -> "PlacedNode | None":
        placed: PlacedNode | None = None if node_path.startswith("/") else self
        for step in node_path.split("/"):
            if placed and step not in (".", ""):
                placed = placed._step(step)
        return placed

    def _step(self, step: str) -> "PlacedNode | None":
        if step == "..":
            return self.parent
        if not step.startswith("%"):
            return self.child(step)
        for root in filter(None, (self if self.node.is_scene_root else None, self.owner)):
            for placed in root.descendants():
                is_unique = placed.node.text("unique_name_in_owner") == "true"
                if placed.name == step[1:] and is_unique and placed.owner == root:
                    return placed
        return None
