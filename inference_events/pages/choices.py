"""The bar of filters at the top of each page."""

from dataclasses import dataclass

from sqlalchemy import func, null, select, union_all

from inference_events.pages.address import Address, PageError, in_address
from inference_events.pages.cells import Cell
from inference_events.pages.page import Page
from inference_events.reports.sql import Statement, columns
from inference_events.store import views
from inference_events.store.filters import spellings_of

_MAX_OPTIONS = 200
_AGES = {"1d": "24 hours", "7d": "7 days", "30d": "30 days", "90d": "90 days", "365d": "year"}


@dataclass(frozen=True)
class Choices:
    """`menus` gives each filter's options by their values. Any other filter is one of `others`."""

    menus: dict[str, dict[str, str]]
    chosen: dict[str, str]
    others: dict[str, Cell]


def choices(page: Page, address: Address) -> Choices:
    rows, chosen = page.answers.rows(_values), address.kept
    games = {row["game_hash"]: page.cells.of(row, "game").title for row in rows if row["game_hash"]}
    if typed := chosen.get("game"):
        own = [key for key in games if page.filters.names_game(key)]
        if not own:  # Its pages would say that nothing is wrong with it.
            raise PageError(404, f"The store has no game `{typed}`. The letter case matters.")
        chosen["game"] = in_address(own[0])
        rows = [row for row in rows if row["game_hash"] in (own[0], None)]
    releases = {spellings_of(row["release"])[0]: row["release"] for row in rows if row["release"]}
    if typed := chosen.get("release"):
        chosen["release"] = releases.get(spellings_of(typed)[0], typed)
    by_title = sorted(games.items(), key=lambda item: item[1].casefold())
    menus = {
        "game": {in_address(key): title for key, title in by_title},
        "release": {name: name for name in releases.values()},
        "platform": {name: name for name in sorted({r["platform"] or "" for r in rows} - {""})},
        "since": {age: f"Last {words}" for age, words in _AGES.items()},
    }
    for name, options in menus.items():
        menus[name] = dict(list(options.items())[:_MAX_OPTIONS])
        if value := chosen.get(name):
            menus[name].setdefault(value, f"From {value}" if name == "since" else value)
    others = {
        name: _label(page, name, value) for name, value in chosen.items() if name not in menus
    }
    return Choices(menus, chosen, others)


def _label(page: Page, name: str, value: str) -> Cell:
    if name == "model":
        known = (key for key in page.answers.names.files if key.startswith(value))
        return page.cells.model(next(known, value))
    return Cell(f"{name} {value}")


def _values() -> Statement:
    """Each game, release and platform that occur together, the latest to appear first."""
    setups, releases, projects = views.setups, views.releases, views.projects
    game, key = "game_hash game_name", columns(setups, "game_hash release platform")
    known = union_all(
        select(
            setups.c.game_hash,
            setups.c.game_name,
            *key[1:],
            func.min(setups.c.first_seen).label("first_seen"),
        ).group_by(*key, setups.c.game_name),
        select(*columns(releases, f"{game} release"), null(), releases.c.released_at),
        select(*columns(projects, game), null(), null(), projects.c.last_seen),
    ).subquery("known")
    first = func.min(known.c.first_seen).over(partition_by=columns(known, "game_hash release"))
    return select(known).order_by(first.desc(), known.c.release.desc().nulls_last())
