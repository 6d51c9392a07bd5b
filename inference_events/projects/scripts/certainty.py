"""Can a result be trusted? Not if it rests on a variable that code elsewhere changes.

Such a variable is put in doubt, and the code is followed again, until nothing new turns up.
"""

import re
from collections.abc import Iterator

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.containers import CALLING_METHODS, Effect, depth_of
from inference_events.projects.scripts.objects import CLEARED, Doubt, Objects, Slot, slot_of
from inference_events.projects.scripts.state import ScriptState, Unset
from inference_events.projects.scripts.values import Array, Instance, Line, Unknown, Value
from inference_events.projects.scripts.writes import Use, Write, calls, foreign_writes, own_writes

# Only Unity's editor calls these, and it saves what they do.
EDITOR_FUNCTIONS = ("OnValidate", "Reset", "OnDrawGizmos", "OnDrawGizmosSelected")
# Godot, a scene's signals and Sync call these, though no script here may.
_CALLBACK = re.compile(r"(?i)_(on_|(physics_?)?process$|\w*input$)|(reset|set_action|get_reward)$")
# Godot calls these in the middle of other code.
_HOOKS = ("_get", "_set", "_notification")

# The functions whose callers have been looked into for one write.
_Seen = set[s.Function]
# Whether code may run even while that which is followed does, and the line that makes it run.
_Reason = tuple[bool, Line]


def new_doubts(run: Objects, start: ScriptState, entry: str) -> dict[Slot, Doubt]:
    """`start` is the state in which the engine called the function `entry`."""
    judge = _Judge(run, start, entry)
    for owner, name in list(run.reads):
        for doubt in judge.doubts(owner, name):
            judge.note(slot_of(owner, name), doubt)
    return judge.found


