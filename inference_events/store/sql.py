"""The few things that the databases and engines spell differently, for SQLAlchemy Core."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Text, case, func
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.sql.selectable import TableValuedAlias
from sqlalchemy.sql.sqltypes import NULLTYPE
from sqlalchemy.types import TypeEngine

from inference_events.store.columns import CLOCK, DAY, TEXT, TIME, UUID


class _Spelled(FunctionElement[Any]):
    inherit_cache = True
    templates: Mapping[str, str]


@compiles(_Spelled)
def _spell(element: _Spelled, compiler: SQLCompiler, **options: Any) -> str:
    template = element.templates.get(compiler.dialect.name, element.templates["sqlite"])
    return template.format(*(compiler.process(item, **options) for item in element.clauses))


def _spelled(type_: TypeEngine[Any] = NULLTYPE, **templates: str) -> type[_Spelled]:
    """A function with a template for each. Trino and DuckDB need those of the views of events."""
    members = {"inherit_cache": True, "type": type_, "templates": templates}
    return type("Spelled", (_Spelled,), members)


_pairs = _spelled(
    sqlite="json_each({})",
    postgresql="json_each_text(CAST({} AS json))",
    trino="UNNEST(CAST(json_parse({}) AS map(varchar, varchar)))",
    duckdb="(SELECT unnest(map_entries(CAST(json({}) AS MAP(text, text))), recursive := true))",
)
_items = _spelled(sqlite="json_each({})", postgresql="json_array_elements_text(CAST({} AS json))")
_lists = _spelled(
    sqlite="json_each({})",
    postgresql="json_each(CAST({} AS json))",
    trino="UNNEST(CAST(json_parse({}) AS map(varchar, array(double))))",
    duckdb="(SELECT unnest(map_entries(CAST(json({}) AS MAP(text, double[]))), recursive := true))",
)
_numbers = _spelled(
    sqlite="json_each({})",
    postgresql="json_array_elements_text({})",
    trino="UNNEST({})",
    duckdb="(SELECT unnest({}) AS value)",
)

day_of = _spelled(
    DAY,
    sqlite="substr({}, 1, 10)",
    postgresql="CAST({} AT TIME ZONE 'UTC' AS date)",
    trino="CAST({} AS date)",
    duckdb="day_of({})",  # A macro, since its type is that of the store's own days.
)
clock_of = _spelled(
    CLOCK, sqlite="substr({}, 12, 15)", postgresql="CAST({} AT TIME ZONE 'UTC' AS time)"
)
# From a day and a clock.
time_at = _spelled(
    TIME, sqlite="CAST({} || 'T' || {} || 'Z' AS text)", postgresql="(({} + {}) AT TIME ZONE 'UTC')"
)
# With its time, Postgres looks for an event in one partition and not in all of them.
time_of_event = _spelled(
    TIME,
    sqlite="(SELECT known.occurred_at FROM store_events known WHERE known.event_id = {})",
    postgresql="(SELECT known.occurred_at FROM store_event_ids known WHERE known.event_id = {})",
)
# Whether an event's time is this one, where that narrows the search. SQLite has an index of ids.
# With `=`, Postgres would take the index by time, in which all files of one commit have one key.
narrowed_to = _spelled(sqlite="1", postgresql="({0} BETWEEN {1} AND {1})")
# A text or a number in a JSON object, by its name.
member_of = _spelled(sqlite="json_extract({}, '$.' || {})", postgresql="(CAST({} AS json) ->> {})")
as_uuid = _spelled(UUID, sqlite="CAST({} AS text)", postgresql="CAST({} AS uuid)")
# It makes a computed value compare and sort as a column of text does.
as_text = _spelled(
    TEXT, sqlite="CAST({} AS text)", postgresql='({}) COLLATE "C"', trino="{}", duckdb="{}"
)


def pairs_of(labels: ColumnElement[Any]) -> TableValuedAlias:
    """A `key` and a `value` for each member of a JSON object."""
    return _pairs(labels).table_valued("key", "value", name="pairs", joins_implicitly=True)


def items_of(array: ColumnElement[Any]) -> TableValuedAlias:
    """A `value` for each item of a JSON array."""
    return _items(array).table_valued("value", name="items", joins_implicitly=True)


def lists_of(outcomes: ColumnElement[Any]) -> tuple[TableValuedAlias, TableValuedAlias]:
    """For an object of lists of numbers: a `key` for each list, and a `value` for each number."""
    lists = _lists(outcomes).table_valued("key", "value", name="lists", joins_implicitly=True)
    numbers = _numbers(lists.c.value).table_valued("value", name="numbers", joins_implicitly=True)
    return lists, numbers


def release_key(release: ColumnElement[Any]) -> ColumnElement[str]:
    """What the tag `v1.4` and a running game's `1.4` have in common."""
    start = func.substr(release, 1, 2)
    has_v = start.between("v0", "v9") | start.between("V0", "V9")
    return case((has_v, func.substr(release, 2, type_=Text)), else_=release)


def earlier(one: ColumnElement[Any], other: ColumnElement[Any]) -> ColumnElement[Any]:
    """Of two times, of which `other` may be null."""
    return case((other < one, other), else_=one)


def later(one: ColumnElement[Any], other: ColumnElement[Any]) -> ColumnElement[Any]:
    return case((other > one, other), else_=one)
