"""The few things that the databases and engines spell differently, for SQLAlchemy Core."""

from typing import Any

from sqlalchemy import ColumnElement, Join, Text, case, func
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.sql.selectable import TableValuedAlias

from inference_events.store.columns import CLOCK, DAY, TEXT, TIME, UUID


class _Spelled(FunctionElement[Any]):
    """A function with a template for each database."""

    inherit_cache = True
    sqlite: str
    postgresql: str
    # Only for what the views of single events use.
    trino: str
    duckdb: str


@compiles(_Spelled)
def _spell(element: _Spelled, compiler: SQLCompiler, **options: Any) -> str:
    template: str = getattr(element, compiler.dialect.name, element.sqlite)
    return template.format(*(compiler.process(item, **options) for item in element.clauses))


class _Day(_Spelled):
    inherit_cache = True
    type = DAY
    sqlite = "substr({}, 1, 10)"
    postgresql = "CAST({} AT TIME ZONE 'UTC' AS date)"
    trino = "CAST({} AS date)"
    duckdb = "day_of({})"  # A macro, since its type is that of the store's own days.


class _Clock(_Spelled):
    inherit_cache = True
    type = CLOCK
    sqlite = "substr({}, 12, 15)"
    postgresql = "CAST({} AT TIME ZONE 'UTC' AS time)"


class _Time(_Spelled):
    inherit_cache = True
    type = TIME
    sqlite = "CAST({} || 'T' || {} || 'Z' AS text)"
    postgresql = "(({} + {}) AT TIME ZONE 'UTC')"


class _EventTime(_Spelled):
    inherit_cache = True
    type = TIME
    sqlite = "(SELECT known.occurred_at FROM store_events known WHERE known.event_id = {})"
    postgresql = "(SELECT known.occurred_at FROM store_event_ids known WHERE known.event_id = {})"


class _Pairs(_Spelled):
    inherit_cache = True
    sqlite = "json_each({})"
    postgresql = "json_each_text(CAST({} AS json))"
    trino = "UNNEST(CAST(json_parse({}) AS map(varchar, varchar)))"
    duckdb = "(SELECT unnest(map_entries(CAST(json({}) AS MAP(text, text))), recursive := true))"


class _Items(_Spelled):
    inherit_cache = True
    sqlite = "json_each({})"
    postgresql = "json_array_elements_text(CAST({} AS json))"


class _Member(_Spelled):
    inherit_cache = True
    sqlite = "json_extract({}, '$.' || {})"
    postgresql = "(CAST({} AS json) ->> {})"


class _Uuid(_Spelled):
    inherit_cache = True
    type = UUID
    sqlite = "CAST({} AS text)"
    postgresql = "CAST({} AS uuid)"


class _Text(_Spelled):
    inherit_cache = True
    type = TEXT
    sqlite = "CAST({} AS text)"
    postgresql = '({}) COLLATE "C"'
    trino = duckdb = "{}"


def day_of(time: ColumnElement[str]) -> ColumnElement[str]:
    return _Day(time)


def clock_of(time: ColumnElement[str]) -> ColumnElement[str]:
    return _Clock(time)


def time_at(day: ColumnElement[str], clock: ColumnElement[Any]) -> ColumnElement[str]:
    return _Time(day, clock)


def time_of_event(event_id: ColumnElement[str]) -> ColumnElement[str]:
    """With its time, Postgres looks for an event in one partition and not in all of them."""
    return _EventTime(event_id)


def pairs_of(labels: ColumnElement[Any]) -> TableValuedAlias:
    """A `key` and a `value` for each member of a JSON object."""
    return _Pairs(labels).table_valued("key", "value", name="pairs", joins_implicitly=True)


def items_of(array: ColumnElement[Any]) -> TableValuedAlias:
    """A `value` for each item of a JSON array."""
    return _Items(array).table_valued("value", name="items", joins_implicitly=True)


def member_of(item: ColumnElement[Any], name: str) -> ColumnElement[Any]:
    """A text or a number in a JSON object."""
    return _Member(item, name)


def as_uuid(text: ColumnElement[Any]) -> ColumnElement[str]:
    return _Uuid(text)


def as_text(value: ColumnElement[Any]) -> ColumnElement[str]:
    """Make a computed value compare and sort as a column of text does."""
    return _Text(value)


def release_key(release: ColumnElement[Any]) -> ColumnElement[str]:
    """What the tag `v1.4` and a running game's `1.4` have in common."""
    start = func.substr(release, 1, 2)
    has_v = start.between("v0", "v9") | start.between("V0", "V9")
    return case((has_v, func.substr(release, 2, type_=Text)), else_=release)


class JoinInOrder(Join):
    """An inner join that starts from its left side. SQLite has no statistics to tell it so."""

    inherit_cache = True


@compiles(JoinInOrder, "sqlite")
def _cross_join(join: JoinInOrder, compiler: SQLCompiler, **options: Any) -> str:
    options.pop("asfrom", None)
    left, right = (compiler.process(s, asfrom=True, **options) for s in (join.left, join.right))
    assert join.onclause is not None
    return f"{left} CROSS JOIN {right} ON {compiler.process(join.onclause, **options)}"
