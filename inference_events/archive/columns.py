"""The archive's columns, which are named as in the `events` view, and rows to and from them."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import DayTransform
from pyiceberg.types import (
    DateType,
    IcebergType,
    LongType,
    NestedField,
    StringType,
    TimestamptzType,
    UUIDType,
)

from inference_events.store.database import Row

Batch = Any  # A `pyarrow.Table`, which has no annotations.

_TEXT, _NUMBER, _TIME = StringType(), LongType(), TimestamptzType()
_OWN: dict[str, IcebergType] = {
    "event_id": UUIDType(),
    "occurred_at": _TIME,
    "day": DateType(),
    "recorded_at": _TIME,
    "session_id": _TEXT,
    "agent_count": _NUMBER,
    "labels_json": _TEXT,
}
# These repeat the setup, for those who read the table without the store. They cost about a byte.
FACTS: dict[str, IcebergType] = {
    **dict.fromkeys(("origin", "game_hash", "release", "platform", "behavior_hash"), _TEXT),
    **dict.fromkeys(("inference_device", "runtime", "runtime_version"), _TEXT),
    **dict.fromkeys(("model_hash", "architecture_hash", "file_sha256", "framework"), _TEXT),
    **dict.fromkeys(("model_source", "model_producer", "model_producer_version"), _TEXT),
    **dict.fromkeys(("weight_size_bytes", "memory_size", "num_continuous_actions"), _NUMBER),
    "num_discrete_actions": _NUMBER,
    "branch_sizes": _TEXT,
}
# `profile_mask` is `profile_id` XOR `setup_id`, which a session's events share. It is null unless
# the labels vary.
_KEYS: dict[str, IcebergType] = dict.fromkeys(("setup_id", "profile_mask", "part"), _NUMBER)

# A stored format: a new column goes at the end.
SCHEMA = Schema(
    *(
        NestedField(number, name, type_, required=False)
        for number, (name, type_) in enumerate((_OWN | FACTS | _KEYS).items(), 1)
    )
)
BY_DAY = PartitionSpec(
    PartitionField(SCHEMA.find_field("occurred_at").field_id, 1000, DayTransform(), "occurred_day")
)
ARROW = schema_to_pyarrow(SCHEMA)
TIME, ID = pa.timestamp("us", tz="UTC"), pa.binary(16)
# All that `to_rows` needs.
OF_ROWS = [*(name for name in _OWN if name != "day"), "setup_id", "profile_mask"]


def from_rows(rows: Sequence[Row], setups: Sequence[Mapping[Any, Any]], part: int) -> Batch:
    """`rows` are of `tables.occurrences`, and `setups` of the view. Other setups' rows are left."""
    ids, times, recorded, setup_ids, profiles, agents, sessions, labels = zip(*rows, strict=True)
    setup_id = pa.array(setup_ids, pa.int64())
    places = pc.index_in(setup_id, pa.array([row["setup_id"] for row in setups], pa.int64()))

    def of_setups(name: str) -> Any:
        return pa.array([row[name] for row in setups], ARROW.field(name).type).take(places)

    occurred_at = pa.array(times).cast(TIME)
    columns = {name: of_setups(name) for name in FACTS} | {
        "event_id": packed(ids),
        "occurred_at": occurred_at,
        "day": occurred_at.cast(pa.timestamp("us")).cast(pa.date32()),
        "recorded_at": pa.array(recorded).cast(TIME),
        "session_id": sessions,
        "agent_count": agents,
        "labels_json": pc.coalesce(
            pa.array(labels, ARROW.field("labels_json").type), of_setups("labels_json")
        ),
        "setup_id": setup_id,
        "profile_mask": pc.bit_wise_xor(pa.array(profiles, pa.int64()), setup_id),
        "part": pa.repeat(part, len(rows)),
    }
    return pa.table(columns, ARROW).filter(places.is_valid())


def to_rows(batch: Batch) -> list[Row]:
    """Rows of `tables.occurrences`."""
    mask = batch["profile_mask"]
    own = (
        batch["setup_id"],
        pc.bit_wise_xor(mask, batch["setup_id"]),
        batch["agent_count"],
        batch["session_id"],
        pc.if_else(mask.is_valid(), batch["labels_json"], None),
    )
    times = times_in(batch["occurred_at"]), times_in(batch["recorded_at"])
    return list(zip(ids_in(batch), *times, *(item.to_pylist() for item in own), strict=True))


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
