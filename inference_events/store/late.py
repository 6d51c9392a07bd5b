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
        state, archive = archive_of(self._tx), self._tx.archive
        if not state or not (late := late_ones(self._entries, state.last_seen)):
            return set()
        times = {e.event_id: e.occurred_at or "" for e in late if e.event_id not in taken}
        self.expired = {key for key, time in times.items() if time < (state.pruned_before or "")}
        if times := {key: time for key, time in times.items() if key not in self.expired}:
            with archive.opened(state) as warehouse:
                from inference_events.store.archive.reading import find

                self.archived = find(warehouse, times.values(), list(times), _SLACK)
        return self.expired.union(row[0] for row in self.archived)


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
