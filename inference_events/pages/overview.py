"""The first page: each game's latest release, what else is wrong, and then use over time."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from inference_events.pages import problems, release
from inference_events.pages.page import Page, Table
from inference_events.pages.players import all_rollouts
from inference_events.pages.senders import senders
from inference_events.pages.trend import trend
from inference_events.records.origins import AGENT_ORIGINS
from inference_events.reports.display import Row
from inference_events.reports.health.rollout import Rollout

SPLITS = ("release", "platform", "device", "model")

_GAMES_SHOWN = 5
_PROBLEMS_SHOWN = 4
_ROWS_SHOWN = 10


def overview(page: Page) -> tuple[str, dict[str, Any]]:
    assert page.address
    charted = {"trend": trend(page, page.address.choice("by", SPLITS)), "splits": SPLITS}
    return "Overview", parts(page) | charted


def parts(page: Page, games_shown: int = _GAMES_SHOWN) -> dict[str, Any]:
    standing = problems.standing(page)
    games = page.table("games", _released(page), size=games_shown)
    rollouts = all_rollouts(page)
    cards = [
        card
        for number, row in enumerate(games.rows, games.first)
        for card in release.leading(page, rollouts[row["game_hash"]], f"release{number}")
    ]
    return {
        "standing": standing,
        "counts": problems.counts(standing.rows),
        "games": games,
        "cards": cards,
        "unreleased": page.table(
            "unreleased", _unreleased(page), columns="game problems last_seen", size=_ROWS_SHOWN
        ),
        "problems": _one_of_each_kind(page, others(standing, cards)),
        "behaviors": None if cards else page.table("behaviors", size=_ROWS_SHOWN),
        "senders": senders(page),
    }


def others(standing: problems.Standing, cards: list[release.Card]) -> list[Row]:
    """The problems that no card shows."""
    return problems.without(standing.rows, [row for card in cards for row in card.problems.rows])


def _released(page: Page) -> list[Row]:
    """The games with errors come first, then those with warnings, and then the latest seen."""
    name = page.filters.release
    rollouts = [
        rollout
        for key, rollout in all_rollouts(page).items()
        if page.game in (None, key) and (rollout.named(name) if name else rollout.judged)
    ]
    found = {(row["game_hash"], row["severity"]) for row in problems.found(page.about_only()).rows}

    def rank(rollout: Rollout) -> tuple[bool, bool, str, str]:
        key = rollout.game["game_hash"]
        return (key, "error") in found, (key, "warning") in found, rollout.last_seen, key or ""

    return [rollout.game for rollout in sorted(rollouts, key=rank, reverse=True)]


def _unreleased(page: Page) -> list[Row]:
    """Each with its problems, whatever the filters say."""
    own = page.outline.within(page.game)
    released = {key for key, rollout in all_rollouts(page).items() if rollout.judged}
    found, scans = defaultdict(list), {row["game_hash"]: row["last_seen"] for row in own.projects}
    for row in problems.found(page.about_only()).rows:
        found[row["game_hash"]].append(row)
    with_agents = {row["game_hash"] for row in own.setups if row["origin"] in AGENT_ORIGINS}
    partly = {row["game_hash"] for row in page.answers.rows(problems.partly_compared)}

    def said(key: str) -> str:
        """What to say if it has no problem."""
        if key not in scans:
            return "never scanned"
        if key not in with_agents:
            return "no agent has a model to check"
        return "none, but not all was compared" if key in partly else "none in its scan"

    rows = [
        {
            **row,
            "problems": problems.counts(found[key]),
            "last_seen": scans.get(key),
            "scan": said(key),
        }
        for key, row in own.games.items()
        if key not in released
    ]
    return sorted(rows, key=lambda row: (not row["problems"], page.cells.of(row, "game").title))


def _one_of_each_kind(page: Page, rows: list[Row]) -> Table:
    """Six missing models must not push out the one warning about what players run."""
    firsts: dict[tuple[str, str], Row] = {}
    for row in rows:
        firsts.setdefault((row["severity"], row["code"]), row)
    shown = rows if len(rows) <= _PROBLEMS_SHOWN else list(firsts.values())[:_PROBLEMS_SHOWN]
    return replace(problems.listed(page, rows), rows=shown)
