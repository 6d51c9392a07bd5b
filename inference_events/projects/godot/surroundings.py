"""The part of a scene that belongs to one agent, and the sensors in it."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import PurePosixPath

from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.godot.scenes import SceneNode
from inference_events.projects.godot.scripts import Role, Scripts

READERS = ("get_observation", "calculate_raycasts")
LINK = re.compile(r'NodePath\("([^"]*)"\)|\bnull\b')

_SENSOR_WORDS = re.compile("|".join((*READERS, "Sensor")).encode())
_MAX_SENSORS = 256


class Surroundings:
    def __init__(self, scripts: Scripts, count_below: Callable[[SceneNode, Role], int]) -> None:
        self._scripts = scripts
        self._count_below = count_below
        self._is_sensor = cache(self._read_is_sensor)
        self._holds_sensors: Callable[[SceneNode], bool] = cache(self._find_any_sensor)

    def spine(self, controller: PlacedNode) -> list[PlacedNode]:
        """From the controller up to the top of what is this agent's alone: mostly its own scene."""
        nodes = [top := controller]
        while top.parent and self._count_below(top.parent.node, "controller") <= 1:
            if top.node.is_scene_root and (top is not controller or self._holds_sensors(top.node)):
                break
            nodes.append(top := top.parent)
        return nodes

    def sensors_in(self, top: PlacedNode) -> Iterator[PlacedNode]:
        pending = [top]
        for _ in range(_MAX_SENSORS * 16):  # Instances can repeat a sensor without end.
            if not pending:
                return
            if self._is_sensor((placed := pending.pop()).node):
                yield placed
            if self._holds_sensors(placed.node):
                pending += (
                    item
                    for item in reversed(placed.children())
                    if self._is_sensor(item.node) or self._holds_sensors(item.node)
                )

    def sensors_among(self, nodes: Iterable[PlacedNode | None]) -> list[PlacedNode]:
        found = (item for item in dict.fromkeys(nodes) if item and self._is_sensor(item.node))
        return list(found)[:_MAX_SENSORS]

    def _find_any_sensor(self, node: SceneNode) -> bool:
        below = node.children.values()
        return any(self._is_sensor(n) or (n.children and self._holds_sensors(n)) for n in below)

    def _read_is_sensor(self, node: SceneNode) -> bool:
        scripts = self._scripts
        if not scripts.may_hold(node.script, _SENSOR_WORDS) or scripts.role("", node):
            return False
        if (script := scripts.of(node.script)) is None:
            is_named = "sensor" in PurePosixPath(node.script).stem.lower()
            return is_named or any(key.startswith("n_rays") for key in node.properties)
        is_readable = any(scripts.function(script, name) for name in READERS)
        return is_readable or "Sensor" in scripts.engine_base(script)


def linked(placed: PlacedNode, keys: Iterable[str] | None = None) -> Iterator[PlacedNode | None]:
    """The nodes that its properties point to."""
    properties = placed.node.properties
    paths = (path for key in keys or properties for path in LINK.findall(properties[key]))
    return map(placed.find, filter(None, paths))
