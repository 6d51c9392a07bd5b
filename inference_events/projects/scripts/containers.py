"""What the methods of arrays and dictionaries do to their length, in both languages.

A method that is not named here leaves its container unknown.
"""

import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import cast

from inference_events.projects.scripts.state import ScriptState
from inference_events.projects.scripts.values import (
    MAX_LENGTH,
    Array,
    Container,
    Dictionary,
    Line,
    Unknown,
    Value,
    array,
    as_count,
    dictionary,
    hiding,
    holders,
)

_Items = tuple[Value, ...]


class Effect(IntEnum):
    """How much of a variable a line may change. Each takes in those before it."""

    ITEMS = 1
    LENGTH = 2
    # It hands the variable's container to other code, which may keep it.
    SHARING = 3
    VALUE = 4


# Each gives the new items from the old ones and the arguments.
_EDITS: dict[str, Callable[[_Items, _Items], _Items | None]] = {
    "append": lambda items, new: items + new[-1:],
    "push_front": lambda items, new: new[-1:] + items,
    "pop_back": lambda items, _: items[:-1],
    "pop_front": lambda items, _: items[1:],
    "fill": lambda items, new: new[-1:] * len(items),
    "insert": lambda items, new: _spliced(items, new[0], 0, new[1:]),
    "remove_at": lambda items, new: _spliced(items, new[0], 1, ()),
}
_SYNONYMS = {
    "push_back": "append",
    "Add": "append",
    "AddRange": "append_array",
    "Resize": "resize",
    "Clear": "clear",
    "Insert": "insert",
    "RemoveAt": "remove_at",
    "ContainsKey": "has",
    "Select": "map",
    **dict.fromkeys(("Count", "Length"), "size"),
    **dict.fromkeys(("ToArray", "ToList", "Duplicate"), "duplicate"),
}
_REORDERING = {"fill", "reverse", "shuffle", "sort", "sort_custom", "Fill", "Reverse", "Sort"}
_COUNTING = {"size", "is_empty", "has", "keys", "count", "find", "hash", "Contains", "IndexOf"}
# These change nothing, but hand out the items.
_READING = {"all", "any", "back", "duplicate", "filter", "front", "get", "map", "max", "min"}
_READING |= {"pick_random", "reduce", "slice", "values", "Any", "Sum", "Where"}
_RESIZING = {*_EDITS, "append_array", "assign", "clear", "erase", "get_or_add", "merge", "pop_at"}
_RESIZING |= {"resize", "InsertRange", "Remove", "RemoveAll", "RemoveRange", "TryAdd"}
# Whatever runs a lambda, or a function that was handed on.
CALLING_METHODS = {"all", "any", "filter", "map", "reduce", "sort_custom"}
CALLING_METHODS |= {"call", "callv", "emit", "emit_signal", "propagate_call", "call_group"}
CHANGING_METHODS = _RESIZING | _REORDERING | {k for k, v in _SYNONYMS.items() if v in _RESIZING}


def effect_of(method: str) -> tuple[Effect, int] | None:
    """What a method may change: in its container (0), or in those that it holds (1)."""
    if (method := _SYNONYMS.get(method, method)) in _COUNTING:
        return None
    if method in _READING:
        return Effect.SHARING, 1
    return Effect.ITEMS if method in _REORDERING else Effect.LENGTH, 0


def call(state: ScriptState, owner: Container, name: str, arguments: _Items, line: Line) -> Value:
    name = _SYNONYMS.get(name, name)
    content = state.peek(owner) if name in ("append", "append_array") else state.content(owner)
    if name in ("size", "is_empty") and not arguments:
        size = content if isinstance(content, Unknown) else len(content)
        return not size if name == "is_empty" and isinstance(size, int) else size
    if name == "duplicate" and not (arguments and depth_of(state, owner) > 1):
        return type(owner)(owner.type_name, initial={None: content})
    if isinstance(owner, Dictionary):
        return _call_dictionary(state, owner, name, arguments, line)
    if name == "map" and isinstance(content, tuple):
        state.forget(content, line)
        return array((Unknown(line),) * len(content))
    bounds = [n for n in arguments if isinstance(n, int)]
    if name == "slice" and 0 < len(bounds) == len(arguments) < 3:
        content = content if isinstance(content, Unknown) else content[slice(*[*bounds, None][:2])]
        return Array(owner.type_name, initial={None: content})
    if name not in CHANGING_METHODS:
        return _unmodelled(state, owner, name, arguments, line)
    store(state, owner, _edited(state, content, name, arguments, line), line)
    if name in ("pop_back", "pop_front") and isinstance(content, tuple) and content:
        return content[-1 if name == "pop_back" else 0]
    return hiding(line, content) if name.startswith("pop") else Unknown(line)


def _unmodelled(
    state: ScriptState, owner: Container, name: str, arguments: _Items, line: Line
) -> Unknown:
    if name not in _COUNTING:
        state.forget((state.peek(owner) if name in _READING else owner, arguments), line)
    return Unknown(line)


