"""What is wrong, what that answer covers, and the files that nothing uses."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import select

from inference_events.pages.page import ROWS_A_PAGE, Page, Table
from inference_events.pages.players import all_rollouts, field_setups, of_all, of_players
from inference_events.records.origins import FIELD_ORIGINS
from inference_events.reports.answers import Answer
from inference_events.reports.display import Row, cell, many, minute
from inference_events.reports.health.problems import RECENT_DAYS
from inference_events.reports.health.rollout import Release, Rollout, key_of
from inference_events.reports.model_agents import leaves_uncompared
from inference_events.reports.problems import joined
from inference_events.reports.release_problems import with_highest
from inference_events.store import views
from inference_events.store.steps import Statement, columns

_NAMES_SHOWN = 4


class Standing(NamedTuple):
    """`hidden` counts the problems that the filters leave out, and `elsewhere` those of them that
    are of other games. `covers` and `gaps` say what was looked at, and what was not.
    """

    rows: Sequence[Row]
    hidden: int
    elsewhere: int
    covers: list[str]
    gaps: list[str]
    # Latest releases that had problems, and are no longer played.
    lapsed: Sequence[Row]
    last_batch: Row | None


def problems(page: Page) -> tuple[str, dict[str, Any]]:
    return "Problems", {
        "standing": standing(page),
        "problems": listed(page),
        "counts": counts(found(page).rows),
        "unused": unused(page.of_whole_game(), ROWS_A_PAGE),
    }


def found(page: Page) -> Answer:
    """`report problems`, under the page's filters."""
    return joined(of_players(page), _of_catalog(page))


def of_release(page: Page, rollout: Rollout, release: Release) -> list[Row]:
    """Whatever the filters say. Today's problems leave out a release that is no longer played."""
    game = rollout.game["game_hash"]
    whole = of_all(page).about(game=game)
    own = whole.about(release=release.name)
    played = of_players(own if rollout.has_lapsed(release) else whole)
    return [
        row
        for row in joined(played, _of_catalog(own)).rows
        if row["game_hash"] == game
        and key_of(row["release"]) == release.key
        and (release.name or "about" in row)
        # Anyone can send a bad event in a release's name.
        and (row["kind"] != "rejection" or row["location_hash"])
    ]


def _of_catalog(page: Page) -> list[Row]:
    return page.rows("problems", highest=with_highest(page.request(), page.outline.stored).highest)


def listed(
    page: Page, rows: Sequence[Row] | None = None, name: str = "problems", size: int = ROWS_A_PAGE
) -> Table:
    """By default all under the page's filters."""
    answer = found(page) if rows is None else joined((), rows)
    return page.table(name, answer.rows, whole=answer, size=size)


def standing(page: Page) -> Standing:
    """No filter may make a broken game look well."""
    rows, game, every = found(page).rows, page.game, found(page.about_only()).rows
    hidden = without(every, rows)
    elsewhere = [row for row in hidden if game and row["game_hash"] != game]
    batch = next(iter(page.answers.part(page.about_only().question("batches"), 0, 1)[0]), None)
    latest = ((r, r.releases[-1]) for key, r in all_rollouts(page).items() if game in (None, key))
    lapsed = [
        {**rollout.game, "release": release.name, "counts": counts(past)}
        for rollout, release in latest
        if release.name and rollout.has_lapsed(release)
        if (past := without(of_release(page, rollout, release), every))
    ]
    return Standing(rows, len(hidden), len(elsewhere), *_coverage(page, game), lapsed, batch)


def without(rows: Sequence[Row], others: Sequence[Row]) -> list[Row]:
    """A problem's counts, and so its words, may differ under other filters."""
    left = Counter(map(_identity, others))
    kept = []
    for row in rows:
        left[key := _identity(row)] -= 1
        if left[key] < 0:
            kept.append(row)
    return kept


def _identity(row: Row) -> tuple[object, ...]:
    """A fault of a release may also be in the game's folder, where it has another location."""
    if "about" in row:
        own = key_of(row["release"]), row.get("outcome")
    elif row["kind"] == "rejection":
        own = row["location_hash"], row["line"]
    else:
        own = row["message"], row["culprit_hash"]
    return *(row[name] for name in ("code", "game_hash", "behavior_hash")), *own


def counts(rows: Sequence[Row]) -> str:
    numbers = Counter(str(cell(row, "severity")).replace("rejected", "rejection") for row in rows)
    kinds = "error", "warning", "rejection"
    return ", ".join(many(numbers[kind], kind) for kind in kinds if numbers[kind])


def in_short(names: Sequence[str]) -> str:
    if len(names) > _NAMES_SHOWN:
        names = [*names[: _NAMES_SHOWN - 1], f"{len(names) - _NAMES_SHOWN + 1:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _coverage(page: Page, game: str | None) -> tuple[list[str], list[str]]:
    own, covers, gaps = page.outline.within(game), [], []

    def lacking(rows: Sequence[Row]) -> str:
        having = {row["game_hash"] for row in rows}
        games = [row for key, row in own.games.items() if key not in having]
        names = sorted(page.cells.of(row, "game").title for row in games)
        return in_short(names) if names else ""

    if scans := [row["last_seen"] for row in own.projects if row["is_current"]]:
        which = f"{len(scans):,} projects' scans, the oldest" if scans[1:] else "the project's scan"
        covers.append(f"{which} from {minute(min(scans))}")
    if tagged := {row["game_hash"] for row in own.stored}:
        covers.append(
            "the latest stored release" + f" of {len(tagged):,} games" * (len(tagged) > 1)
        )
    played = [
        setup for setup in field_setups(page.about_only(game=page.filters.game)) if setup.days
    ]
    if played:
        last = minute(max(setup.last_seen for setup in played))
        covers.append(f"players' last {RECENT_DAYS} days with summaries, up to {last}")
    if not scans and not tagged:
        gaps.append("No project was scanned, so no model was compared with its agent.")
    elif names := lacking([*own.projects, *own.stored]):
        gaps.append(f"No project of {names} was scanned.")
    if partly := [
        row for row in page.answers.rows(partly_compared) if game in (None, row["game_hash"])
    ]:
        names = in_short(sorted({page.cells.of(row, "behavior").title for row in partly}))
        gaps.append(f"A scan could not compare all sizes of {names}; `check` says why.")
    if not played:
        gaps.append("No summary has come from players, so nothing says that the models work there.")
    elif names := lacking([setup.names for setup in played]):
        gaps.append(f"No summary has come from the players of {names}.")
    return covers, gaps


def partly_compared() -> Statement:
    behavior = columns(views.findings, "game_hash behavior_hash behavior_name")
    return select(*behavior).distinct().where(leaves_uncompared())


def unused(page: Page, size: int) -> tuple[Table, int, int]:
    """The files, their bytes, and how many of them are in doubt."""
    played = {row["model_hash"] for row in page.outline.setups if row["origin"] in FIELD_ORIGINS}
    rows = [{**row, "doubt": _doubt(row, played)} for row in page.rows("unused")]
    doubted = sum(row["doubt"] is not None for row in rows)
    table = page.table("unused", rows, without=None if doubted else "doubt", size=size)
    return table, sum(row["file_size_bytes"] or 0 for row in rows), doubted


def _doubt(file: Row, played: set[str]) -> str | None:
    if not file["is_certain"]:
        return "A file of its project cannot be read, and may refer to it."
    return "A running game has used this model." if file["model_hash"] in played else None
