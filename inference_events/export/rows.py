"""Stored events in chunks, for every export format.

Most events differ from many others only in id and time. What they share, their profile, is
turned into a format's own form once, which is what makes a large export fast.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from inference_events.records import InferenceEvent
from inference_events.store import EventStore
from inference_events.store.filters import Filters, among

T = TypeVar("T")
Location = dict[str, Any]

LOCATION_FIELDS = (
    "location_hash",
    "project_hash",
    "is_referenced",
    "agent_count",
    "first_seen",
    "last_seen",
    "ended_at",
)


class Profile(NamedTuple):
    """An event that stands for all of its profile. The names are None unless asked for."""

    event: InferenceEvent
    behavior_name: str | None
    run_name: str | None


class Row(NamedTuple, Generic[T]):
    """A location also has `location` and `project`, in clear text, if names are asked for."""

    event_id: str
    occurred_at: str
    shared: T
    locations: list[Location] | None


def chunks(
    store: EventStore, filters: Filters, prepare: Callable[[Profile], T]
) -> Iterator[list[Row[T]]]:
    """The events, oldest first, in an order that is the same in any store."""

    def prepare_all(examples: Mapping[int, InferenceEvent]) -> dict[int, tuple[str, T]]:
        names = _names(store, examples) if store.privacy.keep_names else {}
        return {
            id_: (event.origin, prepare(Profile(event, *names.get(id_, (None, None)))))
            for id_, event in examples.items()
        }

    for chunk in store.chunks(*filters.where(), prepare_all):
        located = [id_ for id_, _, (origin, _) in chunk if origin not in ("record", "log")]
        found = _locations(store, located)
        yield [Row(id_, time, shared, found.get(id_)) for id_, time, (_, shared) in chunk]


def _names(
    store: EventStore, profile_ids: Collection[int]
) -> dict[int, tuple[str | None, str | None]]:
    where, parameters = among("profile_id", profile_ids)
    sql = f"SELECT profile_id, behavior_name, run_name FROM profiles WHERE {where}"
    with store.stream(sql, parameters) as (_, rows):
        return {id_: (behavior, run) for id_, behavior, run in rows}


def _locations(store: EventStore, event_ids: Collection[str]) -> dict[str, list[Location]]:
    found = defaultdict(list)
    if event_ids:
        columns = LOCATION_FIELDS + (("location", "project") if store.privacy.keep_names else ())
        where, parameters = among("event_id", event_ids)
        sql = f"""SELECT event_id, {", ".join(columns)} FROM locations WHERE {where}
            ORDER BY location_hash, first_seen, last_seen, ended_at NULLS LAST,
                project_hash NULLS LAST, agent_count NULLS LAST"""
        for row in store.query(sql, parameters):
            found[row.pop("event_id")].append(row)
    return found
