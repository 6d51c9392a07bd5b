"""A run's score as a curve."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

from inference_events.pages.axes import Axis
from inference_events.pages.page import Page
from inference_events.records.training_terms import score_title
from inference_events.reports import lineage
from inference_events.reports.display import Row

Point = tuple[int, float]

_MAX_POINTS = 300
_MAX_DOTS = 40
_MAX_RUNS = 9


@dataclass(frozen=True)
class Curve:
    """`dots` are checkpoints. A marked step has no score where none was measured near it."""

    title: str
    line: Sequence[Point]
    dots: Sequence[Point]
    marked: Sequence[tuple[int, float | None]]
    x: Axis
    y: Axis


class Run(NamedTuple):
    """Rows of `training`: a run's checkpoints, and those of them that a project uses."""

    checkpoints: list[Row]
    used: list[Row]
    curve: Curve


def points_of(page: Page, run: Row) -> list[Row]:
    key = run["run_id"], run["run_hash"], run["behavior_hash"], run["score_name"] or "reward"
    return page.answers.rows(partial(lineage.points, *key))


def curve(run: Row, points: Sequence[Row], marked: Sequence[Row]) -> Curve | None:
    """Where the run has no curve of its own, its checkpoints are joined."""
    line = [(row["step"], row["score"]) for row in points if row["source"] == "curve"]
    dots = {row["step"]: row["score"] for row in points if row["source"] != "curve"}
    if not line and not dots:
        return None
    steps = [row["step"] for row in marked if row["step"] is not None]
    scores = [*dots.values(), *(score for _, score in line)]
    spread = max(map(abs, scores)) / 50  # Or a flat run would look like a cliff.
    title = score_title(run["score_name"] or "reward")
    return Curve(
        title[:1].upper() + title[1:],
        _thinned(line or list(dots.items()), _MAX_POINTS),
        _thinned(list(dots.items()), _MAX_DOTS),
        [(step, dots.get(step)) for step in steps],
        Axis.fitted(0, max(points[-1]["step"], *steps, 1), least_step=1),
        Axis.fitted(min(scores), max(scores), least_step=max(min(spread, 1e13), 1e-4)),
    )


def of_checkpoints(page: Page) -> tuple[list[Run], int]:
    """Some runs, and the number of all. Those that a project uses come first, then the newest."""
    runs: dict[tuple[object, ...], list[Row]] = defaultdict(list)
    for row in page.rows("training"):
        if row["step"] is not None and row["score"] is not None:
            runs[row["run_hash"], row["behavior_hash"], row["run_id"]].append(row)

    def rank(rows: list[Row]) -> tuple[bool, str]:
        return any(row["projects"] for row in rows), max(row["first_seen"] or "" for row in rows)

    shown = []
    for key in sorted(runs, key=lambda key: rank(runs[key]), reverse=True)[:_MAX_RUNS]:
        used = [row for row in runs[key] if row["projects"]]
        if drawn := curve(runs[key][0], points_of(page, runs[key][0]), used):
            shown.append(Run(runs[key], used, drawn))
    return shown, len(runs)


def _thinned(items: Sequence[Point], most: int) -> Sequence[Point]:
    return items[:: -ceil(len(items) / most) or 1][::-1]  # From the end, to keep the last.
