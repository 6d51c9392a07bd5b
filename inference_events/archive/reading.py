"""Reading the archive a row group at a time, so that memory does not grow with it."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from functools import reduce
from itertools import chain
from operator import and_, or_
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.manifest import DataFile
from pyiceberg.utils.datetime import datetime_to_micros

from inference_events.archive import columns
from inference_events.archive.columns import Batch
from inference_events.archive.wanted import Scope
from inference_events.archive.warehouse import Warehouse
from inference_events.records.entry import LabelSet
from inference_events.store.database import Row

# Times in microseconds, each from a first to a last, and in the order of both.
Spans = Sequence[tuple[int, int]]

_ALL_TIME: Spans = [(-(2**63), 2**63)]
_TIME_FIELD = columns.SCHEMA.find_field("occurred_at").field_id
_time = pc.field("occurred_at")


def batches(
    warehouse: Warehouse, file: DataFile, names: Sequence[str] | None, spans: Spans = _ALL_TIME
) -> Iterator[Batch]:
    """Each row group that overlaps one of the spans, whole."""
    bounds = (side[_TIME_FIELD] for side in (file.lower_bounds, file.upper_bounds))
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


def rows_in(warehouse: Warehouse, scopes: Sequence[Scope]) -> Iterator[list[Row]]:
    """Each event that counts and is in any of the scopes, once."""
    on_day = {day: [s for s in scopes if _has_day(s, day)] for day in warehouse.archived_days}
    counts = _counts(warehouse)
    for day, files in warehouse.files_on([day for day in on_day if on_day[day]]).items():
        is_wanted = reduce(or_, (_condition(scope, day) for scope in on_day[day]))
        first = min(_micros(scope.since or f"{day}T00:00Z") for scope in on_day[day])
        last = max(_micros(scope.until or f"{day}T23:59:59.999999Z") for scope in on_day[day])
        for file in files:
            for batch in batches(warehouse, file, [*columns.OF_ROWS, "part"], [(first, last)]):
                if rows := columns.to_rows(_plain(batch).filter(counts & is_wanted)):
                    yield rows


def find(warehouse: Warehouse, days: Collection[str], spans: Spans, is_wanted: Any) -> list[Row]:
    """The events on these days that meet a condition. Only row groups within the spans are read."""
    is_wanted &= _counts(warehouse)
    return [
        row
        for files in warehouse.files_on(days).values()
        for file in files
        for batch in batches(warehouse, file, [*columns.OF_ROWS, "part"], spans)
        for row in columns.to_rows(_plain(batch).filter(is_wanted))
    ]


def around(times: Collection[str], slack: timedelta) -> Spans:
    margin = slack // timedelta(microseconds=1)
    return [(time - margin, time + margin) for time in map(_micros, sorted(times))]


def has_id(event_ids: Collection[str]) -> Any:
    return pc.field("event_id").isin(columns.packed(list(event_ids)))


def has_time(times: Collection[str]) -> Any:
    return _time.isin(pa.array(map(_micros, times), columns.TIME))


def not_before(time: str) -> Any:
    return _time >= pa.scalar(_micros(time), columns.TIME)


def without(batch: Batch, event_ids: Collection[str]) -> Batch:
    return _plain(batch).filter(~has_id(event_ids))


def _counts(warehouse: Warehouse) -> Any:
    state = warehouse.state
    counts = pc.field("part") <= state.last_part
    if erased := list(chain.from_iterable(warehouse.erased().values())):
        counts &= ~has_id(erased)
    return counts & not_before(state.pruned_before) if state.pruned_before else counts


def _has_day(scope: Scope, day: str) -> bool:
    is_in_time = (scope.since or day)[:10] <= day and f"{day}T00:00:00.000000Z" < (
        scope.until or "~"
    )
    return is_in_time and (scope.setups is None or day in scope.setups)


def _condition(scope: Scope, day: str) -> Any:
    """It may let more through, since the statement has its own conditions."""
    conditions = [pc.scalar(True)]
    if scope.since:
        conditions.append(not_before(scope.since))
    if scope.until:
        conditions.append(~not_before(scope.until))
    if scope.event_id:
        conditions.append(has_id([scope.event_id]))
    if scope.session_id:
        conditions.append(pc.field("session_id") == scope.session_id)
    if scope.setups:
        conditions.append(pc.field("setup_id").isin(pa.array(scope.setups[day], pa.int64())))
    for key, value in scope.labels.items():
        label = LabelSet({key: value})
        spellings = {label.text[1:-1], label.ascii_text[1:-1]}
        has_it = (pc.match_substring(pc.field("labels_json"), text) for text in spellings)
        conditions.append(reduce(or_, has_it))
    return reduce(and_, conditions)


def _plain(batch: Batch) -> Batch:
    """Arrow cannot compare its own type for UUIDs."""
    place = batch.schema.get_field_index("event_id")
    return batch.set_column(place, "event_id", batch["event_id"].cast(columns.ID))


def _overlaps(spans: Spans, first: int, last: int) -> bool:
    place = bisect_left(spans, first, key=lambda span: span[1])
    return place < len(spans) and spans[place][0] <= last


def _micros(time: str) -> int:
    return datetime_to_micros(datetime.fromisoformat(time))