def _edited(
    state: ScriptState, items: _Items | Unknown, name: str, arguments: _Items, line: Line
) -> _Items | Unknown:
    first = arguments[0] if arguments else Unknown(line)
    if name == "resize" and (size := as_count(first)) is not None:
        kept = () if isinstance(items, Unknown) else items[:size]
        return kept + (Unknown(line),) * (size - len(kept))
    if name == "clear":
        return ()
    if name in ("append_array", "assign"):
        return joined(state, array(() if name == "assign" else items), first, line)
    if name == "sort" and isinstance(items, tuple) and all(type(item) is str for item in items):
        return tuple(sorted(items, key=str))
    edit = _EDITS.get(name, lambda *_: None)
    if isinstance(items, tuple) and (edited := edit(items, arguments or (first,))) is not None:
        return edited
    state.forget((items, arguments), line)
    if name in _REORDERING and isinstance(items, tuple):
        return (Unknown(line),) * len(items)
    return hiding(line, items)


def store(state: ScriptState, owner: Container, content: _Items | Unknown, line: Line) -> None:
    state.fill(owner, held(owner, content, line), line)


def held(owner: Container, content: _Items | Unknown, line: Line) -> _Items | Unknown:
    """The content as a typed container holds it. Only whole numbers in one of them stay known."""
    if not owner.type_name or isinstance(content, Unknown):
        return content
    has_ints = re.search(r"Int\d|\bint\b", owner.type_name) and "float" not in owner.type_name
    lost = (float, tuple) if has_ints else (int, float, tuple)
    if isinstance(owner, Dictionary):
        return tuple(held(Array(owner.type_name), cast("_Items", pair), line) for pair in content)
    return tuple(Unknown(line) if isinstance(item, lost) else item for item in content)


def depth_of(state: ScriptState, value: object, most: int = 4) -> int:
    """How many containers lie one in another."""
    inner = (item for item in holders(value) if most and isinstance(item, Container))
    return max((1 + depth_of(state, state.peek(item), most - 1) for item in inner), default=0)


def joined(state: ScriptState, first: Value, second: Value, line: Line) -> _Items | Unknown:
    a, b = (state.content(v) if isinstance(v, Array) else Unknown(line) for v in (first, second))
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) + len(b) <= MAX_LENGTH:
        return a + b
    return hiding(line, a, b)


def _spliced(items: _Items, at: Value, removed: int, new: _Items) -> _Items | None:
    index = as_count(at)
    if index is None or index + removed > len(items):
        return None
    return items[:index] + new + items[index + removed :]


def _is_key(value: Value) -> bool:
    """Python takes 1, 1.0 and true for one key, and the engines do not."""
    return type(value) in (int, str)


def _call_dictionary(
    state: ScriptState, owner: Dictionary, name: str, arguments: _Items, line: Line
) -> Value:
    entries = state.entries(owner)
    if name in ("keys", "values") and isinstance(entries, Unknown):
        return array(entries)
    match name, arguments, entries:
        case "keys" | "values", (), dict():
            return array(tuple(entries if name == "keys" else entries.values()))
        case "has", (key,), dict() if _is_key(key):
            return key in entries
        case "get", (key, *default), dict() if _is_key(key):
            return entries.get(key, default[0] if default else None)
        case "append", (key, value), _:
            set_item(state, owner, key, value, line)
        case "sort", (), dict() if all(type(key) is str for key in entries):
            state.fill(owner, tuple((key, entries[key]) for key in sorted(entries, key=str)), line)
        case "clear", (), _:
            state.fill(owner, (), line)
        case "merge", (Dictionary() as other,), dict() if type(new := state.entries(other)) is dict:
            store(state, owner, tuple((entries | new | entries).items()), line)
        case _:
            return _unmodelled(state, owner, name, arguments, line)
    return Unknown(line)


def dictionary_of(pairs: Sequence[tuple[Value, Value]], line: Line) -> Dictionary:
    has_keys = all(_is_key(key) for key, _ in pairs)
    return dictionary(tuple(dict(pairs).items()) if has_keys else hiding(line, tuple(pairs)))


def get_item(state: ScriptState, owner: Value, key: Value, line: Line) -> Value:
    if not isinstance(owner, Container):
        return Unknown(line)
    items = state.entries(owner) if isinstance(owner, Dictionary) else state.content(owner)
    if isinstance(items, dict) and _is_key(key) and key in items:
        return items[key]
    if isinstance(items, tuple) and isinstance(key, int) and -len(items) <= key < len(items):
        return items[key]
    return hiding(line, (state.peek(owner),))


def set_item(state: ScriptState, owner: Container, key: Value, value: Value, line: Line) -> None:
    items = state.entries(owner) if isinstance(owner, Dictionary) else state.content(owner)
    if isinstance(items, dict) and _is_key(key):
        store(state, owner, tuple((items | {key: value}).items()), line)
    elif isinstance(items, tuple):
        edited = _spliced(items, key, 1, (value,))
        store(state, owner, edited or (hiding(line, (items, value)),) * len(items), line)
    else:
        state.fill(owner, hiding(line, state.peek(owner), (key, value)), line)


def sequence(state: ScriptState, value: Value, line: Line) -> Sequence[Value] | Unknown:
    """What a `for` loop goes through."""
    if isinstance(value, int | float) and abs(value) <= MAX_LENGTH:
        return range(value) if isinstance(value, int) else (Unknown(line),) * -int(-value // 1)
    if not isinstance(value, Container):
        return Unknown(line)
    content = state.entries(value) if isinstance(value, Dictionary) else state.content(value)
    return content if isinstance(content, Unknown) else cast("_Items", tuple(content))
