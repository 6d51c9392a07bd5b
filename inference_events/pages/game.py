"""The games, and one game's behaviors against its releases."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from inference_events.pages import comparison, lists, overview
from inference_events.pages.page import Page, Table
from inference_events.pages.players import all_rollouts
from inference_events.reports import releases
from inference_events.reports.display import Row

_RELEASES_SHOWN = 5


@dataclass(frozen=True)
class Matrix:
    """`held` and `changes` are by behavior and release. `table` has the rows of `releases`."""

    releases: Table
    behaviors: Table
    held: dict[tuple[str, str], list[Row]]
    changes: dict[tuple[str, str], list[Row]]
    table: Table


def games(page: Page) -> tuple[str, str, dict[str, Any]]:
    """The template too, since this is also the page of one game, and of two of its releases."""
    assert page.address
    if not (chosen := page.outline.game(page.filters)):
        return "games", "Games", {"games": page.table("games", ask=lists.all_games)}
    found, rollout = page.outline.games[chosen], all_rollouts(page).get(chosen)
    if page.address.get("from") or page.address.get("to"):
        return "two_releases", *comparison.releases(page, rollout)
    known = [item for item in rollout.releases if item.name][::-1] if rollout else []
    content = overview.parts(page) | {
        "game": found,
        "known": known,
        "before": rollout.before(known[0]) if rollout and known else None,
        "matrix": matrix(page.at_any_time(), chosen),
        "has_stored": bool(page.outline.within(chosen).stored),
        "behaviors": page.table("behaviors"),
    }
    return "game", page.cells.of(found, "game").title, content


def matrix(page: Page, game_hash: str) -> Matrix | None:
    """A change is against the release before, even where the filters leave that one out."""
    page = page.in_game(game_hash)
    rows = page.rows(releases.releases)
    table = page.table("releases", rows, whole=page.question("releases"))
    if not rows:
        return None
    newest_first = list({row["release"]: row for row in rows}.values())[::-1]
    shown = page.table("columns", newest_first, size=_RELEASES_SHOWN)
    stored = [row["release"] for row in page.outline.within(game_hash).stored]
    before = {new: old for old, new in pairwise(stored)}
    held, changes, behaviors = defaultdict(list), defaultdict(list), {}
    names = [row["release"] for row in shown.rows]
    for row in rows:
        if row["release"] in names and row["behavior_hash"]:
            held[row["behavior_hash"], row["release"]].append(row)
            behaviors[row["behavior_hash"]] = row
    for name in filter(before.__contains__, names):
        for row in page.rows(releases.changes, compared=(before[name], name)):
            changes[row["behavior_hash"], name].append(row)
            behaviors[row["behavior_hash"]] = row
    in_order = sorted(behaviors.values(), key=lambda row: page.cells.of(row, "behavior").title)
    listed = page.table("matrix", in_order, size=50)
    return Matrix(shown, listed, held, changes, table)


def releases_table(page: Page, without: str) -> Table:
    """For the page of one behavior or one model, the newest first."""
    return page.at_any_time().table(
        "releases", ask=lambda page: page.rows(releases.releases)[::-1], without=without, size=10
    )
