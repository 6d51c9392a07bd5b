"""The behaviors and the models: all of them, or those that a search finds."""

from functools import partial
from typing import Any

from sqlalchemy import case

from inference_events.pages.page import Page, Table
from inference_events.reports import inventory
from inference_events.reports.display import Row
from inference_events.reports.request import Request
from inference_events.reports.search import Search, behaviors_by_model, with_all_names
from inference_events.reports.sql import Statement

_ORDERS = ("uses", "last_seen", "weights")


def behaviors(page: Page) -> tuple[str, dict[str, Any]]:
    return "Behaviors", {
        "behaviors": page.table("behaviors", size=50),
        "modelless": _modelless(page, page.rows(inventory.modelless_behaviors)),
    }


def models(page: Page) -> tuple[str, dict[str, Any]]:
    assert page.address
    order = page.address.choice("sort", _ORDERS)
    asked = page.question(partial(sorted_models, order))
    table = page.table("models", asked, size=50)
    return "Models", {"models": table, "order": order, "orders": _ORDERS}


def search(page: Page) -> tuple[str, dict[str, Any]]:
    assert page.address
    if (text := page.address.get("q")) is None:
        return "Search", {"text": None}
    wanted = Search(text, page.answers.names, page.filters.privacy)
    page.cells.names = wanted.names
    columns = "model behavior_names other_names status uses"
    return f"Search for {text}", {
        "text": text,
        "behaviors": page.table("behaviors", wanted.behaviors(page.rows("behaviors"))),
        "modelless": _modelless(page, wanted.behaviors(page.rows(inventory.modelless_behaviors))),
        "models": page.table("models", found_models(page, wanted), columns=columns),
    }


def _modelless(page: Page, rows: list[Row]) -> Table:
    return page.table("modelless", rows, columns="behavior game")


def found_models(page: Page, wanted: Search) -> list[Row]:
    used_by = behaviors_by_model(page.rows(inventory.model_behaviors), wanted.names)
    return with_all_names(wanted.models(page.rows("models"), used_by), used_by, wanted.names)


def sorted_models(order: str, request: Request) -> Statement:
    statement = inventory.models(request)
    row = statement.selected_columns
    first = {
        "uses": (),
        "last_seen": (row.last_seen.desc(),),
        # A model that only players have named has no weights, and cannot be compared.
        "last_used": (
            case((row.weight_size_bytes.is_(None), 2), (row.uses > 0, 0), else_=1),
            row.last_seen.desc(),
        ),
        "weights": (row.weight_size_bytes.desc().nulls_last(),),
    }[order]
    return statement.order_by(None).order_by(*first, row.model_hash) if first else statement
