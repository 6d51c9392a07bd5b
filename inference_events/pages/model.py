"""One model: what it is, who uses it, how it works for players, and what trained it."""

from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple

from sqlalchemy import case

from inference_events.files.folders import MODEL_SUFFIXES
from inference_events.pages import comparison, curves, game, lists, problems
from inference_events.pages.address import PageError, model_prefix
from inference_events.pages.page import Page, Table
from inference_events.reports import inventory, specs
from inference_events.reports.catalog import REPORTS
from inference_events.reports.display import Row, runs_in, settings
from inference_events.reports.health.health import health
from inference_events.reports.request import Request
from inference_events.reports.search import Search
from inference_events.reports.training_display import NO_RUN, how_matched, training_facts
from inference_events.store.steps import Statement

_MAX_RUNS = 5
_MAX_OFFERED = 6
_HEALTH = "[game] behavior release sessions failed p95_ms slow outcomes"


class Run(NamedTuple):
    """`row` is of `lineage`, and `doubt` says how the model was matched, unless that is certain."""

    row: Row
    doubt: str | None
    facts: list[tuple[str, str]]
    curve: curves.Curve | None
    points: Table
    settings: Table


def model(page: Page, name: str) -> tuple[str, str, dict[str, Any]]:
    """The template too, since `with` makes it the page of two models."""
    assert page.address
    is_file = PurePath(name).suffix.lower() in MODEL_SUFFIXES
    called = page.cells.names.models_called(name) if is_file else []
    prefix = called[0] if len(called) == 1 else model_prefix(name)
    lineages = page.about_only(model=prefix).rows("lineage")
    found = called or _starting(page, prefix, lineages)
    if not found:
        raise PageError(404, f"No model is called `{name}`. Search for it.")
    if len(found) > 1:
        return "candidates", name, {"asked": name, "candidates": _candidates(page, found)}
    [model_hash], others = found, _others(page, found[0])
    if others and len(others) == 1:
        return "two_models", *comparison.models(page, others[0], model_hash)
    whole, page = page.about_only(model=model_hash), page.about(model=model_hash)
    facts = _own(whole.rows(specs.facts), model_hash)
    trained = runs_in(row for row in lineages if row["model_hash"] == model_hash)[:_MAX_RUNS]
    behaviors = whole.rows(inventory.model_behaviors)
    agents = whole.table("agents", whole.rows(specs.agents), size=10)
    spec_ids = sorted({row["spec_id"] for row in agents.rows} - {None})
    items = page.answers.rows(partial(specs.specs, spec_ids)) if spec_ids else []
    own = specs.own_items(page.answers.store, facts) if facts else []
    return (
        "model",
        page.cells.model(model_hash).title,
        {
            "model_hash": model_hash,
            "summary": _own(whole.rows("models"), model_hash),
            "behaviors": behaviors,
            "problems": problems.listed(whole, size=5),
            "facts": facts,
            "specs": whole.table("specs", own, size=50),
            "no_actions": facts and specs.why_no_actions(facts),
            "agents": agents,
            "items": {key: [item for item in items if item["spec_id"] == key] for key in spec_ids},
            "health": page.table("health", ask=_health, columns=_HEALTH, size=10),
            "files": whole.table("files", size=10),
            "releases": game.releases_table(page, without="model"),
            "runs": [_run(page, number, row) for number, row in enumerate(trained, 1)],
            "no_run": NO_RUN,
            "offered": _offered(page, model_hash, behaviors, trained),
            "candidates": None if others is None else _candidates(page, others),
        },
    )


def _starting(page: Page, prefix: str, lineages: list[Row]) -> list[str]:
    """A model that never loaded is known from its failures alone."""
    rows = (*lineages, *page.outline.measured)
    found = {key for row in rows if (key := row["model_hash"] or "").startswith(prefix) and key}
    return [prefix] if prefix in found else sorted(found)


def _candidates(page: Page, hashes: list[str]) -> Table:
    """With what tells them apart."""
    wanted, whole = set(hashes), page.about_only()
    rows = [row for row in whole.rows("models") if row["model_hash"] in wanted] if hashes else []
    return whole.table("candidates", rows, columns=REPORTS["models"].on_page)


def _health(page: Page) -> list[Row]:
    work = partial(health, page.answers.store, page.request(by=("release",)))
    return list(page.answers.remember(("health", repr(page.filters)), work).rows)[::-1]


def _own(rows: list[Row], model_hash: str) -> Row | None:
    return next((row for row in rows if row["model_hash"] == model_hash), None)


def _run(page: Page, number: int, row: Row) -> Run:
    found = curves.points_of(page, row)
    stated = [{"setting": key, "value": value} for key, value in settings(row)]
    row = page.cells.names.filled(row)
    return Run(
        row,
        how_matched(row),
        list(training_facts(row)),
        curves.curve(row, found, [row]),
        page.table(f"scores{number}", found),
        page.table(f"settings{number}", stated, columns="setting value", size=200),
    )


def _offered(page: Page, model_hash: str, behaviors: list[Row], runs: list[Row]) -> list[str]:
    """Models worth comparing it with: its run's best, and the latest of its behavior."""
    hashes = [row["best_model_hash"] for row in runs]
    for row in behaviors[:1]:
        related = page.about_only(behavior=row["behavior_hash"], game=row["game_hash"])
        hashes += (
            item["model_hash"]
            for item in page.answers.part(related.question(_last_used), 0, _MAX_OFFERED)[0]
        )
    return [item for item in dict.fromkeys(hashes) if item and item != model_hash]


def _last_used(request: Request) -> Statement:
    statement = inventory.models(request)
    row = statement.selected_columns
    # A model that only players have named has no weights, and cannot be compared.
    kind = case((row.weight_size_bytes.is_(None), 2), (row.uses > 0, 0), else_=1)
    return statement.order_by(None).order_by(kind, row.last_seen.desc(), row.model_hash)


def _others(page: Page, model_hash: str) -> list[str] | None:
    """The models that `with` may mean."""
    assert page.address
    if (asked := page.address.get("with")) is None:
        return None
    whole, prefix = page.about_only(), model_prefix(asked)
    others = _starting(page, prefix, whole.about(model=prefix).rows("lineage"))
    if len(others) != 1:
        found = lists.found_models(whole, Search(asked, page.cells.names, page.filters.privacy))
        others = [row["model_hash"] for row in found]
    return [key for key in others if key != model_hash or len(others) == 1]
