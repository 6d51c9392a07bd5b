"""The store's events that are to be archived, in order of time."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, Select, Text, cast, column, func, select, true, tuple_

from inference_events.archive import columns, parts
from inference_events.archive.columns import Batch
from inference_events.records.origins import SCANNED_ORIGINS
from inference_events.records.times import format_time, parse_time
from inference_events.store import views
from inference_events.store.columns import TIME
from inference_events.store.database import Database, Row, span_of
from inference_events.store.streams.kinds import USES
from inference_events.store.streams.stream import Stream

_setup = views.all_setups.c
# What `ingest` finds on disk stays, since locations, findings and releases refer to it. With no
# type, a column of JSON stays text.
_SETUPS: Select[*Row] = (
    select(*(column(name) for name in ("setup_id", "labels_json", *columns.FACTS)))
    .select_from(views.all_setups)
    .where(_setup.origin.not_in(SCANNED_ORIGINS))
)


class Source:
    """It goes on from where it stopped, in short transactions that hold up no one."""

    def __init__(self, database: Database, stream: Stream, before: str) -> None:
        self._database, self._stream, self._before = database, stream, before
        self._time = stream.rows.c.occurred_at
        self._is_next: ColumnElement[bool] = true()
        self._confirmed: int | None = None

    def begin(self, part: int, pruned_before: str | None) -> None:
        """It starts anew, unless the events that it gave last are in the part before this one."""
        if self._confirmed != part - 1:
            # Only a clock that is behind can put an event there, and its row would not count.
            self._is_next = self._time >= pruned_before if pruned_before else true()
        self._confirmed = None

    def confirm(self, part: int) -> None:
        self._confirmed = part

    def next_day(self) -> str | None:
        first = select(self._time).where(self._is_next, self._time < self._before)
        with self._database.transaction("read") as tx:
            time = tx.execute(first.order_by(self._time).limit(1)).scalar()
        return time and time[:10]

    def file_of(self, day: str, part: int) -> Iterator[Batch]:
        """As much of the day as fits into a file."""
        size, (start, end) = parts.EVENTS_PER_ROW_GROUP, span_of(day)
        time, (event_id, *others) = self._time, self._stream.rows.c
        key = time, event_id
        # As text, a time passes through no Python.
        row = (cast(c, Text).label(f"{c.name}_text") if c.type is TIME else c for c in others)
        of_day = select(event_id, *row).where(time.between(start, end), time < self._before)
        for _ in range(parts.EVENTS_PER_FILE // size):
            with self._database.transaction("read") as tx:
                rows = tx.execute(of_day.where(self._is_next).order_by(*key).limit(size)).all()
                asked = tx.among(_setup.setup_id, {row[3] for row in rows})
                setups = tx.execute(_SETUPS.where(asked)).mappings().all()
            if rows:
                yield columns.from_rows(self._stream, rows, setups, part)
            if len(rows) < size:
                self._is_next = time > end
                return
            last = format_time(parse_time(rows[-1][1]))
            self._is_next = (time >= last) & (tuple_(*key) > (last, rows[-1][0]))


def count_staying(database: Database, before: str) -> int:
    """The events from before the time that were found on disk."""
    scanned = select(_setup.setup_id).where(_setup.origin.in_(SCANNED_ORIGINS))
    event = USES.rows.c
    with database.transaction("read") as tx:
        old = select(func.count()).where(event.occurred_at < before, event.setup_id.in_(scanned))
        return int(tx.execute(old).scalar_one())
