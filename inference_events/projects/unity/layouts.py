"""An agent's components to its layout."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain

from inference_events.projects.layouts import (
    SHAPE,
    AgentLayout,
    Block,
    Body,
    Script,
    Settings,
    is_count,
    plain_number,
)
from inference_events.projects.scripts.reach import Defined, reached
from inference_events.projects.scripts.syntax import Class, Variable
from inference_events.projects.unity.bodies import POSE
from inference_events.projects.unity.custom_sensors import FACTORIES
from inference_events.projects.unity.engine import Placed
from inference_events.projects.unity.fields import Fields
from inference_events.projects.unity.observables import Found
from inference_events.projects.unity.scripts import BUILT_IN, Scripts
from inference_events.projects.unity.sensors import name_order
from inference_events.records import ObservationSpec
from inference_events.records.errors import InputError

_SIZES = (
    *("RaysPerDirection", "ObservationSize", "MaxNumObservables", "ObservableSize"),
    *("Width", "Height", "Grayscale", "GridSize.x", "GridSize.z"),
    *(f"Settings.{name}" for name in POSE),
    *("Settings.UseJointPositionsAndAngles", "Settings.UseJointForces"),
)
# Files from before these settings existed lack them.
_LATER_SIZES = {"ObservationStacks": "1", "AlternatingRayOrder": "1"}
_TUNING = (
    *("MaxRayDegrees", "RayLength", "SphereCastRadius", "RayLayerMask.Bits"),
    *("StartVerticalOffset", "EndVerticalOffset"),
    *("CellScale.x", "CellScale.z", "RotateWithAgent", "ColliderMask.Bits"),
)
_WRITERS = ("Write", "WriteObservation", "GetObjectData")
_TAGS = "DetectableTags"

# Sensors with their component, or with None if they are the agent's own.
Source = tuple[Placed | None, Found]
# A sensor's name as Unity sorts it, if that is known.
_Sorted = tuple[str | None, Block]


class Layouts:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        self._members = cache(self._read_members)
        self._bodies = cache(Body.all_of)

    def of(
        self,
        parameters: Fields,
        own: list[Placed],
        sources: list[Source],
        actions: tuple[Block, ...],
    ) -> AgentLayout:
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
        custom = [item for item in own if item.component.script_guid not in BUILT_IN]
        agents = [item for item in custom if item.kind == "Agent"]
        sensors = [placed for placed, (specs, _) in sources if placed and specs]
        members = [self._members(item.script) for item in (*(agents or custom), *sensors)]
        used = {m.name for _, m in chain(*members[: len(agents)]) if isinstance(m, Variable)}
        tuning = (pair for item in agents for pair in _used_settings(item, used))
        return AgentLayout(
            (Block("the agent", tuning=tuple(tuning)), *ranked),
            actions,
            tuple(dict.fromkeys(chain.from_iterable(map(self._bodies, members)))),
            next((item.component.script_guid for item in (*agents, *custom)), ""),
            tuple(_script(item, item in (*agents, *sensors)) for item in (*custom, *sensors)),
        )

    def _read_members(self, script: Class | None) -> tuple[Defined, ...]:
        observables = (
            name
            for item in self._scripts.lineage(script)
            for name, variable in item.variables.items()
            if any(attribute.name == "Observable" for attribute in variable.attributes)
        )
        entries = ("CollectObservations", *observables, *FACTORIES, *_WRITERS)
        found = reached(self._scripts, script, entries, of_new=_WRITERS)
        return tuple(item for item in found if not self._scripts.is_ml_agents(item[0]))


def _script(placed: Placed, is_needed: bool) -> Script:
    path = placed.script.path if placed.script else None
    return Script(placed.component.script_guid, path, is_needed)


def _used_settings(placed: Placed, used: set[str]) -> Settings:
    """The saved numbers of the variables that the observations read."""
    with suppress(InputError):  # Unity accepts YAML that is not valid, in fields of no concern.
        saved = _saved(placed.component.fields(), sorted(name.removeprefix("m_") for name in used))
        return tuple(pair for pair in saved if pair[1])
    return ()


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
