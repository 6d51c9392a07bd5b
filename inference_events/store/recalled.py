"""Temporary views that hide the public ones, and also show events recalled from the archive."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Column, Dialect, MetaData, Select, Table, case, column, select, table
from sqlalchemy.schema import CreateTable, CreateView

from inference_events.store import views
from inference_events.store.tables import occurrences

TABLE = "recalled_events"

# Those that reports and exports read. They need no private table but `tables.occurrences`.
_HIDDEN = ("events", "setup_events", "setup_event_labels")
_recalled = Table(
    TABLE, MetaData(), *(Column(c.name, c.type) for c in occurrences.c), prefixes=["TEMPORARY"]
)


def create_table(dialect: Dialect) -> str:
    return str(CreateTable(_recalled).compile(dialect=dialect))


def create_views(dialect: Dialect, schema: str | None = None) -> Iterator[str]:
    """`schema` is the store's, for a database that looks a view's names up only when it is read."""
    yield f"CREATE INDEX {TABLE}_by_time ON {TABLE} (occurred_at)"
    both = select(stored_events(schema).union_all(select(_recalled)).subquery("both_places"))
    definitions = {occurrences.name: both} | {name: views.DEFINITIONS[name] for name in _HIDDEN}
    for name, definition in definitions.items():
        yield str(CreateView(definition, name, temporary=True).compile(dialect=dialect))


def stored_events(schema: str | None) -> Select[*tuple[Any, ...]]:
    """`tables.occurrences`, for a role that may read only the public views."""
    public = views.setup_events
    event = table(public.name, *map(column, public.c.keys()), schema=schema).c
    return select(
        *(event[name] for name in ("event_id", "occurred_at", "recorded_at", "setup_id")),
        case((event.labels_json.is_not(None), event.profile_id)).label("profile_id"),
        event.agent_count,
        event.session_id,
        event.labels_json.label("labels"),
    )
