"""One release beside the one before it: how far it has spread, and how it went for players."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from inference_events.pages import problems
from inference_events.pages.page import Page, Table, as_answer
from inference_events.pages.players import asked_setups
from inference_events.pages.verdict import Verdict, judge
from inference_events.reports import releases
from inference_events.reports.display import Row
from inference_events.reports.health.played import Played, played
from inference_events.reports.health.rollout import Release, Rollout, Spread, spread
from inference_events.reports.health.setups import NAMES, Setup

_BEHAVIORS_SHOWN = 8
_PROBLEMS_SHOWN = 4


@dataclass(frozen=True)
class Card:
    """Beside its names, each of `behaviors` has what was `held`, its `changes`, and `played`.

    The first two are rows of `releases` and of `changes`.
    """

    id: str
    role: str
    game: Row
    release: Release
    before: Release | None
    # The releases between the two, unless the reader chose both.
    skipped: str
    spread: Spread | None
    behaviors: list[Row]
    table: Table
    problems: Table
    verdict: Verdict


def leading(page: Page, rollout: Rollout, id_: str) -> list[Card]:
    """The latest release. Anyone can make one up, so also the one that most players have."""
    if name := page.filters.release:
        release = rollout.named(name)
        return [card(page, rollout, release, id_)] if release else []
    until = page.filters.times[1] or "~"
    spreading = _spread(page, rollout)
    begun = [release for release in rollout.judged if release.first_day < until]
    if not begun:
        return []
    cards = [card(page, rollout, begun[-1], id_, "Latest release")]
    sessions = spreading.of_releases if spreading else {}
    most = max(reversed(begun), key=lambda release: sessions.get(release.key, 0))
    if most is not begun[-1]:
        cards.append(card(page, rollout, most, f"{id_}-played", "Most played release"))
    return cards


def card(
    page: Page,
    rollout: Rollout,
    release: Release,
    id_: str,
    role: str = "",
    before: Release | None = None,
) -> Card:
    skipped = [] if before else rollout.skipped(release)
    before = before or rollout.before(release)
    spreading = _spread(page, rollout)
    behaviors = _behaviors(page.about(release=None), rollout, before, release)
    found = problems.of_release(page, rollout, release)
    troubled = list(dict.fromkeys(row["behavior_hash"] for row in found))  # Errors come first.
    behaviors.sort(
        key=lambda row: (
            [*troubled, row["behavior_hash"]].index(row["behavior_hash"]),
            not any(change["change"] for change in row["changes"]),
            page.cells.of(row, "behavior").title,
        )
    )
    health = [row["played"].health for row in behaviors if row["played"] and row["played"].health]
    whole = as_answer([{**row, "release": release.name} for row in health])
    columns = "behavior model" + " failed time outcomes" * bool(health)
    return Card(
        id=id_,
        role=role,
        game=rollout.game,
        release=release,
        before=before,
        skipped=problems.in_short([item.name or "" for item in skipped]) if skipped else "",
        spread=spreading,
        behaviors=behaviors,
        table=page.table(id_, behaviors, whole=whole, columns=columns, size=_BEHAVIORS_SHOWN),
        problems=problems.listed(page.about_only(), found, f"{id_}-problems", _PROBLEMS_SHOWN),
        verdict=judge(page.about(release=None), release, before, behaviors, found),
    )


def _own(page: Page, rollout: Rollout) -> list[Setup]:
    return [setup for setup in asked_setups(page) if setup.game_hash == rollout.game["game_hash"]]


def _spread(page: Page, rollout: Rollout) -> Spread | None:
    page = page.about(release=None, model=None)  # A model is often one release's alone.
    filters = page.filters
    work = partial(spread, page.answers.store, filters, _own(page, rollout))
    return page.answers.remember(("spread", rollout.game["game_hash"], repr(filters)), work)


def _behaviors(page: Page, rollout: Rollout, before: Release | None, release: Release) -> list[Row]:
    game, setups = rollout.game["game_hash"], _own(page, rollout)
    old, new = (
        [s for s in setups if side and s.release_key == side.key] for side in (before, release)
    )
    key = "played", game, before and before.key, release.key, repr(page.filters)
    work = partial(played, page.answers.store, page.request(), old, new)
    sent: list[Played] = page.answers.remember(key, work) if new else []
    stored = page.at_any_time().in_game(game)
    held, changes = [], []
    if release.stored:
        held = stored.about(release=release.name).rows(releases.releases)
        held = [row for row in held if row["behavior_hash"] and row["release"] == release.name]
    if release.stored and before and before.stored:
        changes = stored.rows(
            releases.changes, compared=(before.name, release.name), with_unchanged=True
        )
    else:
        changes = [row for item in sent for row in _played_change(item, before, release)]
    rows: dict[str, dict[str, object]] = {}
    for row in (*held, *changes, *(item.names for item in sent)):
        rows.setdefault(row["behavior_hash"], {name: row[name] for name in NAMES})
    holding, changing = _by_behavior(held), _by_behavior(changes)
    playing = {item.names["behavior_hash"]: item for item in sent}
    return [
        row | {"held": holding[key], "changes": changing[key], "played": playing.get(key)}
        for key, row in rows.items()
    ]


def _played_change(item: Played, before: Release | None, release: Release) -> list[Row]:
    """Like a row of `changes`, for the most played model of each side."""
    if not (before and item.models_before and item.models):
        return []
    old, new = next(iter(item.models_before)), next(iter(item.models))
    sides = {"from_model_hash": old, "to_model_hash": new}
    sides |= {"from_release": before.name or "", "to_release": release.name or ""}
    return [{**item.names, **sides, "change": None if old == new else "new model"}]


def _by_behavior(rows: Sequence[Row]) -> dict[str, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[row["behavior_hash"]].append(row)
    return found
