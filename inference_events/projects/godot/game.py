"""A project's scenes and scripts, each read when it is first needed."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from inference_events.files.folders import Project, is_model_name
from inference_events.projects.expansion import Expansions, depth_first
from inference_events.projects.godot import addon
from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.godot.resources import Resources
from inference_events.projects.godot.scenes import Scene, SceneNode, read_scene
from inference_events.projects.godot.scripts import Role, Scripts
from inference_events.projects.scan import Scan
from inference_events.records.errors import InputError, reading

SCENE_SUFFIXES = (".tscn", ".scn")


class Game:
    """`scan` is told of each scene that cannot be read, and of the models that the others name."""

    def __init__(self, project: Project, scan: Scan) -> None:
        self._scan = scan
        self.resources = Resources(project)
        self.scripts = Scripts(self.resources)
        self.scenes = Expansions(scan, self._expand)
        self.load, self.autoload = cache(self._load), cache(self._autoload)
        self.read, self.count_below = cache(self._read), cache(self._count_below)

    def with_role(self, root: SceneNode, role: Role) -> list[PlacedNode]:
        def worth_entering(placed: PlacedNode) -> list[PlacedNode]:
            return placed.children() if self.count_below(placed.node, role) else []

        nodes = depth_first(PlacedNode(root), worth_entering)
        return [placed for placed in nodes if self.scripts.role(placed.name, placed.node) == role]

    def _count_below(self, node: SceneNode, role: Role) -> int:
        """How many nodes below this one have the role."""
        return sum(
            (self.scripts.role(name, child) == role)
            + (self.count_below(child, role) if child.children else 0)
            for name, child in node.children.items()
        )

    def _expand(self, path: Path) -> Scene:
        scene = read_scene(self.resources, path, self._source)
        # Any property counts, since scripts export paths of their own and hand them on.
        named = filter(None, map(self.resources.resolve, scene.texts))
        self._scan.referenced_models.update(item for item in named if is_model_name(item.name))
        return scene

    def _source(self, reference: str) -> SceneNode | None:
        path = self.resources.resolve(reference)
        if path is None or path.suffix.lower() not in SCENE_SUFFIXES:
            return addon.SCENES.get(reference.removeprefix("res://"))
        scene = self.scenes.get(path)
        return scene and scene.root

    def _read(self, path: Path) -> Scene | None:
        """A scene or a resource. None if it cannot be read."""
        if path.suffix.lower() in SCENE_SUFFIXES:
            return self.scenes.get(path)
        with suppress(InputError), reading(path):  # It then only leaves a value unknown.
            return self._expand(path)
        return None

    def _load(self, reference: str) -> SceneNode | None:
        """What a script gets for a path: a scene, a resource, or a node with that script."""
        path = self.resources.resolve(reference)
        if path and path.suffix.lower() in (".gd", ".cs"):
            return SceneNode(script=reference)
        if path and path.suffix.lower() == ".tres":
            resource = self.read(path)
            return resource and resource.root
        return self._source(reference)

    def _autoload(self, name: str) -> PlacedNode | None:
        node = self.load(self.resources.autoloads.get(name, ""))
        return PlacedNode(node, name) if node else None
