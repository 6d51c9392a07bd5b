"""Every agent in every scene of a project."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from inference_events.files import DISK
from inference_events.files.folders import Project, enclosing_project, is_model_name
from inference_events.files.limits import MIB
from inference_events.models.runtimes import GODOT_RUNTIME
from inference_events.projects.godot.build import Build
from inference_events.projects.godot.controllers import Controllers
from inference_events.projects.godot.game import SCENE_SUFFIXES, Game
from inference_events.projects.godot.headless.program import Godot
from inference_events.projects.godot.locating import Locator
from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.godot.scenes import Scene, SceneNode
from inference_events.projects.godot.spawning import spawned_controllers
from inference_events.projects.godot.stages import Seat, Stage
from inference_events.projects.scan import Scan
from inference_events.projects.scripts.library import MAX_SCRIPT_BYTES
from inference_events.records import Agent, Runtime
from inference_events.records.errors import InputError, Reason

MAX_CONTROLLERS = 100_000

_RUNTIME_PIN = re.compile(r'OnnxRuntime[\w.]*"\s+Version="\[?([0-9][\w.-]{0,40})', re.ASCII)


def scan(project: Project, *, with_layouts: bool = False, engine: Godot | None = None) -> Scan:
    return _Reader(project).scan(with_layouts, engine)


def read_script(path: Path) -> Agent:
    """The agent that a controller script declares, with what its project adds, if it has one."""
    DISK.read_text(path, MAX_SCRIPT_BYTES)  # So that a fault of the file is named as such.
    path = Path(DISK.real_path(path))
    reader = _Reader(enclosing_project(path) or Project("godot", path.parent, [str(path)]))
    placed = PlacedNode(SceneNode(script=f"res://{reader.resources.name_of(path)}"))
    answers = reader.controllers.answers(placed, is_whole=False)
    agent = reader.controllers.agent(placed.node, answers)
    if agent.action_spec is None:
        error = InputError(
            Reason.INVALID_VALUE,
            "has no get_action_space() whose dictionary can be worked out without running it",
            "Give the controller that defines it, or list the actions in a spec file.",
        )
        doubt = agent.actions_line
        error.line = doubt.line if doubt and doubt.file == str(path) else None
        raise error
    return agent.model_copy(update={"behavior": None})


class _Reader:
    def __init__(self, project: Project) -> None:
        self._scan = Scan()
        self._game = Game(project, self._scan)
        self.resources = self._game.resources
        self._count = 0
        runtime = Runtime(name=GODOT_RUNTIME, version=self._pinned_runtime())
        self.controllers = Controllers(self._game, runtime)

    def scan(self, with_layouts: bool, engine: Godot | None) -> Scan:
        files = self.resources.files
        paths = [path for name, path in files.items() if name.lower().endswith(SCENE_SUFFIXES)]
        own = [path for path in paths if not self.resources.is_in_an_addon(path)]
        stages = self._stages(own)
        # Addons bring tests and demos. A fault in those counts only if the game instances them.
        errors, unread = self._scan.errors.copy(), self._scan.unread.copy()
        stages += self._stages(sorted(set(paths) - set(own)))
        self._scan.errors, self._scan.unread = errors, unread
        locator = Locator(self._game, self.controllers, stages, with_layouts=with_layouts)
        self._locate(locator, stages)
        if engine:
            from inference_events.projects.godot.headless.stages import as_run

            stages = as_run(engine, self._game, stages, self._scan.locations)
            self._locate(locator, stages)
        if with_layouts:
            self._scan.presences = [item for stage in stages for item in locator.presences(stage)]
        self._scan.idle_agents = partial(locator.idle_agents, stages)
        Build(self._game).place(self._scan)
        self._note_references()
        scripts = self._game.scripts
        for path, error in scripts.errors.items():
            if scripts.is_in_addon(path) or not self.resources.is_in_an_addon(path):
                self._scan.fail(path, error)
        return self._scan

    def _locate(self, locator: Locator, stages: list[Stage]) -> None:
        self._scan.located_agents = []
        for stage in stages:
            with self._scan.surviving(stage.path):
                is_base = stage.path in self._game.scenes.instanced
                self._scan.located_agents += (
                    replace(located, is_base=is_base) for located in locator.agents(stage)
                )

    def _stages(self, paths: list[Path]) -> list[Stage]:
        stages = []
        for path in paths:
            with self._scan.surviving(path):
                if scene := self._game.scenes.get(path):
                    stages.append(self._stage(path, scene))
        return stages

    def _stage(self, path: Path, scene: Scene) -> Stage:
        game, root = self._game, scene.root
        # Of the whole project, since every scene is kept.
        count = game.count_below(root, "controller") + game.count_below(root, "sync")
        if self._count + count > MAX_CONTROLLERS:
            problem = f"brings the project's controllers to more than {MAX_CONTROLLERS:,}"
            raise InputError(Reason.TOO_LARGE, problem, "Spawn them from a script instead.")
        self._count += count
        sync = next(iter(game.with_role(root, "sync")), None)
        controllers = game.with_role(root, "controller")
        is_spawned = sync is not None and not controllers
        if is_spawned:
            # A scene with a model and no controller in sight is normal: scripts spawn them.
            mains = self._mains_under(path)
            controllers = [item for main in mains for item in game.with_role(main, "controller")]
            controllers += spawned_controllers(game, root, *mains)
            controllers = controllers or [PlacedNode(SceneNode())]
        return Stage(path, scene, sync, [Seat(placed, is_spawned) for placed in controllers])

    def _mains_under(self, path: Path) -> list[SceneNode]:
        """The Sync of an autoload drives the agents of the main scene."""
        names = self.resources.main_scenes.values() if path in self.resources.autoloaded else ()
        return list(filter(None, map(self._game.load, names)))

    def _note_references(self) -> None:
        models = [path for name, path in self.resources.files.items() if is_model_name(name)]
        for name in self.resources.files if models else ():
            if name.lower().endswith(".tres"):
                self._game.load(f"res://{name}")
        located = (item.model_path for item in self._scan.located_agents)
        self._scan.referenced_models.update(filter(None, located))
        mentioned = (path for path in models if self._game.scripts.mention(path.name))
        self._scan.referenced_models.update(mentioned)

    def _pinned_runtime(self) -> str | None:
        for name in self.resources.csharp_projects:
            with self._scan.surviving(path := self.resources.files[name]):
                if match := _RUNTIME_PIN.search(self.resources.tree.read_text(path, MIB)):
                    return match[1]
        return None
