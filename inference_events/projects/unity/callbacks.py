"""Following a function that ML-Agents calls at every step, and what becomes of its argument."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.csharp_types import StaticTypes, identifiers
from inference_events.projects.scripts.flow import Frame
from inference_events.projects.scripts.objects import Arguments, Doubt, Slot
from inference_events.projects.scripts.parsing import holds, parts, text
from inference_events.projects.scripts.state import UNSET, Unset, either
from inference_events.projects.scripts.values import Container, Instance, Line, Unknown, Value
from inference_events.projects.unity.directives import hides, variants
from inference_events.projects.unity.engine import Engine, Placed
from inference_events.projects.unity.scripts import Scripts

# A function, with the class that defines it.
Callback = tuple[s.Class, s.Function]

_START_UP = ("Awake", "Initialize", "InitializeAgent", "Start")
_OVERRIDABLE = {"virtual", "abstract", "override"}
# The host of an object of which only the class is known.
_ANYWHERE = "anywhere"
# The shared syntax keeps only the effects of these, and so loses a `break` in them.
_UNCONVERTED = ("try_statement", "using_statement", "lock_statement", "checked_statement")


class UnfollowedError(Exception):
    """The code does something that leaves the answer open."""


class Handed(Instance):
    """What ML-Agents hands to the callback, or a part of that."""


def callback_of(scripts: Scripts, script: s.Class, name: str) -> Callback | None:
    """The override that ML-Agents calls. A function that only has its name is never called."""
    for owner in scripts.lineage(script):
        paths = {owner.path, *owner.paths.values()}
        functions = owner.functions.get(name, [])
        overrides = [item for item in functions if "override" in modifiers(item)]
        is_unclear = len(overrides) > 1 or any("virtual" in modifiers(f) for f in functions)
        if is_unclear or owner.is_damaged or any(hides(scripts.source(p), name) for p in paths):
            raise UnfollowedError
        if overrides:
            return owner, overrides[0]
        if any(item.syntax and item.syntax.has_error for item in owner.all_functions()):
            raise UnfollowedError  # One that lacks a brace may have swallowed it.
    return None


def modifiers(function: s.Function) -> set[str]:
    return set(map(text, parts(function.syntax, "modifier")))


class CallbackEngine(Engine):
    """Without `doubts`, no field is known. That is quick, and what it finds holds for any agent."""

    def __init__(self, placed: Placed, doubts: Mapping[Slot, Doubt] | None) -> None:
        super().__init__(placed, doubts or {})
        self.knows_fields = doubts is not None
        # Each mention of what was handed adds one, and each use that is understood takes one off.
        self.loose_uses = 0
        self.calls: list[s.Call] = []
        self.types = cache(partial(StaticTypes, self.library))
        self._is_starting = False
        self._skipped: set[s.Function] = set()

    def step(self, this: Instance, callback: Callback, given: Arguments) -> None:
        """Follow the callback as it runs at any step, and not only at the first."""
        line = Line.of(*callback)

        def call() -> None:
            self.begin()
            self.loose_uses += len(given)
            self.enter(this, *callback, given, line)

        if self.knows_fields:
            self._start_up(this, line)
            for _ in range(2):  # Earlier steps may have changed the fields.
                before, self.state = self.state, self.state.copy()
                call()
                self.state = self._join(before, self.state, line)
        call()
        # What a function changes is accounted for only if every call of it was followed.
        self.entered = {pair for pair in self.entered if pair[0] not in self._skipped}

    def begin(self) -> None:
        """A step begins."""

    def _start_up(self, this: Instance, line: Line) -> None:
        self._is_starting = True
        for name in _START_UP:
            found = self.library.function(this.script, name)
            if found and not self._is_called(this, name) and _runs_at_start(found[1]):
                self.enter(this, *found, {}, line)
        self._is_starting = False
        self.apply_doubts()
        self.start = self.state.copy()

    def _is_called(self, this: Instance, name: str) -> bool:
        return any(
            isinstance(node, s.Call) and node.name == name
            for script in self.library.lineage(this.script)
            for function in script.all_functions()
            if function.name != name and name.encode() in function.source
            for node in function.nodes
        )

    def value(self, node: s.Node, frame: Frame) -> Value:
        if isinstance(node, s.Call):
            self.calls.append(node)
            value = super().value(node, frame)
            self.calls.pop()
            return value
        value = super().value(node, frame)
        self.loose_uses += isinstance(value, Handed) and isinstance(node, s.Name | s.Member)
        return value

    def _any_of(self, ways: Sequence[Callable[[], Value]], line: Line) -> Value:
        if len(ways) == 1:
            return ways[0]()
        before, ends = self.state, []
        for way in ways:
            self.state = before.copy()
            ends.append((way(), self.state))
        (value, state), *others = ends
        for other_value, other in others:
            value = either(value, state, other_value, other, line)
            state = self._join(state, other, line)
        self.state = state
        return value

    def declare(self, variable: s.Declare, value: Value, frame: Frame) -> None:
        if isinstance(value, Handed) and frame.function:
            self.loose_uses -= shows_every_use(frame.function, variable.name)
        super().declare(variable, value, frame)

    def enter(
        self, this: Instance, script: s.Class, function: s.Function, given: Arguments, line: Line
    ) -> Value:
        found = (
            variants(script, function) if self.is_worth_following(script, function, given) else []
        )
        if found and all(map(_keeps_its_flow, found)):
            self.entered.add((function, this))
            if function not in found:
                script.paths |= dict.fromkeys(found, script.path_of(function))
            # Each variant takes what was handed.
            self.loose_uses += sum(isinstance(v, Handed) for v in given.values()) * (len(found) - 1)
            enter = super().enter
            return self._any_of([partial(enter, this, script, f, given, line) for f in found], line)
        if function.name == "_init" and self.knows_fields:
            raise UnfollowedError  # Its object would seem to have its defaults.
        self.state.forget(tuple(given.values()), line)
        self._skipped.add(function)
        return Unknown(line)

    def is_worth_following(self, script: s.Class, function: s.Function, given: Arguments) -> bool:
        if self._is_starting:  # Any other helper may be called again later.
            return function.name in (*_START_UP, "_init", *script.variables)
        return self.knows_fields or any(isinstance(value, Handed) for value in given.values())

    def read(self, owner: Instance, name: str, line: Line, frame: Frame | None = None) -> Value:
        found = self.library.variable(owner.script, name)
        if found and not found[1].getter:
            marks = found[1].marks
            is_known = self.knows_fields and owner.host != _ANYWHERE
            if "conditional" in marks or not ("const" in marks or is_known):
                return Unknown(line)
        value = super().read(owner, name, line, frame)
        # An injector may fill a field, and whoever a list is returned to may add to it.
        is_lent = found and isinstance(value, Container) and _is_lent(*found)
        return Unknown(line) if value is None or is_lent else value

    def write(
        self, owner: Instance, name: str, value: Value, line: Line, frame: Frame | None = None
    ) -> None:
        if self.knows_fields:
            super().write(owner, name, value, line, frame)
        else:  # A helper that is not followed may change a list through the field.
            self.state.forget(value, line)

    def engine_call(
        self, owner: Value, name: str, given: Arguments, type_name: str, frame: Frame, line: Line
    ) -> Value | Unset:
        """A helper on an object that is not known is followed if its class alone decides it."""
        syntax = self.calls[-1].syntax if self.calls else None
        is_handed = any(isinstance(value, Handed) for value in given.values())
        if not (
            is_handed and isinstance(owner, Unknown) and syntax and syntax.children[0].children
        ):
            return super().engine_call(owner, name, given, type_name, frame, line)
        stated = self.types(frame.script).owner_of(syntax.children[0])
        found = self.library.function(stated and stated.script, name, len(given))
        if not found or modifiers(found[1]) & _OVERRIDABLE:
            return UNSET
        return self.enter(Instance(found[0], _ANYWHERE), *found, given, line)

    def _own_call(
        self, owner: Instance, node: s.Call, arguments: Arguments, frame: Frame, *, is_super: bool
    ) -> Value | Unset:
        """It is followed only if its name and the number of arguments settle which it is."""
        found = [
            modifiers(function)
            for script in self.library.lineage(owner.script)
            for function in script.functions.get(node.name, ())
            if len(function.parameters) == len(arguments)
        ]
        may_be_overridden = owner.host == _ANYWHERE and any(item & _OVERRIDABLE for item in found)
        if may_be_overridden or sum("override" not in item for item in found) > 1:
            return UNSET
        return super()._own_call(owner, node, arguments, frame, is_super=is_super)

    def is_call_of_agent(self, frame: Frame) -> bool:
        """Whether the call at hand is `base.` and ends up in ML-Agents' own empty function."""
        call = self.calls[-1]
        bases = self.library.lineage(frame.script)[1:]
        is_own = any(call.name in item.functions for item in bases)
        return isinstance(call.owner, s.Name) and call.owner.name == "super" and not is_own


