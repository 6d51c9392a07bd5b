"""How good a checkpoint is, and how sure that is. docs/training.md gives the rules."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from math import log, sqrt
from statistics import median, median_low
from typing import Literal, NamedTuple

from inference_events.records.evidence import ScoreName
from inference_events.records.ids import digest
from inference_events.records.run import Checkpoint, Curve, Run

Source = Literal["stated", "nearest"]

_LOWER = ":lower"
_PREFERRED: tuple[ScoreName, ...] = ("group_reward", "eval_reward", "reward")
# Settings that change what a reward is worth.
_OF_THE_TASK = re.compile(r"environment_parameters\..*|env|env_id", re.DOTALL)
# On a shorter curve, a rise and a fall cannot be told from noise.
_FEWEST_FOR_NOISE = 6
_MOST_NOISE_OF_FEW = 0.1
_NEIGHBOURS = 25
# Of the curve's range. However smooth it is, twice this is no difference worth a word.
_LEAST_MARGIN = 0.025
# The median of a point's distance from its neighbours' midpoint, in standard deviations.
_MEDIAN_DISTANCE = 0.6745 * sqrt(1.5)


class Score(NamedTuple):
    """One is clearly better than another of its `basis` if its `low` is above the other's `high`.

    So both are negated where lower is better.
    """

    value: float
    source: Source
    step: int
    low: float
    high: float
    # Equal for scores of one name that mean the same.
    basis: int


class Scores:
    """Of one run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        stated = {c.step: c.reward for c in run.checkpoints if c.step is not None}
        rewards = run.rewards or tuple((s, r) for s, r in stated.items() if r is not None)
        curves = {str(name): curve for name, curve in run.curves.items()} | {"reward": rewards}
        # `rewards` stands in for a run that logged only evaluations.
        if rewards == curves.get("eval_reward"):
            del curves["reward"]
        self._lessons = curves.pop("lesson", ())
        self._curves = {name: _Trend(curve) for name, curve in curves.items() if curve}
        self._is_self_play = "elo" in self._curves or any(
            key.startswith("self_play") and value is not None for key, value in run.settings.items()
        )
        # The highest of many noisy scores lies further above the truth than that of a few.
        self._deviations = 1 + sqrt(log(max(len(run.checkpoints), 2)) / 2)
        self._basis = cache(self._basis_in)
        self._scored: dict[str, dict[int, Score]] = {}

    @property
    def names(self) -> list[str]:
        return [*self._curves, *[f"episode_length{_LOWER}"] * ("episode_length" in self._curves)]

    @cached_property
    def default(self) -> str | None:
        """In self-play the opponent improves too, so no reward says how strong a model is."""
        known = [n for n in (("elo",) if self._is_self_play else _PREFERRED) if n in self._curves]
        return next(iter([name for name in known if self._curves[name].range] or known), None)

    def last(self, name: str) -> float:
        return self._curves[name].values[-1]

    @cached_property
    def rivals(self) -> list[int]:
        """The places of the checkpoints that can be the best. A guess at a model is none."""
        checkpoints = self._run.checkpoints
        has_saves = any(item.weights for item in checkpoints)
        return [
            place
            for place, item in enumerate(checkpoints)
            if not (has_saves and item.model_hash and item.step is None)
        ]

    def of(self, name: str) -> dict[int, Score]:
        """By their place in the run, for the checkpoints that have this score."""
        if name.endswith(_LOWER):
            higher = self.of(name.removesuffix(_LOWER)).items()
            return {place: s._replace(low=-s.high, high=-s.low) for place, s in higher}
        if name not in self._scored:
            found = ((n, self._score(name, item)) for n, item in enumerate(self._run.checkpoints))
            self._scored[name] = {place: score for place, score in found if score}
        return self._scored[name]

    def _score(self, name: str, item: Checkpoint) -> Score | None:
        trend, stated = self._curves[name], item.reward if name == "reward" else None
        step = trend.steps[-1] if item.step is None else item.step
        place = trend.nearest(step)
        # A log that was cut short says nothing of the checkpoints after it.
        is_near = abs(trend.steps[place] - step) <= 2 * trend.spacing
        if stated is None and not is_near:
            return None
        value = trend.values[place] if stated is None else stated
        low, high = sorted((value, trend.level(place) if is_near else value))
        margin = max(self._deviations * trend.noise(place), _LEAST_MARGIN * trend.range)
        lesson = bisect_left(self._lessons, (step + 1,))
        basis = self._basis(self._lessons[lesson - 1][1] if lesson else 0.0)
        if stated is None:
            return Score(value, "nearest", trend.steps[place], low - margin, high + margin, basis)
        return Score(value, "stated", step, low - margin, high + margin, basis)

    def _basis_in(self, lesson: float) -> int:
        """Whatever is measured in self-play is measured against that run's own opponents."""
        run, group = self._run, self._curves.get("group_reward")
        task = [item for item in run.settings.items() if _OF_THE_TASK.fullmatch(item[0])]
        has_groups = bool(group and any(group.values))
        opponents = run.id if self._is_self_play else None
        return digest(run.behavior_hash, task, lesson, has_groups, opponents)


