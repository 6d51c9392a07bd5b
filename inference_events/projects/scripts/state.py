"""What has changed on one path through the code, and what two paths agree on."""

from collections.abc import Iterable
from copy import copy
from typing import Self, cast

from inference_events.projects.scripts.values import (
    Container,
    Dictionary,
    Holder,
    Instance,
    Line,
    Unknown,
    Value,
    hiding,
    holders,
    is_plain,
)


class Unset:
    """Stands for a variable that was never given a value."""


UNSET = Unset()
# The key that marks an object which code that is not followed may hold.
FORGOTTEN = object()
_MAX_DEPTH = 4
_MAX_ALIASES = 64


class ScriptState:
    def __init__(self) -> None:
        self.changes: dict[tuple[Holder, object], Value] = {}
        # All copies share these: what may change at any time, and whose content was looked at.
        self.volatile: dict[tuple[Holder, object], Unknown] = {}
        self.measured: set[Holder] = set()

    def copy(self) -> Self:
        other = copy(self)
        other.changes = self.changes.copy()
        return other

    def get(self, holder: Holder, key: object) -> Value | Unset:
        return self.changes.get((holder, key), holder.initial.get(key, UNSET))

    def set(self, holder: Holder, key: object, value: Value) -> None:
        self.changes[holder, key] = self.volatile.get((holder, key), value)

    def peek(self, container: Container) -> tuple[Value, ...] | Unknown:
        return cast("tuple[Value, ...] | Unknown", self.get(container, None))

    def content(self, container: Container) -> tuple[Value, ...] | Unknown:
        self.measured.add(container)
        if isinstance(content := self.peek(container), Unknown):
            self.forget(content, content.line)
        return content

    def entries(self, container: Dictionary) -> dict[Value, Value] | Unknown:
        pairs = cast("tuple[tuple[Value, Value], ...] | Unknown", self.content(container))
        if isinstance(pairs, Unknown):
            return pairs
        doubt = next((key for key, _ in pairs if isinstance(key, Unknown)), None)
        return hiding(doubt.line, pairs) if doubt else dict(pairs)

    def fill(self, container: Container, content: tuple[Value, ...] | Unknown, line: Line) -> None:
        if any((item, None) in self.volatile for item in (container, *container.aliases)):
            self.forget((container, content), line)
            return
        self.set(container, None, content)
        for alias in container.aliases:
            self.set(alias, None, hiding(line, self.peek(alias), content))

    def forget(self, value: Value | Unset, line: Line) -> None:
        """Code that is not followed may keep this, and change it at any time from now on.

        A scene's nodes are there for all code, and `certainty` looks for the changes to them.
        """
        pending = list({*holders(value)})
        for holder in pending:
            inside: list[Value | Unset] = []
            if isinstance(holder, Container):
                inside = [self.peek(holder), *holder.aliases]
                doubt = hiding(line, self.peek(holder)).line
                self.changes[holder, None] = self.volatile[holder, None] = Unknown(doubt)
            elif isinstance(holder, Instance) and holder.script and not holder.is_lasting:
                inside = [self.get(holder, key) for key in holder.initial]
                self.changes[holder, FORGOTTEN] = Unknown(line)
            pending += {*holders(tuple(inside))}.difference(pending)


def join(a: ScriptState, b: ScriptState, line: Line) -> ScriptState:
    """What holds after either path."""
    joined = a.copy()
    for holder, key in a.changes | b.changes:
        x, y = a.get(holder, key), b.get(holder, key)
        if x is not y:
            x, y = (Unknown(line) if isinstance(value, Unset) else value for value in (x, y))
            joined.changes[holder, key] = either(x, a, y, b, line)
    return joined


def either(x: Value, a: ScriptState, y: Value, b: ScriptState, line: Line, depth: int = 0) -> Value:
    """A value that stands for `x` in state `a` and for `y` in state `b`."""
    if x is y or (is_plain(x) and type(x) is type(y) and x == y):
        return x
    if isinstance(x, tuple) and isinstance(y, tuple) and len(x) == len(y):
        return tuple(either(p, a, q, b, line, depth) for p, q in zip(x, y, strict=True))
    if isinstance(x, Container) and isinstance(y, type(x)) and depth < _MAX_DEPTH:
        content = either(a.peek(x), a, b.peek(y), b, line, depth + 1)
        if x.type_name == y.type_name and len(x.aliases) + len(y.aliases) < _MAX_ALIASES:
            return type(x)(x.type_name, initial={None: content}).may_be(x, y)
    return hiding(line, x, y)


def is_unchanged(keys: Iterable[tuple[Holder, object]], a: ScriptState, b: ScriptState) -> bool:
    """Whether as much is known of these variables, and of all that they hold, in `b` as in `a`."""
    pending, seen = [(a.get(*key), b.get(*key)) for key in keys], set()
    for x, y in pending:
        if type(x) is not type(y) or (isinstance(x, Instance) and x is not y):
            return False
        if isinstance(x, tuple) and isinstance(y, tuple):
            if len(x) != len(y):
                return False
            pending += zip(x, y, strict=True)
        elif isinstance(x, Holder) and isinstance(y, Holder):
            if (x, y) not in seen:
                seen.add((x, y))
                pending += ((a.get(x, key), b.get(y, key)) for key in (*x.initial, FORGOTTEN))
        elif x != y and not isinstance(x, Unknown):
            return False
    # Two variables that had a container each may now share one, or the other way round.
    return len(seen) == len({x for x, _ in seen}) == len({y for _, y in seen})
