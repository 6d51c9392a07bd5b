"""The behaviors and the models: all of them, or those that a search finds."""

from typing import Any

from inference_events.pages.page import Page, Table
from inference_events.pages.players import field_setups
from inference_events.pages.sorting import Sorting
from inference_events.records.origins import USE
from inference_events.reports import inventory
from inference_events.reports.catalog import REPORTS
from inference_events.reports.display import Row
from inference_events.reports.search import Search, behaviors_by_model, with_all_names

_ROWS_A_PAGE = 50
_FOUND_GAMES = "game behaviors models releases latest_release last_seen"
_FOUND_MODELS = "model game behavior_names run other_names status reported_uses"


def behaviors(page: Page) -> tuple[str, dict[str, Any]]:
    modelless = _modelless(page, _without_uses(page))
    columns = REPORTS["behaviors"].on_page
    return "Behaviors", _sorted(page, "behaviors", columns) | {"modelless": modelless}


def models(page: Page) -> tuple[str, dict[str, Any]]:
    return "Models", _sorted(page, "models", REPORTS["models"].on_page)


def _sorted(page: Page, report: str, columns: str) -> dict[str, Any]:
    """The store cannot sort by a name that only `--names-from` knows, so that is done here."""
    assert page.address
    sorting = Sorting.of(page.address, columns)
    rows = sorting.apply(page.rows(report), page.cells.names)
    table = _table(page, report, rows, columns, size=_ROWS_A_PAGE, ask=lambda p: p.question(report))
    return {report: table, "sorting": sorting}


def _table(page: Page, name: str, rows: list[Row], columns: str, **options: Any) -> Table:
    without = None if any(row.get("run_hash") for row in rows) else "run"
    table = page.table(name, rows, columns=columns, without=without, **options)
    page.cells.names.expect(table.rows)
    return table


def search(page: Page) -> tuple[str, dict[str, Any]]:
    assert page.address
    if (text := page.address.get("q")) is None:
        return "Search", {"text": None}
    wanted = Search(text, page.cells.names, page.filters.privacy)
    page.cells.names = wanted.names
    pairs = page.rows(inventory.model_behaviors)
    found = wanted.behaviors(page.rows("behaviors"), pairs, page.rows("models"))
    return f"Search for {text}", {
        "text": text,
        "games": page.table("games", _found_games(page, wanted), columns=_FOUND_GAMES),
        "behaviors": page.table("behaviors", found),
        "modelless": _modelless(page, wanted.behaviors(_without_uses(page))),
        "models": _table(page, "models", found_models(page, wanted), _FOUND_MODELS),
    }


def _without_uses(page: Page) -> list[Row]:
    """Those whose agents all lack a model, and those of which games sent only how it went."""
    used = {row["behavior_hash"] for row in page.outline.setups if row["kind"] == USE}
    rows = page.rows(inventory.modelless_behaviors)
    if any(row["behavior_hash"] not in used for row in page.outline.measured):
        rows = [*rows, *(s.names for s in field_setups(page) if s.behavior_hash not in used)]
    return list({(row["game_hash"], row["behavior_hash"]): row for row in rows}.values())


def _modelless(page: Page, rows: list[Row]) -> Table:
    return page.table("modelless", rows, columns="behavior game")


def all_games(page: Page) -> list[Row]:
    """With those that have sent only failures or summaries, which `report games` does not count."""
    rows = list(page.rows("games"))
    if page.chosen.keys() - {"game"}:
        return rows
    counted = {row["game_hash"] for row in rows}
    for key, game in page.outline.within(page.game).games.items():
        sent = [row for row in page.outline.measured if row["game_hash"] == key]
        if sent and key not in counted:
            rows.append(_game_of(game, sent))
    return rows


def _game_of(game: Row, setups: list[Row]) -> Row:
    return {
        **{name: game[name] for name in ("game_hash", "game_name")},
        "behaviors": len({row["behavior_hash"] for row in setups}),
        "models": len({row["model_hash"] for row in setups} - {None}),
        **dict.fromkeys(("events", "uses", "releases"), 0),
        "latest_release": None,
        "first_seen": min(row["first_seen"] for row in setups),
        "last_seen": max(row["last_seen"] for row in setups),
    }


def _found_games(page: Page, wanted: Search) -> list[Row]:
    """Games are counted only if one is found."""
    return wanted.games(all_games(page)) if wanted.games(page.outline.games.values()) else []


def found_models(page: Page, wanted: Search) -> list[Row]:
    pairs = page.rows(inventory.model_behaviors)
    found = wanted.models(page.rows("models"), pairs)
    return with_all_names(found, behaviors_by_model(pairs, wanted.names), wanted.names)
