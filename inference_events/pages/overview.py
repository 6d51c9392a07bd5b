"""The first page: each game's latest release, what else is wrong, and then use over time."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

from inference_events.pages import problems, release
from inference_events.pages.page import Page, Table
from inference_events.pages.senders import senders
from inference_events.pages.trend import trend
from inference_events.reports.display import Row

SPLITS = ("release", "platform", "device", "model")

_GAMES_SHOWN = 5
_PROBLEMS_SHOWN = 4
_BEHAVIORS_SHOWN = 8


class Lead(NamedTuple):
    """A game that has no release to show has its `behaviors`."""

    game: Row
    cards: list[release.Card]
    behaviors: Table | None


def overview(page: Page) -> tuple[str, dict[str, Any]]:
    assert page.address
    charted = {"trend": trend(page, page.address.choice("by", SPLITS)), "splits": SPLITS}
    return "Overview", parts(page) | charted


def parts(page: Page, games_shown: int = _GAMES_SHOWN) -> dict[str, Any]:
    standing = problems.standing(page)
    games = page.table("games", _games(page), size=games_shown)
    leads = [_lead(page, row, f"release{n}") for n, row in enumerate(games.rows, games.first)]
    on_cards = [row for lead in leads for card in lead.cards for row in card.problems.rows]
    return {
        "standing": standing,
        "counts": problems.counts(standing.rows),
        "games": games,
        "leads": leads,
        "problems": _one_of_each_kind(page, problems.without(standing.rows, on_cards)),
        "behaviors": None if leads else page.table("behaviors", size=_BEHAVIORS_SHOWN),
        "senders": senders(page),
    }


def _games(page: Page) -> list[Row]:
    """Those with errors come first, then those with warnings, and then the latest to be seen."""
    outline, chosen = page.outline, page.outline.game(page.filters)
    games: dict[str | None, Row] = {
        key: {"game_hash": key, "game_name": row["game_name"]} for key, row in outline.games.items()
    }
    if page.filters.game:
        return [games[chosen]] if chosen else []
    rollouts = release.all_rollouts(page)
    if None in rollouts and any(item.name or item.is_measured for item in rollouts[None].releases):
        games[None] = rollouts[None].game
    if name := page.filters.release:
        games = {k: row for k, row in games.items() if k in rollouts and rollouts[k].named(name)}
    found = Counter(
        (row["game_hash"], row["severity"]) for row in problems.found(page.about_only()).rows
    )
    seen = dict(
        sorted(((r["game_hash"], r["last_seen"]) for r in outline.setups), key=lambda p: p[1])
    )

    def rank(key: str | None) -> tuple[bool, bool, bool, str, str]:
        is_bad, is_doubted = (found[key, severity] > 0 for severity in ("error", "warning"))
        return is_bad, is_doubted, key in rollouts, seen.get(key, ""), key or ""

    return [games[key] for key in sorted(games, key=rank, reverse=True)]


def _lead(page: Page, game: Row, id_: str) -> Lead:
    rollout = release.all_rollouts(page).get(game["game_hash"])
    if cards := release.leading(page, rollout, id_) if rollout else []:
        return Lead(game, cards, None)
    behaviors = page.in_game(game["game_hash"]).table(
        id_,
        ask=lambda page: page.question("behaviors"),
        columns="behavior model status",
        size=_BEHAVIORS_SHOWN,
    )
    return Lead(game, [], behaviors)


def _one_of_each_kind(page: Page, rows: list[Row]) -> Table:
    """Six missing models must not push out the one warning about what players run."""
    firsts: dict[tuple[str, str], Row] = {}
    for row in rows:
        firsts.setdefault((row["severity"], row["code"]), row)
    shown = rows if len(rows) <= _PROBLEMS_SHOWN else list(firsts.values())[:_PROBLEMS_SHOWN]
    return replace(problems.listed(page, rows), rows=shown)
