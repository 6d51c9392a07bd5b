"""How many values an agent's `CollectObservations` adds."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import cast

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.csharp_api import WIDTHS
from inference_events.projects.scripts.flow import Frame
from inference_events.projects.scripts.objects import Arguments, Doubt, Slot
from inference_events.projects.scripts.parsing import parts, text
from inference_events.projects.scripts.state import ScriptState, Unset
from inference_events.projects.scripts.values import Array, Instance, Line, Value, as_count
from inference_events.projects.unity.callbacks import (
    Callback,
    CallbackEngine,
    Handed,
    UnfollowedError,
    shows_every_use,
)
from inference_events.projects.unity.engine import Placed

COLLECT = "CollectObservations"
# Before ML-Agents 0.15 it was handed no sensor, and called this function of `Agent`.
_OLD_ADD = "AddVectorObs"
_MAX_COUNTS = 16

# What the paths through the code add up to, in rising order. Not every path need be possible.
Counts = tuple[int, ...]


class Collector(CallbackEngine):
    def __init__(
        self, placed: Placed, has_sensor: bool, doubts: Mapping[Slot, Doubt] | None
    ) -> None:
        super().__init__(placed, doubts)
        self._has_sensor = has_sensor
        self._sensor = Handed(None, initial={None: (0,)})
        self._is_old = False

    def counts(self, this: Instance, callback: Callback) -> Counts:
        """Raises `UnfollowedError`."""
        self._is_old = not callback[1].parameters
        self.step(this, callback, {} if self._is_old else {0: self._sensor})
        if self.loose_uses or (self._is_old and self._may_add_unseen(this)):
            raise UnfollowedError
        return self._counts(self.state)

    def _may_add_unseen(self, this: Instance) -> bool:
        return any(
            (function, this) not in self.entered or not shows_every_use(function, _OLD_ADD)
            for script in self.library.lineage(this.script)
            for function in script.all_functions()
            if _OLD_ADD.encode() in function.source
        )

    def begin(self) -> None:
        self.state.set(self._sensor, None, (0,))

    def _counts(self, state: ScriptState) -> Counts:
        return cast("Counts", state.get(self._sensor, None))

    def is_worth_following(self, script: s.Class, function: s.Function, given: Arguments) -> bool:
        return self._is_old or super().is_worth_following(script, function, given)

    def value(self, node: s.Node, frame: Frame) -> Value:
        match node:
            case s.Operation(operands=(s.Name(name=name), s.Literal(value=None))) if (
                node.operator in ("==", "!=") and self.state.get(frame, name) is self._sensor
            ):
                # With a Space Size of 0, ML-Agents hands over null.
                return self._has_sensor == (node.operator == "!=")
        return super().value(node, frame)

    def engine_call(
        self, owner: Value, name: str, given: Arguments, type_name: str, frame: Frame, line: Line
    ) -> Value | Unset:
        if owner is self._sensor:
            if name not in ("AddObservation", "AddOneHotObservation"):
                return self._extension(name, given, line)
            self.loose_uses -= 1
        elif name == COLLECT and self.is_call_of_agent(frame):
            self.loose_uses -= len(given)
            return None
        elif not (self._is_old and name == _OLD_ADD):
            return super().engine_call(owner, name, given, type_name, frame, line)
        added = self._added(name, given, frame)
        if added is None:
            raise UnfollowedError
        self.state.set(self._sensor, None, tuple(n + added for n in self._counts(self.state)))
        return None

    def _added(self, name: str, given: Arguments, frame: Frame) -> int | None:
        if len(given) == 2 and name != "AddObservation":
            return as_count(given.get(1, given.get("range")))
        syntax = self.calls[-1].syntax
        if syntax is None or len(given) != 1:
            return None
        (value,) = given.values()
        argument = parts(syntax.child_by_field_name("arguments"))[0]
        stated = self.types(frame.script).of(argument)
        if stated and not stated.script and stated.name in WIDTHS:
            return WIDTHS[stated.name]
        # The project may add an overload for lists of something else than floats.
        items = self.state.content(value) if isinstance(value, Array) else None
        return len(items) if isinstance(items, tuple) and not self._extensions(name) else None

    def _extension(self, name: str, given: Arguments, line: Line) -> Value:
        found = self._extensions(name)
        if len(found) != 1:
            raise UnfollowedError
        shifted = {key + 1 if isinstance(key, int) else key: item for key, item in given.items()}
        script, function = found[0]
        return self.enter(
            self.class_of(script), script, function, {0: self._sensor} | shifted, line
        )

    def _extensions(self, name: str) -> list[Callback]:
        paths = self.library.containing(name, r"\s*(?:<[^>\n]{1,80}>)?\s*\(\s*this\s")
        return [
            (script, function)
            for script, function in self.library.functions(paths, name)
            if function.name == name and function.syntax
            if text(function.syntax.child_by_field_name("parameters")).lstrip("( \t\n")[:4]
            == "this"
        ]

    def _join(self, a: ScriptState, b: ScriptState, line: Line) -> ScriptState:
        counts = sorted({*self._counts(a), *self._counts(b)})
        if len(counts) > _MAX_COUNTS:
            raise UnfollowedError
        joined = super()._join(a, b, line)
        joined.set(self._sensor, None, tuple(counts))
        return joined

    def defer(self, node: s.Opaque, frame: Frame) -> None:
        with self._adding_nothing():
            super().defer(node, frame)

    def _any_number_of_rounds(self, node: s.Each | s.While, frame: Frame) -> bool:
        with self._adding_nothing():
            return super()._any_number_of_rounds(node, frame)

    @contextmanager
    def _adding_nothing(self) -> Iterator[None]:
        """For code that may run any number of times."""
        before = self._counts(self.state)
        yield
        if self._counts(self.state) != before:
            raise UnfollowedError
