"""What `export` writes beside an event, so that a store can move whole: locations and more."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import Field

from inference_events.records import Hash, Lenient, Time, validating
from inference_events.records.base import Count
from inference_events.records.privacy import Privacy
from inference_events.wire.store_records import KEY, StoreRecords, read_records


class ExportedLocation(Lenient):
    location_hash: Hash
    project_hash: Hash | None = None
    is_referenced: bool | None = None
    agent_count: Count | None = None
    first_seen: Time
    last_seen: Time
    ended_at: Time | None = None


class _Attached(Lenient):
    locations: list[ExportedLocation] = Field(default_factory=list)
    names: dict[str, str] = Field(default_factory=dict)
    is_undated: bool = False


class Attachments(NamedTuple):
    # Each is hashed anew, so a name can only ever stand behind its own hash.
    names: tuple[str, ...] = ()
    locations: tuple[ExportedLocation, ...] = ()
    records: StoreRecords | None = None
    # The event's time is that of its arrival in the first store.
    is_undated: bool = False


def read_attachments(
    values: dict[str, Any], rehash: Callable[[str], str], privacy: Privacy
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
    records = read_records(values[KEY], privacy) if KEY in values else None
    return Attachments(
        tuple(attached.names.values()), tuple(locations), records, attached.is_undated
    )
