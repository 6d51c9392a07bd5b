"""What is wrong, and the files that nothing uses."""

from typing import Any

from inference_events.pages.page import ROWS_A_PAGE, Page, Table
from inference_events.reports import adoption
from inference_events.reports.display import Row


def problems(page: Page) -> tuple[str, dict[str, Any]]:
    return "Problems", {
        "figures": page.rows("overview")[0],
        "problems": page.table("problems"),
        "hidden_problems": hidden_problems(page),
        "unused": unused(page.of_whole_game(), ROWS_A_PAGE),
    }


def unused(page: Page, size: int) -> tuple[Table, int]:
    """The files, and how many of them are in doubt."""
    played = {row["model_hash"] for row in page.answers.rows(adoption.played_models)}
    rows = [{**row, "doubt": _doubt(row, played)} for row in page.rows("unused")]
    doubted = sum(row["doubt"] is not None for row in rows)
    return page.table("unused", rows, without=None if doubted else "doubt", size=size), doubted


def _doubt(file: Row, played: set[str]) -> str | None:
    if not file["is_certain"]:
        return "A file of its project cannot be read, and may refer to it."
    return "A running game has used this model." if file["model_hash"] in played else None


def hidden_problems(page: Page) -> int:
    """A filter on the platform or the time must not make a broken game look well."""
    whole = page.of_whole_game()
    if whole.filters == page.filters:
        return 0
    return max(0, len(whole.rows("problems")) - len(page.rows("problems")))
