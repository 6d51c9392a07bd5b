"""Uses over time, as stacked bars."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from math import ceil
from typing import NamedTuple

from inference_events.reports import usage
from inference_events.reports.display import Row
from inference_events.reports.pages.axes import Axis
from inference_events.reports.pages.cells import Cell
from inference_events.reports.pages.page import Page, Table
from inference_events.store.filters import Filters
from inference_events.times import now

_MAX_BARS = 120
_MIN_BARS = 14  # A lone bar would fill the chart.
_MAX_SERIES = 5
_TICKS = 5
_UNDRAWN_SHARE = 0.02
_LAST_MOMENT = timedelta(microseconds=1)


class Series(NamedTuple):
    label: Cell
    uses: int
    color: int


@dataclass(frozen=True)
class Bar:
    """`uses` has a count for each series. A bar `is_partial` if some of its time is not counted."""

    first: date
    last: date
    uses: list[int]
    is_partial: bool

    @property
    def title(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first} to {self.last}"

    @property
    def heights(self) -> list[float]:
        """Uses a day, so that a week which has only begun does not look like a collapse."""
        return [count / ((self.last - self.first).days + 1) for count in self.uses]


@dataclass(frozen=True)
class Trend:
    """`period` is what a bar stands for, and `ticks` are the bars that get a date."""

    split: str
    period: str
    series: list[Series]
    bars: list[Bar]
    axis: Axis
    ticks: range
    # The number of early uses that are left out, and the first day of those.
    undrawn: tuple[int, date] | None
    table: Table


def trend(page: Page, split: str) -> Trend | None:
    rows = page.rows(usage.uses, by=split)
    if not rows:
        return None
    series, places = _series(page, rows, split)
    days: dict[int, Counter[int]] = defaultdict(Counter)
    for row in rows:
        days[date.fromisoformat(row["day"]).toordinal()][places[_value(row, split)]] += row["uses"]
    early = {} if page.filters.since else _stragglers(days)
    days = {day: uses for day, uses in days.items() if day not in early}
    first, last = _span(min(days), max(days), page.filters)
    step = 1 if last - first < _MAX_BARS else 7 * ceil((last - first + 1) / _MAX_BARS / 7)
    origin = first if step == 1 else first - date.fromordinal(first).weekday()
    counts: dict[int, Counter[int]] = defaultdict(Counter)
    for day, uses in days.items():
        counts[(day - origin) // step] += uses
    bars = []
    for number, start in enumerate(range(origin, last + 1, step)):
        ends = date.fromordinal(max(start, first)), date.fromordinal(min(start + step - 1, last))
        is_partial = (ends[1] - ends[0]).days + 1 < step or _is_cut(*ends, page.filters)
        bars.append(Bar(*ends, [counts[number][n] for n in range(len(series))], is_partial))
    every = ceil(len(bars) / _TICKS)
    return Trend(
        split=split,
        period={1: "day", 7: "week"}.get(step, f"{step // 7} weeks"),
        series=series,
        bars=bars,
        axis=Axis.over(0, max(sum(bar.heights) for bar in bars), least_step=1 / step),
        ticks=range(every // 2, len(bars), every),
        undrawn=(sum(early.values()), date.fromordinal(min(early))) if early else None,
        table=page.table("usage", "", rows),
    )


def _value(row: Row, split: str) -> str | None:
    value: str | None = row["model_hash" if split == "model" else split]
    return value


def _series(page: Page, rows: list[Row], split: str) -> tuple[list[Series], dict[str | None, int]]:
    """The most used values and one series for the rest, and each value's place among those."""
    totals: Counter[str | None] = Counter()
    examples = {}
    for row in rows:
        totals[value := _value(row, split)] += row["uses"]
        examples[value] = row
    ranked = totals.most_common()
    own = ranked if len(ranked) <= _MAX_SERIES + 1 else ranked[:_MAX_SERIES]
    series = [
        Series(page.cells.value(examples[value], split), uses, color)
        for color, (value, uses) in enumerate(own)
    ]
    if rest := ranked[len(own) :]:
        series.append(Series(Cell(f"{len(rest):,} others"), sum(n for _, n in rest), _MAX_SERIES))
    return series, {value: min(place, _MAX_SERIES) for place, (value, _) in enumerate(ranked)}


def _stragglers(days: Mapping[int, Counter[int]]) -> dict[int, int]:
    """A few uses from tags of years ago would squeeze all that players did into a bar or two."""
    start, total = max(days) - _MAX_BARS, sum(uses.total() for uses in days.values())
    early = {day: uses.total() for day, uses in days.items() if day <= start}
    return early if sum(early.values()) <= total * _UNDRAWN_SHARE else {}


def _span(first: int, last: int, filters: Filters) -> tuple[int, int]:
    """The days to draw. One outside the filters was not counted, and is never drawn as zero."""
    if filters.since:  # That nothing came lately is part of the answer.
        end = min(filters.until - _LAST_MOMENT, now()) if filters.until else now()
        last = max(last, end.toordinal())
    earliest = filters.since.toordinal() if filters.since else 1
    return max(earliest, min(first, last - _MIN_BARS + 1)), last


def _is_cut(first: date, last: date, filters: Filters) -> bool:
    start, end = datetime.combine(first, time.min, UTC), datetime.combine(last, time.max, UTC)
    return (filters.since or start) > start or min(filters.until or now(), now()) <= end
