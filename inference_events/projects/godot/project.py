"""Every agent in every scene of a project."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from inference_events.files import DISK
from inference_events.files.folders import Project, enclosing_project, is_model_name
from inference_events.files.limits import MIB
from inference_events.models.runtimes import GODOT_RUNTIME
from inference_events.projects.expansion import Expansions
from inference_events.projects.godot import addon
from inference_events.projects.godot.control import Rules
from inference_events.projects.godot.controllers import Controllers
from inference_events.projects.godot.engine import Game
from inference_events.projects.godot.layouts import Layouts
from inference_events.projects.godot.locating import Locator, Stage
from inference_events.projects.godot.model_paths import ModelPaths
from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.godot.resources import Resources
from inference_events.projects.godot.scenes import Scene, SceneNode, read_scene
from inference_events.projects.godot.scripts import Role, Scripts
from inference_events.projects.godot.spawning import Spawning
from inference_events.projects.godot.surroundings import Surroundings
from inference_events.projects.scan import Scan
from inference_events.projects.scripts.library import MAX_SCRIPT_BYTES
from inference_events.records import Agent, Runtime
from inference_events.records.errors import InputError, Reason, reading

MAX_CONTROLLERS = 100_000

_SCENE_SUFFIXES = (".tscn", ".scn")
_RUNTIME_PIN = re.compile(r'OnnxRuntime[\w.]*"\s+Version="\[?([0-9][\w.-]{0,40})', re.ASCII)


def scan(project: Project, *, with_layouts: bool = False) -> Scan:
    return _Reader(project).scan(with_layouts)


def read_script(path: Path) -> Agent:
    """The agent that a controller script declares, with what its project adds, if it has one."""
    DISK.read_text(path, MAX_SCRIPT_BYTES)  # So that a fault of the file is named as such.
    path = Path(DISK.real_path(path))
    reader = _Reader(enclosing_project(path) or Project("godot", path.parent, [str(path)]))
    placed = PlacedNode(SceneNode(script=f"res://{reader.resources.name_of(path)}"))
    agent = reader.controllers.agent(placed, reader.controllers.answers(placed, is_whole=False))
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


def _is_in_an_addon(name: str) -> bool:
    return name.startswith("addons/")


class _Reader:
    def __init__(self, project: Project) -> None:
        self._scan = Scan()
        self.resources = Resources(project)
        self.scripts = Scripts(self.resources)
        self._scenes = Expansions(self._scan, self._expand)
        self._count = 0
        self._game = Game(self.scripts, cache(self._load), cache(self._autoload))
        runtime = Runtime(name=GODOT_RUNTIME, version=self._pinned_runtime())
        self.controllers = Controllers(self._game, runtime)
        self._role_count = cache(self._count_role)

    def scan(self, with_layouts: bool) -> Scan:
        files = self.resources.files
        paths = [path for name, path in files.items() if name.lower().endswith(_SCENE_SUFFIXES)]
        own = [path for path in paths if not _is_in_an_addon(self.resources.name_of(path))]
        stages = self._stages(own)
        # Addons bring tests and demos. A fault in those counts only if the game instances them.
        errors, unread = self._scan.errors.copy(), self._scan.unread.copy()
        stages += self._stages(sorted(set(paths) - set(own)))
        self._scan.errors, self._scan.unread = errors, unread
        rules = Rules.of(self.scripts, [stage.sync.node for stage in stages if stage.sync])
        surroundings = Surroundings(self.scripts, self._role_count)
        layouts = Layouts(self.scripts, surroundings) if with_layouts else None
        model_paths = ModelPaths(self._game)
        locator = Locator(self.resources, self.controllers, rules, model_paths, stages, layouts)
        for stage in stages:
            with self._scan.surviving(stage.path):
                is_base = stage.path in self._scenes.instanced
                self._scan.located_agents += (
                    replace(located, is_base=is_base) for located in locator.agents(stage)
                )
        self._scan.idle_agents = partial(locator.idle_agents, stages)
        self._note_references()
        for path, error in self.scripts.errors.items():
            if self.scripts.is_in_addon(path) or not _is_in_an_addon(self.resources.name_of(path)):
                self._scan.fail(path, error)
        return self._scan

    def _stages(self, paths: list[Path]) -> list[Stage]:
        stages = []
        for path in paths:
            with self._scan.surviving(path):
                if scene := self._scenes.get(path):
                    stages.append(self._stage(path, scene))
        return stages

    def _stage(self, path: Path, scene: Scene) -> Stage:
        # Of the whole project, since every scene is kept.
        count = self._role_count(scene.root, "controller") + self._role_count(scene.root, "sync")
        if self._count + count > MAX_CONTROLLERS:
            problem = f"brings the project's controllers to more than {MAX_CONTROLLERS:,}"
            raise InputError(Reason.TOO_LARGE, problem, "Spawn them from a script instead.")
        self._count += count
        sync = next(iter(self._with_role(scene.root, "sync")), None)
        controllers = self._with_role(scene.root, "controller")
        is_spawned = sync is not None and not controllers
        if is_spawned:
            # A scene with a model and no controller in sight is normal: scripts spawn them.
            spawned = Spawning(self._game, self._with_role).controllers(scene.root)
            controllers = spawned or [PlacedNode(SceneNode())]
        return Stage(path, scene, sync, controllers, is_spawned)

    def _with_role(self, root: SceneNode, role: Role) -> list[PlacedNode]:
        found, pending = [], [PlacedNode(root)]
        while pending:
            placed = pending.pop()
            if self.scripts.role(placed.name, placed.node) == role:
                found.append(placed)
            if self._role_count(placed.node, role):
                pending += reversed(placed.children())
        return found

    def _count_role(self, node: SceneNode, role: Role) -> int:
        """How many nodes below this one have the role."""
        return sum(
            (self.scripts.role(name, child) == role)
            + (self._role_count(child, role) if child.children else 0)
            for name, child in node.children.items()
        )

    def _expand(self, path: Path) -> Scene:
        scene = read_scene(
            self.resources.tree, path, partial(self.resources.locate, path), self._source
        )
        self._note_models(scene)
        return scene

    def _source(self, reference: str) -> SceneNode | None:
        path = self.resources.resolve(reference)
        if path is None or path.suffix.lower() not in _SCENE_SUFFIXES:
            return addon.SCENES.get(reference.removeprefix("res://"))
        scene = self._scenes.get(path)
        return scene and scene.root

    def _load(self, reference: str) -> SceneNode | None:
        """What a script gets for a path: a scene, a resource, or a node with that script."""
        path = self.resources.resolve(reference)
        if path and path.suffix.lower() in (".gd", ".cs"):
            return SceneNode(script=reference)
        if path and path.suffix.lower() == ".tres":
            with suppress(InputError), reading(path):  # It then only leaves a value unknown.
                return self._expand(path).root
            return None
        return self._source(reference)

    def _autoload(self, name: str) -> PlacedNode | None:
        node = self._game.load(self.resources.autoloads.get(name, ""))
        return PlacedNode(node, name) if node else None

    def _note_models(self, scene: Scene) -> None:
        """Any property counts, since scripts export paths of their own and hand them on."""
        paths = filter(None, map(self.resources.resolve, scene.texts))
        self._scan.referenced_models.update(path for path in paths if is_model_name(path.name))

    def _note_references(self) -> None:
        models = [path for name, path in self.resources.files.items() if is_model_name(name)]
        for name in self.resources.files if models else ():
            if name.lower().endswith(".tres"):
                self._game.load(f"res://{name}")
        located = (item.model_path for item in self._scan.located_agents)
        self._scan.referenced_models.update(filter(None, located))
        self._scan.referenced_models.update(p for p in models if self.scripts.mention(p.name))

    def _pinned_runtime(self) -> str | None:
        for name, path in self.resources.files.items():
            if name.lower().endswith(".csproj") and "/" not in name:
                with self._scan.surviving(path):
                    if match := _RUNTIME_PIN.search(self.resources.tree.read_text(path, MIB)):
                        return match[1]
        return None
