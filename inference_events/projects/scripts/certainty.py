"""Can a result be trusted? Not if it rests on a variable that code elsewhere changes.

Such a variable is put in doubt, and the code is followed again, until nothing new turns up.
"""

from collections.abc import Iterator

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.objects import Doubt, Objects, Slot, slot_of
from inference_events.projects.scripts.state import ScriptState, Unset
from inference_events.projects.scripts.values import (
    Array,
    Container,
    Instance,
    Line,
    Unknown,
    Value,
)
from inference_events.projects.scripts.writes import (
    Write,
    foreign_calls,
    foreign_writes,
    is_self,
    writes_in,
)

# Only the editor calls these, and it saves what they do.
EDITOR_FUNCTIONS = ("OnValidate", "Reset", "OnDrawGizmos", "OnDrawGizmosSelected")


def new_doubts(run: Objects, start: ScriptState, entry: str) -> dict[Slot, Doubt]:
    """`start` is the state in which the engine called the function `entry`."""
    judge = _Judge(run, start, entry)
    found = {}
    for owner, name in list(run.reads):
        slot = slot_of(owner, name)
        if slot not in run.doubts:
            for doubt in judge.doubts(owner, name):
                found[slot] = doubt
                if not doubt.keeps_length:
                    break
    return found


class _Judge:
    def __init__(self, run: Objects, start: ScriptState, entry: str) -> None:
        self._run = run
        self._library = run.library
        self._start = start
        self._entry = entry
        self._followed = {function for function, _ in run.entered}

    def doubts(self, owner: Instance, name: str, *, is_for_setter: bool = False) -> Iterator[Doubt]:
        """The changes of a variable that following the code has not taken into account."""
        value = self._start.get(owner, name)
        if isinstance(value, Unknown) and not is_for_setter:
            return
        own = (w for item in self._library.lineage(owner.script) for w in writes_in(item, name))
        for write in own:
            if write.is_own and self._matters(write, value):
                lines = self._unfollowed(write, owner, name, value, is_for_setter)
                yield from (Doubt(line, write.effect == "items") for line in lines)
        for write in () if self._is_private(owner, name) else foreign_writes(self._library, name):
            is_followed = write.function in self._followed and write.is_followable
            if (not is_followed or name in self._run.blind_names) and self._matters(write, value):
                yield Doubt(write.line, write.effect == "items")

    def _unfollowed(
        self, write: Write, owner: Instance, name: str, value: Value | Unset, is_for_setter: bool
    ) -> Iterator[Line]:
        function = write.function
        is_followed = (function, owner) in self._run.entered
        is_followed |= owner.is_class and function in self._followed
        if variable := _set_by(write):
            if variable.name != name and not is_for_setter:
                doubts = self.doubts(owner, variable.name, is_for_setter=True)
                yield from (doubt.line for doubt in doubts)
        elif not write.is_followable or not (is_followed or self._never_runs(function, owner)):
            yield write.line
        elif function.name not in (self._entry, "_init") and not isinstance(value, Instance):
            # Other code may call it too, with other arguments.
            if function.name in self._run.blind_names and is_followed:
                yield write.line
            calls = [*self._own_calls(owner, function.name)] if function.parameters else []
            calls += foreign_calls(self._library, function.name) if is_followed else ()
            yield from (line for caller, line in calls if caller not in self._followed)

    def _never_runs(self, function: s.Function, owner: Instance) -> bool:
        if function.name == "_init":  # Another constructor has made this object.
            return owner.host is None and not owner.is_class
        return function.name in EDITOR_FUNCTIONS and not any(self._own_calls(owner, function.name))

    def _own_calls(self, owner: Instance, name: str) -> Iterator[tuple[s.Function, Line]]:
        for script in self._library.lineage(owner.script):
            for function in script.all_functions():
                for node in function.nodes if name.encode() in function.source else ():
                    if isinstance(node, s.Call) and node.name == name and is_self(node.owner):
                        yield function, Line(script.path_of(function), node.line)

    def _matters(self, write: Write, value: Value | Unset) -> bool:
        if write.effect == "value":
            return True
        if not isinstance(value, Container):  # Only a vector has parts that count.
            return isinstance(value, tuple) and write.effect == "items"
        content = self._start.content(value)
        if isinstance(content, Unknown):
            return False
        if write.effect == "clear":
            return bool(content)
        if write.effect == "nested":
            return not isinstance(value, Array) or any(isinstance(v, Container) for v in content)
        is_blank = isinstance(value, Array) and all(isinstance(v, Unknown) for v in content)
        return write.effect != "items" or not is_blank

    def _is_private(self, owner: Instance, name: str) -> bool:
        found = self._library.variable(owner.script, name)
        if found is None or not found[0].is_csharp:
            return False
        return not found[1].marks & {"public", "internal", "protected"}


def _set_by(write: Write) -> s.Variable | None:
    """The variable whose setter holds the write, which then happens only if that one is set."""
    variables = write.script.variables.values()
    return next((item for item in variables if item.setter is write.function), None)
