"""Can a result be trusted? Not if it rests on a variable that code elsewhere changes.

Such a variable is put in doubt, and the code is followed again, until nothing new turns up.
"""

from collections.abc import Iterator

from inference_events.scripts import syntax as s
from inference_events.scripts.objects import Objects, Slot, slot_of
from inference_events.scripts.state import State, Unset
from inference_events.scripts.values import Array, Container, Instance, Line, Unknown, Value
from inference_events.scripts.writes import Write, foreign_calls, foreign_writes, writes_in

# Only the editor calls these, and it saves what they do.
EDITOR_FUNCTIONS = ("OnValidate", "Reset", "OnDrawGizmos", "OnDrawGizmosSelected")


def new_doubts(run: Objects, start: State, entry: str) -> dict[Slot, Line]:
    """`start` is the state in which the engine called the function `entry`."""
    judge = _Judge(run, start, entry)
    found = {}
    for owner, name in list(run.reads):
        slot = slot_of(owner, name)
        if slot not in run.doubts and (line := next(judge.changes(owner, name), None)):
            found[slot] = line
    return found


class _Judge:
    def __init__(self, run: Objects, start: State, entry: str) -> None:
        self._run = run
        self._start = start
        self._entry = entry
        self._followed = {function for function, _ in run.entered}

    def changes(self, owner: Instance, name: str, depth: int = 0) -> Iterator[Line]:
        """The lines that change a variable, and that the evaluation has not accounted for."""
        library, value = self._run.library, self._start.get(owner, name)
        if isinstance(value, Unknown) and not depth:
            return
        for script in library.lineage(owner.script):
            for write in writes_in(script, name):
                if write.is_own and self._matters(write, value):
                    yield from self._own_change(write, owner, name, value, depth)
        if self._is_private(owner, name):
            return
        for write in foreign_writes(library, name):
            is_followed = write.function in self._followed and name not in self._run.blind_names
            if not is_followed and self._matters(write, value):
                yield write.line

    def _own_change(
        self, write: Write, owner: Instance, name: str, value: Value | Unset, depth: int
    ) -> Iterator[Line]:
        function = write.function
        if variable := _set_by(write):
            if variable.name != name and not depth:
                yield from self.changes(owner, variable.name, depth + 1)
        elif (function, owner) not in self._run.entered and not owner.is_class:
            if function.name not in ("_init", *EDITOR_FUNCTIONS):
                yield write.line
        elif owner.is_class and function not in self._followed:
            yield write.line
        elif function.name not in (self._entry, "_init") and not isinstance(value, Instance):
            # It was followed, but other scripts may call it too, with other arguments.
            if function.name in self._run.blind_names:
                yield write.line
            calls = foreign_calls(self._run.library, function.name)
            yield from (line for caller, line in calls if caller not in self._followed)

    def _matters(self, write: Write, value: Value | Unset) -> bool:
        content = self._start.content(value) if isinstance(value, Container) else None
        if write.effect == "content":
            return content is not None
        if write.effect == "clear":
            return content != ()
        if write.effect == "items" and isinstance(value, Array) and isinstance(content, tuple):
            return not all(isinstance(item, Unknown | int | float) for item in content)
        return True

    def _is_private(self, owner: Instance, name: str) -> bool:
        found = self._run.library.variable(owner.script, name)
        if found is None or found[0].path.suffix != ".cs":
            return False
        return not found[1].marks & {"public", "internal", "protected"}


def _set_by(write: Write) -> s.Variable | None:
    """The variable whose setter holds the write, which then happens only if that one is set."""
    variables = write.script.variables.values()
    return next((item for item in variables if item.setter is write.function), None)
