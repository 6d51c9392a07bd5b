"""The archive's columns, which are named as in the `events` view, and rows to and from them."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg import types
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import DayTransform

from inference_events.records.rows import EventRow
from inference_events.store import views
from inference_events.store.columns import type_name
from inference_events.store.database import Row
from inference_events.store.streams.stream import Stream

Batch = Any  # A `pyarrow.Table`, which has no annotations.

_TYPES = {
    "text": types.StringType(),
    "bigint": types.LongType(),
    "double": types.DoubleType(),
    "timestamptz": types.TimestamptzType(),
    "date": types.DateType(),
    "uuid": types.UUIDType(),
}
_OWN = "event_id occurred_at day recorded_at session_id agent_count labels_json"
# These repeat the setup, for those who read the table without the store. They cost about a byte.
FACTS = """origin game_hash release platform behavior_hash inference_device runtime runtime_version
    model_hash architecture_hash file_sha256 framework model_source model_producer
    model_producer_version weight_size_bytes memory_size num_continuous_actions num_discrete_actions
    branch_sizes""".split()  # noqa: SIM905
# Not null if the event has more labels than its setup. Format 0006 gave it this name.
LABELS_VARY = "profile_mask"
TIME_FIELD = 2
BY_DAY = PartitionSpec(PartitionField(TIME_FIELD, 1000, DayTransform(), "occurred_day"))
TIME, ID = pa.timestamp("us", tz="UTC"), pa.binary(16)


@cache
def schema_of(stream: Stream) -> Schema:
    """A stored format: a new column goes at the end."""
    view = views.DEFINITIONS[stream.name].selected_columns
    names = *_OWN.split(), *FACTS, "setup_id", LABELS_VARY, "part", *stream.own_fields
    typed = ((name, type_name(view[name]) if name in view else "bigint") for name in names)
    return Schema(
        *(
            types.NestedField(number, name, _TYPES[type_], required=False)
            for number, (name, type_) in enumerate(typed, 1)
        )
    )


@cache
def arrow_of(stream: Stream) -> Any:
    return schema_to_pyarrow(schema_of(stream))


def from_rows(
    stream: Stream, rows: Sequence[Row], setups: Sequence[Mapping[Any, Any]], part: int
) -> Batch:
    """`rows` are the stream's, and `setups` of the view. Other setups' rows are left out."""
    schema = arrow_of(stream)
    own = dict(zip(stream.row.__struct_fields__, zip(*rows, strict=True), strict=True))
    setup_id = pa.array(own["setup_id"], pa.int64())
    places = pc.index_in(setup_id, pa.array([row["setup_id"] for row in setups], pa.int64()))

    def of_setups(name: str) -> Any:
        return pa.array([row[name] for row in setups], schema.field(name).type).take(places)

    occurred_at = pa.array(own["occurred_at"]).cast(TIME)
    labels = pa.array(own.pop("labels"), schema.field("labels_json").type)
    made = {
        "event_id": packed(own["event_id"]),
        "occurred_at": occurred_at,
        "day": occurred_at.cast(pa.timestamp("us")).cast(pa.date32()),
        "recorded_at": pa.array(own["recorded_at"]).cast(TIME),
        "labels_json": pc.coalesce(labels, of_setups("labels_json")),
        LABELS_VARY: pc.if_else(labels.is_valid(), 0, None),
        "part": pa.repeat(part, len(rows)),
    }
    columns = own | {name: of_setups(name) for name in FACTS} | made
    return pa.table(columns, schema).filter(places.is_valid())


def to_rows(stream: Stream, batch: Batch) -> list[EventRow]:
    """The batch has a column for each of the row's fields."""
    times = times_in(batch["occurred_at"]), times_in(batch["recorded_at"])
    others = (batch[name].to_pylist() for name in stream.row.__struct_fields__[3:])
    return list(map(stream.row, ids_in(batch), *times, *others))


def packed(event_ids: Sequence[str]) -> Any:
    content = bytes.fromhex("".join(event_ids).replace("-", ""))
    return pa.Array.from_buffers(ID, len(event_ids), [None, pa.py_buffer(content)])


def ids_in(batch: Batch) -> list[str]:
    # `uuid.UUID` takes five times as long.
    digits = map(bytes.hex, batch["event_id"].cast(ID).to_pylist())
    return [f"{d[:8]}-{d[8:12]}-{d[12:16]}-{d[16:20]}-{d[20:]}" for d in digits]


def times_in(times: Any) -> list[str]:
    """As `format_time` spells them. With no zone, Arrow needs no zone database on Windows."""
    texts = times.cast(pa.timestamp("us")).cast(pa.string()).to_pylist()
    return [f"{text[:10]}T{text[11:]}Z" for text in texts]
