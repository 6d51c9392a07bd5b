"""Each behavior's history, laid out along one time axis."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from inference_events.records.times import format_time
from inference_events.reports.display import Row, has_several_games, minute

_MAX_BEHAVIORS = 40
_MAX_SPANS = 12
_MIN_PERCENT = 1.0
# Within one ingest, times tell only which folder was read first, so bars show order alone.
_SHORTEST_AXIS = timedelta(hours=1)
_ENDS = "first_seen", "last_seen"


@dataclass(frozen=True)
class Bar:
    """`left` and `width` are percentages of the axis. Spans side by side get a lane each."""

    span: Row
    left: float
    width: float
    lane: int


@dataclass(frozen=True)
class Timeline:
    """Each of `behaviors` is its latest bars, and the number of all its spans."""

    behaviors: list[tuple[list[Bar], int]]
    total: int
    ticks: list[str | None]
    has_several_games: bool


def timeline(history: Iterable[Row]) -> Timeline | None:
    """The latest spans of the most used behaviors."""
    by_behavior: dict[tuple[str, str | None], list[Row]] = defaultdict(list)
    for row in history:
        by_behavior[row["behavior_hash"], row["game_hash"]].append(row)
    if not by_behavior:
        return None
    busiest = sorted(by_behavior.values(), key=lambda spans: -sum(s["events"] for s in spans))
    shown = busiest[:_MAX_BEHAVIORS]
    spans = [span for spans in shown for span in spans[-_MAX_SPANS:]]
    start = min(_time(span, "first_seen") for span in spans)
    length = max(_time(span, "last_seen") for span in spans) - start
    rows = [(_bars(spans[-_MAX_SPANS:], start, length), len(spans)) for spans in shown]
    ticks = [minute(format_time(start + length * part)) for part in (0, 0.5, 1)]
    if length > timedelta(days=3):
        ticks = [tick and tick[:10] for tick in ticks]
    if length < _SHORTEST_AXIS:
        ticks = []
    return Timeline(rows, len(busiest), ticks, has_several_games(spans))


def _bars(spans: list[Row], start: datetime, length: timedelta) -> list[Bar]:
    bars = []
    for number, lane in enumerate(_lanes(spans)):
        if length < _SHORTEST_AXIS:
            edges = [(100 * n / len(lane), 100 * (n + 1) / len(lane)) for n in range(len(lane))]
        else:
            edges = _edges(lane, start, length)
        for span, (left, right) in zip(lane, edges, strict=True):
            bars.append(Bar(span, round(left, 2), round(right - left, 2), number))
    return sorted(bars, key=lambda bar: spans.index(bar.span))


def _lanes(spans: list[Row]) -> list[list[Row]]:
    lanes: list[list[Row]] = []
    for span in spans:
        for lane in lanes:
            if not lane[-1]["in_place"] and lane[-1]["last_seen"] < span["first_seen"]:
                lane.append(span)
                break
        else:
            lanes.append([span])
    return lanes


def _edges(lane: list[Row], start: datetime, length: timedelta) -> list[tuple[float, float]]:
    """However short a span is, its bar can be seen, and covers no other."""
    edges: list[tuple[float, float]] = []
    limit = 100.0
    for place, span in reversed(list(enumerate(lane))):
        first, last = (100 * ((_time(span, c) - start) / length) for c in _ENDS)
        left = min(max(first, place * _MIN_PERCENT), limit - _MIN_PERCENT)
        edges.insert(0, (left, min(max(last, left + _MIN_PERCENT), limit)))
        limit = left
    return edges


def _time(span: Row, column: str) -> datetime:
    return datetime.fromisoformat(span[column])
