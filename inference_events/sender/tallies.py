"""What was measured since the last summaries."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from inference_events.records.health import MAX_OUTCOME_VALUES, MAX_OUTCOMES, latency_bucket

# JSON may take 6 bytes for a character, and an event has 64 KB for everything.
_MAX_NAME_CHARACTERS = 2000
# Of tallies and their observation sizes, which is what takes memory.
_MAX_PARTS = 256

Fields = dict[str, object]


class Subject(NamedTuple):
    """What an event is about, under the names of its fields."""

    behavior_hash: str
    file_sha256: str | None
    inference_device: str | None
    # As JSON, which cannot change and can be a key.
    labels: bytes


class _Decisions:
    def __init__(self) -> None:
        self.latency_ms: Counter[float] = Counter()
        self.not_finite: int | None = None

    def fields(self) -> Fields:
        return {
            "decisions": self.latency_ms.total() or None,
            "not_finite": self.not_finite,
            "latency_ms": sorted(self.latency_ms.items()) or None,
        }


class _Tally:
    def __init__(self) -> None:
        self.by_size: dict[int | None, _Decisions] = defaultdict(_Decisions)
        self.outcomes: dict[str, list[float]] = defaultdict(list)

    def has_room_for(self, name: str) -> bool:
        names = {name, *self.outcomes}
        return (
            len(names) <= MAX_OUTCOMES
            and sum(map(len, names)) <= _MAX_NAME_CHARACTERS
            and sum(map(len, self.outcomes.values())) < MAX_OUTCOME_VALUES
        )

    def summaries(self) -> Iterator[Fields]:
        """A summary has one observation size. The first carries the outcomes."""
        rest: Fields = {"outcomes": self.outcomes} if self.outcomes else {}
        for size, decisions in self.by_size.items():
            yield decisions.fields() | {"observation_size": size} | rest
            rest = {}
        if rest:
            yield rest


class Tallies:
    """They stay open side by side, so a program that goes back and forth between models, labels
    or sizes does not send at each turn.
    """

    def __init__(self, send: Callable[[Subject, Fields], None]) -> None:
        self._send = send
        self._open: dict[Subject, _Tally] = {}
        self._part_count = 0

    def add_decision(
        self, subject: Subject, size: int | None, milliseconds: float, is_finite: bool | None
    ) -> None:
        decisions = self._decisions(subject, size)
        decisions.latency_ms[latency_bucket(milliseconds)] += 1
        if is_finite is not None:
            decisions.not_finite = (decisions.not_finite or 0) + (not is_finite)

    def add_size(self, subject: Subject, size: int) -> None:
        self._decisions(subject, size)

    def add_outcome(self, subject: Subject, name: str, value: float) -> None:
        if not self._tally(subject).has_room_for(name):
            self._close(subject)
        self._tally(subject).outcomes[name].append(value)

    def send_all(self) -> None:
        for subject in list(self._open):
            self._close(subject)
        self._part_count = 0

    def _decisions(self, subject: Subject, size: int | None) -> _Decisions:
        by_size = self._tally(subject).by_size
        self._part_count += size not in by_size
        return by_size[size]

    def _tally(self, subject: Subject) -> _Tally:
        if self._part_count >= _MAX_PARTS:
            self.send_all()
        if subject not in self._open:
            self._open[subject] = _Tally()
            self._part_count += 1
        return self._open[subject]

    def _close(self, subject: Subject) -> None:
        for fields in self._open.pop(subject).summaries():
            self._send(subject, fields)
