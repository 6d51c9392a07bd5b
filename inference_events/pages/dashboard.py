"""`report --html`: the main parts of the pages, as one file that holds all it needs."""

from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from inference_events.event_store import EventStore
from inference_events.export.files import export_file
from inference_events.pages import behavior, comparison, curves, game, overview, problems, timeline
from inference_events.pages.answers import Answers
from inference_events.pages.health import health
from inference_events.pages.page import Page
from inference_events.pages.trend import trend
from inference_events.reports import inventory, specs
from inference_events.reports.answers import is_empty
from inference_events.reports.display import Row
from inference_events.reports.health.compare import NO_TRIAL
from inference_events.reports.names import Names
from inference_events.reports.request import Goals, Request
from inference_events.reports.search import behaviors_by_model, with_all_names
from inference_events.store.filters import Filters

MAX_MODELS = 500
MAX_PROBLEMS = 100
MAX_UNUSED = 50

_MAX_GAMES = 5
_MAX_BEHAVIORS = 8
_MAX_SPECS = 20


def write_dashboard(store: EventStore, request: Request, path: Path, names: Names) -> None:
    """Write the page. After a failure the file is as it was before."""
    export_file(store, request.filters, partial(_write, names, request.goals), path)


def _write(
    names: Names, goals: tuple[Goals, ...], store: EventStore, filters: Filters, file: BinaryIO
) -> int:
    page = Page(Answers(store, names.with_files_of(store), goals), filters)
    first = overview.parts(page, _MAX_GAMES)
    cards = first["cards"]
    played = [(row["game_hash"], row["behavior_hash"]) for card in cards for row in card.behaviors]
    healths = (health(page, key, f"-{n}") for n, key in enumerate(dict.fromkeys(played)))
    content = {
        **first,
        "is_empty": is_empty(store),
        "parts": {
            c.id: comparison.parts(page, c.table.rows, f"{c.id}-") for c in cards if c.before
        },
        "no_trial": NO_TRIAL,
        "healths": list(islice(filter(None, healths), _MAX_BEHAVIORS)),
        "max_behaviors": _MAX_BEHAVIORS,
        "trend": trend(page, "release"),
        "matrices": [
            (row, game.matrix(page.at_any_time(), row["game_hash"]))
            for row in first["games"].rows
            if row["game_hash"]
        ],
        "timeline": timeline.timeline(page.rows("history")),
        "adoption": behavior.adoption(page),
        "runs": curves.of_checkpoints(page),
        "problems": problems.listed(
            page, overview.others(first["standing"], cards), size=MAX_PROBLEMS
        ),
        "unused": problems.unused(page.of_whole_game(), MAX_UNUSED),
        **_models(page),
    }
    return file.write(page.render("dashboard.html", "Inference events", content).encode("utf-8"))


def _models(page: Page) -> dict[str, Any]:
    columns = "model status game behavior_names other_names reported_uses weights last_day specs"
    table = page.table("models", columns=columns, size=MAX_MODELS)
    names = page.answers.names
    used_by = behaviors_by_model(page.rows(inventory.model_behaviors), names)
    rows = with_all_names(table.rows, used_by, names)
    facts = {row["model_hash"]: row for row in page.rows(specs.facts)}
    items: dict[object, list[Row]] = {}
    for own in (facts[row["model_hash"]] for row in rows):
        if (key := _spec_key(own)) not in items:
            items[key] = specs.own_items(page.answers.store, own)
    return {
        "models": replace(table, rows=rows),
        "facts": facts,
        "specs": {row["model_hash"]: items[_spec_key(facts[row["model_hash"]])] for row in rows},
        "max_specs": _MAX_SPECS,
    }


def _spec_key(facts: Row) -> object:
    """Hundreds of checkpoints share their specs."""
    return facts["spec_id"] or facts["model_hash"]
