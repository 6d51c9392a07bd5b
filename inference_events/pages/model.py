"""One model: what it is, where it lies and shipped, what trained it, and how another differs."""

from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple

from inference_events.checks.diff.display import ANSWERS, RELATIONS, as_text
from inference_events.files.folders import MODEL_SUFFIXES
from inference_events.pages import game, lists, rewards
from inference_events.pages.address import PageError, model_prefix
from inference_events.pages.page import Page, Table
from inference_events.records.errors import InputError
from inference_events.reports import inventory, specs
from inference_events.reports.display import MATCHES, Row, runs_in, settings
from inference_events.reports.search import Search

_MAX_RUNS = 5
_MAX_OFFERED = 6


class Run(NamedTuple):
    """`row` is of `lineage`, and `doubt` says how the model was matched, unless that is certain."""

    row: Row
    doubt: str | None
    curve: rewards.Curve | None
    points: Table
    settings: Table


def model(page: Page, prefix: str) -> tuple[str, dict[str, Any]]:
    names = page.answers.names
    if PurePath(prefix).suffix.lower() in MODEL_SUFFIXES:
        named = [key for key in names.files if prefix in names.of_files(key)]
        prefix = named[0] if len(named) == 1 else prefix
    lineages = page.about_only(model=model_prefix(prefix)).rows("lineage")
    model_hash = _whole_hash(model_prefix(prefix), {row["model_hash"] for row in lineages})
    whole, page = page.about_only(model=model_hash), page.about(model=model_hash)
    facts = _own(whole.rows(specs.facts), model_hash)
    origins = [row for row in lineages if row["model_hash"] == model_hash]
    trained = runs_in(origins)[:_MAX_RUNS]
    spec_id = facts["spec_id"] if facts else None
    items = page.answers.rows(partial(specs.specs, [spec_id])) if spec_id is not None else []
    behaviors = whole.rows(inventory.model_behaviors)
    return page.cells.model(model_hash).title, {
        "model_hash": model_hash,
        "summary": _own(whole.rows("models"), model_hash),
        "counted": _own(page.rows("models"), model_hash),
        "behaviors": behaviors,
        "facts": facts,
        "specs": page.table("specs", items, size=50),
        "files": whole.table("files", size=10),
        "releases": game.releases_table(page, without="model"),
        "runs": [_run(page, number, row) for number, row in enumerate(trained, 1)],
        "offered": _offered(page, model_hash, behaviors, trained),
        "comparison": _comparison(page, origins[0]),
    }


def _own(rows: list[Row], model_hash: str) -> Row | None:
    return next((row for row in rows if row["model_hash"] == model_hash), None)


def _whole_hash(prefix: str, found: set[str]) -> str:
    if prefix in found:
        return prefix
    if len(found) == 1:
        return found.pop()
    if found:
        raise PageError(404, f"{len(found):,} models start with `{prefix}`. Give more digits.")
    raise PageError(404, f"No one model is called `{prefix}`. Search for it.")


def _run(page: Page, number: int, row: Row) -> Run:
    found = rewards.points_of(page, row)
    stated = [{"setting": key, "value": value} for key, value in settings(row)]
    return Run(
        row,
        MATCHES.get(row["matched_by"]),
        rewards.curve(found, [row]),
        page.table(f"rewards{number}", found),
        page.table(f"settings{number}", stated, columns="setting value", size=200),
    )


def _offered(page: Page, model_hash: str, behaviors: list[Row], runs: list[Row]) -> list[str]:
    """Models worth comparing it with: its run's best, and the latest of its behavior."""
    hashes = [row["best_model_hash"] for row in runs]
    for row in behaviors[:1]:
        related = page.about_only(behavior=row["behavior_hash"], game=row["game_hash"])
        latest = related.question(partial(lists.sorted_models, "last_used"))
        hashes += (item["model_hash"] for item in page.answers.part(latest, 0, _MAX_OFFERED)[0])
    return [item for item in dict.fromkeys(hashes) if item and item != model_hash]


def _training(page: Page, row: Row) -> dict[str, str]:
    return {key: page.cells.of(row, key).title or "not known" for key in ("run", "step", "reward")}


def _comparison(page: Page, own: Row) -> dict[str, Any] | None:
    """As `diff OTHER THIS` has it, from what the store knows of the two. `own` is of `lineage`."""
    assert page.address
    model_hash = own["model_hash"]
    if (asked := page.address.get("with")) is None:
        return None
    whole = page.about_only()
    found = whole.about(model=model_prefix(asked)).rows(specs.facts)
    if len(found) != 1:
        found = lists.found_models(whole, Search(asked, page.answers.names, page.filters.privacy))
    others = [row["model_hash"] for row in found]
    if len(others) > 1 and model_hash in others:
        others.remove(model_hash)
    if len(others) != 1:
        return {"asked": asked, "other": None, "candidates": others[:20], "found": len(others)}
    from inference_events.checks.diff.compare import compare
    from inference_events.checks.diff.sides import from_store

    try:
        result = compare(*(from_store(page.answers.store, key) for key in (others[0], model_hash)))
    except InputError as error:
        unknown = page.cells.model(error.path).title
        return {"asked": asked, "other": others[0], "error": f"{unknown} {error.detail()}"}
    rows = [
        {"field": item["field"].replace("_", " "), "a": as_text(item["a"]), "b": as_text(item["b"])}
        for item in result["differences"]
    ] + [
        {"field": f"operator {item['operator']}", "a": as_text(item["a"]), "b": as_text(item["b"])}
        for item in result["operators"] or ()
    ]
    old = _training(page, whole.about(model=others[0]).rows("lineage")[0])
    new = _training(page, own)
    rows[:0] = ({"field": key, "a": old[key], "b": new[key]} for key in old if old[key] != new[key])
    return {
        "asked": asked,
        "other": others[0],
        "error": None,
        "relation": RELATIONS[result["verdict"]],
        "answer": ANSWERS[result["can_replace"]],
        "objections": result["objections"],
        "table": page.table("differences", rows, columns="field a b", size=100),
    }
