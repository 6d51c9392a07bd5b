"""Temporary views that hide the public ones, and also show events recalled from the archive."""

from functools import cache
from typing import Any

from sqlalchemy import Column, Dialect, MetaData, Select, Table, case, column, select, table
from sqlalchemy.schema import CreateTable, CreateView

from inference_events.store import views
from inference_events.store.catalog import tables
from inference_events.store.catalog.tables import occurrences
from inference_events.store.statements import EVENT_VIEWS

TABLE = "recalled_events"

_Definition = Select[*tuple[Any, ...]]

_recalled = Table(
    TABLE, MetaData(), *(Column(c.name, c.type) for c in occurrences.c), prefixes=["TEMPORARY"]
)


def create_table(dialect: Dialect) -> str:
    return str(CreateTable(_recalled).compile(dialect=dialect))


@cache
def create_views(dialect: Dialect, schema: str | None = None) -> list[str]:
    """`schema` is the store's, for a database that looks a view's names up only when it is read."""
    definitions = event_views(schema, select(_recalled)).items()
    created = (CreateView(definition, name, temporary=True) for name, definition in definitions)
    index = f"CREATE INDEX {TABLE}_by_time ON {TABLE} (occurred_at)"
    return [index, *(str(statement.compile(dialect=dialect)) for statement in created)]


def event_views(schema: str | None, archived: _Definition) -> dict[str, _Definition]:
    """The views of single events with the rows of `archived` too, in the order of their creation.

    They are the store's own definitions, over stand-ins for its private tables.
    """
    setup = views.setups.c
    stand_ins = {
        occurrences.name: select(_stored(schema).union_all(archived).subquery("both_places")),
        tables.setups.name: select(
            setup.setup_id.label("id"),
            setup.labels_json.label("labels"),
            *(setup[name] for name in ("labels_vary", "event_count", "first_seen", "last_seen")),
        ),
        tables.observations.name: select(views.spec_observations),
        tables.actions.name: select(views.spec_actions),
    }
    return stand_ins | {name: views.DEFINITIONS[name] for name in EVENT_VIEWS}


def _stored(schema: str | None) -> _Definition:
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
