"""The part of a scene that belongs to one agent, and the sensors in it."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import PurePosixPath

from inference_events.projects.expansion import depth_first
from inference_events.projects.godot.game import Game
from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.godot.scenes import SceneNode

READERS = ("get_observation", "calculate_raycasts")
LINK = re.compile(r'NodePath\("([^"]*)"\)|\bnull\b')

_SENSOR_WORDS = re.compile("|".join((*READERS, "Sensor")).encode())
_MAX_SENSORS = 256


class Surroundings:
    def __init__(self, game: Game) -> None:
        self._game = game
        self._is_sensor = cache(self._read_is_sensor)
        self._holds_sensors: Callable[[SceneNode], bool] = cache(self._find_any_sensor)

    def spine(self, controller: PlacedNode) -> list[PlacedNode]:
        """From the controller up to the top of what is this agent's alone: mostly its own scene."""
        nodes = [top := controller]
        while top.parent and self._game.count_below(top.parent.node, "controller") <= 1:
            if top.node.is_scene_root and (top is not controller or self._holds_sensors(top.node)):
                break
            nodes.append(top := top.parent)
        return nodes

    def toward_sensors(self, top: PlacedNode) -> Iterator[PlacedNode]:
        """The sensors below a node, and the nodes on the way down to them."""
        return islice(depth_first(top, self._leading_to_sensors), _MAX_SENSORS * 16)

    def _leading_to_sensors(self, placed: PlacedNode) -> list[PlacedNode]:
        children = placed.children() if self._holds_sensors(placed.node) else []
        return [p for p in children if self._is_sensor(p.node) or self._holds_sensors(p.node)]

    def sensors_among(self, nodes: Iterable[PlacedNode | None]) -> list[PlacedNode]:
        found = (item for item in dict.fromkeys(nodes) if item and self._is_sensor(item.node))
        return list(found)[:_MAX_SENSORS]

    def _find_any_sensor(self, node: SceneNode) -> bool:
        below = node.children.values()
        return any(self._is_sensor(n) or (n.children and self._holds_sensors(n)) for n in below)

    def _read_is_sensor(self, node: SceneNode) -> bool:
        scripts = self._game.scripts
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
