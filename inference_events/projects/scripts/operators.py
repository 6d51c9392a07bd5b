"""Operators, and the built-in functions that sizes are made with."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from inference_events.projects.scripts import containers
from inference_events.projects.scripts.state import UNSET, ScriptState, Unset
from inference_events.projects.scripts.values import (
    MAX_LENGTH,
    Array,
    Container,
    Dictionary,
    Instance,
    Line,
    Unknown,
    Value,
    array,
    as_count,
    hiding,
    is_packed,
    is_plain,
)

# A float holds every whole number below this one.
_MAX_NUMBER = 2**53
_MAX_TEXT_LENGTH = 4096


def _divide(a: float, b: float) -> float:
    return int(a / b) if isinstance(a, int) and isinstance(b, int) else a / b


def _remainder(a: float, b: float) -> float:
    return a - b * int(a / b)


_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": _remainder,
    "**": lambda a, b: a**b if 0 <= b < 64 else math.inf,
    "<<": lambda a, b: a << b if b < 64 else math.inf,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_UNARY: dict[str, Callable[[Any], Any]] = {"-": operator.neg, "+": operator.pos}
# By GDScript's name. `maxi`, `maxf` and C#'s `Mathf.Max` are all `max`.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "int": int,
    "float": float,
    "abs": abs,
    "min": min,
    "max": max,
    "pow": math.pow,
    "sqrt": math.sqrt,
    "ceil": lambda value: float(math.ceil(value)),
    "floor": lambda value: float(math.floor(value)),
    "round": lambda value: math.nan if value % 1 == 0.5 else float(round(value)),  # Ties differ.
    "clamp": lambda value, low, high: max(low, min(value, high)),
}
_DEFAULTS: dict[str, Value] = {"": None, "String": "", "StringName": ""}
_NUMBER_TYPES: dict[str, Callable[[float], float]] = {"float": float, "double": float}
_NUMBER_TYPES |= dict.fromkeys(("int", "uint", "long", "short", "byte"), int) | {"bool": bool}
VECTORS = ("Vector2", "Vector2i", "Vector2Int", "Vector3", "Vector3i", "Vector3Int")
_CONTAINER_TYPE = re.compile(r"(Array|Dictionary)(\[.*)?|int\[]|(Packed|Pool)\w+Array")
# Functions that neither change nor keep what they are given.
HARMLESS_CALLS = re.compile(r"print\w*|push_(error|warning)|assert|len|str|typeof|Log\w*")


def truth(state: ScriptState, value: Value) -> bool | None:
    if isinstance(value, Container):
        content = state.content(value)
        return None if isinstance(content, Unknown) else bool(content)
    return None if isinstance(value, Unknown | tuple) else bool(value)


def apply(state: ScriptState, symbol: str, operands: tuple[Value, ...], line: Line) -> Value:
    match symbol, operands:
        case "not", (value,) if (known := truth(state, value)) is not None:
            return not known
        case "array", (size,):
            count = as_count(size)
            return array(Unknown(line) if count is None else (Unknown(line),) * count)
        case "+", (Array() as a, b) | (b, Array() as a):
            both = containers.joined(state, operands[0], operands[1], line)
            is_plain_array = isinstance(b, Array) and b.type_name != a.type_name
            return Array("" if is_plain_array else a.type_name, initial={None: both})
        case "matches", (a, b) if type(a) is type(b):
            return apply(state, "==", operands, line)
        case "==" | "!=", (a, b) if (equal := _equal(a, b)) is not None:
            return equal == (symbol == "==")
        case "in" | "not in", (value, Container() as owner) if is_plain(value):
            items = containers.sequence(state, owner, line)
            if not isinstance(items, Unknown) and all(type(v) is type(value) for v in items):
                return (value in items) == (symbol == "in")
        case "+" | "%", (str() as start, value):
            return _text(symbol, start, value, state, line)
        case _, (int() | float(), int() | float()) if symbol in _BINARY:
            return _calculated(_BINARY[symbol], operands, line)
        case _, (int() | float(),) if symbol in _UNARY:
            return _calculated(_UNARY[symbol], operands, line)
    return Unknown(line)


def _equal(a: Value, b: Value) -> bool | None:
    if all(is_plain(value) or isinstance(value, Instance) for value in (a, b)):
        return a == b
    is_null_test = any(x is None and isinstance(y, Container) for x, y in ((a, b), (b, a)))
    return False if is_null_test else None


def _text(symbol: str, start: str, value: Value, state: ScriptState, line: Line) -> Value:
    pieces = state.content(value) if isinstance(value, Array) else (value,)
    if isinstance(pieces, Unknown) or not all(type(piece) in (int, str) for piece in pieces):
        return Unknown(line)
    result = start + "%s" if symbol == "+" else start.replace("%d", "%s")
    if result.count("%") != result.count("%s") or result.count("%s") != len(pieces):
        return Unknown(line)
    result %= pieces
    return result if len(result) <= _MAX_TEXT_LENGTH else Unknown(line)


def _calculated(function: Callable[..., Any], operands: tuple[Value, ...], line: Line) -> Value:
    try:
        result = function(*operands)
    except (ArithmeticError, TypeError, ValueError):
        return Unknown(line)
    is_exact = all(isinstance(n, int | float) and abs(n) < _MAX_NUMBER for n in (result, *operands))
    return result if is_exact else Unknown(line)


def call(state: ScriptState, name: str, arguments: tuple[Value, ...], line: Line) -> Value | Unset:
    """A function of the language that is known here."""
    first = arguments[0] if arguments else None
    if _CONTAINER_TYPE.fullmatch(name):
        if first is None or isinstance(first, int):  # A C# list takes a capacity.
            return default_of(name, line)
        return _as_type(state, first, name if len(arguments) == 1 else "Array[]", line)
    match name:
        case "len" if isinstance(first, Container):
            return containers.call(state, first, "size", (), line)
        case "range":
            return array(_range(arguments, line))
        case "is_instance_valid" if first is None or isinstance(first, Instance):
            return first is not None
        case "str" | "String" | "StringName" | "NodePath":
            return _text("%", "%s" * len(arguments), array(arguments), state, line)
        case _ if name in VECTORS and len(arguments) > 1:
            return _vector(arguments, name, line)
    plain = name.lower().removesuffix("toint")
    function = _FUNCTIONS.get(plain) or _FUNCTIONS.get(plain.rstrip("if"))
    if function and all(isinstance(item, int | float) for item in arguments):
        kind = "int" if name.endswith(("ToInt", "i")) else "float" if name.endswith("f") else ""
        result = typed(_calculated(function, arguments, line), kind)
        # Whether `floor(7)` or `max(7, 2.0)` is a whole number depends on the language.
        is_settled = kind or plain in ("int", "float", "pow", "sqrt")
        if is_settled or all(type(item) is type(result) for item in arguments):
            return result
    return Unknown(line) if function or HARMLESS_CALLS.fullmatch(name) else UNSET


def _vector(parts: tuple[Value, ...], type_name: str, line: Line) -> tuple[Value, ...]:
    """Its floats have 32 bits, and so other rounding errors than here."""
    numbers = (typed(part, "float" if type_name[-1].isdigit() else "int") for part in parts)
    return tuple(Unknown(line) if isinstance(n, float) and n * 1024 % 1 else n for n in numbers)


def _range(bounds: tuple[Value, ...], line: Line) -> tuple[Value, ...] | Unknown:
    numbers = [int(n) for n in bounds if isinstance(n, int | float) and abs(n) <= MAX_LENGTH]
    if len(numbers) != len(bounds) or len(numbers) not in (1, 2, 3) or numbers[2:] == [0]:
        return Unknown(line)
    return tuple(range(*numbers))


def typed(value: Value, type_name: str) -> Value:
    """A number as a variable of this type holds it."""
    if type_name in _NUMBER_TYPES and isinstance(value, int | float) and abs(value) < _MAX_NUMBER:
        return _NUMBER_TYPES[type_name](value)
    return value


def converted(state: ScriptState, value: Value, type_name: str, line: Line) -> Value:
    """Any value as a variable of this type holds it."""
    if isinstance(value, Container) and _CONTAINER_TYPE.fullmatch(type_name):
        is_untyped = type_name in ("Array", "int[]", "Dictionary")
        is_same = value.type_name == type_name or (is_untyped and not is_packed(value))
        return value if is_same else _as_type(state, value, type_name, line)
    if isinstance(value, tuple) and type_name in VECTORS:
        return _vector(value, type_name, line)
    if isinstance(value, int | float | tuple) and type_name in ("Unknown", "tuple"):
        return Unknown(line)
    return typed(value, type_name)


def _as_type(state: ScriptState, value: Value, type_name: str, line: Line) -> Value:
    """Some conversions copy, and others do not."""
    made = default_of(type_name, line)
    if not (isinstance(made, Container) and isinstance(value, type(made))):
        return hiding(line, (value,))
    made.type_name = made.type_name or ("" if is_packed(value) else value.type_name)
    made.initial[None] = containers.held(made, state.content(value), line)
    return made.may_be(value)


def resolved(type_name: str, first_value: Value) -> str:
    if type_name != "var":
        return type_name
    return getattr(first_value, "type_name", "") or type(first_value).__name__


def default_of(type_name: str, line: Line) -> Value:
    """What a variable of one of the language's own types starts with."""
    if _CONTAINER_TYPE.fullmatch(type_name):
        kind = Dictionary if type_name.startswith("Dictionary") else Array
        return kind("" if type_name in (kind.__name__, "int[]") else type_name, initial={None: ()})
    if type_name in _NUMBER_TYPES:
        return typed(0, type_name)
    return _DEFAULTS.get(type_name, Unknown(line))
