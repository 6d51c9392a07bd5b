"""The pieces of SQLAlchemy Core that long statements are built from.

Flags are tested with `!= 0`. Postgres expects `= 1` to keep one row in 200, and joins in loops.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import CTE, ColumnElement, CompoundSelect, FromClause, Select, case, func, select

Statement = Select[*tuple[Any, ...]]
Column = ColumnElement[Any]


def step(name: str, statement: Statement | CompoundSelect[*tuple[Any, ...]]) -> CTE:
    """A named part of a WITH clause. MATERIALIZED keeps SQLite from redoing it for each event.

    SQLite still parses a step anew for each mention, and that multiplies along a chain of steps.
    So mention the late steps of a report as seldom as possible.
    """
    return statement.cte(name).prefix_with("MATERIALIZED")


def columns(source: FromClause, names: str) -> list[Column]:
    return [source.c[name] for name in names.split()]


def nulls_last(source: FromClause, names: str) -> list[Column]:
    """An order that is the same on both databases."""
    return [column.nulls_last() for column in columns(source, names)]


def flag(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return case((condition, 1), else_=0)


def position(within: Column | Sequence[Column], order: Sequence[Column]) -> Column:
    """A row's number, from 1, among those that have the same value of `within`."""
    return func.row_number().over(partition_by=within, order_by=order).label("position")


def firsts(
    name: str, rows: Statement, within: Sequence[Column], order: Sequence[Column]
) -> Statement:
    """The first of the rows that have the same values of `within`."""
    *kept, place = step(name, rows.add_columns(position(within, order))).c
    return select(*kept).where(place == 1)


def one_spelling(rows: FromClause, *within: Column) -> Column:
    """The same `release` for all rows that have one `release_key`."""
    return (
        func.min(rows.c.release).over(partition_by=[*within, rows.c.release_key]).label("release")
    )


def total(count: Column) -> Column:
    """A sum that is 0 where there are no rows."""
    return func.coalesce(func.sum(count), 0)


def sums(source: FromClause, names: str) -> list[Column]:
    return [func.sum(column).label(column.name) for column in columns(source, names)]


def greatest(source: FromClause, names: str) -> list[Column]:
    """Each column's maximum, mostly for columns that are the same throughout a group."""
    return [func.max(column).label(column.name) for column in columns(source, names)]


def whole_span(source: FromClause) -> list[Column]:
    """The `first_seen` and `last_seen` of a group."""
    return [func.min(source.c.first_seen).label("first_seen"), *greatest(source, "last_seen")]
