"""The first page: what needs attention, and then use over time."""

from dataclasses import replace
from typing import Any

from inference_events.pages.page import Page, Table
from inference_events.pages.problems import hidden_problems
from inference_events.pages.trend import trend
from inference_events.reports import usage
from inference_events.reports.display import Row
from inference_events.reports.request import Period

SPLITS = ("device", "platform", "release", "model")

_PROBLEMS_READ = 1000
_PROBLEMS_SHOWN = 4
_VALUES_SHOWN = 6


def overview(page: Page) -> tuple[str, dict[str, Any]]:
    return "Overview", parts(page, SPLITS) | {
        "problems": _one_of_each_kind(page),
        "hidden_problems": hidden_problems(page),
    }


def _one_of_each_kind(page: Page) -> Table:
    """Six missing models must not push out the one warning about what players run."""
    table = page.table("problems", size=_PROBLEMS_READ)
    firsts: dict[tuple[str, str], Row] = {}
    for row in table.rows:
        firsts.setdefault((row["severity"], row["code"]), row)
    return replace(table, rows=list(firsts.values())[:_PROBLEMS_SHOWN])


def parts(page: Page, splits: tuple[str, ...]) -> dict[str, Any]:
    split = page.address.choice("by", SPLITS) if page.address else SPLITS[0]
    questions = {by: page.question(usage.uses, by=(by,), per=Period.TOTAL) for by in splits}
    return {
        "figures": page.rows("overview")[0],
        "trend": trend(page, split),
        "splits": [page.table(by, asked, size=_VALUES_SHOWN) for by, asked in questions.items()],
    }
