"""One behavior's measures in each day or week, by platform. It reads only the daily counts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from math import ceil

from sqlalchemy import Text, cast, func, or_, select

from inference_events.event_store import EventStore
from inference_events.reports.display import Row
from inference_events.reports.health.comparison import FAILURE_RATE
from inference_events.reports.health.setups import Setup, read_counts
from inference_events.reports.health.statistics import interval_of_share, margin_of_mean
from inference_events.reports.selection import is_whole_day
from inference_events.store.database import span_of
from inference_events.store.filters import Filters
from inference_events.store.streams import tables
from inference_events.store.streams.figures import FAILED, LATENCY

# Without `since`.
MAX_DAYS = 120

_MAX_PERIODS = 45
_TINY = 1e-9

# The number of a period, and a platform.
_Place = tuple[int, str | None]


@dataclass(frozen=True)
class Periods:
    """Each has `step` days, but the first may have fewer, so that the latest is whole."""

    first: date
    last: date
    step: int

    def __len__(self) -> int:
        return (self.last - self.first).days // self.step + 1

    def number(self, day: str) -> int:
        return len(self) - 1 - (self.last - date.fromisoformat(day)).days // self.step

    def days(self, number: int) -> tuple[date, date]:
        end = self.last.toordinal() - (len(self) - 1 - number) * self.step
        start = max(end - self.step + 1, self.first.toordinal())
        return date.fromordinal(start), date.fromordinal(end)


def periods_of(filters: Filters, setups: Sequence[Setup]) -> Periods | None:
    """From the first to the last whole day within the filters that has a summary or a failure."""
    since, until = filters.times
    days = {
        day
        for day in set().union(*(setup.days for setup in setups))
        if span_of(day)[0] >= (since or "") and day < (until or "~")[:10]
    }
    if not days:
        return None
    last = date.fromisoformat(max(days))
    drawn = map(date.fromisoformat, days)
    first = min(day for day in drawn if since or (last - day).days < MAX_DAYS)
    count = (last - first).days + 1
    return Periods(first, last, 1 if count <= _MAX_PERIODS else 7 * ceil(count / _MAX_PERIODS / 7))


def measures_in(
    store: EventStore, filters: Filters, setups: Sequence[Setup], periods: Periods
) -> list[Row]:
    """A row for each period, platform and measure, with the mean over its sessions."""
    # Of a release that sends only uses, nobody knows that nothing failed.
    measured = {setup.release_key for setup in setups if setup.days}
    platforms = {s.setup_id: s.platform for s in setups if s.release_key in measured}
    days = sorted({day for s in setups for day in s.days if day >= str(periods.first)})
    sums = _sums(store, filters, platforms, days, periods)
    for place, sessions in _sessions(store, filters, platforms, days, periods).items():
        failed = sums.pop((place, FAILED), [0.0])[0]
        sums[place, FAILURE_RATE] = [sessions, failed, failed]
    order = sorted(sums, key=lambda key: (-key[0][0], key[0][1] or "", key[1]))
    return [row for key in order for row in _row(periods, *key, *sums[key])]


def _sums(
    store: EventStore,
    filters: Filters,
    platforms: dict[int, str | None],
    days: Sequence[str],
    periods: Periods,
) -> dict[tuple[_Place, str], list[float]]:
    """The number of sessions, and the sum of their values and of the squares."""
    counted = tables.daily_measures.c
    same = counted.setup_id, counted.session_id, counted.measure
    totals = (func.sum(counted[name]) for name in ("weight", "total", "squares"))
    statement = select(cast(counted.day, Text), *same, *totals).where(
        counted.day.in_(days),
        is_whole_day(filters, counted.day),
        counted.setup_id.in_(platforms),
        or_(counted.measure.in_([FAILED, LATENCY]), tables.is_outcome),
    )
    sums: dict[tuple[_Place, str], list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0])
    listed: dict[tuple[_Place, str, str], list[float]] = defaultdict(lambda: [0.0, 0.0])
    numbers = {day: periods.number(day) for day in days}
    with read_counts(store, statement.group_by(counted.day, *same)) as rows:
        for day, setup_id, session_id, measure, *figures in rows:
            key = (numbers[day], platforms[setup_id]), measure
            _add(listed[*key, session_id] if session_id else sums[key], figures)
    for (place, measure, _), (weight, total) in listed.items():
        if weight:
            _add(sums[place, measure], (1, total / weight, (total / weight) ** 2))
    return sums


def _add(sums: list[float], figures: Sequence[float]) -> None:
    for n in range(len(sums)):
        sums[n] += figures[n]


def _sessions(
    store: EventStore,
    filters: Filters,
    platforms: dict[int, str | None],
    days: Sequence[str],
    periods: Periods,
) -> dict[_Place, int]:
    counted = tables.daily_sessions.c
    day = cast(counted.day, Text)
    statement = select(
        day, counted.setup_id, counted.cohort_id, counted.session_id, counted.session_count
    ).where(
        counted.day.between(days[0], str(periods.last)),
        is_whole_day(filters, counted.day),
        counted.setup_id.in_(platforms),
    )
    members: dict[_Place, dict[object, int]] = defaultdict(dict)
    with read_counts(store, statement) as rows:
        for its_day, setup_id, cohort_id, session_id, count in rows:
            members[periods.number(its_day), platforms[setup_id]][session_id or cohort_id] = count
    return {place: sum(counts.values()) for place, counts in members.items()}


def _row(
    periods: Periods, place: _Place, measure: str, sessions: float, total: float, squares: float
) -> Iterator[Row]:
    if sessions < 0.5:  # All its sessions have been moved or pruned.
        return
    value, margin = total / sessions, margin_of_mean(sessions, total, squares)
    ends = (None, None) if margin is None else (value - margin, value + margin)
    if measure != LATENCY and abs(total - squares) < _TINY and -_TINY <= value <= 1 + _TINY:
        ends = interval_of_share(value, sessions)  # Each session has 0 or 1.
    first, last = periods.days(place[0])
    yield {
        "first_day": str(first),
        "last_day": str(last),
        "platform": place[1],
        "measure": measure,
        "sessions": round(sessions),
        "value": value,
        **dict(zip(("low", "high"), ends, strict=True)),
    }
