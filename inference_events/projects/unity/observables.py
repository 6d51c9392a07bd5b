"""The sensors that `[Observable]` makes of an agent's fields and properties."""

from collections.abc import Iterator
from typing import NamedTuple

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.flow import Frame
from inference_events.projects.scripts.values import Instance, Line, as_count
from inference_events.projects.unity.engine import Engine, Placed, settled
from inference_events.projects.unity.sensors import sensor_of
from inference_events.records import ObservationSpec

_SIZES = {"int": 1, "bool": 1, "float": 1, "Vector2": 2, "Vector3": 3, "Vector4": 4}
_SIZES |= {"Quaternion": 4}
# These give no sensor. Any other type that is not in the project may be an enum, which does.
_SIZES |= dict.fromkeys(("Array", "int[]", "String", "double", "long", "Color", "Transform"), 0)
_SIZES |= dict.fromkeys(("GameObject", "Vector2Int", "Vector3Int", "Rigidbody"), 0)
_WITH_INHERITED = 2
UNREAD = ObservationSpec(sensor_type="reflection")


class Found(NamedTuple):
    """`line` is where a script leaves a size in doubt."""

    sensors: list[ObservationSpec]
    line: Line | None = None


def observables(components: list[Placed], handling: int) -> Found:
    """`components` are those on the agent's own object."""
    agent = next((item for item in components if item.kind == "Agent"), None)
    if agent is None:  # Its script is not here.
        return Found([UNREAD])
    found = settled(agent, lambda engine, this: _read(engine, this, handling))
    return found or Found([UNREAD], agent.line)


def _read(engine: Engine, this: Instance, handling: int) -> Found:
    lineage = engine.library.lineage(this.script)[: None if handling == _WITH_INHERITED else 1]
    sensors, doubts = [], [Line.of(item) for item in lineage if item.is_damaged]
    for script, variable, attribute in _members(lineage):
        frame = Frame(this, script, script.path_of(variable))
        given = engine.arguments(attribute, frame)
        default = f"ObservableAttribute:{script.name}.{variable.name}"
        name = given.get(0, given.get("name")) or default
        stacks = as_count(given.get(1, given.get("numStackedObservations", 1)))
        size = _size(engine, script, variable)
        if size is None or stacks is None or not isinstance(name, str):
            doubts.append(Line.of(script, variable))
        elif size:
            sensors.append(sensor_of("reflection", name, (size,)).stacked(stacks))
    return Found([*sensors, UNREAD], doubts[0]) if doubts else Found(sensors)


def _members(lineage: list[s.Class]) -> Iterator[tuple[s.Class, s.Variable, s.Call]]:
    """As reflection lists them, which leaves out what is private to a base class."""
    seen = set()
    for script in lineage:
        for variable in script.variables.values():
            is_seen = script is lineage[0] or variable.marks & {"public", "protected", "internal"}
            if is_seen and not variable.marks & {"static", "const", "write-only"}:
                for attribute in variable.attributes:
                    if attribute.name == "Observable" and variable.name not in seen:
                        seen.add(variable.name)
                        yield script, variable, attribute


def _size(engine: Engine, script: s.Class, variable: s.Variable) -> int | None:
    if "conditional" in variable.marks:
        return None
    if variable.type_name in _SIZES:
        return _SIZES[variable.type_name]
    kind = engine.library.find(variable.type_name, script)
    if kind is None or kind.is_damaged:
        return None
    return len(kind.variables) if kind.bases == ("Enum",) else 0
