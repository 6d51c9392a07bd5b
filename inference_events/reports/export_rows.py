"""Stored events in chunks, for every export format.

Most events differ from many others only in id and time. What they share, their profile, is
turned into a format's own form once, which is what makes a large export fast.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from inference_events.records import InferenceEvent
from inference_events.reports.filters import Condition, Filters
from inference_events.store import EventStore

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
_EVENTS_AT_ONCE = 2000
_PROFILES_KEPT = 4000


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
    where, parameters = filters.where()
    sql = f"""SELECT event_id, occurred_at, profile_id, origin FROM events WHERE {where}
        ORDER BY occurred_at, profile_id, event_id"""
    prepared: dict[int, T] = {}
    with store.stream(sql, parameters) as (_, rows):
        while chunk := list(islice(rows, _EVENTS_AT_ONCE)):
            if len(prepared) > _PROFILES_KEPT:
                prepared.clear()
            new = {id_: event_id for event_id, _, id_, _ in chunk if id_ not in prepared}
            prepared |= {id_: prepare(profile) for id_, profile in _profiles(store, new)}
            found = _locations(store, [row[0] for row in chunk if row[3] not in ("record", "log")])
            yield [
                Row(event_id, time, prepared[id_], found.get(event_id))
                for event_id, time, id_, _ in chunk
                if id_ in prepared  # Unless it was pruned meanwhile.
            ]


def _profiles(store: EventStore, examples: Mapping[int, str]) -> Iterator[tuple[int, Profile]]:
    """`examples` has the id of one event for each profile."""
    if not examples:
        return
    where, parameters = _among(examples.values())
    names = {}
    if store.privacy.keep_names:
        sql = f"SELECT event_id, behavior_name, run_name FROM events WHERE {where}"
        names = {row.pop("event_id"): row.values() for row in store.query(sql, parameters)}
    profile_ids = {event_id: id_ for id_, event_id in examples.items()}
    for event in store.events(where, parameters):
        event_id = str(event.event_id)
        yield profile_ids[event_id], Profile(event, *names.get(event_id, (None, None)))


def _locations(store: EventStore, event_ids: Collection[str]) -> dict[str, list[Location]]:
    found = defaultdict(list)
    if event_ids:
        columns = LOCATION_FIELDS + (("location", "project") if store.privacy.keep_names else ())
        where, parameters = _among(event_ids)
        sql = f"""SELECT event_id, {", ".join(columns)} FROM locations WHERE {where}
            ORDER BY location_hash, first_seen, last_seen, ended_at NULLS LAST,
                project_hash NULLS LAST, agent_count NULLS LAST"""
        for row in store.query(sql, parameters):
            found[row.pop("event_id")].append(row)
    return found


def _among(event_ids: Collection[str]) -> Condition:
    parameters: dict[str, object] = {f"id{n}": id_ for n, id_ in enumerate(event_ids)}
    return f"event_id IN ({', '.join(f':{name}' for name in parameters)})", parameters
