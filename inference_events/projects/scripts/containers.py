"""What the methods of arrays and dictionaries do to their length, in both languages."""

from collections.abc import Callable, Sequence
from typing import Literal, cast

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
    is_plain,
)

# What a line may do to a variable: set its value, change its length or only its items, clear it,
# change a container that is nested in it, or hand it to code that may change any of its content.
Effect = Literal["value", "length", "items", "clear", "nested", "content"]

_Items = tuple[Value, ...]

# Each gives the new items from the old ones and the arguments.
_EDITS: dict[str, Callable[[_Items, _Items], _Items | None]] = {
    "append": lambda items, new: items + new[-1:],
    "push_front": lambda items, new: new[-1:] + items,
    "pop_back": lambda items, _: items[:-1],
    "pop_front": lambda items, _: items[1:],
    "clear": lambda *_: (),
    "fill": lambda items, new: new[-1:] * len(items),
    "reverse": lambda items, _: items[::-1],
    "insert": lambda items, new: _spliced(items, new[0], 0, new[1:]),
    "remove_at": lambda items, new: _spliced(items, new[0], 1, ()),
}
_SYNONYMS = {
    "push_back": "append",
    "Add": "append",
    "AddRange": "append_array",
    "Resize": "resize",
    "Clear": "clear",
    "Fill": "fill",
    "Insert": "insert",
    "RemoveAt": "remove_at",
    "pop_at": "remove_at",
    "Reverse": "sort_custom",
    "Sort": "sort_custom",
    "shuffle": "sort_custom",
    "Count": "size",
    "Length": "size",
    "empty": "is_empty",
    "ToArray": "duplicate",
    "ToList": "duplicate",
    "Duplicate": "duplicate",
    "Select": "map",
}
_MAX_COPY_DEPTH = 4
_REORDERING = {"fill", "reverse", "sort", "sort_custom"}
_READING = {"all", "any", "back", "count", "filter", "find", "front", "get", "has", "hash"}
_READING |= {"max", "min", "pick_random", "reduce", "Any", "Contains", "IndexOf", "Sum", "Where"}
_RESIZING = {*_EDITS, "append_array", "assign", "erase", "merge", "resize", "Remove", "RemoveAll"}
_RESIZING |= {"get_or_add", "InsertRange", "RemoveRange", "TryAdd"}
CHANGING_METHODS = {
    name for name in (*_RESIZING, *_SYNONYMS) if _SYNONYMS.get(name, name) in _RESIZING
} | {"sort", "sort_custom", "shuffle", "Sort"}


def effect_of(method: str) -> Effect:
    method = _SYNONYMS.get(method, method)
    return "items" if method in _REORDERING else "clear" if method == "clear" else "length"


def call(state: ScriptState, owner: Container, name: str, arguments: _Items, line: Line) -> Value:
    name, content = _SYNONYMS.get(name, name), state.content(owner)
    if name in ("size", "is_empty") and not arguments:
        if isinstance(content, Unknown):
            return content
        state.measure(owner)
        return len(content) if name == "size" else not content
    if name == "duplicate":
        return _copy(state, owner, _MAX_COPY_DEPTH if arguments and arguments[0] else 1)
    if name in _READING - {"get", "has"} or name == "map":  # They hand out the items.
        state.forget(content, line)
    if isinstance(owner, Dictionary):
        return _call_dictionary(state, owner, name, arguments, line)
    if name == "map":
        return array(content if isinstance(content, Unknown) else (Unknown(line),) * len(content))
    if name == "slice":
        return array(_slice(content, arguments) or Unknown(line))
    if name not in _READING and name != "size":
        state.fill(owner, _edited(state, content, name, arguments, line), line)
    return Unknown(line)


def _copy(state: ScriptState, value: Value, depth: int) -> Value:
    if isinstance(value, tuple):
        return tuple(_copy(state, item, depth) for item in value)
    if isinstance(value, Container) and depth:
        return type(value)(initial={None: _copy(state, state.content(value), depth - 1)})
    return value


