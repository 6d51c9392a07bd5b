"""Events that are dated within the archive's time, and may be there already.

The store forgets the id of an archived event, or it would grow for ever. So such an event is looked
up in the archive, where its time leads to one row group.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta

from inference_events.records.entry import Entry
from inference_events.records.origins import SCANNED_ORIGINS
from inference_events.records.rows import EventRow
from inference_events.records.times import shifted
from inference_events.store.database import Transaction
from inference_events.store.streams.archived import ArchiveState, archive_states

# Format 0006 archived times that a collector had corrected, and a retry may come to another.
_SLACK = timedelta(hours=1)


class LateEvents:
    """What the archive says of some entries. That holds for as long as its state does.

    So a writer asks before its transaction begins, and nobody waits while the archive answers.
    """

    def __init__(self) -> None:
        self._states: dict[str, ArchiveState] = {}
        self._asked: set[str] = set()
        self.archived: dict[str, EventRow] = {}
        self.expired: set[str] = set()

    def look_up(
        self, tx: Transaction, entries: Sequence[Entry], taken: Collection[str] = ()
    ) -> set[str]:
        """Of the ids that are not `taken` in the store, those which must not be added."""
        if (states := archive_states(tx)) != self._states:
            self._states, self._asked = states, set()
        late = [entry for entry in late_ones(entries, states) if entry.event_id not in taken]
        for kind, state in states.items():
            if new := [e for e in late if e.content.kind == kind and e.event_id not in self._asked]:
                self._ask(tx, state, new)
        event_ids = (entry.event_id for entry in late)
        return {key for key in event_ids if key in self.archived or key in self.expired}

    def _ask(self, tx: Transaction, state: ArchiveState, entries: Sequence[Entry]) -> None:
        end = state.pruned_before or ""
        self.expired.update(e.event_id for e in entries if e.occurred_at and e.occurred_at < end)
        event_ids = {entry.event_id for entry in entries}
        times = {time for entry in entries for time in _times(entry) if time >= end}
        hours = {f"{time[:13]}:30Z" for time in times}
        days = {shifted(hour, by * _SLACK)[:10] for hour in hours for by in (-2, 2)}
        found = tx.archive.find(tx, state.kind, days, near=times, slack=_SLACK, event_id=event_ids)
        self.archived |= {row.event_id: row for rows in found for row in rows}
        self._asked |= event_ids


def late_ones(entries: Iterable[Entry], states: Mapping[str, ArchiveState]) -> list[Entry]:
    ends = {kind: shifted(s.last_seen, _SLACK) for kind, s in states.items() if s.last_seen}
    return [
        entry
        for entry in (entries if ends else ())
        if min(entry.occurred_at or "~", entry.stated_at or "~") <= ends.get(entry.content.kind, "")
        and entry.content.event.origin not in SCANNED_ORIGINS
    ]


def _times(entry: Entry) -> Iterable[str]:
    """An earlier try may have come while the clock was right, and kept the time that it stated."""
    return filter(None, (entry.occurred_at, entry.stated_at))
