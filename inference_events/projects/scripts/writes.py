"""The places in a project that change a variable, or call a function, found by its name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from inference_events.projects.scripts import syntax as s
from inference_events.projects.scripts.containers import CHANGING_METHODS, Effect, effect_of
from inference_events.projects.scripts.library import Library
from inference_events.projects.scripts.operators import HARMLESS_CALLS
from inference_events.projects.scripts.values import Line

# What follows a name that is being changed. It only picks the scripts to parse.
_CHANGE = (
    r"""(?:["']\s*,|(?:[.\[][^\n;]{0,200}?)?\s*+(?:[-+*/|&%]?=(?!=)|\+\+|--"""
    rf"|\.(?:{'|'.join(sorted(CHANGING_METHODS))})\())"
)
_COPYING_CALLS = ("append_array", "assign", "merge", "AddRange", "Packed")
_SETTERS = ("set", "Set", "set_deferred", "set_group", "set_indexed", "tween_property")

# The target of a write by a name that is worked out, which may be that of any variable.
_ANY_NAME = "*"

_Target = tuple[s.Node | None, Effect, int]


@dataclass
class Use:
    """A place that names a variable or a function. `target` is the name, within `node`."""

    script: s.Class
    function: s.Function
    node: s.Node
    target: s.Node

    @property
    def is_own(self) -> bool:
        """Whether it means the script's own object, and not another."""
        return is_self(getattr(self.target, "owner", None))

    @property
    def line(self) -> Line:
        return Line(self.script.path_of(self.function), self.node.line)


@dataclass
class Write(Use):
    effect: Effect
    # How many containers down in the variable the effect is.
    depth: int


def assignments(library: Library, name: str) -> Iterator[Write]:
    for script, function in library.functions(library.containing(name, _CHANGE), name):
        yield from (item for item in _writes(script, function, name) if item.effect == Effect.VALUE)


def own_writes(library: Library, script: s.Class | None, name: str) -> Iterator[Write]:
    for pair in _own_functions(library, script, name, "set(", "self["):
        yield from (write for write in _writes(*pair, name) if write.is_own)


def foreign_writes(library: Library, name: str, *, with_sharing: bool) -> Iterator[Write]:
    """Writes to a member of that name in another object, whatever its class."""
    paths = library.containing(f".{name}", r"\b" if with_sharing else _CHANGE)
    paths = paths + library.containing(f'"{name}"', r"\s*,")
    paths += library.containing("++", rf"[\w.]+\.{re.escape(name)}\b")
    for pair in library.functions(paths, name):
        yield from (write for write in _writes(*pair, name) if not write.is_own)


def calls(library: Library, script: s.Class | None, name: str) -> list[Use]:
    """The places, in any script, that call a function, hand it on, or have its name as text."""
    paths = library.containing(f".{name}", r"\b") + library.containing(f'"{name}"')
    own = (use for pair in _own_functions(library, script, name) for use in _uses(*pair, name))
    foreign = (use for pair in library.functions(paths, name) for use in _uses(*pair, name))
    return [use for use in own if use.is_own] + [
        use for use in foreign if not use.is_own or isinstance(use.node, s.Literal)
    ]


def is_self(node: s.Node | None) -> bool:
    return node is None or (isinstance(node, s.Name) and node.name in ("self", "super"))


def _own_functions(
    library: Library, script: s.Class | None, *words: str
) -> Iterator[tuple[s.Class, s.Function]]:
    for owner in library.lineage(script):
        for function in owner.all_functions():
            if not function.source or any(word.encode() in function.source for word in words):
                yield owner, function


def _uses(script: s.Class, function: s.Function, name: str) -> Iterator[Use]:
    for node in function.nodes:
        is_use = isinstance(node, s.Name | s.Member | s.Call) and node.name == name
        if (is_use and not _is_local(node, function)) or getattr(node, "value", None) == name:
            yield Use(script, function, node, node)


def _writes(script: s.Class, function: s.Function, name: str) -> Iterator[Write]:
    found = _all_writes(script, function)
    for write in (*found.get(name, ()), *found.get(_ANY_NAME, ())):
        if not _is_local(write.target, function):
            yield write


def _is_local(node: s.Node, function: s.Function) -> bool:
    return isinstance(node, s.Name) and node in function.scope_of(node.name)


@lru_cache(maxsize=1024)
def _all_writes(script: s.Class, function: s.Function) -> dict[str, list[Write]]:
    found: dict[str, list[Write]] = {}
    for node in function.nodes:
        for target, effect, depth in () if isinstance(node, s.Name | s.Member) else _targets(node):
            # What is changed, and then each thing that holds it.
            while isinstance(target, s.Name | s.Member | s.Index | s.Call):
                name = "" if isinstance(target, s.Index) else target.name
                write = Write(script, function, node, target, effect, depth)
                found.setdefault(name, []).append(write)
                depth += effect != Effect.VALUE and name not in CHANGING_METHODS
                effect = Effect.ITEMS if effect == Effect.VALUE else effect
                target = target.owner if isinstance(target, s.Member | s.Index) else None
    return found


def _targets(node: s.Node) -> Iterator[_Target]:
    """Whatever a container is put into, or given to, shares it."""
    shared: tuple[s.Node | None, ...] = ()
    depth = 0
    match node:
        case s.Assign(
            target=s.Name(name=left),
            value=s.Operation(operator="as", operands=(s.Name(name=right), _)),
        ) if left == right:
            pass  # As in `player = player as Robot`.
        case s.Assign(target=target):
            yield target, Effect.VALUE, 0
            if isinstance(target, s.Index) and is_self(target.owner):
                yield _by_name(None, target.key), Effect.VALUE, 0
            shared = (node.value,)
        case s.Call():
            yield from _call_targets(node)
        case s.Declare() | s.Jump():
            shared = (node.value,)
        case s.ArrayOf(items=shared) | s.Opaque(effects=shared):
            pass
        case s.DictionaryOf():
            shared = tuple(value for _, value in node.pairs)
        case s.Choice():
            shared = node.then, node.otherwise
        case s.Operation(operator="+" | "as"):
            shared, depth = node.operands, node.operator == "+"
        case s.Each():
            shared, depth = (node.values,), 1
    yield from ((item, Effect.SHARING, depth) for item in shared)


def _call_targets(call: s.Call) -> Iterator[_Target]:
    method, given = call.name, call.arguments
    if effect := effect_of(method):
        yield call.owner, *effect
    if method in _SETTERS and len(given) > 1:
        place = given[:2] if method == "tween_property" else (call.owner, given[-2])
        yield _by_name(*place), Effect.VALUE, 0
    elif method == "get" and given and is_self(call.owner):
        yield _by_name(None, given[0]), Effect.SHARING, 0
    if not HARMLESS_CALLS.fullmatch(method):
        yield from ((item, Effect.SHARING, method.startswith(_COPYING_CALLS)) for item in given)


def _by_name(owner: s.Node | None, key: s.Node) -> s.Member | None:
    """`set("size", 3)` and its like are not followed, which the line 0 of their target says."""
    name = str(key.value) if isinstance(key, s.Literal) else _ANY_NAME * is_self(owner)
    return s.Member(0, owner or s.Name(0, "self"), name) if name else None
