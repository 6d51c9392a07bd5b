"""The course of a training curve, apart from its noise."""

from bisect import bisect_left
from functools import cached_property
from itertools import pairwise
from math import sqrt
from statistics import median

from inference_events.records.run import Curve

# On a shorter curve, a rise and a fall cannot be told from noise.
_FEWEST_FOR_NOISE = 6
_NEIGHBOURS = 25
# In standard deviations, a point's median distance from the last and from its neighbours' midpoint.
_MEDIAN_MOVE, _MEDIAN_BEND = 0.6745 * sqrt(2), 0.6745 * sqrt(1.5)
# A jump is this many standard deviations, and this share of the range, and lasts so many points.
_JUMP_DEVIATIONS, _JUMP_SHARE, _JUMP_POINTS = 6, 0.05, 3


def nearest(curve: Curve, step: int) -> int:
    """The place of the point that is closest to a step. Of two, the earlier."""
    after = min(bisect_left(curve, (step,)), len(curve) - 1)
    is_before = after and step - curve[after - 1][0] <= curve[after][0] - step
    return after - 1 if is_before else after


class Course:
    """`usual_noise` is what to assume of a curve that is too short to tell."""

    def __init__(self, curve: Curve, usual_noise: float) -> None:
        self.curve, self._usual_noise = curve, usual_noise
        self.steps, self.values = [step for step, _ in curve], [value for _, value in curve]
        self.range = max(self.values) - min(self.values)
        self._spacing = (self.steps[-1] - self.steps[0]) / (len(curve) - 1 or 1) or self.steps[0]
        self._width = min(len(curve) // 20, 5)

    def reaches(self, step: int, place: int) -> bool:
        """A point says nothing of an untrained checkpoint, nor of one long after the log's end."""
        is_early = step < max(self.steps[0] / 2, self.steps[0] - self._spacing / 2)
        return not is_early and abs(self.steps[place] - step) <= 2 * self._spacing

    def level(self, place: int) -> float:
        """Where the curve is around a point, which one lucky summary does not move."""
        width = min(self._width, place, len(self.values) - 1 - place)
        return float(median(self.values[place - width : place + width + 1]))

    def noise(self, place: int) -> float:
        """The standard deviation of a point, from those around it."""
        if len(self.values) < _FEWEST_FOR_NOISE:
            seen = [distance / _MEDIAN_BEND for distance in self._bends[0]]
            return min(max(seen, default=self._usual_noise), self._usual_noise)
        # A slope adds to every move, and a cliff to twice as many bends as moves.
        moves, bends, *far = (_around(place, part) for part in (self._moves, *self._bends))
        near = min(moves / _MEDIAN_MOVE, bends / _MEDIAN_BEND)
        return max([near, *(bend / _MEDIAN_BEND for bend in far)])

    def jumps_at(self, step: int) -> bool:
        """Whether it moves to another level from one point to the next, and stays there."""
        place = bisect_left(self.steps, step)
        before, after = self.values[:place][-_JUMP_POINTS:], self.values[place:][:_JUMP_POINTS]
        if min(len(before), len(after)) < _JUMP_POINTS:
            return False
        gap = max(min(after) - max(before), min(before) - max(after))
        paces = [abs(side[-1] - side[0]) for side in (before, after)]
        return gap > max(_JUMP_DEVIATIONS * self.noise(place), _JUMP_SHARE * self.range, *paces)

    @cached_property
    def _moves(self) -> list[float]:
        return [abs(after - before) for before, after in pairwise(self.values)]

    @cached_property
    def _bends(self) -> list[list[float]]:
        """Also between points further apart, as a running mean or an ELO wanders smoothly."""
        values = self.values
        return [
            [
                abs(value - before / 2 - after / 2)
                for before, value, after in zip(
                    values, values[lag:], values[2 * lag :], strict=False
                )
            ]
            for lag in sorted({1, max(min(len(values) // 20, 10), 1)})
        ]


def _around(place: int, distances: list[float]) -> float:
    start = max(min(place - _NEIGHBOURS, len(distances) - 2 * _NEIGHBOURS), 0)
    near = distances[start : start + 2 * _NEIGHBOURS]
    return median(near) * (1 + 3 / len(near))  # Few may be small by chance.
