"""A controller and the sensors around it to its layout. It needs none of their scripts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import PurePosixPath

from inference_events.projects.godot.addon import ADDON
from inference_events.projects.godot.controllers import Answers
from inference_events.projects.godot.game import Game
from inference_events.projects.godot.nodes import PlacedNode
from inference_events.projects.godot.scenes import SceneNode
from inference_events.projects.godot.surroundings import LINK, READERS, Surroundings, linked
from inference_events.projects.layouts import (
    AgentLayout,
    Block,
    Body,
    Lists,
    Script,
    Settings,
    is_count,
    plain_number,
)
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.reach import Defined, reached

# The settings of the addon's sensors. A scene leaves out those that have their default.
_SIZES = {"n_rays": "16", "n_rays_width": "6", "n_rays_height": "6", "class_sensor": "0"}
_SIZES |= {f"grid_size_{axis}": "3" for axis in "xyz"} | {f"include_{axis}": "1" for axis in "xyz"}
_SIZES |= {"use_separate_direction": "0"}
_TUNING = (
    *("ray_length", "cone_width", "cone_height", "collision_mask", "boolean_class_mask"),
    *("collide_with_areas", "collide_with_bodies", "cell_width", "cell_height", "max_distance"),
)
_OBSERVED = re.compile("obs|stack|ray", re.IGNORECASE)
_FINDS_NODES = re.compile(rb"(?i)get_?child|find_?child|in_?group")


class Layouts:
    def __init__(self, game: Game) -> None:
        self._scripts = game.scripts
        self._around = Surroundings(game)
        self._members = cache(self._read_members)
        self._bodies = cache(Body.all_of)

    def of(self, placed: PlacedNode, answers: Answers) -> AgentLayout:
        around, script, is_sized = self._around, placed.node.script, answers.lengths.is_certain
        entries = ("get_obs",) if answers.actions.is_certain else ("get_obs", "get_action_space")
        members, spine = self._members(script, entries, False), around.spine(placed)
        read = around.sensors_among(map(placed.find, answers.lengths.reads))
        pointed = around.sensors_among(item for holder in spine for item in linked(holder))
        sensors = around.sensors_among([*around.toward_sensors(spine[-1]), *linked(placed), *read])
        in_order = sensors if self._lists_children(members) else self._listed(spine)
        blocks = [self._own_block(placed, spine, members, is_sized)]
        needed = [placed]
        for sensor in sensors:
            block = replace(self._block(placed, sensor, is_sized), place=_index(in_order, sensor))
            if is_sized:
                block = replace(block, rank=_index(read, sensor), is_read=sensor in read)
            else:
                may_be_read = sensor in (*read, *pointed) or self._may_find(spine, sensor)
                block = replace(block, rank=block.place, is_read=None if may_be_read else False)
            blocks.append(block)
            if block.is_read is not False:
                needed.append(sensor)
                # A known length says what the addon's own code does.
                members += self._members(sensor.node.script, READERS, not is_sized)
        actions = tuple(
            Block(f"the action {item.name}", _sizes_of(item.kind, item.size), rank=index)
            for index, item in enumerate(answers.actions.value or ())
        )
        return AgentLayout(
            tuple(blocks),
            actions or None,
            self._bodies(members),
            "" if "\n" in script else PurePosixPath(script).stem,
            self._scripts_of([*spine, *sensors], needed),
        )

    def _read_members(
        self, script: str, entries: tuple[str, ...], with_addon: bool
    ) -> tuple[Defined, ...]:
        found = reached(self._scripts, self._scripts.of(script), entries)
        return tuple(p for p in found if with_addon or not self._scripts.is_stock(p[0].path))

    def _scripts_of(self, nodes: list[PlacedNode], needed: list[PlacedNode]) -> tuple[Script, ...]:
        resolve = self._scripts.resources.resolve
        names = {item.node.script: item in needed for item in reversed(nodes)}
        paths = {name: resolve(name) for name in names if name and "\n" not in name}
        return tuple(
            Script(name, path, names[name])
            for name, path in paths.items()
            if not (self._scripts.is_stock(path) if path else ADDON in name)
        )

    def _lists_children(self, members: Sequence[Defined]) -> bool:
        nodes = (
            node
            for _, member in members
            for node in (member.nodes if isinstance(member, s.Function) else s.walk(member.value))
        )
        calls = (node.name for node in nodes if isinstance(node, s.Call))
        return any(name in ("get_children", "GetChildren") for name in calls)

    def _listed(self, spine: list[PlacedNode]) -> list[PlacedNode]:
        """The sensors that exported arrays hold."""
        arrays = ((item, key) for item in spine for key, _ in _lists(item, item.node.properties))
        return self._around.sensors_among(n for item, key in arrays for n in linked(item, [key]))

    def _may_find(self, spine: list[PlacedNode], sensor: PlacedNode) -> bool:
        """False only if the agent's scripts are there, and have no way to reach the sensor."""
        scripts = self._scripts
        lineages = [scripts.lineage(scripts.of(p.node.script)) for p in spine if p.node.script]
        own = (c.path for lineage in lineages for c in lineage if not scripts.is_stock(c.path))
        return (
            not (lineages and all(lineages))
            or sensor in spine
            or any(_FINDS_NODES.search(scripts.source(path)) for path in own)
            or scripts.mention(sensor.name)
        )

    def _block(self, placed: PlacedNode, sensor: PlacedNode, is_sized: bool) -> Block:
        node = sensor.node
        sizes = {key: self._value(node, key, default) for key, default in _SIZES.items()}
        mask = self._value(node, "detection_mask", "0")
        layers = (str(bit + 1) for bit in range(32) if mask.isdecimal() and int(mask) >> bit & 1)
        if not is_sized:
            sizes |= self._counts(node)
        default = "" if self._scripts.of(node.script) else "its default"
        return Block(
            sensor.name,
            tuple(sizes.items()),
            (("detection_mask", tuple(layers)), *_lists(sensor, ["objects_to_observe"])),
            self._known(node, _TUNING, default),
            id=placed.path_to(sensor),
            lines=node.lines,
        )

    def _own_block(
        self,
        placed: PlacedNode,
        spine: list[PlacedNode],
        members: Sequence[Defined],
        is_sized: bool,
    ) -> Block:
        """With the length not known, the controller's own settings may decide it too."""
        node = placed.node
        variables = (item for _, item in members if isinstance(item, s.Variable))
        used = dict.fromkeys(item.name for item in variables if "const" not in item.marks)
        counts = {} if is_sized else self._counts(node)
        sizes = {k: v for k, v in counts.items() if k in used or _OBSERVED.search(k)}
        plain = (k for k in used if k not in sizes and "(" not in node.properties.get(k, ""))
        lists = (
            found
            for holder in (() if is_sized else spine)
            for found in _lists(holder, holder.node.properties)
            if self._around.sensors_among(linked(holder, [found[0]]))
        )
        tuning = self._known(node, plain)
        return Block("the controller", tuple(sizes.items()), tuple(lists), tuning, lines=node.lines)

    def _counts(self, node: SceneNode) -> dict[str, str]:
        lineage = self._scripts.lineage(self._scripts.of(node.script))
        exported = (n for c in lineage for n, item in c.variables.items() if "export" in item.marks)
        return dict(self._known(node, filter(is_count, (*node.properties, *exported))))

    def _known(self, node: SceneNode, names: Iterable[str], default: str = "") -> Settings:
        return tuple((name, value) for name in names if (value := self._value(node, name, default)))

    def _value(self, node: SceneNode, name: str, default: str) -> str:
        if name in node.properties:
            return plain_number(node.properties[name])
        found = self._scripts.variable(self._scripts.of(node.script), name)
        stated = found[1].value if found else None
        return plain_number(str(stated.value)) if isinstance(stated, s.Literal) else default


def _index(nodes: list[PlacedNode], node: PlacedNode) -> int | None:
    return nodes.index(node) if node in nodes else None


def _lists(placed: PlacedNode, keys: Iterable[str]) -> Lists:
    """The arrays of nodes under these keys, each node by its name."""
    values = {key: placed.node.properties.get(key, "[]") for key in keys}
    return tuple(
        (key, tuple(path.rpartition("/")[2] or "null" for path in LINK.findall(value)))
        for key, value in values.items()
        if value.startswith(("[", "Array["))
    )


def _sizes_of(kind: str, size: int | None) -> Settings:
    return (("the type", kind),) if size is None else (("the type", kind), ("the size", str(size)))
