"""Events that are dated within the archive's time, and may be there already.

The store forgets the id of an archived event, or it would grow for ever. So such an event is looked
up in the archive, where its time leads to one row group.
"""

from collections.abc import Collection, Sequence
from datetime import timedelta

from inference_events.origins import SCANNED_ORIGINS
from inference_events.records.entry import Entry
from inference_events.store.archive.state import archive_of
from inference_events.store.database import Row, Transaction
from inference_events.store.tables import archived_days
from inference_events.times import shifted

# A collector corrects a live event's time, and may come to another for a retry.
_SLACK = timedelta(hours=1)


class LateEvents:
    """What the archive says of one transaction's entries."""

    def __init__(self, tx: Transaction, entries: Sequence[Entry]) -> None:
        self._tx, self._entries = tx, entries
        self.archived: list[Row] = []
        self.expired: set[str] = set()

    def look_up(self, taken: Collection[str]) -> set[str]:
        """Of the ids that are not `taken` in the store, those which must not be added."""
        tx = self._tx
        state = archive_of(tx)
        if not state or not (late := late_ones(self._entries, state.last_seen)):
            return set()
        times = {e.event_id: e.occurred_at or "" for e in late if e.event_id not in taken}
        expired = {key for key, time in times.items() if time < (state.pruned_before or "")}
        times = {key: time for key, time in times.items() if key not in expired}
        hours = {f"{time[:13]}:30Z" for time in times.values()}
        near = {shifted(hour, by)[:10] for hour in hours for by in (-2 * _SLACK, 2 * _SLACK)}
        rows = []
        if days := near - tx.absent(archived_days.c.day, near):
            with tx.archive.opened(state) as warehouse:
                from inference_events.store.archive.reading import find

                rows = find(warehouse, days, times, _SLACK)
        self.archived += rows
        self.expired |= expired
        return expired.union(row[0] for row in rows)


def late_ones(entries: Sequence[Entry], last_archived: str | None) -> list[Entry]:
    if not last_archived:
        return []
    end = shifted(last_archived, _SLACK)
    return [
        entry
        for entry in entries
        if entry.occurred_at
        and entry.occurred_at <= end
        and entry.content.event.origin not in SCANNED_ORIGINS
    ]
