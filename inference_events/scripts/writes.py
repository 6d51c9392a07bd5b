"""The places in a project that change a variable, or call a function, found by its name."""

from collections.abc import Iterator
from typing import NamedTuple

from inference_events.scripts import syntax as s
from inference_events.scripts.containers import CHANGING_METHODS, effect_of
from inference_events.scripts.library import Library
from inference_events.scripts.values import Line

# What follows a name that is being changed. It only picks the scripts to parse.
_CHANGE = (
    r"""(?:["']\s*,|(?:\.\w|\[[^\n]*\])?\s*(?:[-+*/|&%]?=(?!=)|\+\+|--)"""
    rf"|\.(?:{'|'.join(sorted(CHANGING_METHODS))})\()"
)


class Write(NamedTuple):
    """`effect` is `value` for an assignment, `content` for unread code, or as `effect_of`."""

    script: s.Class
    function: s.Function
    node: s.Node
    effect: str
    # Whether it changes the script's own object, and not another.
    is_own: bool

    @property
    def line(self) -> Line:
        return Line(self.script.path_of(self.function), self.node.line)


def writes_in(script: s.Class, name: str) -> Iterator[Write]:
    for function in script.all_functions():
        if name.encode() in function.source:
            yield from _writes(script, function, name)


def writes_anywhere(library: Library, name: str) -> Iterator[Write]:
    for script, function in library.functions(library.containing(name, _CHANGE), name):
        yield from _writes(script, function, name)


def foreign_writes(library: Library, name: str) -> Iterator[Write]:
    """Writes to a member of that name in another object, whatever its class."""
    paths = library.containing(f".{name}", _CHANGE) + library.containing(f'"{name}"', r"\s*,")
    for script, function in library.functions(paths, name):
        yield from (item for item in _writes(script, function, name) if not item.is_own)


def foreign_calls(library: Library, name: str) -> Iterator[tuple[s.Function, Line]]:
    for script, function in library.functions(library.containing(f".{name}("), f".{name}("):
        for node in function.nodes:
            if isinstance(node, s.Call) and node.name == name and not is_self(node.owner):
                yield function, Line(script.path_of(function), node.line)


def is_self(node: s.Node | None) -> bool:
    return node is None or (isinstance(node, s.Name) and node.name in ("self", "super"))


def _writes(script: s.Class, function: s.Function, name: str) -> Iterator[Write]:
    for node in function.nodes:
        target, effect = _target(node, name)
        if isinstance(target, s.Name | s.Member) and target.name == name:
            if isinstance(target, s.Member):
                yield Write(script, function, node, effect, is_self(target.owner))
            elif name not in function.local_names:
                yield Write(script, function, node, effect, True)


def _target(node: s.Node, name: str) -> tuple[s.Node | None, str]:
    match node:
        case s.Assign(target=s.Name(name=left), value=s.Name(name=right)) if left == right:
            pass  # A cast, as in `player = player as Robot`.
        case s.Assign(target=s.Index() as target):
            return target.owner, "items"
        case s.Assign(target=s.Member(name="x" | "y" | "z") as target) if target.name != name:
            return target.owner, "items"
        case s.Assign():
            return node.target, "value"
        case s.Call(name="set" | "Set" | "set_deferred", arguments=(s.Literal(value=key), _)):
            return s.Member(node.line, node.owner or s.Name(node.line, "self"), str(key)), "value"
        case s.Call() if node.name in CHANGING_METHODS:
            return node.owner, effect_of(node.name)
        case s.Opaque() if name in node.touched:
            return s.Name(node.line, name), "value" if name in node.assigned else "content"
    return None, ""
