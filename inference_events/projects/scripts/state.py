"""What has changed on one path through the code, and what two paths agree on."""

from collections.abc import Iterable
from copy import copy
from typing import Self, cast

from inference_events.projects.scripts.values import (
    Container,
    Dictionary,
    Holder,
    Line,
    Unknown,
    Value,
    is_plain,
)


class Unset:
    """Stands for a variable that was never given a value."""


UNSET = Unset()
_MAX_DEPTH = 4


class ScriptState:
    def __init__(self) -> None:
        self.changes: dict[tuple[Holder, object], Value] = {}
        # All copies share these: what may change at any time, and whose length was asked for.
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

    def content(self, container: Container) -> tuple[Value, ...] | Unknown:
        return cast("tuple[Value, ...] | Unknown", self.get(container, None))

    def measure(self, container: Container) -> tuple[Value, ...] | Unknown:
        self.measured.add(container)
        return self.content(container)

    def entries(self, container: Dictionary) -> dict[Value, Value] | Unknown:
        pairs = self.content(container)
        if isinstance(pairs, Unknown):
            return pairs
        return dict(cast("tuple[tuple[Value, Value], ...]", pairs))

    def fill(self, container: Container, content: Iterable[Value] | Unknown, line: Line) -> None:
        self.set(container, None, content if isinstance(content, Unknown) else tuple(content))
        for alias in container.aliases:
            self.forget(alias, line)

    def forget(self, value: Value, line: Line) -> None:
        """Code that is not followed has had the chance to change this container."""
        if isinstance(value, tuple):
            for item in value:
                self.forget(item, line)
        elif isinstance(value, Container) and isinstance(content := self.content(value), tuple):
            self.fill(value, Unknown(line), line)
            self.forget(content, line)


def join(a: ScriptState, b: ScriptState, line: Line) -> ScriptState:
    """What holds after either path."""
    joined = a.copy()
    for holder, key in a.changes | b.changes:
        x, y = a.get(holder, key), b.get(holder, key)
        if isinstance(x, Unset) or isinstance(y, Unset):
            joined.set(holder, key, Unknown(line))
        elif x is not y:
            joined.set(holder, key, either(x, a, y, b, line))
    return joined


def either(x: Value, a: ScriptState, y: Value, b: ScriptState, line: Line, depth: int = 0) -> Value:
    """A value that stands for `x` in state `a` and for `y` in state `b`."""
    if x is y or (is_plain(x) and is_plain(y) and x == y):
        return x
    if isinstance(x, tuple) and isinstance(y, tuple) and len(x) == len(y):
        return tuple(either(p, a, q, b, line, depth) for p, q in zip(x, y, strict=True))
    if isinstance(x, Container) and isinstance(y, type(x)) and depth < _MAX_DEPTH:
        content = either(a.content(x), a, b.content(y), b, line, depth + 1)
        if isinstance(x, Dictionary) and isinstance(content, tuple):
            has_keys = all(isinstance(pair, tuple) and is_plain(pair[0]) for pair in content)
            content = content if has_keys else Unknown(line)
        return type(x)((x, y), initial={None: content})
    # The first doubt is the one to show.
    return next((v for v in (x, y) if isinstance(v, Unknown) and not v.name), Unknown(line))
