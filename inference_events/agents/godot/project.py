"""Every agent in every scene of a project."""

import os
import posixpath
import re
from collections import Counter
from functools import cache, partial
from pathlib import Path, PureWindowsPath

from inference_events.agents.expansion import Expansions
from inference_events.agents.godot.action_space import read_action_space
from inference_events.agents.godot.control import Rules
from inference_events.agents.godot.scenes import Scene, SceneNode, read_scene, unquote
from inference_events.agents.godot.scripts import Role, Scripts, read_source
from inference_events.agents.scan import MAX_OBJECTS, LocatedAgent, Scan, too_many_objects
from inference_events.errors import InputError, Reason
from inference_events.files import MIB, read_text
from inference_events.folders import Project, enclosing_project, is_model_name
from inference_events.records import ActionSpec, Agent, Runtime
from inference_events.runtimes import GODOT_RUNTIME

_DEFAULT_POLICY = "shared_policy"
_SCENE_SUFFIXES = (".tscn", ".scn")
_RUNTIME_PIN = re.compile(r'OnnxRuntime[\w.]*"\s+Version="\[?([0-9][\w.-]{0,40})', re.ASCII)


def scan(project: Project) -> Scan:
    return _Reader(project).scan()


def read_script(path: Path) -> Agent:
    """The agent that a controller script declares, with what its project adds, if it has one."""
    path = path.resolve()
    source = read_source(path)
    project = enclosing_project(path) or Project("godot", path.parent, [str(path)])
    reader = _Reader(project)
    script = path.relative_to(project.root).as_posix()
    action_space = read_action_space(reader.scripts.own_sources(script) or [source], {})
    if action_space is None:
        raise InputError(
            Reason.INVALID_VALUE,
            "has no get_action_space() that returns a dictionary literal",
            "Give the controller that defines it, or list the actions in a spec file.",
        )
    return reader.agent(None, action_space)


class _Reader:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._scan = Scan()
        files = {
            path.relative_to(project.root).as_posix(): path for path in map(Path, project.files)
        }
        self.scripts = Scripts(files, self._scan)
        self._scenes = Expansions(self._scan, self._expand)
        self._node_count = 0
        self._runtime = Runtime(name=GODOT_RUNTIME, version=self._pinned_runtime())
        # Most games are made on Windows, where a path in another letter case works.
        self._files = {name.lower(): path for name, path in files.items()} | files
        self._actions = cache(self._read_actions)

    def scan(self) -> Scan:
        files = self._project.files
        paths = [Path(file) for file in files if file.lower().endswith(_SCENE_SUFFIXES)]
        scenes = {path: self._scenes.get(path) or {} for path in paths}
        syncs = {path: self._with_role(scene, "sync") for path, scene in scenes.items()}
        rules = Rules.of(self.scripts, [sync for found in syncs.values() for sync in found])
        for path, scene in scenes.items():
            with self._scan.surviving(path):
                sync = next(iter(syncs[path]), None)
                self._scan.located_agents += self._agents_in(path, scene, sync, rules)
        models = map(Path, filter(is_model_name, files))
        self._scan.referenced_models.update(p for p in models if self.scripts.mention(p.name))
        return self._scan

    def agent(self, policy: str | None, action_spec: ActionSpec | None) -> Agent:
        addon = self.scripts.addon_sync
        return Agent(
            behavior=policy,
            framework="godot-rl",
            device="cpu",
            runtime=self._runtime,
            action_spec=action_spec,
            has_old_addon=bool(addon) and "action_means_only" not in addon,
        )

    def _expand(self, path: Path) -> Scene:
        scene = read_scene(path, partial(self._instance, path))
        # Any property counts, since scripts export paths of their own and hand them on.
        values = {value for node in scene.values() for value in node.properties.values()}
        references = filter(is_model_name, map(unquote, values))
        self._scan.referenced_models.update(filter(None, map(self._resolve, references)))
        return scene

    def _instance(self, outer: Path, reference: str) -> Scene:
        source = self._source(outer, reference)
        if self._node_count + len(source) > MAX_OBJECTS:
            raise too_many_objects()
        self._node_count += len(source)  # Of the whole project, since every scene is kept.
        return source

    def _source(self, outer: Path, reference: str) -> Scene:
        if not reference.startswith("res://"):
            folder = outer.parent.relative_to(self._project.root).as_posix()
            reference = posixpath.join(folder, reference)
        path = self._resolve(reference)
        is_scene = path is not None and path.suffix.lower() in _SCENE_SUFFIXES
        return (self._scenes.get(path) or {}) if path and is_scene else {}

    def _resolve(self, reference: str) -> Path | None:
        """A path counts from the project's root, not from the scene."""
        name = posixpath.normpath(reference.removeprefix("res://").replace("\\", "/"))
        if not reference or name.startswith("//"):  # Windows would connect to that host.
            return None
        if PureWindowsPath(name).anchor or name.startswith("../"):
            outside = os.path.normpath(self._project.root / name)
            return Path(outside) if is_model_name(name) and os.path.isfile(outside) else None
        return self._files.get(name) or self._files.get(name.lower())

    def _agents_in(
        self, path: Path, scene: Scene, sync: SceneNode | None, rules: Rules
    ) -> list[LocatedAgent]:
        controllers = self._with_role(scene, "controller")
        is_spawned = sync is not None and not controllers
        if is_spawned:
            # A scene with a model and no controller in sight is normal: scripts spawn them.
            controllers = self._spawned(path, scene) or [SceneNode("")]
        counts = Counter(
            (self._agent_of(node), choice)
            for node in controllers
            if (choice := rules.choose(node, sync))
        )
        return [
            LocatedAgent(
                agent=agent,
                location=path,
                agent_count=None if is_spawned else count,
                model_path=self._resolve(choice.model_reference),
                is_base=path in self._scenes.instanced,
                **choice._asdict(),
            )
            for (agent, choice), count in counts.items()
        ]

    def _agent_of(self, controller: SceneNode) -> Agent:
        actions = self._actions(controller.script, tuple(controller.properties.items()))
        return self.agent(controller.text("policy_name") or _DEFAULT_POLICY, actions)

    def _with_role(self, scene: Scene, role: Role) -> list[SceneNode]:
        return [node for node in scene.values() if self.scripts.role(node) == role]

    def _spawned(self, path: Path, scene: Scene) -> list[SceneNode]:
        """The controllers in scenes that this one holds in its properties, at any remove."""
        found: list[SceneNode] = []
        scenes = [scene]
        seen: set[str] = set()
        for outer in scenes:
            held = {name for node in outer.values() for name in node.held_scenes.values()}
            for name in sorted(held - seen):
                scenes.append(self._source(path, name))
                found += self._with_role(scenes[-1], "controller")
            seen |= held
        return found

    def _read_actions(self, script: str, values: tuple[tuple[str, str], ...]) -> ActionSpec | None:
        return read_action_space(self.scripts.own_sources(script), dict(values))

    def _pinned_runtime(self) -> str | None:
        for path in map(Path, self._project.files):
            if path.suffix.lower() == ".csproj" and path.parent == self._project.root:
                with self._scan.surviving(path):
                    if match := _RUNTIME_PIN.search(read_text(path, MIB)):
                        return match[1]
        return None
