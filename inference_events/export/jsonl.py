"""JSON Lines that `ingest` reads back without loss, or the same events as Unity spells them."""

import json
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

from inference_events.export.rows import LOCATION_FIELDS, Profile, Row, chunks
from inference_events.store import EventStore
from inference_events.store.filters import Filters
from inference_events.wire.unity_write import unity_fields


class _Shared(NamedTuple):
    """A line's text before its id and after its time, and the names behind its hashes."""

    start: str
    rest: str
    names: dict[str, str]


def write(store: EventStore, filters: Filters, file: BinaryIO) -> int:
    return _write(store, filters, file, _prepare, _extras)


def write_unity(store: EventStore, filters: Filters, file: BinaryIO) -> int:
    def prepare(profile: Profile) -> _Shared:
        return _Shared("", _members(unity_fields(profile.event)), {})

    return _write(store, filters, file, prepare, lambda _: "")


def _write(
    store: EventStore,
    filters: Filters,
    file: BinaryIO,
    prepare: Callable[[Profile], _Shared],
    extras: Callable[[Row[_Shared]], str],
) -> int:
    count = 0
    for chunk in chunks(store, filters, prepare):
        # Pydantic leaves out a fraction of zero.
        lines = (
            f'{{{row.shared.start}"event_id":"{row.event_id}",'
            f'"occurred_at":"{row.occurred_at.replace(".000000", "")}",'
            f"{row.shared.rest}{extras(row)}}}\n"
            for row in chunk
        )
        file.write("".join(lines).encode("ascii"))
        count += len(chunk)
    return count


def _prepare(profile: Profile) -> _Shared:
    event = profile.event
    fields = event.model_dump(mode="json", exclude={"event_id", "occurred_at"})
    start = _members({"schema_version": fields.pop("schema_version")})
    names = {event.behavior_hash: profile.behavior_name}
    if event.training:
        names[event.training.run_hash] = profile.run_name
    return _Shared(f"{start},", _members(fields), _known(names))


def _extras(row: Row[_Shared]) -> str:
    extras: dict[str, Any] = {}
    names = row.shared.names
    if row.locations:
        extras["locations"] = [{key: at[key] for key in LOCATION_FIELDS} for at in row.locations]
        kinds = ("location", "project")
        places = {at[f"{kind}_hash"]: at.get(kind) for at in row.locations for kind in kinds}
        names = names | _known(places)
    if names:
        extras["names"] = names
    return f",{_members(extras)}" if extras else ""


def _known(names: dict[str, str | None]) -> dict[str, str]:
    return {key: name for key, name in names.items() if name is not None}


def _members(content: dict[str, Any]) -> str:
    """An object without its braces. As ASCII, it survives any pipe and any line splitter."""
    return json.dumps(content, separators=(",", ":"))[1:-1]
