"""`report --html`: the main parts of the pages, as one file that holds all it needs."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from inference_events.event_store import EventStore
from inference_events.export.files import export_file
from inference_events.pages import behavior, game, overview, problems, rewards, timeline
from inference_events.pages.answers import Answers
from inference_events.pages.page import Page
from inference_events.reports import display, inventory, specs
from inference_events.reports.display import Row
from inference_events.reports.names import Names
from inference_events.reports.request import Goals, Request
from inference_events.reports.search import behaviors_by_model, with_all_names
from inference_events.store.filters import Filters

MAX_MODELS = 500
MAX_PROBLEMS = 100
MAX_UNUSED = 50

_MAX_GAMES = 5
_MAX_SPECS = 20


def write_dashboard(store: EventStore, request: Request, path: Path, names: Names) -> None:
    """Write the page. After a failure the file is as it was before."""
    export_file(store, request.filters, partial(_write, names, request.goals), path)


def _write(
    names: Names, goals: tuple[Goals, ...], store: EventStore, filters: Filters, file: BinaryIO
) -> int:
    page = Page(Answers(store, names.with_files_of(store), goals), filters)
    released = [row for row in page.rows("games") if row["releases"]][:_MAX_GAMES]
    content = {
        **overview.parts(page, (*overview.SPLITS, "runtime")),
        "filters": _described(filters),
        "matrices": [(row, game.matrix(page, row["game_hash"])) for row in released],
        "timeline": timeline.timeline(page.rows("history")),
        "adoption": behavior.adoption(page),
        "runs": rewards.of_checkpoints(page),
        "problems": page.table("problems", size=MAX_PROBLEMS),
        "unused": problems.unused(page, MAX_UNUSED),
        **_models(page),
    }
    return file.write(page.render("dashboard.html", "Inference events", content).encode("utf-8"))


def _models(page: Page) -> dict[str, Any]:
    columns = "model status behavior_names other_names uses weights last_day specs"
    table = page.table("models", columns=columns, size=MAX_MODELS)
    names = page.answers.names
    used_by = behaviors_by_model(page.rows(inventory.model_behaviors), names)
    rows = with_all_names(table.rows, used_by, names)
    facts = {row["model_hash"]: row for row in page.rows(specs.facts)}
    spec_ids = {facts[row["model_hash"]]["spec_id"] for row in rows} - {None}
    items: dict[int, list[Row]] = defaultdict(list)
    for item in page.answers.rows(partial(specs.specs, spec_ids)) if spec_ids else ():
        items[item["spec_id"]].append(item)
    return {
        "models": replace(table, rows=rows),
        "facts": facts,
        "specs": items,
        "max_specs": _MAX_SPECS,
    }


def _described(filters: Filters) -> list[str]:
    since, before = map(display.minute, filters.times)
    given = {
        "since": since,
        "before": before,
        "game": filters.game,
        "release": filters.release,
        "platform": filters.platform,
        "device": filters.device,
        "behavior": filters.behavior,
        "model": display.short_hash(filters.model),
        "origin": filters.origin,
    }
    described = [f"{name} {value}" for name, value in given.items() if value]
    return described + [f"{key}={value}" for key, value in filters.labels.items()]
