"""Every agent in every scene and prefab of a project."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from inference_events.agents.expansion import Expansions
from inference_events.agents.scan import LocatedAgent, Scan
from inference_events.agents.unity.assets import Assets
from inference_events.agents.unity.behavior import Behavior, read_behavior
from inference_events.agents.unity.documents import GUID, read_asset
from inference_events.agents.unity.hierarchy import build_tree
from inference_events.agents.unity.packages import read_packages
from inference_events.agents.unity.scripts import BUILT_IN
from inference_events.agents.unity.tree import Component, GameObject, Tree
from inference_events.errors import InputError
from inference_events.folders import Project, enclosing_project, is_model_name

# A prefab that cannot be read may hold any script.
_UNREAD_PREFAB = Tree(GameObject((Component(script_guid=""),)))
_MESH = Tree()
_LOADED_BY_NAME = {"Resources", "StreamingAssets"}


def scan(project: Project) -> Scan:
    reader = _Reader(project)
    for file in project.files:
        if file.lower().endswith((".unity", ".prefab")):
            reader.read(Path(file))
        elif file.lower().endswith(".asset"):
            with suppress(InputError, OSError):  # Terrain and lighting data are binary.
                reader.note_references(read_asset(Path(file)))
    return reader.finish()


def read_file(path: Path) -> list[LocatedAgent]:
    """The agents in one prefab or scene, with what its project adds, if it has one."""
    path = path.resolve()
    siblings = [str(meta) for meta in path.parent.glob("*.meta")]
    reader = _Reader(enclosing_project(path) or Project("unity", path.parent, siblings))
    reader.read(path)
    result = reader.finish()
    if path in result.unread:
        raise next(reversed(result.errors.values()))
    return result.located_agents


class _Reader:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._scan = Scan()
        self._assets = Assets(project.files, self._scan)
        self._packages = read_packages(project.root, self._scan)
        self._trees = Expansions(self._scan, self._expand)
        self._referenced_guids: set[bytes] = set()
        self._behaviors = lru_cache(maxsize=65536)(self._find_behaviors)

    def read(self, path: Path) -> None:
        tree = self._trees.get(path)
        is_scene = path.suffix.lower() == ".unity"
        if is_scene:
            self._trees.forget(path)
        with self._scan.surviving(path):
            counts = self._behaviors(tree.root) if tree else {}
            self._scan.located_agents += [
                self._place(behavior, count, path, is_scene) for behavior, count in counts.items()
            ]

    def note_references(self, data: bytes) -> None:
        self._referenced_guids.update(GUID.findall(data))

    def finish(self) -> Scan:
        self._scan.located_agents = [
            replace(located, is_base=located.location in self._trees.instanced)
            for located in self._scan.located_agents
        ]
        self._scan.referenced_models = {
            path
            for guid, path in self._assets.paths.items()
            if is_model_name(path.name) and guid.encode() in self._referenced_guids
        } | {
            path
            for path in map(Path, filter(is_model_name, self._project.files))
            if _LOADED_BY_NAME.intersection(path.parts) and self._assets.scripts.mention(path.stem)
        }
        return self._scan

    def _expand(self, path: Path) -> Tree:
        data = read_asset(path)
        self.note_references(data)
        return build_tree(data, self._source, is_prefab=path.suffix.lower() == ".prefab")

    def _source(self, guid: str) -> Tree:
        path = self._assets.paths.get(guid)
        if path is None or path.suffix.lower() != ".prefab":
            return _MESH
        return self._trees.get(path) or _UNREAD_PREFAB

    def _find_behaviors(self, owner: GameObject) -> Counter[Behavior]:
        """Inactive agents count, since a script can activate them."""
        counts: Counter[Behavior] = Counter()
        for part in owner.parts:
            if isinstance(part, GameObject):
                if part.parts:
                    counts.update(self._behaviors(part))
            elif part and BUILT_IN.get(part.script_guid) == "BehaviorParameters":
                behavior = read_behavior(owner, part, self._assets, self._packages)
                counts.update([behavior] if behavior else [])
        return counts

    def _place(
        self, behavior: Behavior, count: int, location: Path, is_scene: bool
    ) -> LocatedAgent:
        path = self._assets.paths.get(behavior.model_guid)
        reference = behavior.model_guid and f"GUID {behavior.model_guid}"
        return LocatedAgent(
            agent=behavior.agent,
            location=location,
            agent_count=count,
            model_reference=path.relative_to(self._project.root).as_posix() if path else reference,
            model_path=path if path and path.exists() else None,
            needs_model=is_scene and behavior.is_inference_only,
        )
