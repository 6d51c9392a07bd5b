"""A controller and the sensors around it to its layout. It needs none of their scripts."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import PurePosixPath

from inference_events.agents.godot.controllers import Answers
from inference_events.agents.godot.nodes import PlacedNode
from inference_events.agents.godot.scenes import SceneNode
from inference_events.agents.godot.scripts import Role, Scripts
from inference_events.agents.layouts import (
    Block,
    Body,
    Layout,
    Lists,
    Settings,
    is_count,
    plain_number,
)
from inference_events.scripts import syntax as s
from inference_events.scripts.reach import Defined, reached

# The settings of the addon's sensors. A scene leaves out those that have their default.
_SIZES = {"n_rays": "16", "n_rays_width": "6", "n_rays_height": "6", "class_sensor": "0"}
_SIZES |= {f"grid_size_{axis}": "3" for axis in "xyz"} | {f"include_{axis}": "1" for axis in "xyz"}
_SIZES |= {"use_separate_direction": "0"}
_TUNING = (
    *("ray_length", "cone_width", "cone_height", "collision_mask", "boolean_class_mask"),
    *("collide_with_areas", "collide_with_bodies", "cell_width", "cell_height", "max_distance"),
)
_READERS = ("get_observation", "calculate_raycasts")
_SENSOR_WORDS = re.compile("|".join((*_READERS, "Sensor")).encode())
_OBSERVED = re.compile("obs|stack|ray", re.IGNORECASE)
_LINK = re.compile(r'NodePath\("([^"]*)"\)|\bnull\b')
_MAX_SENSORS = 256


class Layouts:
    def __init__(self, scripts: Scripts, count_below: Callable[[SceneNode, Role], int]) -> None:
        self._scripts = scripts
        self._count_below = count_below
        self._is_sensor = cache(self._read_is_sensor)
        self._holds_sensors: Callable[[SceneNode], bool] = cache(self._find_any_sensor)
        self._functions = cache(self._read_functions)
        self._bodies = cache(Body.all_of)

    def of(self, placed: PlacedNode, answers: Answers) -> Layout:
        script, is_sized = placed.node.script, answers.lengths.is_certain
        entries = ("get_obs",) if answers.actions.is_certain else ("get_obs", "get_action_space")
        functions = self._functions(script, entries)
        read = self._sensors_among(map(placed.find, answers.lengths.reads))
        body = self._body(placed)
        sensors = self._sensors_among([*self._sensors_in(body), *_linked(placed), *read])
        is_by_children = any(b"get_children" in function.source for _, function in functions)
        blocks = []
        for index, sensor in enumerate(sensors):
            block = self._block(placed, sensor, is_sized)
            if is_sized:
                rank = read.index(sensor) if sensor in read else None
                block = replace(block, rank=rank, is_read=rank is not None)
            elif is_by_children:
                block = replace(block, rank=index)
            blocks.append(block)
        for sensor in read if is_sized else sensors:
            functions += self._functions(sensor.node.script, _READERS)
        own = Block("the controller") if is_sized else self._own_block(placed, body, functions)
        actions = tuple(
            Block(f"the action {item.name}", _sizes_of(item.kind, item.size), rank=index)
            for index, item in enumerate(answers.actions.value or ())
        )
        name = "" if "\n" in script else PurePosixPath(script).stem
        return Layout((own, *blocks), actions or None, self._bodies(functions), name)

    def _body(self, placed: PlacedNode) -> PlacedNode:
        """The top of what belongs to this agent alone, which is mostly its own scene."""
        top = placed
        while top.parent and self._count_below(top.parent.node, "controller") <= 1:
            if top.node.is_scene_root and (top is not placed or self._holds_sensors(top.node)):
                break
            top = top.parent
        return top

    def _sensors_in(self, top: PlacedNode) -> Iterator[PlacedNode]:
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

    def _sensors_among(self, nodes: Iterable[PlacedNode | None]) -> list[PlacedNode]:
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
        is_readable = any(scripts.function(script, name) for name in _READERS)
        return is_readable or "Sensor" in scripts.engine_base(script)

    def _read_functions(self, script: str, entries: tuple[str, ...]) -> tuple[Defined, ...]:
        found = reached(self._scripts, self._scripts.of(script), *entries)
        return tuple(item for item in found if not self._scripts.is_in_addon(item[0].path))

    def _block(self, placed: PlacedNode, sensor: PlacedNode, is_sized: bool) -> Block:
        node = sensor.node
        sizes = {key: self._value(node, key, default) for key, default in _SIZES.items()}
        mask = self._value(node, "detection_mask", "0")
        layers = (str(bit + 1) for bit in range(32) if mask.isdecimal() and int(mask) >> bit & 1)
        if not is_sized:
            sizes |= self._counts(node)
        return Block(
            sensor.name,
            tuple(sizes.items()),
            (("detection_mask", tuple(layers)), *_lists(sensor, ["objects_to_observe"])),
            tuple((key, self._value(node, key, "its default")) for key in _TUNING),
            is_read=None,
            id=placed.path_to(sensor),
            lines=node.lines,
        )

    def _own_block(
        self, placed: PlacedNode, body: PlacedNode, functions: Sequence[Defined]
    ) -> Block:
        """With the length not known, the controller's own settings may decide it too."""
        code = b"".join(function.source for _, function in functions)
        counts = self._counts(placed.node).items()
        sizes = tuple(p for p in counts if p[0].encode() in code or _OBSERVED.search(p[0]))
        lists = (
            found
            for holder in dict.fromkeys((placed, body))
            for found in _lists(holder, holder.node.properties)
            if self._sensors_among(_linked(holder, [found[0]]))
        )
        return Block("the controller", sizes, tuple(lists), lines=placed.node.lines)

    def _counts(self, node: SceneNode) -> dict[str, str]:
        lineage = self._scripts.lineage(self._scripts.of(node.script))
        exported = (n for c in lineage for n, item in c.variables.items() if "export" in item.marks)
        names = filter(is_count, dict.fromkeys((*node.properties, *exported)))
        return {name: value for name in names if (value := self._value(node, name, ""))}

    def _value(self, node: SceneNode, name: str, default: str) -> str:
        if name in node.properties:
            return plain_number(node.properties[name])
        found = self._scripts.variable(self._scripts.of(node.script), name)
        stated = found[1].value if found else None
        return plain_number(str(stated.value)) if isinstance(stated, s.Literal) else default


def _linked(placed: PlacedNode, keys: Iterable[str] | None = None) -> Iterator[PlacedNode | None]:
    properties = placed.node.properties
    paths = (path for key in keys or properties for path in _LINK.findall(properties[key]))
    return map(placed.find, filter(None, paths))


def _lists(placed: PlacedNode, keys: Iterable[str]) -> Lists:
    """The arrays of nodes under these keys, each node by its name."""
    values = {key: placed.node.properties.get(key, "[]") for key in keys}
    return tuple(
        (key, tuple(path.rpartition("/")[2] or "null" for path in _LINK.findall(value)))
        for key, value in values.items()
        if value.startswith(("[", "Array["))
    )


def _sizes_of(kind: str, size: int | None) -> Settings:
    return (("the type", kind),) if size is None else (("the type", kind), ("the size", str(size)))
