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
    true,
)
from sqlalchemy.sql.util import find_tables

from inference_events.store.catalog import tables
from inference_events.store.sql import as_text, pairs_of, release_key
from inference_events.store.streams.kinds import STREAMS

Columns = list[ColumnElement[Any]]

# In the order in which they can be created.
DEFINITIONS: dict[str, Select[*tuple[Any, ...]]] = {}
VIEWS: dict[str, TableClause] = {}
# The views that lack what is archived, each with its stream.
EVENT_VIEWS = {stream.rows.name: stream for stream in STREAMS.values()}


def view(name: str, definition: Select[*tuple[Any, ...]], *, is_whole: bool = False) -> TableClause:
    """A view of events `is_whole` if it has only those that `ingest` found, which never move."""
    DEFINITIONS[name] = definition
    for source in () if is_whole else find_tables(definition, check_columns=True):
        if stream := EVENT_VIEWS.get(getattr(source, "name", "")):
            EVENT_VIEWS[name] = stream
    columns = (column(key, item.type) for key, item in definition.selected_columns.items())
    return VIEWS.setdefault(name, table(name, *columns))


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


def labels_in(
    text: ColumnElement[Any], source: FromClause, *owner: ColumnElement[Any]
) -> Select[*tuple[Any, ...]]:
    pairs = pairs_of(text)
    label = (as_text(pairs.c[name]).label(name) for name in ("key", "value"))
    return select(*owner, *label).select_from(source.join(pairs, true()))
