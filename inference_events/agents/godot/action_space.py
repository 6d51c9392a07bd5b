"""The dictionary that `get_action_space()` returns, in declared order.

Order is meaning: the plugin gives the model's output columns to the keys in turn. GDScript's
literals are nearly Python's, so they are parsed with `ast`. Nothing is ever executed.
"""

import ast
import operator
import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from inference_events.records import Action, ActionSpec

_MAX_LITERAL_LENGTH = 65536  # With each named value written out.
_FUNCTION = re.compile(r"^func[ \t]+get_action_space\b[^:\n]*:((?:.*)(?:\n(?:[ \t}].*)?)*)", re.M)
_METHOD = re.compile(r"\bget_action_space\s*\(\s*\)\s*(?:\{\s*return\b|=>)([^;]*)")
_CONSTANT = re.compile(
    r"^(const|@?export[^\n=]{0,200}?\s+var)[ \t]+(\w+)[ \t]*(?::[ \t]*\w*[ \t]*)?=[ \t]*(.+)", re.M
)
_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
}


def defines_action_space(source: str) -> bool:
    return bool(
        _FUNCTION.search(source) or re.search(r"\w get_action_space\s*\(\s*\)\s*[{=]", source)
    )


def read_action_space(sources: list[str], exported: Mapping[str, str]) -> ActionSpec | None:
    """None unless it is a literal. `sources` is a script and then its bases, without comments.

    `exported` holds a scene's values for the script's exported variables.
    """
    source = next(filter(defines_action_space, sources), "")
    names = {
        name: exported.get(name, value) if kind != "const" else value
        for text in reversed(sources)
        for kind, name, value in _CONSTANT.findall(text)
    }
    try:
        space = _Evaluator(names).read(_gdscript_literal(source) or _csharp_literal(source))
        actions = [
            Action(name=name, kind=entry["action_type"], size=entry["size"])
            for name, entry in space.items()
        ]
        return ActionSpec.of(actions) if actions else None
    except (SyntaxError, ValueError, LookupError, TypeError, AttributeError, ZeroDivisionError):
        return None
    except (RecursionError, MemoryError):  # How Python refuses deep nesting.
        return None


def _gdscript_literal(source: str) -> str:
    function = _FUNCTION.search(source)
    body = function[1].strip() if function else ""
    before, *returned = re.split(r"\breturn\b", body)
    if len(returned) != 1:  # With several, the choice is made at run time.
        return ""
    local = re.fullmatch(r"var (\w++)[^=\n]*=(.*)", before, re.DOTALL)
    literal = local[2] if local and local[1] == returned[0].strip() else returned[0]
    literal = literal.replace('&"', '"')
    return re.sub(r"(?<=[{,])(\s*+)(\w++)\s*=(?!=)", r'\1"\2":', literal)  # Lua-style keys.


def _csharp_literal(source: str) -> str:
    """Rewrite C#'s two forms of collection initializer, `{"key", value}` and `["key"] = value`."""
    method = _METHOD.search(source)
    literal = re.sub(r"\bnew\b[\w.<>, ]*(?:\(\))?", "", method[1] if method else "")
    literal = re.sub(r'\[\s*("[^"]*")\s*\]\s*=', r"\1:", literal)
    return re.sub(r'\{\s*("[^"]*")\s*,', r"**{\1:", literal)


class _Evaluator:
    """Knows text, whole numbers, their arithmetic, dictionaries and the script's named values."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = names
        self._length = 0

    def read(self, text: str) -> Any:
        self._length += len(text)
        if self._length > _MAX_LITERAL_LENGTH:
            raise ValueError("too long to be a literal")
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(f"({text}\n)", mode="eval")
        return self._value(tree.body)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=str() | int() as value):
                return value
            case ast.Name(id=name):
                return self.read(self._names[name])
            case ast.BinOp(left=left, op=op, right=right):
                a, b = (operator.index(self._value(side)) for side in (left, right))
                return _ARITHMETIC[type(op)](a, b)
            case ast.Dict(keys=keys, values=values):
                result: dict[Any, Any] = {}
                for key, item in zip(keys, map(self._value, values), strict=True):
                    result.update({self._value(key): item} if key else item)
                return result
        raise ValueError("not a literal")
