"""Objects: their variables and functions. An engine's reader adds what the engine provides."""

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

from inference_events.projects.scripts import operators
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.containers import Effect
from inference_events.projects.scripts.flow import Flow, Frame
from inference_events.projects.scripts.library import Library
from inference_events.projects.scripts.state import FORGOTTEN, UNSET, ScriptState, Unset
from inference_events.projects.scripts.values import (
    Array,
    Container,
    Instance,
    Line,
    Unknown,
    Value,
    hiding,
    is_packed,
)

Arguments = dict[int | str, Value]
# A variable of one object, which is known by its host or else by its class.
Slot = tuple[object, str]

# After a variable's name in a slot, it says that other code only empties the array again.
CLEARED = ".clear()"

_MAX_CALL_DEPTH = 12
_ENGINE_CLASS = re.compile(r"(?!Transform[23]D)\w+[23]D|Node|Control|Resource|Timer|GameObject")


class Doubt(NamedTuple):
    """Code at this line changes a variable."""

    effect: Effect
    # It may do so even while the code that is followed runs.
    is_sudden: bool
    line: Line

    def applied(self, value: Value, state: ScriptState) -> Value:
        doubt = Unknown(self.line)
        if self.effect > Effect.LENGTH or not isinstance(value, Container):
            state.forget(value, self.line)
            return doubt
        state.forget(items := state.peek(value), self.line)
        keeps_length = self.effect == Effect.ITEMS and isinstance(value, Array)
        blank = (doubt,) * len(items) if keeps_length and isinstance(items, tuple) else doubt
        state.fill(value, blank, self.line)
        return value