def _edited(
    state: ScriptState, items: _Items | Unknown, name: str, arguments: _Items, line: Line
) -> _Items | Unknown:
    first = arguments[0] if arguments else Unknown(line)
    if name == "resize" and (size := as_count(first)) is not None:
        kept = () if isinstance(items, Unknown) else items[:size]
        return kept + (Unknown(line),) * (size - len(kept))
    if name in ("assign", "clear"):
        items = ()
    if isinstance(items, Unknown):
        return items
    if name in ("append_array", "assign"):
        return joined(state, array(items), first, line)
    if name == "sort" and all(isinstance(item, str) for item in items):
        return tuple(sorted(items, key=str))
    if name in ("sort", "sort_custom"):
        return (Unknown(line),) * len(items)
    edited = _EDITS[name](items, arguments or (first,)) if name in _EDITS else None
    return Unknown(line) if edited is None else edited


def joined(state: ScriptState, first: Value, second: Value, line: Line) -> _Items | Unknown:
    items: _Items = ()
    for part in (first, second):
        content = state.content(part) if isinstance(part, Array) else Unknown(line)
        if isinstance(content, Unknown):
            return content
        items += content
    return items if len(items) <= MAX_LENGTH else Unknown(line)


def _spliced(items: _Items, at: Value, removed: int, new: _Items) -> _Items | None:
    index = as_count(at)
    if index is None or index + removed > len(items):
        return None
    return items[:index] + new + items[index + removed :]


def _slice(items: _Items | Unknown, bounds: _Items) -> _Items | Unknown | None:
    if isinstance(items, Unknown):
        return items
    numbers = [bound for bound in bounds if isinstance(bound, int)]
    if len(numbers) != len(bounds) or len(numbers) not in (1, 2):
        return None
    return items[numbers[0] : numbers[1] if numbers[1:] else None]


def _call_dictionary(
    state: ScriptState, owner: Dictionary, name: str, arguments: _Items, line: Line
) -> Value:
    entries = state.entries(owner)
    if isinstance(entries, Unknown):
        return array(entries) if name in ("keys", "values") else entries
    match name, arguments:
        case "keys" | "values", ():
            return array(tuple(entries if name == "keys" else entries.values()))
        case "has" | "ContainsKey", (key,) if is_plain(key):
            return key in entries
        case "get", (key, *default) if is_plain(key):
            return entries.get(key, default[0] if default else None)
        case "append", (key, value):
            set_item(state, owner, key, value, line)
        case "sort", () if all(isinstance(key, str) for key in entries):
            state.fill(owner, [(key, entries[key]) for key in sorted(entries, key=str)], line)
        case "merge", (Dictionary() as other,) if isinstance(new := state.entries(other), dict):
            state.fill(owner, (entries | new | entries).items(), line)
        case _ if name not in _READING:
            state.forget(owner, line)
    return Unknown(line)


def dictionary_of(pairs: Sequence[tuple[Value, Value]], line: Line) -> Dictionary:
    has_keys = all(is_plain(key) for key, _ in pairs)
    return dictionary(tuple(dict(pairs).items()) if has_keys else Unknown(line))


def get_item(state: ScriptState, owner: Value, key: Value, line: Line) -> Value:
    if isinstance(owner, Dictionary) and isinstance(entries := state.entries(owner), dict):
        if is_plain(key):
            return entries.get(key, Unknown(line))
        candidates = tuple(entries.values())
    elif isinstance(owner, Array) and isinstance(items := state.content(owner), tuple):
        if isinstance(key, int) and -len(items) <= key < len(items):
            return items[key]
        candidates = items
    else:
        return Unknown(line)
    state.forget(candidates, line)  # Whoever gets one of them may change it.
    return Unknown(line)


def set_item(state: ScriptState, owner: Value, key: Value, value: Value, line: Line) -> None:
    if isinstance(owner, Dictionary):
        entries = state.entries(owner)
        if isinstance(entries, dict) and is_plain(key):
            state.fill(owner, (entries | {key: value}).items(), line)
        else:
            state.forget(owner, line)
    elif isinstance(owner, Array) and isinstance(items := state.content(owner), tuple):
        edited = _spliced(items, key, 1, (value,))
        state.fill(owner, edited or (Unknown(line),) * len(items), line)


def sequence(state: ScriptState, value: Value, line: Line) -> Sequence[Value] | Unknown:
    """What a `for` loop goes through."""
    if isinstance(value, int | float) and abs(value) <= MAX_LENGTH:
        return range(-int(-value // 1))
    if not isinstance(value, Container):
        return Unknown(line)
    content = state.entries(value) if isinstance(value, Dictionary) else state.measure(value)
    return content if isinstance(content, Unknown) else cast("_Items", tuple(content))
