"""What an agent's `OnActionReceived` reads that its declared actions cannot give."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from inference_events.projects.scripts import containers, operators
from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.flow import Frame
from inference_events.projects.scripts.objects import Arguments, Doubt, Slot
from inference_events.projects.scripts.state import Unset
from inference_events.projects.scripts.values import Holder, Instance, Line, Unknown, Value
from inference_events.projects.unity.callbacks import Callback, CallbackEngine, Handed
from inference_events.projects.unity.engine import Placed

# The second is its name before ML-Agents 0.15.
RECEIVERS = ("OnActionReceived", "AgentAction")
# They leave a whole number as it is.
_CASTS = ("int", "float")
_ROUNDINGS = ("FloorToInt", "RoundToInt", "CeilToInt")

Kind = Literal["continuous", "discrete"]


class Sizes(NamedTuple):
    continuous: int
    branches: tuple[int, ...]

    def length(self, kind: Kind) -> int:
        return self.continuous if kind == "continuous" else len(self.branches)

    def give(self, kind: Kind, index: int, choice: int | None) -> bool:
        if not 0 <= index < self.length(kind):
            return False
        return choice is None or 0 <= choice < self.branches[index]


class Read(NamedTuple):
    """An action is read or, with `choice`, compared with that."""

    kind: Kind
    place: int
    choice: int | None
    line: Line


class Reads(NamedTuple):
    # Each that the sizes cannot give, with whether every path gets to it.
    unreachable: dict[Read, bool]
    # Whether every index was known.
    is_whole: bool


@dataclass(frozen=True, slots=True)
class _Chosen(Unknown):
    """What the model chose in a branch. Having a name, it outlasts no join with another value."""

    name: str = "choice"
    branch: int = 0


class Receiver(CallbackEngine):
    def __init__(self, placed: Placed, sizes: Sizes, doubts: Mapping[Slot, Doubt] | None) -> None:
        super().__init__(placed, doubts)
        self._sizes = sizes
        self._buffers, self._continuous, self._discrete = Handed(None), Handed(None), Handed(None)
        # It holds True for each index past the end that all paths so far have read.
        self._past = Holder()
        # The read of each comparison, or None once it has been seen to be able to hold.
        self._comparisons: dict[s.Node, Read | None] = {}
        self._is_whole = True

    def actions_read(self, this: Instance, callback: Callback) -> Reads:
        given = self._buffers
        if [item.type_name for item in callback[1].parameters[:1]] == ["Array"]:
            # The `float[]` of ML-Agents 1, whose agents have one kind of action.
            given = self._discrete if self._sizes.branches else self._continuous
        self.step(this, callback, {0: given})
        found = dict.fromkeys(filter(None, self._comparisons.values()), False)
        for (holder, read), value in self.state.changes.items():
            if holder is self._past and isinstance(read, Read):
                found[read] = value is True
        # Code that was not understood may have tested the sizes, or changed the actions.
        kept = {read: is_sure for read, is_sure in found.items() if is_sure or not self.loose_uses}
        return Reads(kept, self._is_whole and kept == found)

    def value(self, node: s.Node, frame: Frame) -> Value:
        match node:
            case s.Index():
                owner, key = self.value(node.owner, frame), self.value(node.key, frame)
                if owner is self._continuous or owner is self._discrete:
                    return self._action(owner is self._discrete, key, frame.at(node))
                return containers.get_item(self.state, owner, key, frame.at(node))
            case s.Operation(operator="==", operands=(_, _)):
                return self._comparison(node, frame)
            case s.Call(arguments=(argument,)) if _keeps_whole_numbers(node):
                value = self.value(argument, frame)
                if isinstance(value, _Chosen):
                    return value
                if not isinstance(value, int | float):
                    return Unknown(frame.at(node))
                node = s.Call(node.line, node.owner, node.name, (s.Literal(node.line, value),))
        return super().value(node, frame)

    def _action(self, is_discrete: bool, index: Value, line: Line) -> Value:
        self.loose_uses -= 1
        kind: Kind = "discrete" if is_discrete else "continuous"
        if not isinstance(index, int):
            self._is_whole = False
        elif self._sizes.give(kind, index, None):
            return _Chosen(line, branch=index) if is_discrete else Unknown(line)
        else:
            self.state.set(self._past, Read(kind, index, None, line), True)
        return Unknown(line)

    def _comparison(self, node: s.Operation, frame: Frame) -> Value:
        values = tuple(self.value(operand, frame) for operand in node.operands)
        read = None
        for chosen, choice, stated in zip(values, values[::-1], node.operands[::-1], strict=True):
            if isinstance(chosen, _Chosen) and isinstance(choice, int | float) and choice % 1 == 0:
                found = Read("discrete", chosen.branch, int(choice), frame.at(stated))
                if not self._sizes.give(*found[:3]) and self._is_constant(stated, frame):
                    read = found
        # One line may serve several branches, as in a loop.
        if read is None or node not in self._comparisons:
            self._comparisons[node] = read
        return operators.apply(self.state, "==", values, frame.at(node))

    def _is_constant(self, node: s.Node, frame: Frame) -> bool:
        match node:
            case s.Operation(operands=operands) | s.Call(name="int", arguments=operands):
                return all(self._is_constant(item, frame) for item in operands)
            case s.Name(name=name) if frame.function and name not in frame.function.local_names:
                found = self.library.variable(frame.script, name)
            case s.Member(owner=s.Name(name=owner) | s.Member(name=owner), name=name):
                script = self.library.find(owner, frame.script)
                found = self.library.variable(script, name)
            case _:
                return isinstance(node, s.Literal)
        return found is not None and "const" in found[1].marks

    def member(self, owner: Value, name: str, line: Line, frame: Frame | None = None) -> Value:
        known: dict[str, Value] = {}
        if owner is self._buffers:
            known = {"ContinuousActions": self._continuous, "DiscreteActions": self._discrete}
        elif isinstance(owner, Handed):
            kind: Kind = "discrete" if owner is self._discrete else "continuous"
            known = {"Length": self._sizes.length(kind)}
        self.loose_uses -= name in known
        return known[name] if name in known else super().member(owner, name, line, frame)

    def engine_call(
        self, owner: Value, name: str, given: Arguments, type_name: str, frame: Frame, line: Line
    ) -> Value | Unset:
        if name in RECEIVERS and self.is_call_of_agent(frame):
            self.loose_uses -= 1
            return None
        return super().engine_call(owner, name, given, type_name, frame, line)

    # A helper or a field that gets one choice may get other values elsewhere, as from a keyboard.

    def enter(
        self, this: Instance, script: s.Class, function: s.Function, given: Arguments, line: Line
    ) -> Value:
        given = {key: _any(value) for key, value in given.items()}
        return super().enter(this, script, function, given, line)

    def write(
        self, owner: Instance, name: str, value: Value, line: Line, frame: Frame | None = None
    ) -> None:
        super().write(owner, name, _any(value), line, frame)


def _any(value: Value) -> Value:
    return Unknown(value.line) if isinstance(value, _Chosen) else value


def _keeps_whole_numbers(call: s.Call) -> bool:
    if isinstance(call.owner, s.Name):
        return call.owner.name == "Mathf" and call.name in _ROUNDINGS
    return call.owner is None and call.name in _CASTS
