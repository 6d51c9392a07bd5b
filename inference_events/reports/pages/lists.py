"""The pages that are mostly lists: behaviors, models, problems and the search."""

from functools import partial
from typing import Any

from sqlalchemy import case

from inference_events.reports import field, inventory
from inference_events.reports.display import Row
from inference_events.reports.inventory import modelless_behaviors
from inference_events.reports.pages.overview import hidden_problems
from inference_events.reports.pages.page import ROWS_A_PAGE, Page, Table
from inference_events.reports.request import Request
from inference_events.reports.search import Search, behaviors_by_model, with_all_names
from inference_events.reports.sql import Statement

_BEHAVIORS = "behavior [game] model status models uses last_seen"
_ORDERS = ("uses", "last_seen", "weights")


def behaviors(page: Page) -> tuple[str, dict[str, Any]]:
    return "Behaviors", {
        "behaviors": page.table("behaviors", _BEHAVIORS, size=50),
        "modelless": page.table("modelless", "behavior game", page.rows(modelless_behaviors)),
    }


def models(page: Page) -> tuple[str, dict[str, Any]]:
    assert page.address
    order = page.address.choice("sort", _ORDERS)
    asked = page.question(partial(sorted_models, order))
    table = page.table("models", "model status behavior uses weights last_seen", asked, size=50)
    return "Models", {"models": table, "order": order, "orders": _ORDERS}


def sorted_models(order: str, request: Request) -> Statement:
    statement = inventory.models(request)
    row = statement.selected_columns
    first = {
        "uses": (),
        "last_seen": (row.last_seen.desc(),),
        "last_used": (case((row.uses > 0, 0), else_=1), row.last_seen.desc()),
        "weights": (row.weight_size_bytes.desc().nulls_last(),),
    }[order]
    return statement.order_by(None).order_by(*first, row.model_hash) if first else statement


def problems(page: Page) -> tuple[str, dict[str, Any]]:
    figures = page.rows("overview")[0]
    return "Problems", {
        "figures": figures,
        "problems": page.table("problems", ""),
        "hidden_problems": hidden_problems(page, figures["problems"]),
        "unused": unused(page.about_only(game=page.filters.game), ROWS_A_PAGE),
    }


def unused(page: Page, size: int) -> tuple[Table, int]:
    """The files, and how many of them are in doubt."""
    played = {row["model_hash"] for row in page.about_only().rows(field.played_models)}
    rows = [{**row, "doubt": _doubt(row, played)} for row in page.rows("unused")]
    doubted = sum(row["doubt"] is not None for row in rows)
    columns = "model location game file_size" + " doubt" * bool(doubted)
    return page.table("unused", columns, rows, size=size), doubted


def _doubt(file: Row, played: set[str]) -> str | None:
    if not file["is_certain"]:
        return "A file of its project cannot be read, and may refer to it."
    return "A running game has used this model." if file["model_hash"] in played else None


def search(page: Page) -> tuple[str, dict[str, Any]]:
    assert page.address
    if (text := page.address.get("q")) is None:
        return "Search", {"text": None}
    models = found_models(page, text)
    wanted = Search(text, page.answers.names, page.filters.privacy)
    page.cells.names = wanted.names
    columns = "model behavior_names other_names status uses"
    return f"Search for {text}", {
        "text": text,
        "behaviors": page.table("behaviors", _BEHAVIORS, wanted.behaviors(page.rows("behaviors"))),
        "modelless": page.table(
            "modelless", "behavior game", wanted.behaviors(page.rows(modelless_behaviors))
        ),
        "models": page.table("models", columns, models),
    }


def found_models(page: Page, text: str) -> list[Row]:
    wanted = Search(text, page.answers.names, page.filters.privacy)
    used_by = behaviors_by_model(page.rows(inventory.model_behaviors), wanted.names)
    return with_all_names(wanted.models(page.rows("models"), used_by), used_by, wanted.names)