def ranked(scores: Mapping[int, Score], rivals: Iterable[int]) -> tuple[dict[int, int], int | None]:
    """For each checkpoint the highest, where that is clearly better, and the run's best if any.

    The best is clearly better than the last, or is the last and clearly better than all others.
    """
    places = [place for place in rivals if place in scores]
    tops = {scores[n].basis: n for n in sorted(places, key=lambda place: scores[place].low)}
    better = {
        place: tops[score.basis]
        for place, score in scores.items()
        if score.basis in tops and scores[tops[score.basis]].low > score.high
    }
    if not places:
        return better, None
    *others, last = [place for place in places if scores[place].basis == scores[places[-1]].basis]
    leads = others and all(better.get(place) == last for place in others)
    return better, last if leads else better.get(last)


class _Trend:
    def __init__(self, curve: Curve) -> None:
        self.steps, self.values = [step for step, _ in curve], [value for _, value in curve]
        self.range = max(self.values) - min(self.values)
        self.spacing = (self.steps[-1] - self.steps[0]) / (len(curve) - 1 or 1) or self.steps[0]
        self._width = min(len(curve) // 10, 5)

    def nearest(self, step: int) -> int:
        after = min(bisect_left(self.steps, step), len(self.steps) - 1)
        is_before = after and step - self.steps[after - 1] <= self.steps[after] - step
        return after - 1 if is_before else after

    def level(self, place: int) -> float:
        """Where the curve is around a point, which one lucky summary does not move."""
        width = min(self._width, place, len(self.values) - 1 - place)
        return float(median(self.values[place - width : place + width + 1]))

    def noise(self, place: int) -> float:
        """The standard deviation of a point, from those around it."""
        start = max(min(place - _NEIGHBOURS, len(self.values) - 2 * _NEIGHBOURS), 0)
        near = (part[start : start + 2 * _NEIGHBOURS] or part[-1:] for part in self._distances)
        found = [median_low(part) / _MEDIAN_DISTANCE for part in near if part]
        if len(self.values) >= _FEWEST_FOR_NOISE:
            return max(found)
        return min([*found, _MOST_NOISE_OF_FEW * max(map(abs, self.values))])

    @cached_property
    def _distances(self) -> list[list[float]]:
        """Also between points further apart, as a running mean or an ELO wanders smoothly."""
        values = self.values
        return [
            [
                abs(value - before / 2 - after / 2)
                for before, value, after in zip(
                    values, values[lag:], values[2 * lag :], strict=False
                )
            ]
            for lag in {1, max(min(len(values) // 20, 10), 1)}
        ]