class _Judge:
    def __init__(self, run: Objects, start: ScriptState, entry: str) -> None:
        self.found: dict[Slot, Doubt] = {}
        self._run = run
        self._library = run.library
        self._states = start, run.state
        self._entry = entry
        self._followed = {function for function, _ in run.entered}

    def note(self, slot: Slot, doubt: Doubt) -> None:
        old = self.found.get(slot) or self._run.doubts.get(slot)
        if old is None or (doubt.is_sudden, doubt.effect) > (old.is_sudden, old.effect):
            self.found[slot] = doubt

    def doubts(self, owner: Instance, name: str, seen: _Seen | None = None) -> Iterator[Doubt]:
        """The changes of a variable that following the code has not taken into account."""
        values = [state.get(owner, name) for state in self._states]
        if not seen and all(isinstance(value, Unknown) and not value.hides for value in values):
            return
        depth = max(map(depth_of, self._states, values))
        names = [name]  # A container is also known by the functions that return it.
        for alias in names:
            writes = [*own_writes(self._library, owner.script, alias)]
            if not self._is_private(owner, alias):
                others = foreign_writes(self._library, alias, with_sharing=depth > 0)
                writes += (w for w in others if alias == name or not self._is_another_agents(w))
            for write in (item for item in writes if self._matters(item, values[-1], depth)):
                if isinstance(write.node, s.Jump) and write.node not in write.function.deferred:
                    names += {write.function.name} - {*names, self._entry}
                    continue
                effect = Effect.SHARING if write.depth or alias != name else write.effect
                for is_sudden, line in self._unfollowed(write, owner, name, seen or set()):
                    if is_sudden or not self._only_resets(write, owner, name):
                        yield Doubt(effect, is_sudden, line)
                    else:
                        self.note(slot_of(owner, name + CLEARED), Doubt(effect, False, line))

    def _is_another_agents(self, use: Use) -> bool:
        """Its sensors have the same functions as this one's, but are others."""
        return use.function.name == self._entry and use.function not in self._followed

    def _only_resets(self, write: Write, owner: Instance, name: str) -> bool:
        """Whether it clears an array that starts empty, as for a stack of frames."""
        value, method = self._states[0].get(owner, name), getattr(write.node, "name", "")
        is_empty = isinstance(value, Array) and self._states[0].peek(value) == ()
        return is_empty and write.effect == Effect.LENGTH and method.lower() == "clear"

    def _matters(self, write: Write, value: Value | Unset, depth: int) -> bool:
        if write.effect == Effect.VALUE:
            return True
        if write.effect != Effect.ITEMS or write.depth:
            return depth > write.depth
        items = self._run.state.peek(value) if isinstance(value, Array) else None
        is_blank = isinstance(items, tuple) and all(isinstance(v, Unknown) for v in items)
        return isinstance(value, tuple | str) or (depth > 0 and not is_blank)

    def _unfollowed(
        self, write: Write, owner: Instance, name: str, seen: _Seen
    ) -> Iterator[_Reason]:
        """Why a write may happen at a time at which it was not followed."""
        function, variable = write.function, _set_by(write)
        is_followed = function in self._followed or function.name == s.ONREADY
        if owner.is_class:  # Every agent has a go at a static variable.
            is_followed &= write.script.is_csharp
        elif write.is_own and function.name != s.ONREADY:
            is_followed = (function, owner) in self._run.entered
        if write.node in function.deferred:
            yield self._is_called_back(write), write.line
        elif not write.target.line or write.target in self._run.blind_nodes:
            yield function in self._followed, write.line
        elif variable and write.is_own:
            yield from self._later(write, owner, seen) if variable.name != name else ()
        elif not is_followed:
            if not (write.is_own and self._never_runs(function, owner)):
                yield any(sudden for sudden, _ in self._later(write, owner, seen)), write.line
        # The addon's `init` gives each controller its own player.
        elif function.name != "init" or not isinstance(self._states[0].get(owner, name), Instance):
            yield from self._later(write, owner, seen)

    def _later(self, use: Use, owner: Instance, seen: _Seen) -> Iterator[_Reason]:
        """Why the function around a use may be called other than where that was followed."""
        function, name = use.function, use.function.name
        if function in seen or name in (self._entry, "_init", s.ONREADY):
            return
        seen.add(function)
        is_own = use.script in self._library.lineage(owner.script)
        if variable := _set_by(use):
            for this in [owner] if is_own else [t for f, t in self._run.entered if f is function]:
                yield from (doubt[1:] for doubt in self.doubts(this, variable.name, seen))
            return
        callers = calls(self._library, owner.script if is_own else use.script, name)
        is_blind = name in self._run.blind_names or name in _HOOKS
        if is_blind or _CALLBACK.match(name) or not (callers or function in self._followed):
            yield is_blind, use.line
        for call in callers:
            if not isinstance(call.node, s.Call) or call.node in call.function.deferred:
                yield self._is_called_back(call), call.line
                continue
            if not call.is_own and call.function not in self._followed:
                yield False, call.line
            yield from self._later(call, owner, seen)

    def _is_called_back(self, use: Use) -> bool:
        """A lambda, or a function that is handed on, may run whenever such things are called."""
        is_unseen = use.script.is_csharp or use.function.name == s.INITIALIZERS
        return is_unseen or bool(self._run.blind_names & CALLING_METHODS)

    def _never_runs(self, function: s.Function, owner: Instance) -> bool:
        if function.name == "_init":  # Another constructor has made this object.
            return not owner.is_lasting
        is_editors = function.name in EDITOR_FUNCTIONS and not self._entry
        uses = calls(self._library, owner.script, function.name) if is_editors else []
        return is_editors and not any(use.is_own for use in uses)

    def _is_private(self, owner: Instance, name: str) -> bool:
        found = self._library.variable(owner.script, name)
        if found is None or not found[0].is_csharp:
            return False
        return not found[1].marks & {"public", "internal", "protected"}


def _set_by(use: Use) -> s.Variable | None:
    """The variable whose setter holds the use, which then happens only if that one is set."""
    variables = use.script.variables.values()
    return next((item for item in variables if item.setter is use.function), None)
