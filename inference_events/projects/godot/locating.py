"""A scene's controllers, each with the model that it runs there."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from inference_events.projects.godot.answers import Answer
from inference_events.projects.godot.control import Rules
from inference_events.projects.godot.controllers import Controllers
from inference_events.projects.godot.game import Game
from inference_events.projects.godot.layouts import Layouts
from inference_events.projects.godot.model_paths import ModelPaths
from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.godot.scenes import Scene
from inference_events.projects.scan import LocatedAgent, script_line


@dataclass
class Stage:
    """A scene with its Sync node and its controllers."""

    path: Path
    scene: Scene
    sync: PlacedNode | None
    controllers: list[PlacedNode]
    is_spawned: bool

    @cached_property
    def scripted(self) -> list[PlacedNode]:
        root = PlacedNode(self.scene.root)
        return [placed for placed in (root, *root.descendants()) if placed.node.script]

    def line_of(self, placed: PlacedNode) -> int | None:
        """That of the node's section, or else of the instance that brings it."""
        paths = (placed.path[:length] for length in range(len(placed.path), -1, -1))
        return next(filter(None, map(self.scene.lines.get, paths)), None)


class Locator:
    def __init__(
        self, game: Game, controllers: Controllers, stages: list[Stage], *, with_layouts: bool
    ) -> None:
        self._resources = game.resources
        self._controllers = controllers
        self._rules = Rules.of(game.scripts, [stage.sync.node for stage in stages if stage.sync])
        self._paths = ModelPaths(game)
        self._layouts = Layouts(game) if with_layouts else None
        kinds = {placed.node.script for stage in stages for placed in stage.controllers}
        self._has_one_kind = len(kinds - {""}) == 1

    def agents(self, stage: Stage) -> list[LocatedAgent]:
        syncs = self._path(stage, stage.sync)
        located = (self._one(stage, placed, syncs) for placed in stage.controllers)
        counts = Counter(filter(None, located))
        # Of several kinds of spawned controller, any may be the one that this scene gets.
        is_certain = not stage.is_spawned or len({item.agent for item in counts}) == 1
        found = [
            replace(item, agent_count=None if stage.is_spawned else count, is_certain=is_certain)
            for item, count in counts.items()
        ]
        swapped = list(self._swapped_in(stage, found))
        if swapped:
            found = [item for item in found if item.model_reference or not item.model_line]
        return [*found, *swapped, *self._lacking_on_sync(stage, found, syncs)]

    def idle_agents(self, stages: list[Stage]) -> list[LocatedAgent]:
        """The controllers of each scene that could run a model."""
        return [
            replace(located, agent_count=None if stage.is_spawned else count, is_certain=False)
            for stage in stages
            if stage.sync
            for located, count in Counter(
                self._located(stage, placed, is_whole=not stage.is_spawned)
                for placed in stage.controllers
                if placed.node.script
            ).items()
        ]

    def _located(self, stage: Stage, placed: PlacedNode, *, is_whole: bool) -> LocatedAgent:
        answers = self._controllers.answers(placed, is_whole=is_whole)
        layout = self._layouts.of(placed, answers) if self._layouts else None
        return LocatedAgent(self._controllers.agent(placed, answers), stage.path, layout=layout)

    def _path(self, stage: Stage, placed: PlacedNode | None) -> Answer[str]:
        if placed is None:
            return Answer("", None, is_certain=True)
        is_in_scene = placed is stage.sync or not stage.is_spawned
        return self._paths.of(placed, lambda: stage.scripted if is_in_scene else [])

    def _one(self, stage: Stage, placed: PlacedNode, syncs: Answer[str]) -> LocatedAgent | None:
        """None if the controller has no model in this scene."""
        use = self._rules.use(placed.node, stage.sync.node if stage.sync else None)
        path, holder = self._path(stage, placed), placed
        is_certain = path.is_certain
        if not path.value and use.takes_syncs_model and stage.sync:
            is_certain &= syncs.is_certain
            path, holder = syncs._replace(line=syncs.line or path.line), stage.sync
        reference = path.value or ""
        if not reference and not (stage.sync and (use.needs_model or (use.is_use and path.line))):
            return None
        is_whole = stage.sync is not None and not stage.is_spawned
        model_path = self._resources.resolve(reference)
        # Godot also keeps uids in a cache of its own, which is not in a repository.
        is_certain &= model_path is not None or "uid://" not in reference
        return replace(
            self._located(stage, placed, is_whole=is_whole),
            model_reference=reference,
            model_path=model_path,
            is_use=use.is_use,
            needs_model=use.needs_model and is_certain,
            line=stage.line_of(stage.sync if stage.is_spawned and stage.sync else holder),
            model_line=None if reference else script_line(path.line),
        )

    def _swapped_in(self, stage: Stage, found: list[LocatedAgent]) -> Iterator[LocatedAgent]:
        running = [item for item in found if item.is_use]
        users = {item.agent: item for item in running}
        for reference, script in self._paths.candidates if running else ():
            is_here = any(self._paths.sets_a_path(item, script) for item in stage.scripted)
            is_open = self._has_one_kind and any(item.model_line for item in running)
            path = self._resources.resolve(reference)
            is_new = all(item.model_reference != reference for item in found)
            if (is_here or is_open) and is_new:
                for user in users.values():
                    yield replace(
                        user,
                        model_reference=reference,
                        model_path=path,
                        needs_model=False,
                        is_swapped_in=True,
                        is_certain=len(users) == 1,
                        model_line=None,
                    )

    def _lacking_on_sync(
        self, stage: Stage, found: list[LocatedAgent], syncs: Answer[str]
    ) -> Iterator[LocatedAgent]:
        """Sync loads its own file first, even if each controller has one."""
        reference, needing = syncs.value or "", [item for item in found if item.needs_model]
        if not (
            stage.sync and self._rules.infers(stage.sync.node) and needing and syncs.is_certain
        ):
            return
        is_told = any(item.model_reference == reference for item in needing)
        if not is_told and not self._resources.resolve(reference) and "uid://" not in reference:
            line = stage.line_of(stage.sync)
            yield replace(
                needing[0], model_reference=reference, model_path=None, line=line, is_for_sync=True
            )
