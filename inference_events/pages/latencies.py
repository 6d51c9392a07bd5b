"""How long decisions take, as one histogram for each platform on one logarithmic axis."""

from collections.abc import Mapping
from math import ceil, floor, log10
from typing import NamedTuple

from inference_events.reports.display import number
from inference_events.reports.health.statistics import at_rank

# The number of decisions in each bucket, by platform.
Times = Mapping[str | None, Mapping[float, float]]

_BARS = 32
_MAX_PLATFORMS = 6
_TAIL = 0.001
_MARGIN = 0.1  # In powers of ten.


class Latencies(NamedTuple):
    """Each platform has the heights of its bars, and those of the release before."""

    platforms: dict[str | None, tuple[list[float], list[float]]]
    ticks: list[tuple[float, str | None]]
    budget: float | None


def latencies(times: Times, before: Times, budget: float | None) -> Latencies | None:
    """The few decisions beyond either end count toward the bar at that end."""
    timed = sorted((key for key in times if times[key]), key=lambda k: -sum(times[k].values()))
    if not (shown := sorted(timed[:_MAX_PLATFORMS], key=lambda name: name or "")):
        return None
    counts = [its for side in (times, before) for key in shown if (its := side.get(key))]
    ends = [
        at_rank(its, share * sum(its.values())) for its in counts for share in (_TAIL, 1 - _TAIL)
    ]
    ends += [budget] if budget else []
    low, high = log10(min(ends)) - _MARGIN, log10(max(ends)) + _MARGIN

    def place(milliseconds: float) -> float:
        return round(100 * (log10(milliseconds) - low) / (high - low), 2)

    def shares(its: Mapping[float, float]) -> list[float]:
        bars, total = [0.0] * _BARS, sum(its.values())
        for time, count in its.items():
            bars[min(max(int(place(time) * _BARS / 100), 0), _BARS - 1)] += count / total
        return bars if total else []

    platforms = {}
    for platform in shown:
        now, was = shares(times[platform]), shares(before.get(platform, {}))
        top = max(now + was)
        platforms[platform] = _heights(now, top), _heights(was, top)
    steps = (1,) if high - low > 2.2 else (1, 2, 5) if high - low > 0.7 else (1, 1.5, 2, 3, 5, 7)
    values = (n * 10.0**power for power in range(floor(low), ceil(high) + 1) for n in steps)
    ticks = [(place(value), number(value)) for value in values if 0 <= place(value) <= 100]
    return Latencies(platforms, ticks, place(budget) if budget else None)


def _heights(shares: list[float], top: float) -> list[float]:
    """A rare slow decision is what a reader looks for, so no bar is too low to see."""
    return [round(max(100 * share / top, 3), 1) if share else 0 for share in shares]
