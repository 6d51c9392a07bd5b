"""One behavior: its model now, how it works for players, what they run, and its history."""

from collections import defaultdict
from datetime import date, datetime
from typing import Any, NamedTuple

from inference_events.pages import problems
from inference_events.pages.address import PageError
from inference_events.pages.game import releases_table
from inference_events.pages.health import health
from inference_events.pages.page import Page, Table
from inference_events.pages.players import field_setups
from inference_events.pages.senders import senders
from inference_events.pages.timeline import timeline
from inference_events.pages.trend import trend
from inference_events.records.times import format_time
from inference_events.reports import releases
from inference_events.reports.display import Row
from inference_events.reports.health.problems import recent_start

_CURRENT = "[game] model status origin models last_seen"
_MAX_GAMES = 3
_MAX_PLATFORMS = 6


class Adoption(NamedTuple):
    """Each row of `table` has its share on each of `platforms`, and `lately`: from that day on."""

    table: Table
    platforms: list[str | None]
    of_platforms: Table
    lately: date | None


def behavior(page: Page, name: str) -> tuple[str, dict[str, Any]]:
    # What it runs now does not depend on the platform or the time that one looks at.
    whole, page = page.of_whole_game().about(behavior=name), page.about(behavior=name)
    current, found = whole.rows("behaviors"), problems.listed(whole, size=5)
    # A model that never loads has failures, and no use.
    setups = [*field_setups(whole), *field_setups(page)]
    of_players = [setup.names for setup in setups[:1]]
    known = (
        current or of_players or found.rows or whole.rows(releases.releases) or whole.rows("runs")
    )
    known = known or [setup.names for setup in field_setups(whole.about(platform="editor"))]
    if not known:
        where = "this game" if page.filters.game else "the store"
        raise PageError(404, f"There is no behavior `{name}` in {where}. Search for it.")
    named = page.cells.names.filled(known[0])
    played = list(dict.fromkeys(setup.behavior for setup in setups if setup.days))
    healths = [health(page, key, f"-{n}" * bool(n)) for n, key in enumerate(played[:_MAX_GAMES])]
    spans = page.rows("history")
    in_place = {row["model_hash"]: row for row in whole.rows("history") if row["in_place"]}
    return page.cells.of(named, "behavior").title, {
        "behavior": named,
        "current": whole.table("behaviors", current, columns=_CURRENT),
        "is_scanned": any(row["game_hash"] == named["game_hash"] for row in page.outline.projects),
        "in_place": list(in_place.values()),
        "problems": found,
        "healths": [item for item in healths if item],
        "other_games": max(0, len(played) - _MAX_GAMES),
        "senders": senders(page, named["behavior_name"]),
        "adoption": adoption(page),
        "trend": trend(page, "model"),
        "timeline": timeline(spans),
        "history": page.table("history", ask=lambda page: page.rows("history")[::-1], size=10),
        "releases": releases_table(page, without="behavior"),
    }


def adoption(page: Page) -> Adoption:
    """Shares of all a behavior's sessions. Within a release, nearly every model has 100%."""
    parts = page.rows("adoption", by=("model", "platform"))
    sessions: dict[str | None, int] = defaultdict(int)
    shares: dict[tuple[str, ...], dict[str | None, Row]] = defaultdict(dict)
    for row in parts:
        sessions[row["platform"]] += row["sessions"]
        shares[_key(row)][row["platform"]] = row
    platforms = sorted(sessions, key=lambda name: -sessions[name])[:_MAX_PLATFORMS]
    platforms = sorted(platforms, key=lambda name: name or "") if len(platforms) > 1 else []

    start = _recent_start(page, parts)
    recent = page.about(since=start).rows("adoption", by=("model",)) if start else []
    lately = {_key(row): row for row in recent}

    def ask(page: Page) -> list[Row]:
        rows = ((_key(row), row) for row in page.rows("adoption", by=("model",)))
        return [{**row, "platforms": shares[key], "lately": lately.get(key)} for key, row in rows]

    own = " ".join(f"platform{n}" for n in range(len(platforms))) + " lately" * bool(start)
    table = page.table(
        "adoption",
        ask=ask,
        whole=page.question("adoption", by=("model",)),
        columns=f"[game] behavior model sessions share {own}",
        without="behavior" if page.filters.behavior else None,
    )
    by_platform = page.question("adoption", by=("model", "platform"))
    download = page.download("adoption-by-platform", by_platform)
    return Adoption(table, platforms, download, start.date() if start else None)


def _recent_start(page: Page, rows: list[Row]) -> datetime | None:
    """Over all time, a model that nobody has run for months may have the largest share."""
    if page.filters.since or not rows:
        return None
    start = recent_start(max(row["last_seen"] for row in rows))
    return start if any(row["first_seen"] < format_time(start) for row in rows) else None


def _key(row: Row) -> tuple[str, ...]:
    return row["game_hash"], row["behavior_hash"], row["model_hash"]
