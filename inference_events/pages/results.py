"""The page of a search."""

from typing import Any

from inference_events.pages.page import Page
from inference_events.reports import inventory
from inference_events.reports.display import Row
from inference_events.reports.inventory import modelless_behaviors
from inference_events.reports.search import Search, behaviors_by_model, with_all_names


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
        "modelless": page.table(
            "modelless", wanted.behaviors(page.rows(modelless_behaviors)), columns="behavior game"
        ),
        "models": page.table("models", found_models(page, wanted), columns=columns),
    }


def found_models(page: Page, wanted: Search) -> list[Row]:
    used_by = behaviors_by_model(page.rows(inventory.model_behaviors), wanted.names)
    return with_all_names(wanted.models(page.rows("models"), used_by), used_by, wanted.names)
