"""The id of an event that came without one, the same from a log as from a request.

If it has a time or a session, it is known by all that it says, however that is spelled. Equal
events in one log or request are numbered. An event with neither is *bare*, and gets no id here.
"""

import json
from collections import Counter
from collections.abc import Iterable

from inference_events.records import ids
from inference_events.records.entry import Copy, Entry, LabelSet
from inference_events.wire.decoder import Decoder

# A line is forgotten once between one and two times as many others have followed it.
LINES_REMEMBERED = 100_000


def is_bare(entry: Entry) -> bool:
    return not (entry.event_id or entry.occurred_at or entry.session_id)


class Namer:
    """For the events of one log or request, in their order."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._counts: Counter[bytes] = Counter()
        self._older: Counter[bytes] = Counter()
        # The time of the latest event, and the lines that may repeat while that lasts. None is any.
        self._time: str | None = None
        self._current: set[bytes] | None = set()

    def go_on_after(self, fingerprints: Iterable[bytes], time: str | None) -> None:
        """For a log that was read up to here, and whose last event had this time."""
        self._older, self._time, self._current = Counter(fingerprints), time, None

    def pass_over(self, fingerprint: bytes) -> None:
        self._count(fingerprint)

    def name(self, entry: Entry, line: bytes, fingerprint: bytes) -> None:
        time = entry.occurred_at
        if time and time != self._time:
            self._time, self._current = time, set()
        number = self._count(fingerprint)
        current = self._current if time else None
        is_out_of_order = number > 1 and current is not None and fingerprint not in current
        if current is not None and not is_out_of_order:
            current.add(fingerprint)
        own = f"{time} {entry.agent_count} {entry.session_id!r}"
        said = f"{entry.content.stated_id} {_stated(entry.labels)} {own} ".encode()
        if entry.own:
            said += json.dumps(entry.own).encode()
        if self._decoder.ignored_keys:
            said += self._decoder.ignored_values(line, entry.content.kind)
        entry.event_id = first_id = ids.field_id(said, time)
        if number > 1:
            entry.event_id = ids.field_id(b"%d %b" % (number, said), time)
        entry.copy = Copy(first_id, number, is_out_of_order)

    def _count(self, fingerprint: bytes) -> int:
        number = (self._counts.get(fingerprint) or self._older.get(fingerprint, 0)) + 1
        if len(self._counts) >= LINES_REMEMBERED:
            self._older, self._counts = self._counts, Counter()
        self._counts[fingerprint] = number
        return number


def _stated(labels: LabelSet) -> str:
    if len(labels.stated) == len(labels.values):
        return labels.ascii_text
    return json.dumps(labels.stated, sort_keys=True)
