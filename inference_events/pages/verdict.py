"""Whether a release is all right. Nothing is called so unless players' sessions show it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inference_events.pages.cells import Cell
from inference_events.pages.links import part_of
from inference_events.pages.page import Page
from inference_events.pages.problems import in_short
from inference_events.reports.display import Row, many, minute
from inference_events.reports.health.changes import ENOUGH_SESSIONS
from inference_events.reports.health.comparison import FAILURE_RATE
from inference_events.reports.health.problems import FAILING_SHARE, SLOW_SHARE
from inference_events.reports.health.rollout import Release
from inference_events.store.streams.figures import LATENCY, OUTCOME

# The problem that says the same as a doubt about each measure.
_CODES = {FAILURE_RATE: "model-failing", LATENCY: "model-slow"}


class Verdict(NamedTuple):
    """`basis` says what it rests on. `doubts` are no problems yet, and `gaps` were not judged."""

    tag: Cell
    basis: str
    doubts: list[Cell]
    gaps: list[str]


def judge(
    page: Page,
    release: Release,
    before: Release | None,
    behaviors: Sequence[Row],
    problems: Sequence[Row],
) -> Verdict:
    """`behaviors` are those of a `Card`."""
    measured = [row for row in behaviors if row["played"] and row["played"].health]
    doubts = [doubt for row in measured for doubt in _doubts(page, row, release, before, problems)]
    sessions = max((row["played"].health["sessions"] for row in measured), default=0)
    is_mismatch = any(held["verdict"] == "mismatch" for row in behaviors for held in row["held"])
    if is_mismatch or any(row["severity"] == "error" for row in problems):
        tag = Cell("Not all right", tone="bad")
    elif problems or doubts:
        tag = Cell("Needs a look", tone="doubt")
    elif sessions >= ENOUGH_SESSIONS:
        tag = Cell("No problem found", tone="good")
    else:
        tag = Cell("Too early to tell" if measured else "Not known", tone="plain")
    basis = _basis(page, release, sessions)
    if measured and tag.tone == "plain":
        basis += f" It takes {ENOUGH_SESSIONS} sessions to call a release all right."
    gaps = list(_gaps(page, behaviors, before)) if measured else []
    return Verdict(tag, basis, doubts, gaps)


def _basis(page: Page, release: Release, sessions: int) -> str:
    if not release.is_measured:
        if release.setups:
            return "Its players send no summaries, so nothing says whether it works for them."
        return "No player has run it yet, so nothing says whether it works for them."
    if not sessions:
        return f"It has summaries, but the filters hide them all: {page.scope}."
    last = minute(max(setup.last_seen for setup in release.setups if setup.days))
    scope = f"only {page.scope}" if page.chosen.keys() - {"game"} else "all its sessions"
    return f"The figures cover {scope}. The latest summary is from {last}."


def _doubts(
    page: Page, row: Row, release: Release, before: Release | None, problems: Sequence[Row]
) -> Iterator[Cell]:
    """Past a limit, but by too few sessions or too long ago for a problem, or simply worse."""
    cells, health = page.cells, row["played"].health
    name = cells.of(row, "behavior").title
    own = [problem for problem in problems if problem["behavior_hash"] == row["behavior_hash"]]
    said = {OUTCOME + p["outcome"] for p in own if "outcome" in p}
    said |= {measure for measure, code in _CODES.items() if any(p["code"] == code for p in own)}
    limits = {
        FAILURE_RATE: ("failed_sessions", "sessions", FAILING_SHARE, "failed"),
        LATENCY: ("slow_sessions", "timed_sessions", SLOW_SHARE, "went over its budget"),
    }
    for measure, (some, every, limit, did) in limits.items():
        if measure not in said and (health[some] or 0) > limit * health[every]:
            said.add(measure)
            text = f"{name} {did} in {health[some]:,} of {many(health[every], 'session')}"
            yield Cell(text, href=cells.links.behavior(row, "platforms"))
    for item in row["played"].measures:
        if before and item["verdict"] == "worse" and (measure := item["measure"]) not in said:
            was, now = (cells.amount(measure, item[f"{side}_value"]) for side in ("from", "to"))
            what = (
                cells.measure(measure)
                if measure.startswith(OUTCOME)
                else cells.measure(measure).lower()
            )
            text = f"{name} is worse than in {before.name}: {what} went from {was} to {now}"
            yield Cell(text, href=cells.links.release(row, release.name, before.name, part_of(row)))


def _gaps(page: Page, behaviors: Sequence[Row], before: Release | None) -> Iterator[str]:
    lacks: dict[str, list[str]] = {}
    for row in behaviors:
        if row["held"] or row["played"]:
            for words in _lacks(row, before):
                lacks.setdefault(words, []).append(page.cells.of(row, "behavior").title)
    for words, names in lacks.items():
        yield f"{words} for {in_short(sorted(names))}"
    if before is None:
        yield "no release before it to compare with"


def _lacks(row: Row, before: Release | None) -> Iterator[str]:
    if any(held["verdict"] == "unknown" or not held["is_compared"] for held in row["held"]):
        yield "no full check of sizes"
    if not (row["played"] and (health := row["played"].health)):
        yield "no summaries"
        return
    if health["sessions"] < ENOUGH_SESSIONS:
        yield f"under {ENOUGH_SESSIONS} sessions"
    if not health["timed_sessions"]:
        yield "no times"
    elif health["latency_budget_ms"] is None:
        yield "no time budget in the settings"
    outcomes = [item for item in row["played"].measures if item["measure"].startswith(OUTCOME)]
    if not health["outcomes"]:
        yield "no outcomes"
    elif before and not any(item["low"] is not None for item in outcomes):
        yield "no earlier outcomes to compare with"
