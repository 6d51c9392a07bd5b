"""What the views are made with."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    FromClause,
    Select,
    TableClause,
    cast,
    column,
    select,
    table,
)

from inference_events.store.catalog import tables
from inference_events.store.sql import as_text, release_key

Columns = list[ColumnElement[Any]]

# In the order in which they can be created.
DEFINITIONS: dict[str, Select[*tuple[Any, ...]]] = {}


def view(name: str, definition: Select[*tuple[Any, ...]]) -> TableClause:
    DEFINITIONS[name] = definition
    return table(
        name, *(column(key, item.type) for key, item in definition.selected_columns.items())
    )


def of(source: FromClause, names: str) -> Columns:
    return [source.c[name] for name in names.split()]


def named(hashed: ColumnElement[Any], subject: str, clear: str = "") -> Columns:
    """A hash and its clear text. As a subquery, the text costs nothing unless it is asked for."""
    name = select(tables.names.c.name).where(tables.names.c.hash == hashed)
    name = name.correlate_except(tables.names)
    return [
        hashed.label(f"{subject}_hash"),
        name.scalar_subquery().label(clear or f"{subject}_name"),
    ]


def key_of(release: ColumnElement[Any]) -> ColumnElement[str]:
    """A view's `release_key`."""
    return as_text(release_key(release)).label("release_key")


def total(count: ColumnElement[Any]) -> ColumnElement[int]:
    return cast(count, BigInteger)  # Postgres adds whole numbers up to a decimal.