class Objects(Flow):
    """`doubts` are the variables whose first value cannot be trusted, each with the reason."""

    def __init__(self, library: Library, doubts: Mapping[Slot, Doubt]) -> None:
        super().__init__()
        self.library = library
        self.doubts = doubts
        self.entered: set[tuple[s.Function, Instance]] = set()
        # The calls that were not followed, and the places where a name's object was not known.
        self.blind_names: set[str] = set()
        self.blind_nodes: set[s.Node] = set()
        # Variables that start from their default, because their saved value is written later.
        self.unsaved: set[tuple[Instance, str]] = set()
        self._classes: dict[s.Class, Instance] = {}
        self._assigned: list[tuple[Instance, str]] = []
        self._calls: list[s.Function] = []

    @abstractmethod
    def saved(self, owner: Instance, variable: s.Variable, line: Line) -> Value | Unset:
        """The value that a scene gives a variable."""

    @abstractmethod
    def engine_name(self, this: Instance, name: str, line: Line) -> Value:
        """A bare name that is no variable and no class of the project."""

    @abstractmethod
    def engine_member(self, owner: Instance, name: str, line: Line) -> Value: ...

    @abstractmethod
    def engine_call(
        self, owner: Value, name: str, given: Arguments, type_name: str, frame: Frame, line: Line
    ) -> Value | Unset: ...

    def is_of_type(self, owner: Value, kind: Value, line: Line) -> Value:
        if isinstance(owner, Instance) and isinstance(kind, Instance) and kind.is_class:
            return kind.script in self.library.lineage(owner.script)
        return Unknown(line)

    def class_of(self, script: s.Class) -> Instance:
        if script not in self._classes:
            self._classes[script] = Instance(script, is_class=True)
        return self._classes[script]

    def read(self, owner: Instance, name: str, line: Line, frame: Frame | None = None) -> Value:
        found = self.library.variable(owner.script, name)
        if found is None:
            if owner.script and name in owner.script.classes:
                return self.class_of(owner.script.classes[name])
            # The engine may change its own objects at any time, but not one that was just made.
            if self.library.function(owner.script, name):  # Whoever gets it has the object.
                self.state.forget(owner, line)
            value = UNSET if owner.host else self.state.get(owner, name)
            return self.engine_member(owner, name, line) if isinstance(value, Unset) else value
        script, variable = found
        meant = frame.script.variables.get(name) if frame and frame.this is owner else None
        if meant and meant is not variable and not variable.getter:
            return Unknown(line)  # A subclass has another variable of this name.
        if variable.getter and not _is_inside(frame, variable):
            return self.enter(owner, script, variable.getter, {}, line)
        owner = self._holder(owner, script, variable)
        value = self.state.get(owner, name)
        value = self.first_value(owner, name) if isinstance(value, Unset) else value
        if "const" not in variable.marks or is_packed(value):  # That is constant only by name.
            self.reads[owner, name] = None
        doubt = self.doubts.get(slot_of(owner, name))
        if isinstance(lost := self.state.get(owner, FORGOTTEN), Unknown):
            return hiding(lost.line, value)
        return hiding(doubt.line, (value,)) if doubt and doubt.is_sudden else value

    def write(
        self, owner: Instance, name: str, value: Value, line: Line, frame: Frame | None = None
    ) -> None:
        if found := self.library.variable(owner.script, name):
            script, variable = found
            if variable.setter and not _is_inside(frame, variable):
                self.enter(owner, script, variable.setter, {0: value}, line)
                return
            owner = self._holder(owner, *found)
            first = self.first_value(owner, name)  # A path that skips this write still has it.
            type_name = operators.resolved(variable.type_name, first)
            value = operators.converted(self.state, value, type_name, line)
            is_from_outside = frame is not None and frame.this is not owner
            if script.is_struct and is_from_outside and (owner, name) in self.state.changes:
                value = Unknown(line)  # It may be a copy that is changed.
        self._keep(owner, name, value, line)

    def _keep(self, owner: Instance, name: str, value: Value, line: Line) -> None:
        self._assigned.append((owner, name))
        if isinstance(value, Container):
            self.reads[owner, name] = None  # Other code may change it under this name.
        doubt = self.doubts.get(slot_of(owner, name))
        is_engines = owner.host and not self.library.variable(owner.script, name)
        if is_engines or (doubt and doubt.is_sudden) or (owner, FORGOTTEN) in self.state.changes:
            self.state.forget(value, line)
        self.state.set(owner, name, value)

    def _holder(self, owner: Instance, script: s.Class, variable: s.Variable) -> Instance:
        return self.class_of(script) if variable.marks & {"const", "static"} else owner

    def first_value(self, owner: Instance, name: str) -> Value:
        found = self.library.variable(owner.script, name)
        if name in owner.initial or found is None:
            return owner.initial.get(name)
        script, variable = found
        line = Line.of(script, variable)
        owner.initial[name] = Unknown(line)  # In case it is defined by itself.
        value = UNSET if (owner, name) in self.unsaved else self.saved(owner, variable, line)
        if isinstance(value, Unset):
            value = self._default(script, variable, line)
            if variable.value:
                value = self.value_apart(variable.value, Frame(owner, script, line.path))
        value = converted = operators.converted(ScriptState(), value, variable.type_name, line)
        if doubt := self.doubts.get(slot_of(owner, name)):
            value = self._apart(lambda: doubt.applied(converted, self.state))
        if "const" in variable.marks and isinstance(value, Container):  # It refuses every change.
            self.state.volatile[value, None] = Unknown(line)
        owner.initial[name] = value
        return value

    def _default(self, script: s.Class, variable: s.Variable, line: Line) -> Value:
        *outer, name = variable.type_name.split(".")
        if script.is_csharp and name in ("Array", "int[]", "Dictionary", "String"):
            # Unity makes those that it saves empty, and the rest are null.
            return Unknown(line) if "public" in variable.marks or variable.attributes else None
        value = operators.default_of(name, line)
        if variable.value or not isinstance(value, Unknown):
            return value
        scope = self.library.find(outer[-1], script) if outer else script
        if self.library.variable(scope, name):  # An enum of GDScript.
            return 0
        if kind := self.library.find(name, script):
            return 0 if kind.bases == ("Enum",) else value if kind.is_struct else None
        return None if _ENGINE_CLASS.fullmatch(name) else value

    def initialize_now(self, owner: Instance, script: s.Class, variable: s.Variable) -> None:
        """For a variable whose initializer runs late, and sees what has happened until then."""
        if variable.value:
            line = Line.of(script, variable)
            value = self.value(variable.value, Frame(owner, script, line.path))
            value = operators.converted(self.state, value, variable.type_name, line)
            self._keep(owner, variable.name, value, line)

    def apply_doubts(self) -> None:
        """Time passes, in which other code may change the variables that are in doubt."""
        for owner, name in dict.fromkeys([*self.reads, *self.state.changes]):
            doubt = isinstance(owner, Instance) and self.doubts.get(slot_of(owner, str(name)))
            if doubt and not isinstance(value := self.state.get(owner, name), Unset):
                self.state.set(owner, name, doubt.applied(value, self.state))

    def value_apart(self, node: s.Node, frame: Frame) -> Value:
        """An initializer's value. It ran before anything else, whichever path needs it first."""
        return self._apart(lambda: self.value(node, frame))

    def _apart(self, action: Callable[[], Value]) -> Value:
        current, self.state = self.state, self.state.copy()
        self.state.changes = {}
        value = action()
        for (holder, key), item in self.state.changes.items():
            holder.initial[key] = item
        self.state = current
        return value

    def arguments(self, call: s.Call, frame: Frame) -> Arguments:
        nodes: dict[int | str, s.Node] = dict([*enumerate(call.arguments), *call.keywords])
        return dict(zip(nodes, self._values(tuple(nodes.values()), frame), strict=True))

    def _values(self, nodes: s.Body, frame: Frame) -> tuple[Value, ...]:
        mark = len(self._assigned)
        values = [self.value(node, frame) for node in nodes]
        if len(self._assigned) > mark:
            values[:-1] = (
                self._kept(n, v, mark, frame) for n, v in zip(nodes[:-1], values[:-1], strict=True)
            )
        return tuple(values)

    def _kept(self, node: s.Node | None, value: Value, mark: int, frame: Frame) -> Value:
        """GDScript may or may not see what a later operand assigns to an earlier one."""
        if not isinstance(node, s.Name) or (frame.this, node.name) not in self._assigned[mark:]:
            return value
        self.state.forget((value, self.value(node, frame)), frame.at(node))
        return Unknown(frame.at(node))

    def construct(self, script: s.Class, arguments: Arguments, line: Line) -> Value:
        constructor = self.library.function(script, "_init", len(arguments))
        if "_init" in script.functions and not constructor:
            return Unknown(line)
        made = Instance(script, engine_type=self.library.engine_base(script))
        self._initialize(made, script, arguments, line)
        return made

    def _initialize(self, made: Instance, script: s.Class, given: Arguments, line: Line) -> None:
        if found := self.library.function(script, "_init", len(given)):
            self.enter(made, *found, given, line)

    def call_method(self, owner: Instance, name: str, line: Line) -> Value:
        found = self.library.function(owner.script, name)
        return self.enter(owner, *found, {}, line) if found else Unknown(line)

    def enter(
        self, this: Instance, script: s.Class, function: s.Function, given: Arguments, line: Line
    ) -> Value:
        if len(self._calls) >= _MAX_CALL_DEPTH or self._calls.count(function) > 1:
            self.state.forget((this, *given.values()), line)
            self.blind_names.add(function.name)
            return Unknown(line)
        self.entered.add((function, this))
        self._calls.append(function)
        frame = Frame(this, script, script.path_of(function), function)
        for index, parameter in enumerate(function.parameters):
            value = given.get(index, given.get(parameter.name, UNSET))
            if isinstance(value, Unset):
                value = self.value(parameter.value, frame) if parameter.value else Unknown(line)
            self.declare(parameter, value, frame)
        if function.name == "_init" and script.is_csharp:
            self._chain(function.chained, frame, line)
        result = self.run(function.body, frame, Line.of(script, function))
        self._calls.pop()
        return operators.converted(self.state, result, function.returned_type, line)

    def _chain(self, chained: s.Call | None, frame: Frame, line: Line) -> None:
        """A C# constructor first runs its base's, or another of its own."""
        given = self.arguments(chained, frame) if chained else {}
        is_own = chained and chained.name == "self"
        if script := frame.script if is_own else self.library.base(frame.script):
            self._initialize(frame.this, script, given, line)
        else:
            frame.this.arguments = given


def slot_of(owner: Instance, name: str) -> Slot:
    return owner.host or owner.script, name


def _is_inside(frame: Frame | None, variable: s.Variable) -> bool:
    """In its own accessors, or the functions that they name, a variable is used directly."""
    if frame is None or frame.function is None:
        return False
    accessors = [item for item in (variable.getter, variable.setter) if item]
    named = (node for item in accessors if not item.source for node in item.nodes)
    return frame.function in accessors or any(
        isinstance(node, s.Call) and node.name == frame.function.name for node in named
    )
