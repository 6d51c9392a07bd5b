"""What players' games have sent, read once for all the parts of all the pages."""

from functools import partial

from inference_events.pages.page import Page
from inference_events.reports.display import Row
from inference_events.reports.health.problems import problems_among
from inference_events.reports.health.rollout import Rollout, rollouts
from inference_events.reports.health.setups import Setup, grouped, oldest_first, setups_of


def field_setups(page: Page) -> list[Setup]:
    """Those that meet the filters, but for the release, the model, the times and the labels."""
    filters = page.filters
    # The others are tested here, so that they need no query of their own.
    asked = of_all(page).about(behavior=filters.behavior, origin=filters.origin)
    work = partial(setups_of, page.answers.store, asked.request(), measured_only=False)
    found = page.answers.remember(("field_setups", repr(asked.filters)), work)
    game = page.game
    return [
        setup
        for setup in found
        if game in (None, setup.game_hash)
        and filters.platform in (None, setup.platform)
        and filters.device in (None, setup.inference_device)
    ]


def asked_setups(page: Page) -> list[Setup]:
    """`field_setups`, of the model that the filters name."""
    start = page.filters.model or ""
    return [setup for setup in field_setups(page) if (setup.model_hash or "").startswith(start)]


def of_all(page: Page) -> Page:
    """An editor's sessions are no players', and count only where they are asked for."""
    return page.about_only(platform="editor" if page.filters.platform == "editor" else None)


def all_rollouts(page: Page) -> dict[str | None, Rollout]:
    """No filter changes which releases a game has, or their order. An editor adds its own."""
    sides = {side.filters.platform: side for side in (page.about_only(), of_all(page))}
    setups = oldest_first(setup for side in sides.values() for setup in field_setups(side))
    work = partial(rollouts, page.outline.stored, setups)
    return page.answers.remember(("rollouts", *sides), work)


def of_players(page: Page) -> list[Row]:
    """Their problems. Each game's are its own, and so serve its page and the overview alike."""
    found: list[Row] = []
    setups = field_setups(page)
    measured = {setup.behavior for setup in setups if setup.days}
    games = grouped((s for s in setups if s.behavior in measured), lambda setup: setup.game_hash)
    request = page.about(game=None).request()
    for game, its in games.items():
        work = partial(problems_among, page.answers.store, request, its)
        found += page.answers.remember(("of_players", game, repr(request.filters)), work)
    return found
