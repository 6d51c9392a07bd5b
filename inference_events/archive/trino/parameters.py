"""Values in the user's SQL. Unlike SQLite and Postgres, Trino turns no text into a time or number.

So Trino is first asked which type each place needs, and the value is then written as that type.
"""

import re
from collections.abc import Callable, Mapping, Sequence

from inference_events.records.errors import QueryError
from inference_events.records.times import format_time, parse_time
from inference_events.store.statements import quoted, replace_values

# A time in quotes is treated like a parameter, unless it has a type in front of it.
_TIME = re.compile(r"'(\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?)'")


def with_values(
    sql: str, parameters: Mapping[str, object], describe: Callable[[str], Sequence[str]]
) -> str:
    """`describe` gives the type of each `?` in a statement, or none if it cannot tell."""
    values: list[object] = []

    def value_of(name: str | None, literal: str) -> object:
        time = _TIME.fullmatch(literal)
        return parameters[name] if name else time and time[1]

    def ask(name: str | None, literal: str) -> str:
        if name or _TIME.fullmatch(literal):
            values.append(value_of(name, literal))
            return "?"
        return literal

    asking = replace_values(sql, ask)
    if not values:
        return sql
    types = describe(asking) or ["unknown"] * len(values)
    typed = map(_spelled, values, types)
    return replace_values(
        sql, lambda name, literal: next(typed) if name or _TIME.fullmatch(literal) else literal
    )


def _spelled(value: object, type_: str) -> str:
    if value is None:
        return "NULL"
    text = str(value)
    if type_.startswith(("timestamp", "date")):
        try:
            time = format_time(parse_time(text))
        except ValueError as error:
            raise QueryError(f"The query needs a time where it has {text!r}: {error}") from None
        return (
            f"DATE '{time[:10]}'"
            if type_ == "date"
            else f"TIMESTAMP '{time[:10]} {time[11:-1]} UTC'"
        )
    is_number = re.match(r"(tiny|small|big)?int|decimal|double|real", type_)
    if (is_number or not isinstance(value, str)) and re.fullmatch(r"-?\d+(\.\d+)?", text, re.ASCII):
        return f"({text})" if text.startswith("-") else text
    is_text = type_ == "unknown" or type_.startswith(("varchar", "char"))
    return quoted(text) if is_text else f"CAST({quoted(text)} AS {type_})"
