"""One behavior: its model now, its history, and what players run."""

from typing import Any

from inference_events.pages.address import PageError
from inference_events.pages.game import releases_table
from inference_events.pages.page import Page, Table
from inference_events.pages.timeline import timeline
from inference_events.pages.trend import trend

_CURRENT = "[game] model status origin models last_seen"


def behavior(page: Page, name: str) -> tuple[str, dict[str, Any]]:
    # What it runs now does not depend on the platform or the time that one looks at.
    whole, page = page.of_whole_game().about(behavior=name), page.about(behavior=name)
    current, problems = whole.rows("behaviors"), whole.table("problems", size=5)
    known = current or problems.rows or whole.rows("releases") or whole.rows("runs")
    if not known:
        where = "this game" if page.filters.game else "the store"
        raise PageError(404, f"There is no behavior `{name}` in {where}. Search for it.")
    spans = page.rows("history")
    in_place = {row["model_hash"]: row for row in whole.rows("history") if row["in_place"]}
    return page.cells.of(known[0], "behavior").title, {
        "behavior": known[0],
        "current": whole.table("behaviors", current, columns=_CURRENT),
        "in_place": list(in_place.values()),
        "problems": problems,
        "timeline": timeline(spans),
        "history": page.table("history", spans[::-1], size=10),
        "trend": trend(page, "model"),
        "adoption": adoption(page),
        "releases": releases_table(page, without="behavior"),
    }


def adoption(page: Page) -> Table:
    # The report has the oldest release first, and its most used model first.
    rows = page.rows("adoption")
    order = {key: n for n, key in enumerate((row["game_hash"], row["release"]) for row in rows)}
    newest_first = sorted(rows, key=lambda row: -order[row["game_hash"], row["release"]])
    return page.table("adoption", newest_first, without=page.filters.behavior and "behavior")
