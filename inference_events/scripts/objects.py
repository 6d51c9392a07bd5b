"""Objects: their variables and functions. An engine's reader adds what the engine provides."""

from collections.abc import Mapping

from inference_events.scripts import operators
from inference_events.scripts import syntax as s
from inference_events.scripts.flow import Flow, Frame
from inference_events.scripts.library import Library
from inference_events.scripts.state import UNSET, State, Unset
from inference_events.scripts.values import Instance, Line, Unknown, Value

Arguments = dict[int | str, Value]
# A variable of one object, which is known by its host or else by its class.
Slot = tuple[object, str]

_MAX_CALL_DEPTH = 12


class Objects(Flow):
    """`doubts` are the variables whose first value cannot be trusted, each with the reason."""

    def __init__(self, library: Library, doubts: Mapping[Slot, Line]) -> None:
        super().__init__()
        self.library = library
        self.doubts = doubts
        # What the result rests on, for `certainty` to look into.
        self.reads: dict[tuple[Instance, str], None] = {}
        self.entered: set[tuple[s.Function, Instance]] = set()
        self.blind_names: set[str] = set()
        self._classes: dict[s.Class, Instance] = {}
        self._calls: list[s.Function] = []

    def saved(self, owner: Instance, variable: s.Variable, line: Line) -> Value | Unset:
        """The value that a scene gives a variable."""
        return UNSET

    def engine_name(self, this: Instance, name: str, line: Line) -> Value:
        """A bare name that is no variable and no class of the project."""
        return Unknown(line, name)

    def engine_member(self, owner: Instance, name: str, line: Line) -> Value:
        return Unknown(line)

    def engine_call(
        self, owner: Value, name: str, given: Arguments, type_name: str, frame: Frame, line: Line
    ) -> Value | Unset:
        return UNSET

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
            value = UNSET if owner.host else self.state.get(owner, name)
            return self.engine_member(owner, name, line) if isinstance(value, Unset) else value
        script, variable = found
        if variable.getter and not _is_inside(frame, variable):
            return self.enter(owner, script, variable.getter, {}, line)
        owner = self._holder(owner, script, variable)
        if "const" not in variable.marks:
            self.reads[owner, name] = None
        value = self.state.get(owner, name)
        return self._first_value(owner, script, variable) if isinstance(value, Unset) else value

    def write(self, owner: Instance, name: str, value: Value, line: Line, frame: Frame) -> None:
        if found := self.library.variable(owner.script, name):
            script, variable = found
            if variable.setter and not _is_inside(frame, variable):
                self.enter(owner, script, variable.setter, {0: value}, line)
                return
            owner, value = self._holder(owner, *found), operators.typed(value, variable.type_name)
            if name not in owner.initial:  # A path that skips this write still has that value.
                self._first_value(owner, script, variable)
        self.state.set(owner, name, value)

    def _holder(self, owner: Instance, script: s.Class, variable: s.Variable) -> Instance:
        return self.class_of(script) if variable.marks & {"const", "static"} else owner

    def _first_value(self, owner: Instance, script: s.Class, variable: s.Variable) -> Value:
        name, line = variable.name, Line(script.path_of(variable), variable.line)
        owner.initial[name] = Unknown(line)  # In case it is defined by itself.
        value: Value | Unset
        if doubt := self.doubts.get(slot_of(owner, name)):
            value = Unknown(doubt)
        elif isinstance(value := self.saved(owner, variable, line), Unset):
            value = operators.default_of(variable.type_name)
            if variable.value:
                value = self.value_apart(variable.value, Frame(owner, script, line.path))
        owner.initial[name] = value = operators.typed(value, variable.type_name)
        return value

    def initialize_now(self, owner: Instance, script: s.Class, variable: s.Variable) -> None:
        """For a variable whose initializer runs late, and sees what has happened until then."""
        if variable.value:
            value = self.value(variable.value, Frame(owner, script, script.path_of(variable)))
            self.state.set(owner, variable.name, operators.typed(value, variable.type_name))

    def apply_doubts(self) -> None:
        """Time passes, in which other code may change the variables that are in doubt."""
        for owner, name in list(self.state.changes):
            if isinstance(owner, Instance) and (line := self.doubts.get(slot_of(owner, str(name)))):
                self.state.set(owner, name, Unknown(line))

    def value_apart(self, node: s.Node, frame: Frame) -> Value:
        """An initializer's value. It ran before anything else, whichever path needs it first."""
        current, self.state = self.state, State()
        value = self.value(node, frame)
        for (holder, key), item in self.state.changes.items():
            holder.initial[key] = item
        self.state = current
        return value

    def arguments(self, call: s.Call, frame: Frame) -> Arguments:
        nodes: list[tuple[int | str, s.Node]] = [*enumerate(call.arguments), *call.keywords]
        return {key: self.value(node, frame) for key, node in nodes}

    def construct(self, script: s.Class, arguments: Arguments, line: Line) -> Instance:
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
            for argument in given.values():
                self.state.forget(argument, line)
            self.blind_names.add(function.name)
            return Unknown(line)
        self.entered.add((function, this))
        self._calls.append(function)
        frame = Frame(this, script, script.path_of(function), function)
        for index, parameter in enumerate(function.parameters):
            value = given.get(index, given.get(parameter.name, UNSET))
            if isinstance(value, Unset):
                value = self.value(parameter.value, frame) if parameter.value else Unknown(line)
            self.state.set(frame, parameter.name, operators.typed(value, parameter.type_name))
        if function.name == "_init" and script.path.suffix == ".cs":
            self._chain(function.chained, frame, line)
        result = self.run(function.body, frame, Line(frame.path, function.line))
        self._calls.pop()
        return result

    def _chain(self, chained: s.Call | None, frame: Frame, line: Line) -> None:
        """A C# constructor first runs its base's, or another of its own."""
        given = self.arguments(chained, frame) if chained else {}
        lineage = self.library.lineage(frame.script)[not chained or chained.name == "super" :]
        if lineage:
            self._initialize(frame.this, lineage[0], given, line)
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
