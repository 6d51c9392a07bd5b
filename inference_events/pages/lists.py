"""All behaviors, and all models."""

from functools import partial
from typing import Any

from sqlalchemy import case

from inference_events.pages.page import Page
from inference_events.reports import inventory
from inference_events.reports.inventory import modelless_behaviors
from inference_events.reports.request import Request
from inference_events.reports.sql import Statement

_ORDERS = ("uses", "last_seen", "weights")


def behaviors(page: Page) -> tuple[str, dict[str, Any]]:
    return "Behaviors", {
        "behaviors": page.table("behaviors", size=50),
        "modelless": page.table(
            "modelless", page.rows(modelless_behaviors), columns="behavior game"
        ),
    }


def models(page: Page) -> tuple[str, dict[str, Any]]:
    assert page.address
    order = page.address.choice("sort", _ORDERS)
    asked = page.question(partial(sorted_models, order))
    table = page.table("models", asked, size=50)
    return "Models", {"models": table, "order": order, "orders": _ORDERS}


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
