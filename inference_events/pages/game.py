"""The games, and one game's behaviors against its releases."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from inference_events.pages.address import PageError, in_address
from inference_events.pages.page import Page, Table
from inference_events.reports import releases
from inference_events.reports.display import Row
from inference_events.store.filters import spellings_of

_RELEASES_SHOWN = 5


@dataclass(frozen=True)
class Matrix:
    """`held` and `changes` are by behavior and release. `table` has the rows of `releases`."""

    releases: Table
    behaviors: Table
    held: dict[tuple[str, str], list[Row]]
    changes: dict[tuple[str, str], list[Row]]
    table: Table


def games(page: Page) -> tuple[str, dict[str, Any]]:
    """With a game as a filter, this is that game's page."""
    if page.filters.game is None:
        return "Games", {"game": None, "games": page.table("games")}
    found = page.rows("games") or [
        {**row, "behaviors": 0, "models": 0, "events": 0, "uses": 0}  # The filters leave none.
        for row in page.of_whole_game().rows("games")
    ]
    if len(found) != 1:
        raise PageError(404, f"No one game is called `{page.filters.game}`. Choose one of Games.")
    [game] = found
    label = page.cells.of(game, "game")
    return label.title, {
        "game": game,
        "problems": page.of_whole_game().table("problems", size=3),
        "matrix": matrix(page.at_any_time(), game["game_hash"]),
        "behaviors": page.table("behaviors"),
        **_side_by_side(page),
    }


def matrix(page: Page, game_hash: str) -> Matrix | None:
    """A change is against the release before, even where the filters leave that one out."""
    if page.filters.game is None:
        page = page.about(game=in_address(game_hash))
    rows = page.rows("releases")
    table = page.table("releases", rows)
    if not rows:
        return None
    newest_first = list({row["release"]: row for row in rows}.values())[::-1]
    shown = page.table("columns", newest_first, size=_RELEASES_SHOWN)
    before = {new: old for old, new in pairwise(_stored(page))}
    held, changes, behaviors = defaultdict(list), defaultdict(list), {}
    names = [row["release"] for row in shown.rows]
    for row in rows:
        if row["release"] in names and row["behavior_hash"]:
            held[row["behavior_hash"], row["release"]].append(row)
            behaviors[row["behavior_hash"]] = row
    for name in filter(before.__contains__, names):
        for row in page.rows("changes", compared=(before[name], name)):
            changes[row["behavior_hash"], name].append(row)
            behaviors[row["behavior_hash"]] = row
    in_order = sorted(behaviors.values(), key=lambda row: page.cells.of(row, "behavior").title)
    listed = page.table("matrix", in_order, size=50)
    return Matrix(shown, listed, held, changes, table)


def releases_table(page: Page, without: str) -> Table:
    """For the page of one behavior or one model, the newest first."""
    rows = page.at_any_time().rows("releases")[::-1]
    return page.table("releases", rows, without=without, size=10)


def _stored(page: Page) -> list[str]:
    return [row["release"] for row in page.rows(releases.stored)]


def _side_by_side(page: Page) -> dict[str, Any]:
    assert page.address
    names = _stored(page)
    if len(names) < 2:
        return {"changes": None}
    filtered = (name for name in spellings_of(page.filters.release or "") if name in names[1:])
    later = _chosen(page.address.get("to"), names) or next(filtered, names[-1])
    earlier = _chosen(page.address.get("from"), names) or names[max(0, names.index(later) - 1)]
    asked = page.question("changes", compared=(earlier, later), with_unchanged=True)
    unread = [row for row in page.rows(releases.stored) if row["unread_files"]]
    return {
        "changes": page.table("changes", asked, size=50),
        "compared": (earlier, later),
        "stored": names[::-1],
        "incomplete": [row["release"] for row in unread if row["release"] in (earlier, later)],
    }


def _chosen(name: str | None, names: list[str]) -> str | None:
    if name is None:
        return None
    if found := next((item for item in (name, *spellings_of(name)) if item in names), None):
        return found
    raise PageError(404, f"This game has no release `{name}`. Its latest is `{names[-1]}`.")
