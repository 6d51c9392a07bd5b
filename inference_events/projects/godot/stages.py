"""A scene with its Sync node and its controllers, as saved or as the engine showed them."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from inference_events.projects.godot.headless.sightings import SceneRun, Sighting
from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.godot.scenes import Scene, SceneNode


class Seat(NamedTuple):
    placed: PlacedNode
    # It is not in the scene's file.
    is_spawned: bool
    sighting: Sighting | None = None

    @property
    def node(self) -> SceneNode:
        return (
            self.sighting.node.applied_to(self.placed.node) if self.sighting else self.placed.node
        )

    @property
    def is_guess(self) -> bool:
        """A script of the scene can spawn it, but nothing shows how many it does."""
        return self.is_spawned and not self.sighting


@dataclass
class Stage:
    path: Path
    scene: Scene
    sync: PlacedNode | None
    seats: list[Seat]
    run: SceneRun | None = None

    @cached_property
    def scripted(self) -> list[PlacedNode]:
        root = PlacedNode(self.scene.root)
        return [placed for placed in (root, *root.descendants()) if placed.node.script]

    @property
    def sync_node(self) -> SceneNode | None:
        node = self.sync.node if self.sync else None
        return self.run.sync.applied_to(node) if node and self.run and self.run.sync else node

    def line_of(self, placed: PlacedNode) -> int | None:
        """That of the node's section, or else of the instance that brings it."""
        paths = (placed.path[:length] for length in range(len(placed.path), -1, -1))
        return next(filter(None, map(self.scene.lines.get, paths)), None)

    def as_run(self, run: SceneRun) -> Self:
        """A controller that did not show itself may do so in another match, and so stays."""
        seen = list(map(self._seat, run.sightings))
        found = {*(seat.placed for seat in seen), *map(self._saved, run.bystanders)}
        scripts = {seat.placed.node.script for seat in seen} | ({""} if seen else set())
        unseen = [
            seat
            for seat in self.seats
            if not (seat.placed.node.script in scripts if seat.is_spawned else seat.placed in found)
        ]
        sync = self.sync or (PlacedNode(SceneNode(script=run.sync.script)) if run.sync else None)
        return replace(self, sync=sync, seats=[*seen, *unseen], run=run)

    def _saved(self, node_path: str) -> PlacedNode | None:
        return PlacedNode(self.scene.root).find(node_path)

    def _seat(self, sighting: Sighting) -> Seat:
        saved = self._saved(sighting.node.path)
        if saved and any(saved == seat.placed for seat in self.seats):
            return Seat(saved, False, sighting)
        script = sighting.node.script
        alike = (seat.placed for seat in self.seats if seat.placed.node.script == script)
        return Seat(next(alike, None) or PlacedNode(SceneNode(script=script)), True, sighting)
