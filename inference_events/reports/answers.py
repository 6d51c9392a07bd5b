"""Each report's statement, and its rows from a store."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from sqlalchemy import select

from inference_events.reports import files, health, history, inventory, overview, usage
from inference_events.reports.display import Row
from inference_events.reports.request import Request
from inference_events.reports.sql import Statement
from inference_events.store import EventStore, views
from inference_events.store.database import Rows
from inference_events.store.portable import to_sql

STATEMENTS: dict[str, Callable[[Request], Statement]] = {
    "overview": overview.overview,
    "models": inventory.models,
    "behaviors": inventory.behaviors,
    "usage": usage.usage,
    "history": history.history,
    "training": inventory.training,
    "unused": files.unused,
    "duplicates": files.duplicates,
    "problems": health.problems,
    "batches": health.batches,
}


def stream(store: EventStore, statement: Statement) -> AbstractContextManager[Rows]:
    """Run a statement as `query` would, with no more than the right to read the views."""
    return store.stream(*to_sql(statement))


def rows(store: EventStore, statement: Statement) -> Iterator[Row]:
    with stream(store, statement) as (names, values):
        yield from (dict(zip(names, row, strict=True)) for row in values)


def has_events(store: EventStore) -> bool:
    return bool(list(rows(store, select(views.setups.c.setup_id).limit(1))))
