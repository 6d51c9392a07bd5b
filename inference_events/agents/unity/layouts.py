"""An agent's components to its layout."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from inference_events.agents.layouts import (
    SHAPE,
    Block,
    Body,
    Layout,
    Settings,
    is_count,
    plain_number,
)
from inference_events.agents.unity.engine import Placed
from inference_events.agents.unity.fields import Fields
from inference_events.agents.unity.observables import Found
from inference_events.agents.unity.scripts import BUILT_IN, Scripts
from inference_events.agents.unity.sensors import name_order
from inference_events.records import ObservationSpec
from inference_events.scripts.reach import reached
from inference_events.scripts.syntax import Class

_SIZES = (
    *("RaysPerDirection", "ObservationSize", "MaxNumObservables", "ObservableSize"),
    *("Width", "Height", "Grayscale", "GridSize.x", "GridSize.z"),
    *(
        f"Settings.Use{space}Space{part}"
        for space in ("Model", "Local")
        for part in ("Translations", "Rotations", "LinearVelocity")
    ),
    *("Settings.UseJointPositionsAndAngles", "Settings.UseJointForces"),
)
# Files from before these settings existed lack them.
_LATER_SIZES = {"ObservationStacks": "1", "AlternatingRayOrder": "1"}
_TUNING = (
    *("MaxRayDegrees", "RayLength", "SphereCastRadius", "RayLayerMask.Bits"),
    *("StartVerticalOffset", "EndVerticalOffset"),
    *("CellScale.x", "CellScale.z", "RotateWithAgent", "ColliderMask.Bits"),
)
_TAGS = "DetectableTags"

# Sensors with their component, or with None if they are the agent's own.
Source = tuple[Placed | None, Found]
# A sensor's name as Unity sorts it, if that is known.
_Sorted = tuple[str | None, Block]


class Layouts:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        self._bodies = cache(self._read_bodies)

    def of(
        self,
        parameters: Fields,
        own: list[Placed],
        sources: Iterable[Source],
        actions: tuple[Block, ...],
    ) -> Layout:
        blocks = [
            item
            for placed, (specs, _) in sources
            for item in (_of_component(placed, specs) if placed else _of_agent(parameters, specs))
        ]
        blocks.sort(key=lambda item: name_order(item[0] or ""))
        ranked = (
            replace(block, rank=index if name else None)
            for index, (name, block) in enumerate(blocks)
        )
        scripts = [item for item in own if item.component.script_guid not in BUILT_IN]
        agents = [item for item in scripts if item.kind == "Agent"] or scripts
        bodies = tuple(body for item in agents for body in self._bodies(item.script))
        script = agents[0].component.script_guid if agents else ""
        return Layout(tuple(ranked), actions, bodies, script)

    def _read_bodies(self, script: Class | None) -> tuple[Body, ...]:
        found = reached(self._scripts, script, "CollectObservations")
        return Body.all_of(item for item in found if not self._scripts.is_ml_agents(item[0]))


def _of_agent(parameters: Fields, specs: list[ObservationSpec]) -> Iterator[_Sorted]:
    for spec in specs:
        if spec.sensor_type == "vector":
            names = ("VectorObservationSize", "NumStackedVectorObservations")
            sizes = tuple((n, str(parameters.number(f"BrainParameters.{n}", 1))) for n in names)
            yield spec.name, Block("the agent's vector", sizes)
        elif spec.name:
            yield spec.name, Block(spec.name.rpartition(":")[2], _shapes([spec]))


def _of_component(placed: Placed, specs: list[ObservationSpec]) -> Iterator[_Sorted]:
    if not specs:
        return
    fields, is_sized = placed.component.fields(), all(spec.shape for spec in specs)
    name = fields.text("SensorName") or specs[0].name
    script = placed.assets.paths.get(placed.component.script_guid)
    block = Block(
        name or (script.stem if script else placed.kind),
        _shapes(specs) if is_sized else _counts(placed),
        id=str(placed.component.file_id),
    )
    if placed.kind or not is_sized or fields.has(_TAGS):
        later = tuple((key, fields.text(key) or value) for key, value in _LATER_SIZES.items())
        block = replace(
            block,
            sizes=tuple(dict((*_saved(fields, _SIZES), *later, *block.sizes)).items()),
            lists=((_TAGS, fields.texts(_TAGS)),),
            tuning=_saved(fields, _TUNING),
        )
    yield specs[0].name or name, block


def _shapes(specs: list[ObservationSpec]) -> Settings:
    return ((SHAPE, " and ".join(str(list(spec.shape or ())) for spec in specs)),)


def _counts(placed: Placed) -> Settings:
    """A Match 3 sensor takes its sizes from the board beside it."""
    holders = [placed.component.fields()]
    if placed.kind == "Match3Sensor":
        siblings = (item.fields() for item in placed.owner.components())
        holders += (item for item in siblings if item.has("NumCellTypes"))
    found = (pair for item in holders for pair in _saved(item, filter(is_count, item.names())))
    return tuple((name, value) for name, value in found if value.isdecimal())


def _saved(fields: Fields, names: Iterable[str]) -> Settings:
    return tuple((name, plain_number(fields.text(name))) for name in names if fields.has(name))
