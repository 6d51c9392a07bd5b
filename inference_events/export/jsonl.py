"""JSON Lines that `ingest` reads back without loss, or the same events as Unity spells them."""

import json
from collections.abc import Callable
from contextlib import closing
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple

from inference_events.event_store import EventStore
from inference_events.export.rows import LOCATION_FIELDS, OWN_FIELDS, Location, chunks
from inference_events.export.store_records import parts
from inference_events.records.origins import SCANNED_ORIGINS
from inference_events.store.chunks import StoredEvent
from inference_events.store.examples import Example
from inference_events.store.filters import Filters
from inference_events.store.streams.kinds import STREAMS, USES
from inference_events.store.streams.stream import Stream
from inference_events.wire.unity_write import unity_fields

_SHORT_FIELDS = "origin", "hash_key_id", "behavior_hash", "file_sha256", "inference_device"


class _Shared(NamedTuple):
    """What a setup's lines have before their id, after their time and after their labels."""

    start: str
    middle: str
    end: str = ""
    names: dict[str, str] | None = None


def write(store: EventStore, filters: Filters, file: BinaryIO) -> int:
    """With no filter, the rest of the store goes too."""
    with closing(parts(store)) as all_parts:
        rest = all_parts if filters.is_empty else iter(())

        def ending(event: StoredEvent[_Shared], locations: list[Location] | None) -> str:
            part = next(rest, None)
            return _ending(event, locations) + (f",{part}" if part else "")

        count = _write(store, filters, file, _prepare, ending)
        file.writelines(f"{{{part}}}\n".encode("ascii") for part in rest)
    others = (stream for stream in STREAMS.values() if stream is not USES)
    return count + sum(_write_short(store, filters, file, stream) for stream in others)


def _write_short(store: EventStore, filters: Filters, file: BinaryIO, stream: Stream) -> int:
    """Every other kind has the fields of a short event, and then its own."""

    def prepare(example: Example) -> _Shared:
        short = {name: example.columns[name] for name in _SHORT_FIELDS}
        short |= example.event.model_dump(mode="json", include={"runtime"})
        return _prepare(example)._replace(start=f'"kind":"{stream.kind}",', middle=_members(short))

    def ending(event: StoredEvent[_Shared], _: object) -> str:
        own = dict(zip(stream.own_fields, event.own, strict=True))
        own |= {name: json.loads(own[name] or "null") for name in stream.json_fields}
        return f"{_ending(event, None)},{_members(own)}"

    return _write(store, filters, file, prepare, ending, stream)


def write_unity(store: EventStore, filters: Filters, file: BinaryIO) -> int:
    def prepare(example: Example) -> _Shared:
        return _Shared("", _members(unity_fields(example.event)))

    return _write(store, filters, file, prepare, lambda *_: "")


def _write(
    store: EventStore,
    filters: Filters,
    file: BinaryIO,
    prepare: Callable[[Example], _Shared],
    ending: Callable[[StoredEvent[_Shared], list[Location] | None], str],
    stream: Stream = USES,
) -> int:
    count = 0
    for chunk in chunks(store, filters, prepare, stream):
        # Pydantic leaves out a fraction of zero.
        lines = (
            f'{{{event.setup.start}"event_id":"{event.event_id}",'
            f'"occurred_at":"{event.occurred_at.replace(".000000", "")}",'
            f"{event.setup.middle}{ending(event, locations)}}}\n"
            for event, locations in chunk
        )
        file.write("".join(lines).encode("ascii"))
        count += len(chunk)
    return count


def _prepare(example: Example) -> _Shared:
    event, names, _ = example
    fields = event.model_dump(mode="json", exclude=OWN_FIELDS)
    start = _members({"schema_version": fields.pop("schema_version")})
    end = _members({name: fields.pop(name) for name in ("game_hash", "release", "platform")})
    by_hash = {event.behavior_hash: names["behavior_name"], event.game_hash: names["game_name"]}
    if event.training:
        by_hash[event.training.run_hash] = names["run_name"]
    return _Shared(f"{start},", _members(fields), end, _known(by_hash))


def _ending(event: StoredEvent[_Shared], locations: list[Location] | None) -> str:
    extras: dict[str, Any] = {}
    names = event.setup.names or {}
    if locations:
        extras["locations"] = [{key: at[key] for key in LOCATION_FIELDS} for at in locations]
        kinds = ("location", "project")
        paths = {at[f"{kind}_hash"]: at.get(kind) for at in locations for kind in kinds}
        names = names | _known(paths)
    if event.is_undated and event.origin not in SCANNED_ORIGINS:
        extras["is_undated"] = True
    if names:
        extras["names"] = names
    labels, launch = _labels(event.labels_json), _launch(event.session_id, event.agent_count)
    return f",{labels},{event.setup.end},{launch}{f',{_members(extras)}' if extras else ''}"


@lru_cache(4096)
def _labels(stored: str) -> str:
    return _members({"labels": json.loads(stored)})


@lru_cache(4096)
def _launch(session_id: str | None, agent_count: int | None) -> str:
    return _members({"session_id": session_id, "agent_count": agent_count})


def _known(names: dict[Any, str | None]) -> dict[str, str]:
    return {key: name for key, name in names.items() if name is not None}


def _members(content: dict[str, Any]) -> str:
    """An object without its braces. As ASCII, it survives any pipe and any line splitter."""
    return json.dumps(content, separators=(",", ":"))[1:-1]
