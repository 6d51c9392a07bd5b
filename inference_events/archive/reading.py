"""Reading the archive a row group at a time, so that memory does not grow with it."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import reduce
from itertools import chain
from operator import and_
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.manifest import DataFile
from pyiceberg.utils.datetime import datetime_to_micros

from inference_events.archive import columns
from inference_events.archive.columns import Batch
from inference_events.archive.warehouse import Warehouse

# Times in microseconds, each from a first to a last, and in the order of both.
Spans = Sequence[tuple[int, int]]

_ALL_TIME: Spans = [(-(2**63), 2**63)]


def batches(
    warehouse: Warehouse, file: DataFile, names: Sequence[str] | None, spans: Spans = _ALL_TIME
) -> Iterator[Batch]:
    """Each row group that overlaps one of the spans, whole."""
    bounds = (side[columns.TIME_FIELD] for side in (file.lower_bounds, file.upper_bounds))
    if not _overlaps(spans, *(int.from_bytes(bound, "little", signed=True) for bound in bounds)):
        return
    path = file.file_path
    with warehouse.decoding(path), warehouse.table.io.new_input(path).open() as stream:
        parquet = pq.ParquetFile(stream, pre_buffer=True, page_checksum_verification=True)
        place = parquet.schema_arrow.get_field_index("occurred_at")
        for number in range(parquet.num_row_groups):
            times = parquet.metadata.row_group(number).column(place).statistics
            if _overlaps(spans, times.min_raw, times.max_raw):
                yield parquet.read_row_group(number, names, use_threads=False)


def events(
    warehouse: Warehouse,
    counts: Mapping[str, int],
    erased: Collection[str],
    fields: Sequence[str] = (),
    *,
    spans: Spans = _ALL_TIME,
    among: Mapping[str, Collection[Any]] = {},
) -> Iterator[Batch]:
    """The events that count on the days of `counts`, with these fields of their row, or all.

    Their fields have one of the values in `among`. Only row groups within the spans are read.
    """
    state, fields = warehouse.state, fields or warehouse.stream.row.__struct_fields__
    conditions = [_is_among(name, values) for name, values in among.items()]
    conditions.append(pc.field("part") <= state.last_part)
    names = {*fields, *among, "part"}
    if erased:
        conditions.append(~_is_among("event_id", erased))
        names.add("event_id")
    if state.pruned_before:
        conditions.append(not_before(state.pruned_before))
        names.add("occurred_at")
    if "labels" in names:
        names ^= {"labels", "labels_json", columns.LABELS_VARY}
    for file in chain.from_iterable(warehouse.files_on(counts).values()):
        for whole in batches(warehouse, file, sorted(names), spans):
            batch = _plain(whole).filter(reduce(and_, conditions))
            if "labels" in fields:
                own = pc.if_else(batch[columns.LABELS_VARY].is_valid(), batch["labels_json"], None)
                batch = batch.append_column("labels", own)
            if len(batch):
                yield batch.select(fields)


def around(times: Collection[str], slack: timedelta) -> Spans:
    margin = slack // timedelta(microseconds=1)
    return [(time - margin, time + margin) for time in map(_micros, sorted(times))] or _ALL_TIME


def not_before(time: str) -> Any:
    return pc.field("occurred_at") >= pa.scalar(_micros(time), columns.TIME)


def without(batch: Batch, event_ids: Collection[str]) -> Batch:
    return _plain(batch).filter(~_is_among("event_id", event_ids))


def _is_among(name: str, values: Collection[Any]) -> Any:
    if name == "event_id":
        return pc.field(name).isin(columns.packed(list(values)))
    if name == "occurred_at":
        return pc.field(name).isin(pa.array(map(_micros, values), columns.TIME))
    return pc.field(name).isin(list(values))


def _plain(batch: Batch) -> Batch:
    """Arrow cannot compare its own type for UUIDs."""
    if (place := batch.schema.get_field_index("event_id")) < 0:
        return batch
    return batch.set_column(place, "event_id", batch["event_id"].cast(columns.ID))


def _overlaps(spans: Spans, first: int, last: int) -> bool:
    place = bisect_left(spans, first, key=lambda span: span[1])
    return place < len(spans) and spans[place][0] <= last


def _micros(time: str) -> int:
    return datetime_to_micros(datetime.fromisoformat(time))
