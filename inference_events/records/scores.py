"""How good a checkpoint is, and how sure that is. docs/releases.md gives the rules."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from math import inf, log, sqrt
from typing import Literal, NamedTuple

from inference_events.records.course import Course, nearest
from inference_events.records.ids import digest
from inference_events.records.run import Checkpoint, Curve, Run
from inference_events.records.training_terms import ScoreName

Source = Literal["stated", "nearest"]

_LOWER = ":lower"
_PREFERRED: tuple[ScoreName, ...] = ("group_reward", "eval_reward", "reward")
# Settings that change what a reward is worth.
_OF_THE_TASK = re.compile(r"environment_parameters\..*|env|env_id", re.DOTALL)
# However smooth a curve is, twice its margin is the least difference that is worth a word: a share
# of its range, and for ELO what wins 56 games of 100.
_LEAST_MARGIN, _LEAST_ELO_MARGIN = 0.025, 20
_FEWEST_STATED = 4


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
        resumes = [step for step, _ in curves.pop("resumes", ())]
        self._curves = {
            name: Course(c, _usual_noise(name, c, run)) for name, c in curves.items() if c
        }
        # People change their rewards and resume, and early trainers begin each ELO anew.
        self._jumps = {name: list(filter(c.jumps_at, resumes)) for name, c in self._curves.items()}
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
        course, stated = self._curves[name], item.reward if name == "reward" else None
        step = course.steps[-1] if item.step is None else item.step
        place = nearest(course.curve, step)
        # A checkpoint that was saved before a jump belongs to the curve before it.
        place -= any(step < jump <= course.steps[place] for jump in self._jumps[name])
        is_near = course.reaches(step, place)
        # Without a curve, the nearest point is another checkpoint's reward.
        if stated is None and not (is_near and (self._run.rewards or name != "reward")):
            return None
        value = course.values[place] if stated is None else stated
        low, high = sorted((value, course.level(place) if is_near else value))
        least = max(_LEAST_MARGIN * course.range, _LEAST_ELO_MARGIN * (name == "elo"))
        margin = max(self._deviations * course.noise(place), least)
        later_jumps = sum(jump > course.steps[place] for jump in self._jumps[name])
        lesson = bisect_left(self._lessons, (step + 1,))
        basis = self._basis(self._lessons[lesson - 1][1] if lesson else 0.0, later_jumps)
        if stated is None:
            return Score(value, "nearest", course.steps[place], low - margin, high + margin, basis)
        return Score(value, "stated", step, low - margin, high + margin, basis)

    def _basis_in(self, lesson: float, later_jumps: int) -> int:
        """Whatever is measured in self-play is measured against that run's own opponents."""
        run, group = self._run, self._curves.get("group_reward")
        task = [item for item in run.settings.items() if _OF_THE_TASK.fullmatch(item[0])]
        has_groups = bool(group and any(group.values))
        within = (run.id, later_jumps) if self._is_self_play or later_jumps else None
        return digest(run.behavior_hash, task, lesson, has_groups, within)


def _usual_noise(name: str, curve: Curve, run: Run) -> float:
    if name == "elo":
        return _LEAST_ELO_MARGIN
    # A stated reward is of a few episodes, so where there are enough, their scatter is all noise.
    if name == "reward" and not run.rewards and len(curve) >= _FEWEST_STATED:
        return inf
    # Trainers advise rewards of about 1, so one near 0 is no steadier for being small.
    return max(1, *(abs(value) for _, value in curve)) / 10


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
