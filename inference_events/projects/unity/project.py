"""Every agent in every scene and prefab of a project."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path

from inference_events.files import DISK
from inference_events.files.folders import Project, enclosing_project
from inference_events.models.recognition import is_model_file
from inference_events.projects.expansion import Expansions
from inference_events.projects.scan import Hindrance, LocatedAgent, Presence, Scan
from inference_events.projects.unity.assets import Assets
from inference_events.projects.unity.behavior import Behavior, Behaviors
from inference_events.projects.unity.build import Build, entries_in
from inference_events.projects.unity.decisions import Decisions
from inference_events.projects.unity.documents import Links, read_asset
from inference_events.projects.unity.hierarchy import build_tree
from inference_events.projects.unity.packages import read_packages, without_loose_folders
from inference_events.projects.unity.references import GUID, LOADED_BY_NAME
from inference_events.projects.unity.tree import Component, GameObject, Tree
from inference_events.records.errors import InputError
from inference_events.records.privacy import bare_behavior

# A prefab that cannot be read may hold any script.
_UNREAD_PREFAB = Tree(GameObject((Component(script_guid=""),)))
_MESH = Tree()


def scan(project: Project, *, with_layouts: bool = False) -> Scan:
    project = without_loose_folders(project)
    reader = _Reader(project, with_layouts)
    for file in project.files:
        if file.lower().endswith((".unity", ".prefab")):
            reader.read(Path(file))
        elif file.lower().endswith(".asset"):
            reader.read_settings(Path(file))
    return reader.finish()


def read_file(path: Path) -> list[LocatedAgent]:
    """The agents in one prefab or scene, with what its project adds, if it has one."""
    path = Path(DISK.real_path(path))
    siblings = [item.path for item in DISK.children(path.parent) if item.name.endswith(".meta")]
    reader = _Reader(enclosing_project(path) or Project("unity", path.parent, siblings))
    reader.read(path)
    result = reader.finish()
    if path in result.unread:
        raise next(reversed(result.errors.values()))
    return [located for located in result.located_agents if not located.is_swapped_in]


class _Reader:
    def __init__(self, project: Project, with_layouts: bool = False) -> None:
        self._project, self._files = project, project.tree
        self._scan = Scan()
        self._assets = Assets(project, self._scan)
        packages = read_packages(project, self._scan)
        if not packages.ml_agents_version and self._assets.scripts.has_old_sdk:
            packages = packages._replace(ml_agents_version="0.x")
        self._scan.ml_agents_version = packages.ml_agents_version
        self._reader = Behaviors(self._assets, packages, with_layouts=with_layouts)
        self._trees = Expansions(self._scan, self._expand)
        self._referenced_guids: set[bytes] = set()
        self._held_guids: set[bytes] = set()
        self._behaviors = lru_cache(maxsize=65536)(self._find_behaviors)
        self._build = Build(project, self._assets)
        self._decisions = Decisions(self._assets.scripts) if with_layouts else None
        self._presences = lru_cache(maxsize=65536)(self._find_presences)

    def read(self, path: Path) -> None:
        tree = self._trees.get(path)
        is_scene = path.suffix.lower() == ".unity"
        if is_scene:
            self._trees.forget(path)
        if tree is None:
            return
        with self._scan.surviving(path):
            for behavior, count in self._behaviors(tree.root).items():
                lines = (line for line, item in tree.lines if behavior in self._behaviors(item))
                line, layout = next(lines, None), behavior.layout
                located = LocatedAgent(behavior.agent, path, count, line=line, layout=layout)
                self._scan.located_agents += self._with_models(located, behavior, is_scene)
            for found in self._presences(tree.root):
                lines = (line for line, item in tree.lines if found in self._presences(item))
                self._scan.presences.append(Presence(path, found[0], next(lines, None), found[1]))

    def read_settings(self, path: Path) -> None:
        """An `.asset` file has no agents, but may hold models and prefabs for a script."""
        held, entries = self._files.remember(("held", path), partial(self._read_held, path))
        self._held_guids |= held
        self._build.held_by_assets |= held
        self._build.entries += entries

    def _read_held(self, path: Path) -> tuple[set[bytes], list[tuple[str, str]]]:
        with suppress(InputError, OSError):  # Terrain and lighting data are binary.
            data = read_asset(self._files, path)
            return set(GUID.findall(data)), entries_in(data)
        return set(), []

    def finish(self) -> Scan:
        # A prefab that a script can spawn runs as it is, whatever its instances override.
        spawned = {self._assets.paths.get(guid.decode()) for guid in self._held_guids}
        bases = {p for p in self._trees.instanced - spawned if not LOADED_BY_NAME & {*p.parts}}
        self._scan.located_agents = [
            replace(located, is_base=located.location in bases)
            for located in self._scan.located_agents
        ]
        self._build.place(self._scan)
        self._scan.located_agents = self._reader.code.unexplained(self._scan.located_agents)
        self._referenced_guids |= self._held_guids
        models = {Path(file) for file in self._project.files if is_model_file(file, self._files)}
        paths, scripts = self._assets.paths, self._assets.scripts
        by_guid = {path for guid, path in paths.items() if guid.encode() in self._referenced_guids}
        by_name = {p for p in models if LOADED_BY_NAME & {*p.parts} and scripts.containing(p.stem)}
        self._scan.referenced_models = (models & by_guid) | by_name
        return self._scan

    def _expand(self, path: Path) -> Tree:
        data = cache(partial(read_asset, self._files, path))
        links = self._files.remember(("links", path), lambda: Links.of(data()))
        self._referenced_guids |= links.guids
        sources = {guid: self._source(guid) for guid in links.prefabs}
        tree = self._files.remember(
            (links, *sources.values()),
            lambda: build_tree(data(), sources, is_prefab=path.suffix.lower() == ".prefab"),
        )
        self._held_guids |= tree.held_guids
        self._build.links[path] = tree.held_guids, links.prefabs
        return tree

    def _source(self, guid: str) -> Tree:
        path = self._assets.paths.get(guid)
        if path is None or path.suffix.lower() != ".prefab":
            return _MESH
        return self._trees.get(path) or _UNREAD_PREFAB

    def _find_behaviors(self, owner: GameObject) -> Counter[Behavior]:
        """Inactive agents count, since a script can activate them."""
        counts = Counter(self._reader.on(owner))
        for part in owner.parts:
            if isinstance(part, GameObject) and part.parts:
                counts.update(self._behaviors(part))
        return counts

    def _find_presences(self, owner: GameObject) -> list[tuple[str, Hindrance | None]]:
        if self._decisions is None:
            return []
        parts = (part for part in owner.parts if isinstance(part, GameObject) and part.parts)
        below = (item for part in parts for item in self._presences(part))
        return list(dict.fromkeys((*self._decisions.on(owner), *below)))

    def _with_models(
        self, located: LocatedAgent, behavior: Behavior, is_scene: bool
    ) -> Iterator[LocatedAgent]:
        """The agent with its own model, and then with each that a script swaps in."""
        agent, is_certain = located.agent, not behavior.is_ambiguous
        located = replace(located, is_ambiguous=behavior.is_ambiguous, is_certain=is_certain)
        needs_model = is_scene and behavior.is_inference_only and not behavior.swaps
        yield self._with_model(replace(located, needs_model=needs_model), behavior.model_guid)
        for swap in behavior.swaps:
            if swap.model_guid != behavior.model_guid:
                name = bare_behavior(swap.behavior or "") or agent.behavior
                other = replace(
                    located,
                    agent=agent.model_copy(update={"behavior": name}),
                    is_swapped_in=True,
                    is_certain=is_certain and swap.is_certain,
                )
                yield self._with_model(other, swap.model_guid)

    def _with_model(self, located: LocatedAgent, guid: str) -> LocatedAgent:
        path = self._assets.paths.get(guid)
        reference = guid and f"GUID {guid}"
        return replace(
            located,
            model_reference=path.relative_to(self._project.root).as_posix() if path else reference,
            model_path=path if path and self._files.is_file(path) else None,
        )
