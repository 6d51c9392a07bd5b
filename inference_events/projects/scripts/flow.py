"""Statements: both sides of a branch that cannot be decided, and loops of any length."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from inference_events.projects.scripts import containers, operators
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.state import ScriptState, either, is_unchanged, join
from inference_events.projects.scripts.values import (
    MAX_LENGTH,
    Array,
    Container,
    Holder,
    Instance,
    Line,
    Unknown,
    Value,
    holders,
)

MAX_STEPS = 100_000
# The rounds of a loop times the nodes in it.
_LONG_LOOP = 200

_Exit = tuple[ScriptState, Value, Line]


class TooLongError(Exception):
    """The code takes more steps to follow than any answer is worth."""


@dataclass(eq=False)
class Frame(Holder):
    """One call. It holds the local variables."""

    this: Instance
    script: s.Class
    path: Path
    function: s.Function | None = None
    types: dict[str, str] = field(default_factory=dict)
    # The paths that have left early, by the kind of jump.
    exits: dict[str, list[_Exit]] = field(default_factory=dict)

    def at(self, node: s.Node) -> Line:
        return Line(self.path, node.line)


class Flow(ABC):
    def __init__(self) -> None:
        self.state = ScriptState()
        self.steps = 0
        # The variables that the result rests on, for `certainty` to look into.
        self.reads: dict[tuple[Instance, str], None] = {}

    @abstractmethod
    def value(self, node: s.Node, frame: Frame) -> Value: ...

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise TooLongError

    def run(self, body: s.Body, frame: Frame, line: Line) -> Value:
        """Follow a function's body, and give what all of its paths return."""
        exits = frame.exits["return"] = []
        if self._block(body, frame):
            exits.append((self.state, None, line))
        state, result, _ = exits[0] if exits else (self.state, Unknown(line), line)
        for (*_, early), (other, value, _) in pairwise(exits):
            result = either(result, state, value, other, early)
            state = self._join(state, other, early)
        self.state = state
        for key in [key for key in state.changes if key[0] is frame]:
            del state.changes[key]
        return result

    def declare(self, variable: s.Declare, value: Value, frame: Frame) -> None:
        line = frame.at(variable)
        frame.types[variable.name] = operators.resolved(variable.type_name, value)
        value = operators.converted(self.state, value, variable.type_name, line)
        self.state.set(frame, variable.name, value)

    def repeat(self, action: Callable[[], bool], line: Line) -> None:
        """Code that may run any number of times. `action` says whether it reaches its end."""
        calm = 0
        while calm < 2:  # What one round hides in an unknown value, only the next can lose.
            before, self.state = self.state, self.state.copy()
            keys = {key for key in (*before.changes, *self.reads) if key[1] is not None}
            self.go_on([before, self.state] if action() else [before], line)
            keys.update(key for key in self.reads if key[0].is_lasting)
            self.spend(1 + len(keys) // 16)
            calm = calm + 1 if is_unchanged(keys, before, self.state) else 0

    def defer(self, node: s.Opaque, frame: Frame) -> None:
        """Any part of it may run, now or later. So the locals that it touches are lost for good."""
        line = frame.at(node)
        for item in s.walk(node.effects):
            name = item.target if isinstance(item, s.Assign) else item
            if isinstance(name, s.Name) and (key := (frame, name.name)) in self.state.changes:
                self.state.forget(self.state.changes[key], line)
                if name is not item:
                    self.state.changes[key] = self.state.volatile[key] = Unknown(line)
        unsure = s.Opaque(node.line)
        parts = tuple(
            item if isinstance(item, s.Declare) else s.If(node.line, unsure, (item,))
            for item in node.effects
            if not isinstance(item, s.Name)
        )
        if parts:
            self.repeat(lambda: self._block(parts, frame), line)

    def choose(self, node: s.Choice, frame: Frame) -> Value:
        known = self._truth(node.condition, frame)
        if known is not None:
            return self.value(node.then if known else node.otherwise, frame)
        before = self.state.copy()
        x, first = self.value(node.then, frame), self.state
        self.state = before
        y, second = self.value(node.otherwise, frame), self.state
        self.state = self._join(first, second, frame.at(node))
        return either(x, first, y, second, frame.at(node))

    def _join(self, a: ScriptState, b: ScriptState, line: Line) -> ScriptState:
        self.spend((len(a.changes) + len(b.changes)) // 16)
        return join(a, b, line)

    def _block(self, body: s.Body, frame: Frame) -> bool:
        """Whether any path reaches the end. If none does, `state` means nothing."""
        ends = all(self._statement(node, frame) for node in body)
        for node in body:
            if isinstance(node, s.Declare):
                self.state.changes.pop((frame, node.name), None)
        return ends

    def _statement(self, node: s.Node, frame: Frame) -> bool:
        match node:
            case s.If():
                return self._if(node, frame)
            case s.Each() | s.While():
                return self._loop(node, frame)
            case s.Jump():
                value = self.value(node.value, frame) if node.value else None
                frame.exits.get(node.kind, []).append((self.state.copy(), value, frame.at(node)))
                return False
            case s.Declare():
                value = operators.default_of(node.type_name, frame.at(node))
                self.declare(node, self.value(node.value, frame) if node.value else value, frame)
            case _:
                self.value(node, frame)
        return True

    def _if(self, node: s.If, frame: Frame) -> bool:
        known = self._truth(node.condition, frame)
        if known is not None:
            return self._block(node.then if known else node.otherwise, frame)
        before, ends = self.state, []
        for body in (node.then, node.otherwise):
            self.state = before.copy()
            if self._block(body, frame):
                ends.append(self.state)
        return self.go_on(ends, frame.at(node))

    def _truth(self, node: s.Node, frame: Frame) -> bool | None:
        value = self.value(node, frame)
        return operators.truth(self.state, value)

    def go_on(self, states: list[ScriptState], line: Line) -> bool:
        if states:
            self.state = states[0]
            for other in states[1:]:
                self.state = self._join(self.state, other, line)
        return bool(states)

    def _loop(self, node: s.Each | s.While, frame: Frame) -> bool:
        outer = frame.exits.copy()
        breaks = frame.exits["break"] = []
        ends = self._each(node, frame) if isinstance(node, s.Each) else self._while(node, frame)
        frame.exits = outer
        states = [self.state] * ends + [state for state, *_ in breaks]
        if isinstance(node, s.Each):
            for state in states:
                state.changes.pop((frame, node.name), None)
        return self.go_on(states, frame.at(node))

    def _each(self, node: s.Each, frame: Frame) -> bool:
        source = self.value(node.values, frame)
        values = containers.sequence(self.state, source, frame.at(node))
        items = self.state.peek(source) if isinstance(source, Container) else None
        frame.types.pop(node.name, None)
        if not isinstance(values, Unknown):
            if self._all_rounds_at_once(node, source, values, frame):
                return True
            for value in values:
                self.state.set(frame, node.name, value)
                if not self._round(node, frame):
                    return False
                if isinstance(source, Container) and self.state.peek(source) is not items:
                    break  # The loop changes what it goes through.
            else:
                return True
        if isinstance(source, Container):
            self.state.forget(self.state.peek(source), frame.at(node))
        self.state.set(frame, node.name, Unknown(frame.at(node)))
        return self._any_number_of_rounds(node, frame)

    def _all_rounds_at_once(
        self, node: s.Each, source: Value, values: Sequence[Value], frame: Frame
    ) -> bool:
        """Take a long loop whose rounds are alike, as over a thousand rays, in one step."""
        inside = list(s.walk(node)) if len(values) > 2 else []
        is_long = len(values) >= 16 or len(values) * len(inside) > _LONG_LOOP
        if not is_long or not all(isinstance(value, int | Unknown) for value in values):
            return False
        if any(isinstance(item, s.Jump) and item.kind != "continue" for item in inside):
            return False
        self.state.forget(tuple(values) if isinstance(source, Array) else (), frame.at(node))
        states, self.state = [self.state], self.state.copy()
        self.state.measured, self.state.volatile = {*holders(source)}, self.state.volatile.copy()
        for _ in range(2):
            self.state = self.state.copy()
            self.state.set(frame, node.name, Unknown(frame.at(node)))
            self._round(node, frame)
            states.append(self.state)
        scratch = {(frame, item.name) for item in inside if isinstance(item, s.Declare | s.Each)}
        result = _extrapolate(states, values, scratch)
        if result:  # Only now does the trial count.
            states[0].changes = result.changes
            states[0].measured |= result.measured
            states[0].volatile |= result.volatile
        self.state = states[0]
        return result is not None

    def _while(self, node: s.While, frame: Frame) -> bool:
        # Once a path has broken out, the number of rounds is no longer known.
        while (known := self._truth(node.condition, frame)) and not frame.exits["break"]:
            if not self._round(node, frame):
                return False
        return known is False or self._any_number_of_rounds(node, frame)

    def _any_number_of_rounds(self, node: s.Each | s.While, frame: Frame) -> bool:
        def once() -> bool:
            ends = self._round(node, frame)
            if ends and isinstance(node, s.While):
                self.value(node.condition, frame)
            return ends

        self.repeat(once, frame.at(node))
        return True

    def _round(self, node: s.Each | s.While, frame: Frame) -> bool:
        self.spend(1)
        continued = frame.exits["continue"] = []
        ends = self._block(node.body, frame)
        states = [self.state] * ends + [state for state, *_ in continued]
        line = continued[0][2] if continued else frame.at(node)
        step = node.step if isinstance(node, s.While) else ()
        return self.go_on(states, line) and self._block(step, frame)


def _extrapolate(
    states: list[ScriptState], values: Sequence[Value], scratch: set[tuple[Frame, str]]
) -> ScriptState | None:
    """The state after all rounds, from those before, between and after two that knew no index.

    None unless each round only adds the same items to arrays. `scratch` are the loop's variables.
    """
    second = states[-1]
    result, rounds = second.copy(), len(values)
    # With an index to go by, following each round may tell more than these two did.
    has_index = any(isinstance(value, int) for value in values)
    for key in second.changes.keys() - scratch:
        old, middle, new = (state.get(*key) for state in states)
        if middle == new and (old == middle or not has_index):
            continue
        if not (isinstance(key[0], Array) and isinstance(old, tuple) and isinstance(new, tuple)):
            return None
        if middle == new and len(old) == len(new):
            continue
        added = new[(len(old) + len(new)) // 2 :]
        is_regular = middle == old + added and new == old + added * 2
        is_shared = any(holders(added))
        # A round that looks at the array may do something else once it has grown.
        is_measured = key[0] in result.measured
        if not is_regular or is_shared or is_measured or len(added) * rounds > MAX_LENGTH:
            return None
        result.set(*key, old + added * rounds)
    return result
