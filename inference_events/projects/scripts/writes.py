"""The places in a project that change a variable, or call a function, found by its name."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.containers import CHANGING_METHODS, Effect, effect_of
from inference_events.projects.scripts.library import Library
from inference_events.projects.scripts.values import Line

# What follows a name that is being changed. It only picks the scripts to parse.
_CHANGE = (
    r"""(?:["']\s*,|(?:[.\[][^\n;]{0,200}?)?\s*+(?:[-+*/|&%]?=(?!=)|\+\+|--"""
    rf"|\.(?:{'|'.join(sorted(CHANGING_METHODS))})\())"
)
_HARMLESS_CALLS = ("print", "len", "str", "append_array", "AddRange", "assert", "Log", "Packed")
_SETTERS = ("set", "Set", "set_deferred", "set_group")


class Write(NamedTuple):
    script: s.Class
    function: s.Function
    node: s.Node
    effect: Effect
    # Whether it changes the script's own object, and not another.
    is_own: bool

    @property
    def is_followable(self) -> bool:
        """Whether following its function takes it into account."""
        is_by_name = isinstance(self.node, s.Call) and self.node.name in _SETTERS
        return not is_by_name and self.node not in self.function.deferred

    @property
    def line(self) -> Line:
        return Line(self.script.path_of(self.function), self.node.line)


def writes_in(script: s.Class, name: str) -> Iterator[Write]:
    for function in script.all_functions():
        if name.encode() in function.source or b"set(" in function.source:
            yield from _writes(script, function, name)


def assignments(library: Library, name: str) -> Iterator[Write]:
    for script, function in library.functions(library.containing(name, _CHANGE), name):
        yield from (item for item in _writes(script, function, name) if item.effect == "value")


def foreign_writes(library: Library, name: str) -> Iterator[Write]:
    """Writes to a member of that name in another object, whatever its class."""
    paths = library.containing(f".{name}", _CHANGE) + library.containing(f'"{name}"', r"\s*,")
    paths += library.containing("++", rf"[\w.]+\.{re.escape(name)}\b")
    for script, function in library.functions(paths, name):
        yield from (item for item in _writes(script, function, name) if not item.is_own)


def foreign_calls(library: Library, name: str) -> Iterator[tuple[s.Function, Line]]:
    for script, function in library.functions(library.containing(f".{name}("), f".{name}("):
        for node in function.nodes:
            if isinstance(node, s.Call) and node.name == name and not is_self(node.owner):
                yield function, Line(script.path_of(function), node.line)


def is_self(node: s.Node | None) -> bool:
    return node is None or (isinstance(node, s.Name) and node.name in ("self", "super"))


@lru_cache(maxsize=256)
def own_names_written(script: s.Class, function: s.Function) -> list[str]:
    named = (name for name in script.variables if name.encode() in function.source)
    return [name for name in named if any(w.is_own for w in _writes(script, function, name))]


def _writes(script: s.Class, function: s.Function, name: str) -> Iterator[Write]:
    for node in function.nodes:
        for target, effect in _targets(node, name):
            if isinstance(target, s.Name | s.Member) and target.name == name:
                if isinstance(target, s.Member):
                    yield Write(script, function, node, effect, is_self(target.owner))
                elif name not in function.local_names:
                    yield Write(script, function, node, effect, True)


def _targets(node: s.Node, name: str) -> Iterator[tuple[s.Node | None, Effect]]:
    match node:
        case s.Assign(
            target=s.Name(name=left),
            value=s.Operation(operator="as", operands=(s.Name(name=right), _)),
        ) if left == right:
            pass  # As in `player = player as Robot`.
        case s.Assign():
            yield from _chain(node.target, "value", "items")
            yield node.value, "content"
        case s.Declare():
            yield node.value, "content"
        case s.Each():
            yield node.values, "nested"
        case s.Call(arguments=(*_, key, _)) if node.name in _SETTERS:
            owner = node.owner or s.Name(node.line, "self")
            if key.value == name if isinstance(key, s.Literal) else is_self(owner):
                yield s.Member(node.line, owner, name), "value"
        case s.Call() if node.name in CHANGING_METHODS:
            yield from _chain(node.owner, effect_of(node.name))
        case s.Call() if not node.name.startswith(_HARMLESS_CALLS):
            yield from ((argument, "content") for argument in node.arguments)


def _chain(target: s.Node | None, *effects: Effect) -> Iterator[tuple[s.Node | None, Effect]]:
    """What is changed, and then each thing that holds it."""
    pending = list(effects)
    while target:
        yield target, pending.pop(0) if pending else "nested"
        target = target.owner if isinstance(target, s.Member | s.Index) else None
