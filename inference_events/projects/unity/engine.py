"""What Unity gives a script: its saved fields, its neighbours, and ML-Agents' own types."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from inference_events.projects.scripts import operators
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.certainty import new_doubts
from inference_events.projects.scripts.evaluator import Evaluator
from inference_events.projects.scripts.flow import Frame, TooLongError
from inference_events.projects.scripts.objects import Arguments, Doubt, Slot
from inference_events.projects.scripts.state import UNSET, ScriptState, Unset
from inference_events.projects.scripts.values import Instance, Line, Unknown, Value, array
from inference_events.projects.unity.assets import Assets
from inference_events.projects.unity.fields import Fields, field_key
from inference_events.projects.unity.scripts import Role
from inference_events.projects.unity.tree import Component, GameObject
from inference_events.records.errors import InputError

_T = TypeVar("_T")
_E = TypeVar("_E", bound="Engine")

_MAX_PASSES = 8
# The settings of built-in components that their subclasses read.
_SETTING_TYPES = {
    "sensorname": "String",
    "actuatorname": "String",
    "detectabletags": "Array",
    "gridsize": "Vector3Int",
    "grayscale": "bool",
    **dict.fromkeys(("raysperdirection", "observationstacks", "observationsize"), "int"),
    **dict.fromkeys(("observablesize", "maxnumobservables", "width", "height"), "int"),
}


@dataclass(frozen=True)
class Placed:
    """A component on an agent or below it."""

    agent: GameObject
    owner: GameObject
    component: Component
    assets: Assets
    ml_agents_major: int | None

    @property
    def script(self) -> s.Class | None:
        return self.assets.scripts.of(self.component.script_guid)

    @property
    def kind(self) -> str:
        return self.assets.scripts.kind(self.component.script_guid)

    @property
    def role(self) -> Role:
        return self.assets.scripts.role(self.component.script_guid)

    @property
    def line(self) -> Line | None:
        return Line.of(self.script) if self.script else None

    def overrides(self, *functions: str) -> bool:
        return any(self.assets.scripts.function(self.script, name) for name in functions)


class _Saved(NamedTuple):
    """A component, or with `prefix` an object that is saved inside one of its fields."""

    owner: GameObject
    component: Component
    prefix: str = ""


def settled(placed: Placed, ask: Callable[["Engine", Instance], _T]) -> _T | None:
    """What `ask` finds once every variable that other code changes counts as unknown."""
    return settled_with(partial(Engine, placed), placed, ask)


def settled_with(
    make: Callable[[Mapping[Slot, Doubt]], _E], placed: Placed, ask: Callable[[_E, Instance], _T]
) -> _T | None:
    doubts: dict[Slot, Doubt] = {}
    with suppress(TooLongError, RecursionError):
        for _ in range(_MAX_PASSES):
            engine = make(doubts)
            result = ask(engine, engine.instance(placed.owner, placed.component))
            if not (new := new_doubts(engine, engine.start, "")):
                return result
            doubts |= new
    return None


class Engine(Evaluator):
    def __init__(self, placed: Placed, doubts: Mapping[Slot, Doubt]) -> None:
        super().__init__(placed.assets.scripts, doubts)
        self._agent = placed.agent
        self._scripts = placed.assets.scripts
        self._instances: dict[Component, Instance] = {}
        # The state in which Unity calls the function that is asked about.
        self.start = ScriptState()

    def instance(self, owner: GameObject, component: Component) -> Instance:
        made = Instance(self._scripts.of(component.script_guid), _Saved(owner, component))
        return self._instances.setdefault(component, made)

    def saved(self, owner: Instance, variable: s.Variable, line: Line) -> Value | Unset:
        names = [variable.name]
        attributes = {item.name: item.arguments for item in variable.attributes}
        if variable.marks & {"readonly", "static"} or "NonSerialized" in attributes:
            return UNSET
        if "property" in variable.marks:
            names = [f"<{variable.name}>k__BackingField"]
        elif "public" not in variable.marks and "SerializeField" not in attributes:
            return UNSET
        old = attributes.get("FormerlySerializedAs", ())
        names += (str(item.value) for item in old if isinstance(item, s.Literal))
        values = (self._field(owner, name, variable.type_name, line) for name in names)
        return next((value for value in values if not isinstance(value, Unset)), UNSET)

    def _field(
        self, owner: Instance, name: str, type_name: str, line: Line, *, is_exact: bool = True
    ) -> Value | Unset:
        if not isinstance(host := owner.host, _Saved) or owner.script is None:
            return UNSET
        key = host.prefix + field_key(name)
        try:
            fields = host.component.fields()
            if is_exact and not host.prefix and fields.spellings(key) - {name}:
                return Unknown(line)  # The value may be that of `m_Size`, and not of `size`.
            if fields.has(f"{key}.fileID"):
                return self._reference(fields, key, line)
            if fields.has(key):
                return _plain(fields, key, type_name, line)
            if not fields.has_below(key):
                return UNSET
            if type_name in operators.VECTORS:
                return tuple(_plain(fields, f"{key}.{axis}", "int", line) for axis in "xyz")
        except (InputError, ValueError):
            return Unknown(line)
        script = self.library.find(type_name, owner.script)
        return Instance(script, host._replace(prefix=f"{key}.")) if script else Unknown(line)

    def _reference(self, fields: Fields, key: str, line: Line) -> Value:
        file_id = "" if fields.guid(key) else fields.text(f"{key}.fileID")
        found = [p for p in self._agent.scripts(with_children=True) if str(p[1].file_id) == file_id]
        return self.instance(*found[0]) if len(found) == 1 else Unknown(line)

    def engine_name(self, this: Instance, name: str, line: Line) -> Value:
        value = self.engine_member(this, name, line)
        return Unknown(line, name) if isinstance(value, Unknown) else value

    def engine_member(self, owner: Instance, name: str, line: Line) -> Value:
        type_name = _SETTING_TYPES.get(field_key(name))
        value = self._field(owner, name, type_name, line, is_exact=False) if type_name else UNSET
        return Unknown(line) if isinstance(value, Unset) else value

    def engine_call(
        self, owner: Value, name: str, given: Arguments, type_name: str, frame: Frame, line: Line
    ) -> Value | Unset:
        source, first = owner.name if isinstance(owner, Unknown) else "", given.get(0)
        if source in ("ObservationSpec", "ActionSpec"):
            return Instance(None, engine_type=f"{source}.{name}", arguments=given)
        if (source, name) == ("Array", "Empty"):
            return array(())
        if source == "Enum" and name in ("GetValues", "GetNames") and isinstance(first, Instance):
            return array((Unknown(line),) * len(first.script.variables)) if first.script else UNSET
        if name in ("CreateSensors", "CreateActuators") and owner is frame.this:
            return array((Instance(None, engine_type="built-in"),))  # Called on `base`.
        host = frame.this.host if source == "gameObject" else getattr(owner, "host", None)
        if name == "GetComponent" and isinstance(host, _Saved):
            return self.sibling(host.owner, type_name) or Unknown(line)
        return UNSET

    def sibling(self, owner: GameObject, type_name: str) -> Instance | None:
        for component in owner.components():
            if script := self._scripts.of(component.script_guid):
                names = (item.name for item in self.library.lineage(script))
                if type_name in (*names, self.library.engine_base(script)):
                    return self.instance(owner, component)
        return None


def _plain(fields: Fields, key: str, type_name: str, line: Line) -> Value:
    if type_name == "String":
        return fields.text(key)
    if type_name == "float":  # It has 32 bits, and so other rounding errors than here.
        return Unknown(line) if (value := float(fields.text(key))) * 1024 % 1 else value
    if type_name == "int[]":
        return array(tuple(fields.numbers(key)))
    if type_name != "Array":
        return fields.number(key)
    if fields.text(key):  # Flags and enums are saved as hex too, in widths of their own.
        return array(Unknown(line))
    return array((Unknown(line),) * fields.length(key))


def argument(made: Instance, index: int, name: str, default: Value = None) -> Value:
    """What a constructor of the engine's was given, by place or by name."""
    return made.arguments.get(index, made.arguments.get(name, default))
