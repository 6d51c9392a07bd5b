"""The user's SQL, read just far enough to treat it alike on both databases."""

import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal

from inference_events.records.errors import QueryError
from inference_events.records.text import for_database

READ_ONLY = "A query can only read. Give one SELECT statement; `db prune` removes events."

_COMMENT = r"--[^\n]*+|/\*.*?(?:\*/|\Z)"
# A colon inside a string, a quoted name, a comment or a cast starts no parameter.
_PARAMETER = re.compile(
    rf"""'[^']*+'|"[^"]*+"|\$(\w*+)\$.*?\$\1\$|{_COMMENT}|::|(?<!\w):(?P<name>[A-Za-z_]\w*)""",
    re.DOTALL,
)
# What Trino may take for a value: a parameter, or a string that has no type in front of it.
_VALUE = re.compile(rf"(?i)\b(?:date|timestamp)\s*'[^']*+'|{_PARAMETER.pattern}", re.DOTALL)
_SEMICOLON = re.compile(rf"{_PARAMETER.pattern}|;", re.DOTALL)
_NUMBER = re.compile(r"(-?(?:0|[1-9]\d{0,17}))|-?(?:0|[1-9]\d*)\.\d*[1-9]", re.ASCII)
_FIRST_WORD = re.compile(rf"(?:[\s(]++|{_COMMENT})*+(\w*)", re.DOTALL)
_READING_WORDS = {"select", "with", "values", "table", "explain", "show", "pragma"}


def first_word(sql: str) -> str:
    match = _FIRST_WORD.match(sql)
    return match[1].lower() if match else ""


def replace_parameters(sql: str, replace: Callable[[str], str]) -> str:
    return _PARAMETER.sub(lambda match: replace(match["name"]) if match["name"] else match[0], sql)


def replace_values(sql: str, replace: Callable[[str | None, str], str]) -> str:
    """`replace` is given a parameter's name, or None and any other text that may be a value."""
    return _VALUE.sub(lambda match: replace(match["name"], match[0]), sql)


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def without_semicolon(sql: str) -> str:
    return _SEMICOLON.sub(lambda match: "" if match[0] == ";" else match[0], sql)


def as_number(value: object) -> object:
    """A parameter's text as a number, if that would be written just so."""
    if isinstance(value, str) and (match := _NUMBER.fullmatch(value)):
        number = int(value) if match[1] else float(value)
        return number if str(number) == value else value
    return value


def check_query(sql: str, parameters: Mapping[str, object]) -> None:
    """Give the usual mistakes one message. It is the database that keeps a query from writing."""
    if first_word(sql) not in _READING_WORDS:
        raise QueryError(READ_ONLY)
    if any(for_database(text) != text for text in map(str, [sql, *parameters.values()])):
        raise QueryError("The query holds NUL or text that is not UTF-8. Save it as UTF-8.")
    for match in _PARAMETER.finditer(sql):
        if (name := match["name"]) and name not in parameters:
            raise QueryError(f"The query needs a value for :{name}. Add -p {name}=VALUE.")


def distinct_names(columns: list[str]) -> list[str]:
    """Number repeated column names, since a JSON object would keep only the last."""
    names: list[str] = []
    for column in columns:
        choices = (column if n == 1 else f"{column}_{n}" for n in range(1, len(columns) + 2))
        names.append(next(name for name in choices if name not in names))
    return names


def plain(value: object) -> object:
    """A value as JSON can hold it, the same from either database."""
    match value:
        case None | str() | dict():
            return value
        case int():
            return int(value)  # SQLite has no booleans.
        case Decimal() if value.is_finite() and value.as_tuple().exponent == 0:
            return int(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else str(value)
        case bytes():
            return value.hex()
        case list() | tuple():
            return list(map(plain, value))
    return str(value)
