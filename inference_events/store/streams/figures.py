"""The rows of summaries and failures, and the figures that each one gives."""

from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter

import msgspec

from inference_events.records.health import latency_bucket
from inference_events.records.rows import EventRow, JsonText


class Summary(EventRow):
    decisions: int | None
    not_finite: int | None
    observation_size: int | None
    latency_ms: JsonText | None
    outcomes: JsonText | None


class Failure(EventRow):
    reason: str


HealthRow = Summary | Failure

# The measures of a session. Those that end in a colon have a name, a reason or a number after it.
LATENCY, OUTCOME, FAILED, REASON, SIZE = "latency_ms", "outcome:", "failed", "reason:", "size:"
# Beside the reasons of failures.
NOT_FINITE = "not-finite"
# These add up over sessions. `TIMES` has the number of decisions in each bucket.
DECISIONS, TIMES = "decisions", "times"

# By measure, a total and its weight. The session's value is their quotient.
Means = dict[str, tuple[float, float]]

# A summary's latency is the time within which this share of its decisions were made.
_SHARE = 0.95
_YES = 1.0, 1.0

_decode_times = msgspec.json.Decoder(list[tuple[float, int]]).decode
_decode_outcomes = msgspec.json.Decoder(dict[str, list[float]]).decode
_count_of = itemgetter(1)


class Figures:
    """Adds up the decisions of some events, whatever their sessions."""

    def __init__(self) -> None:
        self._times: dict[float, int] = defaultdict(int)
        self._summaries = self._decisions = 0

    def add(self, event: HealthRow) -> Means:
        """Returns what the event adds to its session."""
        if isinstance(event, Failure):
            return {FAILED: _YES, REASON + event.reason: _YES}
        means: Means = {}
        if event.decisions is not None:
            self._summaries += 1
            self._decisions += event.decisions
        if event.not_finite:
            means[FAILED] = means[REASON + NOT_FINITE] = _YES
        if event.observation_size is not None:
            means[f"{SIZE}{event.observation_size}"] = _YES
        if event.latency_ms:
            self._add_times(_decode_times(event.latency_ms), means)
        if event.outcomes:
            for name, values in _decode_outcomes(event.outcomes).items():
                if values:
                    means[OUTCOME + name] = sum(values), len(values)
        return means

    def sums(self) -> Iterator[tuple[str, float, float, float]]:
        """Each is a measure, a bucket, a weight and a total."""
        yield DECISIONS, 0.0, self._summaries, self._decisions
        for time, count in self._times.items():
            yield TIMES, latency_bucket(time), count, 0.0

    def _add_times(self, pairs: list[tuple[float, int]], means: Means) -> None:
        times = self._times
        for time, count in pairs:
            times[time] += count
        if decisions := sum(map(_count_of, pairs)):
            pairs.sort()
            # The first decision is often slow, and alone must not make a short session so.
            within, needed = decisions, min(_SHARE * decisions, decisions - 1) or 1
            while within >= needed:
                time, count = pairs.pop()
                within -= count
            means[LATENCY] = time * decisions, decisions
