"""The uses that were reported, over time, as stacked bars. What scans find is no part of it."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from math import ceil
from typing import NamedTuple

from inference_events.pages.axes import Axis
from inference_events.pages.cells import Cell
from inference_events.pages.colors import GREY
from inference_events.pages.page import Page, Table
from inference_events.records.times import now, parse_since
from inference_events.reports import usage
from inference_events.reports.display import Row
from inference_events.reports.health.rollout import key_of
from inference_events.reports.request import Period
from inference_events.store.filters import Filters

# Daily counts. Thousands of models in use at once would make millions of them in a year.
MAX_COUNTS = 150_000

_MAX_BARS = 120
_MIN_BARS = 14  # A lone bar would fill the chart.
_MAX_SERIES = 5
_TICKS = 5
_UNDRAWN_SHARE = 0.02
_LAST_MOMENT = timedelta(microseconds=1)


class Series(NamedTuple):
    label: Cell
    uses: int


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
    totals = page.rows(usage.uses, by=(split,), per=Period.TOTAL)
    if not totals:
        return None
    series, values = _series(page, totals, split)
    table = page.download("usage", page.question(usage.uses, by=(split,)))
    first_use = None
    is_unbounded = page.filters.since is None
    if is_unbounded:
        [reach] = page.rows(partial(usage.reach, MAX_COUNTS))
        first_use = date.fromisoformat(reach["first_seen"][:10])
        if reach["last_unread"]:
            page = page.about(since=parse_since(reach["last_unread"]))
    days: dict[int, Counter[int]] = defaultdict(Counter)
    for row in page.rows(partial(usage.uses_by_series, values), by=(split,)):
        days[date.fromisoformat(row["day"]).toordinal()][row["series"]] = row["uses"]
    if not days:  # They were pruned between two questions.
        return None
    if is_unbounded:
        days = _without_stragglers(days)
    undrawn = sum(item.uses for item in series) - sum(uses.total() for uses in days.values())
    first, last = _span(min(days), max(days), page.filters, is_unbounded=is_unbounded)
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
    is_cut_short = first_use is not None and first_use.toordinal() < first and undrawn > 0
    every = ceil(len(bars) / _TICKS)
    return Trend(
        split=split,
        period={1: "day", 7: "week"}.get(step, f"{step // 7} weeks"),
        series=series,
        bars=bars,
        axis=Axis.over(0, max(sum(bar.heights) for bar in bars), least_step=1 / step),
        ticks=range(every // 2, len(bars), every),
        undrawn=(undrawn, first_use) if first_use and is_cut_short else None,
        table=table,
    )


def _series(page: Page, totals: list[Row], split: str) -> tuple[list[Series], list[str | None]]:
    """The most used values and one series for the rest, and those values."""
    own = totals if len(totals) <= _MAX_SERIES + 1 else totals[:_MAX_SERIES]
    if split == "release":
        ages = {key: age for age, key in enumerate(page.outline.releases)}
        own = sorted(own, key=lambda row: -ages.get(key_of(row[split]), len(ages)))
    series = [Series(page.cells.value(row, split), row["uses"]) for row in own]
    if rest := totals[len(own) :]:
        series.append(
            Series(Cell(f"{len(rest):,} others", color=GREY), sum(row["uses"] for row in rest))
        )
    return series, [row["model_hash" if split == "model" else split] for row in own]


def _without_stragglers(days: dict[int, Counter[int]]) -> dict[int, Counter[int]]:
    """A few uses from tags of years ago would squeeze all that players did into a bar or two."""
    start = max(days) - _MAX_BARS
    recent = {day: uses for day, uses in days.items() if day > start}
    kept, total = (sum(uses.total() for uses in part.values()) for part in (recent, days))
    return recent if total - kept <= total * _UNDRAWN_SHARE else days


def _span(first: int, last: int, filters: Filters, *, is_unbounded: bool) -> tuple[int, int]:
    """The days to draw. One outside the filters was not counted, and is never drawn as zero."""
    if not is_unbounded:  # That nothing came lately is part of the answer.
        end = min(filters.until - _LAST_MOMENT, now()) if filters.until else now()
        last = max(last, end.toordinal())
    earliest = filters.since.toordinal() if filters.since else 1
    return max(earliest, min(first, last - _MIN_BARS + 1)), last


def _is_cut(first: date, last: date, filters: Filters) -> bool:
    start, end = datetime.combine(first, time.min, UTC), datetime.combine(last, time.max, UTC)
    return (filters.since or start) > start or min(filters.until or now(), now()) <= end
