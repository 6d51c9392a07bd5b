"""A behavior's measures over time, as a chart for each with a line for each platform."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from math import ceil
from statistics import median
from typing import NamedTuple

from inference_events.pages.axes import Axis
from inference_events.pages.page import Page, Table
from inference_events.reports.display import Row, many
from inference_events.reports.health.comparison import FAILURE_RATE
from inference_events.reports.health.order import launch_day
from inference_events.reports.health.periods import Periods, measures_in, periods_of
from inference_events.reports.health.rollout import Rollout
from inference_events.reports.health.setups import Setup
from inference_events.reports.selection import cuts_a_day
from inference_events.store.streams.figures import LATENCY

_MAX_PLATFORMS = 6
_MAX_CHARTS = 8
_TICKS = 4
# Of a chart's width, in percent.
_ROOM_FOR_LABEL = 13
# A release is marked where this share of its summaries had come, which no one clock decides.
_FIRST_SUMMARIES = 0.01


class Point(NamedTuple):
    """Places in a chart, from its left and from its top."""

    x: float
    y: float
    top: float
    bottom: float


class Chart(NamedTuple):
    """Each platform has stretches of points, which end where a period has no sessions."""

    measure: str
    axis: Axis
    lines: dict[str | None, list[list[Point]]]
    budget: float | None
    is_zero: bool


@dataclass(frozen=True)
class OverTime:
    """`marks` are releases, and only those with room have a label."""

    periods: Periods
    platforms: list[str | None]
    charts: list[Chart]
    marks: list[tuple[float, str, bool]]
    ticks: list[tuple[float, str]]
    notes: list[str]
    table: Table


def over_time(
    page: Page, setups: Sequence[Setup], rollout: Rollout, budget: float | None, id_: str
) -> OverTime | None:
    filters, labels = page.filters, page.filters.labels
    if any(setup.labels_vary and not labels.keys() <= setup.labels.keys() for setup in setups):
        return None  # The daily counts cannot tell which sessions have such a label.
    setups = [setup for setup in setups if labels.items() <= setup.labels.items()]
    if (periods := periods_of(filters, setups)) is None:
        return None
    work = partial(measures_in, page.answers.store, filters, setups, periods)
    rows = page.answers.remember(("periods", setups[0].behavior, repr(filters)), work)
    sessions: Counter[str | None] = Counter()
    for row in rows:
        sessions[row["platform"]] += row["sessions"] * (row["measure"] == FAILURE_RATE)
    platforms = sorted(dict(sessions.most_common(_MAX_PLATFORMS)), key=lambda name: name or "")
    measures = sorted({row["measure"] for row in rows})
    drawn = defaultdict(list)
    for row in rows[::-1]:
        if row["platform"] in platforms:
            drawn[row["measure"]].append(row)
    notes = []
    if (rest := len(sessions) - len(platforms)) > 0:
        notes.append(f"The charts leave out {many(rest, 'rarer platform')}.")
    if (rest := len(measures) - _MAX_CHARTS) > 0:
        notes.append(f"The charts leave out {many(rest, 'outcome')}.")
    if any(day < str(periods.first) for s in setups for day in s.days) and not filters.since:
        notes.append("Earlier days are left out. Choose a time to see them.")
    if any(time and cuts_a_day(time) for time in filters.times):
        notes.append("A day that the time filter cuts is left out.")
    places = range(len(periods) - 1, -1, -ceil(len(periods) / _TICKS))
    return OverTime(
        periods=periods,
        platforms=platforms,
        charts=[_chart(m, drawn[m], periods, budget) for m in measures[:_MAX_CHARTS] if drawn[m]],
        marks=_marks(rollout, periods),
        ticks=[(_middle(periods, n), _middle_day(periods, n)) for n in places],
        notes=notes,
        table=page.table(
            id_, rows, columns="days platform measure sessions value interval", size=12
        ),
    )


def _chart(measure: str, rows: Sequence[Row], periods: Periods, budget: float | None) -> Chart:
    """The axis fits the values and a usual interval. That of a handful of sessions runs off it."""
    scale, budget = 100 if measure == FAILURE_RATE else 1, budget if measure == LATENCY else None
    ends = [row["value"] for row in rows] + [budget] * (budget is not None)
    for end in ("low", "high"):
        ends += [median(known)] if (known := [r[end] for r in rows if r[end] is not None]) else []
    least = 0 if measure in (FAILURE_RATE, LATENCY) else min(ends)
    axis = Axis.over(scale * least, scale * max(ends), least_step=1e-6 if any(ends) else 1)

    def point(row: Row) -> Point:
        values = (
            row["value"] if row[end] is None else row[end] for end in ("value", "high", "low")
        )
        places = (round(100 - min(max(axis.place(scale * v), 0), 100), 2) for v in values)
        return Point(_middle(periods, periods.number(row["last_day"])), *places)

    lines = {}
    for platform in dict.fromkeys(row["platform"] for row in rows):
        own = enumerate(row for row in rows if row["platform"] == platform)
        stretches = groupby(own, lambda item: periods.number(item[1]["last_day"]) - item[0])
        lines[platform] = [[point(row) for _, row in stretch] for _, stretch in stretches]
    is_zero = measure == FAILURE_RATE and not any(row["value"] for row in rows)
    return Chart(measure, axis, lines, budget, is_zero)


def _middle(periods: Periods, number: int) -> float:
    return round(100 * (number + 0.5) / len(periods), 2)


def _middle_day(periods: Periods, number: int) -> str:
    first, last = periods.days(number)
    day = str(first + (last - first) / 2)
    return day[5:] if periods.first.year == periods.last.year else day[2:]


def _marks(rollout: Rollout, periods: Periods) -> list[tuple[float, str, bool]]:
    length, marks, taken = len(periods) * periods.step, [], 200.0
    days = {
        r.name: launch_day(r.setups, _FIRST_SUMMARIES)
        for r in rollout.releases
        if r.name and r.is_measured
    }
    for name, day in sorted(days.items(), key=lambda item: item[1])[::-1]:
        if periods.first <= day <= periods.last:
            place = round(100 * (1 - ((periods.last - day).days + 1) / length), 2)
            has_room = taken - place >= _ROOM_FOR_LABEL
            taken = place if has_room else taken
            marks.append((place, name, has_room))
    return marks
