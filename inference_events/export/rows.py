"""Stored events in chunks, for every export format.

Most events share their setup with many others. A format turns each setup into its own form once,
which is what makes a large export fast.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import Any, TypeVar

from sqlalchemy import select

from inference_events.event_store import EventStore
from inference_events.records.origins import SCANNED_ORIGINS
from inference_events.records.times import format_time
from inference_events.store import views
from inference_events.store.chunks import StoredEvent, in_chunks, in_order
from inference_events.store.examples import Example
from inference_events.store.filters import Filters
from inference_events.store.streams.archived import count_archived
from inference_events.store.streams.kinds import USES
from inference_events.store.streams.stream import Stream

T = TypeVar("T")
# It also has `location` and `project`, in clear text, if names are asked for.
Location = dict[str, Any]
Located = tuple[StoredEvent[T], list[Location] | None]

# About so many archived events are sorted at a time.
_ARCHIVED_AT_ONCE = 500_000

OWN_FIELDS = {"event_id", "occurred_at", "labels", "session_id", "agent_count"}
LOCATION_FIELDS = (
    "location_hash",
    "project_hash",
    "is_referenced",
    "agent_count",
    "first_seen",
    "last_seen",
    "ended_at",
)


def with_view_columns(names: Iterable[str]) -> list[str]:
    """A format's own columns, and then the others of `events`, so that the same SQL reads both."""
    return list(dict.fromkeys([*names, *views.events.c.keys()]))


def chunks(
    store: EventStore, filters: Filters, prepare: Callable[[Example], T], stream: Stream = USES
) -> Iterator[list[Located[T]]]:
    """The events with their locations, oldest first. Names are None unless they are asked for."""

    def prepare_setup(example: Example) -> T:
        if not store.privacy.keep_names:
            example = example._replace(names=dict.fromkeys(example.names))
        return prepare(example)

    for window in _windows(store, filters, stream):
        condition, parameters = window.where()
        with store.stream(in_order(condition, stream), parameters) as (_, rows):
            for chunk in in_chunks(store, rows, prepare_setup):
                scanned = [event.event_id for event in chunk if event.origin in SCANNED_ORIGINS]
                found = _locations(store, scanned)
                yield [(event, found.get(event.event_id)) for event in chunk]


def _windows(store: EventStore, filters: Filters, stream: Stream) -> Iterator[Filters]:
    """Each is read at one moment, so an event is in one of them even while it is archived."""
    with store.reading() as tx:
        days = sorted(map(tuple, tx.execute(count_archived(stream.kind))))
    waiting, (since, until) = 0, (time or "" for time in filters.times)
    for day, count in days:
        waiting += count
        if (waiting >= _ARCHIVED_AT_ONCE or day == days[-1][0]) and day < str(date.max):
            end = datetime.fromisoformat(day).replace(tzinfo=UTC) + timedelta(1)
            if since < format_time(end) < (until or "~"):
                yield replace(filters, until=end)
                filters = replace(filters, since=end)
            waiting = 0
    yield filters


def _locations(store: EventStore, event_ids: Collection[str]) -> dict[str, list[Location]]:
    if not event_ids:
        return {}
    columns = views.locations.c
    names = LOCATION_FIELDS + (("location", "project") if store.privacy.keep_names else ())
    order = ("location_hash", "first_seen", "last_seen", "ended_at", "project_hash", "agent_count")
    statement = select(columns.event_id, *(columns[name] for name in names))
    statement = statement.order_by(*(columns[name].nulls_last() for name in order))
    found = defaultdict(list)
    with store.reading() as tx:
        for event_id, *values in tx.execute(statement.where(tx.among(columns.event_id, event_ids))):
            found[event_id].append(dict(zip(names, values, strict=True)))
    return found
