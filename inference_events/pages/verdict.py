"""Whether a release is all right. Nothing is called so unless players' sessions show it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inference_events.pages.cells import Cell
from inference_events.pages.page import Page
from inference_events.pages.problems import in_short
from inference_events.reports.display import Row, many, minute
from inference_events.reports.health.changes import ENOUGH_SESSIONS
from inference_events.reports.health.comparison import FAILURE_RATE
from inference_events.reports.health.played import Played
from inference_events.reports.health.problems import FAILING_SHARE, SLOW_SHARE
from inference_events.reports.health.rollout import Release
from inference_events.reports.health.statistics import exceeds
from inference_events.store.streams.figures import LATENCY, OUTCOME


class _Limit(NamedTuple):
    """`some` and `every` are columns of `health`, and `code` is the problem that says the same."""

    some: str
    every: str
    share: float
    code: str
    words: str


_LIMITS = {
    FAILURE_RATE: _Limit("failed_sessions", "sessions", FAILING_SHARE, "model-failing", "failed"),
    LATENCY: _Limit(
        "slow_sessions", "timed_sessions", SLOW_SHARE, "model-slow", "went over its budget"
    ),
}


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
    sessions = max((row["played"].summarised for row in measured), default=0)
    is_mismatch = any(held["verdict"] == "mismatch" for row in behaviors for held in row["held"])
    if is_mismatch or any(row["severity"] == "error" for row in problems):
        tag = Cell("Not all right", tone="bad")
    elif problems or doubts:
        tag = Cell("Needs a look", tone="doubt")
    elif sessions >= ENOUGH_SESSIONS:
        tag = Cell("No problem found", tone="good")
    else:
        tag = Cell("Too early to tell" if measured else "Not known", tone="plain")
    basis = _basis(page, release, bool(measured))
    if measured and tag.tone == "plain":
        basis += f" It takes {ENOUGH_SESSIONS} sessions with summaries to call a release all right."
    gaps = list(_gaps(page, behaviors, before)) if measured else []
    return Verdict(tag, basis, doubts, gaps)


def _basis(page: Page, release: Release, has_figures: bool) -> str:
    if not release.is_measured:
        if release.setups:
            return "Its players send no summaries, so nothing says whether it works for them."
        return "No player has run it yet, so nothing says whether it works for them."
    if not has_figures:
        return f"It has summaries, but the filters hide them all: {page.scope}."
    last = minute(max(setup.last_seen for setup in release.setups if setup.days))
    scope = f"only {page.scope}" if page.chosen.keys() - {"game"} else "all its sessions"
    return f"The figures cover {scope}. The latest summary or failure is from {last}."


def _doubts(
    page: Page, row: Row, release: Release, before: Release | None, problems: Sequence[Row]
) -> Iterator[Cell]:
    """Past a limit, but by too few sessions or too long ago for a problem, or simply worse."""
    cells, played = page.cells, row["played"]
    name, figures = cells.of(row, "behavior").title, cells.links.figures(row, release.name)
    own = [problem for problem in problems if problem["behavior_hash"] == row["behavior_hash"]]
    codes = {problem["code"] for problem in own}
    said = {OUTCOME + problem["outcome"] for problem in own if "outcome" in problem}
    for measure, limit in _LIMITS.items():
        if limit.code in codes:
            said.add(measure)
        elif past := _past(limit, played):
            said.add(measure)
            yield Cell(f"{name} {past}", href=figures)
    for item in played.measures:
        if before and item["verdict"] == "worse" and (measure := item["measure"]) not in said:
            was, now = (cells.amount(measure, item[f"{side}_value"]) for side in ("from", "to"))
            text = (
                f"{name} is worse than in {before.name}. {cells.measure(measure)}: {now}, was {was}"
            )
            yield Cell(
                text,
                href=cells.links.release(row, release.name, before.name, cells.links.part_of(row)),
            )
    held = {item["model_hash"] for item in row["held"]}
    if release.stored and "model-not-in-release" not in codes and page.filters.platform != "editor":
        for model in [key for key in played.models if key not in held][:1]:
            text = f"{name} runs {cells.model(model).title}, which the stored release does not have"
            yield Cell(text, href=cells.links.model(model))


def _past(limit: _Limit, played: Played) -> str | None:
    """One platform of many would be past it by chance, so there it must be clearly so."""
    for platform, health in (*played.platforms.items(), (None, played.health)):
        assert health
        some, every = health[limit.some] or 0, health[limit.every]
        if some > limit.share * every and (
            health is played.health or exceeds(some, every, limit.share)
        ):
            where = f" on {platform}" if platform else ""
            return f"{limit.words} in {some:,} of {many(every, 'session')}{where}"
    return None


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
    if row["played"].summarised < ENOUGH_SESSIONS:
        yield f"under {ENOUGH_SESSIONS} sessions with summaries"
    if uncompared := row["played"].uncompared:
        yield "nothing earlier on " + in_short([name or "no platform" for name in uncompared])
    if not health["timed_sessions"]:
        yield "no times"
    elif health["latency_budget_ms"] is None:
        yield "no time budget in the settings"
    outcomes = [item for item in row["played"].measures if item["measure"].startswith(OUTCOME)]
    if not health["outcomes"]:
        yield "no outcomes"
    elif before and not any(item["low"] is not None for item in outcomes):
        yield "no earlier outcomes to compare with"
