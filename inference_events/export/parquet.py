"""Parquet for DuckDB, Spark and warehouses: the event's own structure, in real types."""

import json
from datetime import datetime
from itertools import chain, islice
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from inference_events.event_store import EventStore
from inference_events.export.rows import OWN_FIELDS, Located, Location, chunks, with_view_columns
from inference_events.records import InferenceEvent
from inference_events.store import views
from inference_events.store.columns import as_json, type_name
from inference_events.store.examples import Example
from inference_events.store.filters import Filters

_EVENTS_IN_ROW_GROUP = 20_000
_TIME = pa.timestamp("us", tz="UTC")
_SCALARS = {"string": pa.string(), "integer": pa.int64(), "number": pa.float64()}
_OF_VIEW = {
    "text": pa.string(),
    "bigint": pa.int64(),
    "double": pa.float64(),
    "timestamptz": _TIME,
    "date": pa.date32(),
}
_LOCATION = {
    "location_hash": pa.string(),
    "project_hash": pa.string(),
    "is_referenced": pa.bool_(),
    "agent_count": pa.int64(),
    "first_seen": _TIME,
    "last_seen": _TIME,
    "ended_at": _TIME,
}


def write(store: EventStore, filters: Filters, file: BinaryIO) -> int:
    schema = _schema(with_names=store.privacy.keep_names)
    rows = chain.from_iterable(chunks(store, filters, _prepare))
    count = 0
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        while group := list(islice(rows, _EVENTS_IN_ROW_GROUP)):
            writer.write_table(_table(group, schema))
            count += len(group)
    return count


def _schema(*, with_names: bool) -> Any:
    """Derived from the event's own schema, so that a new field cannot be forgotten."""
    described = InferenceEvent.model_json_schema()
    fields = list(_type(described, described["$defs"]))
    # Programs may count on the places of the columns, so those of later releases come last.
    end = [field.name for field in fields].index("labels") + 1
    fields, later = fields[:end], fields[end:]
    location = dict(_LOCATION)
    if with_names:
        fields += [pa.field(name, pa.string()) for name in ("behavior_name", "run_name")]
        later.append(pa.field("game_name", pa.string()))
        location |= {"location": pa.string(), "project": pa.string()}
    own = pa.schema([*fields, pa.field("locations", pa.list_(pa.struct(location))), *later])
    others = with_view_columns(own.names)[len(own) :]
    return pa.schema([*own, *((n, _OF_VIEW[type_name(views.events.c[n])]) for n in others)])


def _type(described: dict[str, Any], definitions: dict[str, Any]) -> Any:
    match described:
        case {"$ref": reference}:
            return _type(definitions[reference.rpartition("/")[2]], definitions)
        case {"anyOf": [value, {"type": "null"}]}:
            return _type(value, definitions)
        case {"properties": fields}:
            return pa.struct({name: _type(field, definitions) for name, field in fields.items()})
        case {"additionalProperties": value}:
            return pa.map_(pa.string(), _type(value, definitions))
        case {"items": item}:
            return pa.list_(_type(item, definitions))
        case {"format": "date-time"}:
            return _TIME
    return _SCALARS[described["type"]]


def _prepare(example: Example) -> dict[str, Any]:
    flat = dict(example.columns)
    flat |= {name: as_json(flat[name]) for name in ("branch_sizes", "labels_json")}
    return flat | example.event.model_dump(exclude=OWN_FIELDS) | example.names


def _table(rows: list[Located[dict[str, Any]]], schema: Any) -> Any:
    events = [event for event, _ in rows]
    setups = {id(event.setup): event.setup for event in events}
    places = {key: place for place, key in enumerate(setups)}
    table = pa.Table.from_pylist(list(setups.values()), schema)
    table = table.take([places[id(event.setup)] for event in events])
    labels = {text: json.loads(text) for text in {event.labels_json for event in events}}
    times = pa.array([event.occurred_at for event in events]).cast(_TIME)
    own = {
        "event_id": [event.event_id for event in events],
        "occurred_at": times,
        "day": times.cast(pa.timestamp("us")).cast(pa.date32()),
        "recorded_at": pa.array([event.recorded_at for event in events]).cast(_TIME),
        "labels_json": [event.labels_json for event in events],
        "labels": [labels[event.labels_json] for event in events],
        "session_id": [event.session_id for event in events],
        "agent_count": [event.agent_count for event in events],
        "locations": [list(map(_typed, locations or ())) for _, locations in rows],
    }
    for name, values in own.items():
        column = pa.array(values, schema.field(name).type)
        table = table.set_column(schema.get_field_index(name), name, column)
    return table


def _typed(location: Location) -> Location:
    casts: dict[Any, Any] = {_TIME: datetime.fromisoformat, pa.bool_(): bool}
    return location | {
        name: casts[type_](location[name])
        for name, type_ in _LOCATION.items()
        if type_ in casts and location[name] is not None
    }
