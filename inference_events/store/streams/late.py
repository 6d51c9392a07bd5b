"""Events that are dated within the archive's time, and may be there already.

The store forgets the id of an archived event, or it would grow for ever. So such an event is looked
up in the archive, where its time leads to one row group.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta

from inference_events.archive.state import State, archive_of
from inference_events.records.entry import Entry
from inference_events.records.origins import SCANNED_ORIGINS
from inference_events.records.times import shifted
from inference_events.store.catalog.tables import archived_days
from inference_events.store.database import Row, Transaction

# Format 0006 archived times that a collector had corrected, and a retry may come to another.
_SLACK = timedelta(hours=1)


class LateEvents:
    """What the archive says of some entries. That holds for as long as its state does.

    So a writer asks before its transaction begins, and nobody waits while the archive answers.
    """

    def __init__(self) -> None:
        self._state: State | None = None
        self._asked: set[str] = set()
        self.archived: dict[str, Row] = {}
        self.expired: set[str] = set()

    def look_up(
        self, tx: Transaction, entries: Sequence[Entry], taken: Collection[str] = ()
    ) -> set[str]:
        """Of the ids that are not `taken` in the store, those which must not be added."""
        state = archive_of(tx)
        if state != self._state:
            self._state, self._asked = state, set()
        if not state or not (late := late_ones(entries, state.last_seen)):
            return set()
        late = [entry for entry in late if entry.event_id not in taken]
        if new := [entry for entry in late if entry.event_id not in self._asked]:
            self._ask(tx, state, new)
        event_ids = (entry.event_id for entry in late)
        return {key for key in event_ids if key in self.archived or key in self.expired}

    def _ask(self, tx: Transaction, state: State, entries: Sequence[Entry]) -> None:
        end = state.pruned_before or ""
        self.expired.update(e.event_id for e in entries if e.occurred_at and e.occurred_at < end)
        event_ids = {entry.event_id for entry in entries}
        times = {time for entry in entries for time in _times(entry) if time >= end}
        if days := _archived_days(tx, times, 2 * _SLACK):
            with tx.archive.opened(state) as warehouse:
                from inference_events.archive.reading import around, find, has_id

                rows = find(warehouse, days, around(times, _SLACK), has_id(event_ids))
            self.archived |= {row[0]: row for row in rows}
        self._asked |= event_ids


def archived_at(tx: Transaction, times: Collection[str]) -> list[Row]:
    """The archived events that have one of these times."""
    if not (state := archive_of(tx)) or not (days := _archived_days(tx, times, timedelta())):
        return []
    with tx.archive.opened(state) as warehouse:
        from inference_events.archive.reading import around, find, has_time

        return find(warehouse, days, around(times, timedelta()), has_time(times))


def late_ones(entries: Iterable[Entry], last_archived: str | None) -> list[Entry]:
    if not last_archived:
        return []
    end = shifted(last_archived, _SLACK)
    return [
        entry
        for entry in entries
        if ((entry.occurred_at or "~") <= end or (entry.stated_at or "~") <= end)
        and entry.content.event.origin not in SCANNED_ORIGINS
    ]


def _times(entry: Entry) -> Iterable[str]:
    """An earlier try may have come while the clock was right, and kept the time that it stated."""
    return filter(None, (entry.occurred_at, entry.stated_at))


def _archived_days(tx: Transaction, times: Iterable[str], margin: timedelta) -> set[str]:
    hours = {f"{time[:13]}:30Z" for time in times}
    near = {shifted(hour, by)[:10] for hour in hours for by in (-margin, margin)}
    return near - tx.absent(archived_days.c.day, near)