def _runs_at_start(function: s.Function) -> bool:
    """A coroutine ends later, and `Initialize` is called only if it overrides."""
    is_called = "override" in modifiers(function) or not function.name.startswith("Initialize")
    return is_called and function.returned_type == "void" and "async" not in modifiers(function)


@lru_cache(maxsize=1024)
def _keeps_its_flow(function: s.Function) -> bool:
    """Whether the shared syntax runs this function's statements as often as C# does."""
    node = function.syntax
    if node is None or node.has_error or holds(node, "goto_statement", "yield_statement"):
        return False
    if holds(node, *_UNCONVERTED) and holds(node, "break_statement"):
        return False
    # It repeats the subject of a `switch` expression, and with that an `i++` in it.
    steps = [item for item in function.nodes if isinstance(item, s.Assign)]
    return len(steps) == len(set(steps))


@lru_cache(maxsize=1024)
def shows_every_use(function: s.Function, name: str) -> bool:
    """Whether each mention of a name is in code that is followed as it stands."""
    if function.syntax is None:
        return False
    named = (s.Name, s.Member, s.Call, s.Declare)
    nodes = (*function.parameters, *function.nodes)
    kept = {node for node in nodes if isinstance(node, named) and node.name == name}
    return len(kept - function.deferred) == len(list(identifiers(function.syntax, name.encode())))


@lru_cache(maxsize=1024)
def _is_lent(script: s.Class, variable: s.Variable) -> bool:
    is_array = variable.syntax and text(variable.syntax.child_by_field_name("type")).endswith("]")
    return not is_array and any(
        isinstance(node, s.Jump) and getattr(node.value, "name", "") == variable.name
        for function in script.all_functions()
        if variable.name.encode() in function.source
        for node in function.nodes
    )
