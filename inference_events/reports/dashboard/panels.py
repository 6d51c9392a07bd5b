"""Reports become charts."""

from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from math import ceil

from markupsafe import Markup

from inference_events.reports.dashboard import charts
from inference_events.reports.dashboard.answers import Answers, Cut, cut
from inference_events.reports.display import Row
from inference_events.reports.request import Period

_MAX_BARS = 120
_MAX_SHARES = 5
_MAX_RUNS = 9
_MAX_POINTS = 150
_SIZE_CLASSES = {
    "<10 kB": 0,
    "<100 kB": 10**4,
    "<1 MB": 10**5,
    "<10 MB": 10**6,
    "larger": 10**7,
}


@dataclass(frozen=True)
class Usage:
    """Two charts, since one that is scaled to a phone has text too small to read."""

    period: str
    wide: Markup
    narrow: Markup


@dataclass(frozen=True)
class Shares:
    chart: Markup
    parts: list[tuple[str, int]]
    total: int


@dataclass(frozen=True)
class Run:
    last: Row
    checkpoints: int
    used: list[Row]
    chart: Markup


def usage(answers: Answers) -> Usage | None:
    days = {date.fromisoformat(row["day"]).toordinal(): row for row in answers.rows("usage")}
    if not days:
        return None
    last = max(days)
    first = max(1, min(*days, last - 13))  # A lone bar would fill the chart.
    length = last - first + 1
    step = 1 if length <= _MAX_BARS else 7 * ceil(length / _MAX_BARS / 7)
    labels = [date.fromordinal(day).isoformat() for day in range(first, last + 1, step)]
    uses, others = [0] * len(labels), [0] * len(labels)
    for day, row in days.items():
        uses[(day - first) // step] += row["uses"]
        others[(day - first) // step] += row["events"] - row["uses"]
    return Usage(
        period={1: "day", 7: "week"}.get(step, f"{step // 7} weeks"),
        wide=charts.bars(labels, [uses, others], 1100, 190),
        narrow=charts.bars(labels, [uses, others], 360, 190),
    )


def shares(answers: Answers, dimension: str) -> Shares | None:
    uses: Counter[str] = Counter()
    for row in answers.rows("usage", by=dimension, per=Period.TOTAL):
        words = row[dimension], row.get(f"{dimension}_version")
        uses[" ".join(filter(None, words)) or "unknown"] += row["uses"]
    parts = (+uses).most_common()
    if len(parts) > _MAX_SHARES + 1:
        rest = parts[_MAX_SHARES:]
        parts[_MAX_SHARES:] = [(f"{len(rest):,} others", sum(count for _, count in rest))]
    return Shares(charts.ring([n for _, n in parts]), parts, uses.total()) if parts else None


def sizes(models: list[Row]) -> Markup | None:
    bounds = list(_SIZE_CLASSES.values())
    known = (n for row in models if (n := row["weight_size_bytes"]) is not None)
    classes = Counter(bisect_right(bounds, size) - 1 for size in known)
    counts = [classes[place] for place in range(len(bounds))]
    return charts.bars(list(_SIZE_CLASSES), [counts], 340, 140) if classes else None


def rewards(answers: Answers) -> Cut[Run]:
    """The runs that a project uses come first, and then the newest."""
    runs: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in answers.rows("training"):
        if row["step"] is not None and row["reward"] is not None:
            runs[row["run_hash"], row["behavior_hash"]].append(row)

    def rank(rows: list[Row]) -> tuple[bool, str]:
        return any(row["projects"] for row in rows), max(row["first_seen"] for row in rows)

    shown = cut(sorted(runs.values(), key=rank, reverse=True), _MAX_RUNS)
    return Cut(list(map(_run, shown.items)), shown.total)


def _run(rows: list[Row]) -> Run:
    used = [row for row in rows if row["projects"]]
    chart = charts.curve(_points(rows), _points(used))
    return Run(rows[-1], len(rows), used, chart)


def _points(rows: list[Row]) -> list[charts.Point]:
    thinned = rows[:: -ceil(len(rows) / _MAX_POINTS) or 1]  # From the end, to keep the last.
    return sorted((row["step"], row["reward"]) for row in thinned)
