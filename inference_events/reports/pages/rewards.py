"""A run's rewards as a curve."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from inference_events.reports.display import Row
from inference_events.reports.pages.axes import Axis

Point = tuple[int, float]

_MAX_POINTS = 300
_MAX_DOTS = 40
_MAX_RUNS = 9


@dataclass(frozen=True)
class Curve:
    line: Sequence[Point]
    dots: Sequence[Point]
    marked: Sequence[Point]
    x: Axis
    y: Axis


class Run(NamedTuple):
    """Rows of `training`: a run's checkpoints, and those of them that a project uses."""

    checkpoints: list[Row]
    used: list[Row]
    curve: Curve


def curve(line: Sequence[Point], dots: Sequence[Point], marked: Sequence[Point]) -> Curve:
    """Without a `line`, the checkpoints' `dots` are joined."""
    steps, rewards = zip(*line, *dots, *marked, strict=True)
    return Curve(
        _thinned(line or dots, _MAX_POINTS),
        _thinned(dots, _MAX_DOTS),
        marked,
        Axis.over(0, max(steps), least_step=1),
        Axis.over(min(rewards), max(rewards), least_step=1e-4),
    )


def points(rows: Sequence[Row]) -> list[Point]:
    known = (row for row in rows if row["step"] is not None and row["reward"] is not None)
    return sorted((row["step"], row["reward"]) for row in known)


def of_checkpoints(training: Sequence[Row]) -> tuple[list[Run], int]:
    """Some runs, and the number of all. Those that a project uses come first, then the newest."""
    runs: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in training:
        if points([row]):
            runs[row["run_hash"], row["behavior_hash"]].append(row)

    def rank(rows: list[Row]) -> tuple[bool, str]:
        return any(row["projects"] for row in rows), max(row["first_seen"] for row in rows)

    shown = []
    for rows in sorted(runs.values(), key=rank, reverse=True)[:_MAX_RUNS]:
        used = [row for row in rows if row["projects"]]
        shown.append(Run(rows, used, curve((), points(rows), points(used))))
    return shown, len(runs)


def _thinned(items: Sequence[Point], most: int) -> Sequence[Point]:
    return items[:: -ceil(len(items) / most) or 1][::-1]  # From the end, to keep the last.
