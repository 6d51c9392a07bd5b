"""What `export` writes beside an event, so that a store can move whole: locations and names."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from pydantic import Field

from inference_events.ingest.batch import Commit
from inference_events.records import Hash, InferenceEvent, Lenient, Time, validating
from inference_events.records.base import Count
from inference_events.store import locations
from inference_events.times import format_time


class _Location(Lenient):
    location_hash: Hash
    project_hash: Hash | None = None
    is_referenced: bool | None = None
    agent_count: Count | None = None
    first_seen: Time
    last_seen: Time
    ended_at: Time | None = None


class _Attached(Lenient):
    locations: list[_Location] = Field(default_factory=list)
    names: dict[str, str] = Field(default_factory=dict)


class Attachments(NamedTuple):
    # Each is hashed anew, so a name can only ever stand behind its own hash.
    names: tuple[str, ...] = ()
    locations: tuple[_Location, ...] = ()
    # An agent's locations belong to its project, and a file's to the file.
    is_agent: bool = False


def read_attachments(
    values: dict[str, Any], event: InferenceEvent, rehash: Callable[[str], str]
) -> Attachments:
    with validating("event", "Export it again."):
        attached = _Attached.model_validate(values)
    locations = (
        item.model_copy(
            update={
                "location_hash": rehash(item.location_hash),
                "project_hash": item.project_hash and rehash(item.project_hash),
            }
        )
        for item in attached.locations
    )
    is_agent = event.origin.endswith("-project")
    return Attachments(tuple(attached.names.values()), tuple(locations), is_agent)


def store_attachments(
    commit: Commit, by_event: Mapping[str, Attachments], new_ids: Collection[str]
) -> None:
    """A known event keeps the locations that it has."""
    for name in {name for attachments in by_event.values() for name in attachments.names}:
        commit.hash(name)
    spans = []
    project_models = {}
    for event_id, attachments in by_event.items():
        for item in attachments.locations if event_id in new_ids else ():
            source_hash = (attachments.is_agent and item.project_hash) or item.location_hash
            sighting = locations.Sighting(source_hash, item.location_hash, event_id)
            seen = format_time(item.first_seen), format_time(item.last_seen)
            ended_at = format_time(item.ended_at) if item.ended_at else None
            spans.append(locations.Span(sighting, item.agent_count, *seen, ended_at))
            if item.project_hash and item.is_referenced is not None:
                project_models[item.location_hash] = item.project_hash, item.is_referenced
    locations.add_spans(commit.tx, spans)
    locations.add_project_models(commit.tx, project_models)
