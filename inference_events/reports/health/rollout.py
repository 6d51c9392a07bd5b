"""Each game's releases in one order, stored or played, and how far they have spread."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from inference_events.event_store import EventStore
from inference_events.records.origins import USE
from inference_events.records.text import for_terminal
from inference_events.records.times import format_time
from inference_events.reports.display import Row
from inference_events.reports.health.changes import yardstick
from inference_events.reports.health.order import by_version, launch_day
from inference_events.reports.health.problems import recent_start
from inference_events.reports.health.setups import Setup, grouped
from inference_events.reports.health.tallies import Tallies
from inference_events.store.filters import Filters, spellings_of


@dataclass(frozen=True, eq=False)
class Release:
    """One with no `name` stands for the sessions that state none. `stored` is of `releases`."""

    name: str | None
    stored: Row | None
    setups: Sequence[Setup]

    @property
    def key(self) -> str | None:
        return key_of(self.name)

    @property
    def is_measured(self) -> bool:
        return any(setup.kind != USE for setup in self.setups)

    @cached_property
    def last_day(self) -> str:
        """That of its latest summary or failure."""
        return max((max(setup.days) for setup in self.setups if setup.days), default="")

    @cached_property
    def first_day(self) -> str:
        if any(setup.days for setup in self.setups):
            return str(launch_day(self.setups))
        times = [setup.first_seen for setup in self.setups]
        return min([*times, self.stored["released_at"]] if self.stored else times)[:10]


@dataclass(frozen=True)
class Rollout:
    """One game's releases, the oldest first. `game` has its hash and its name."""

    game: Row
    releases: list[Release]

    @property
    def judged(self) -> list[Release]:
        """Of uses that state no release there is nothing to say."""
        return [release for release in self.releases if release.name or release.is_measured]

    @property
    def last_seen(self) -> str:
        played = (setup.last_seen for release in self.releases for setup in release.setups)
        return max([*played, self.releases[-1].first_day])

    def named(self, name: str) -> Release | None:
        """`1.4` also finds the tag `v1.4`. An address has no outer spaces."""
        wanted = key_of(name)
        return next(
            (r for r in self.releases if wanted in (r.key, for_terminal(r.key or "").strip())), None
        )

    def has_lapsed(self, release: Release) -> bool:
        """Whether the game has summaries from a later day than this release has."""
        return release.is_measured and release.last_day < max(r.last_day for r in self.releases)

    def skipped(self, release: Release) -> list[Release]:
        before, end = self.before(release), self.releases.index(release)
        return self.releases[self.releases.index(before) + 1 : end] if before else []

    def before(self, release: Release) -> Release | None:
        """As for a problem, a test build is passed over, and so is one for other platforms."""
        place = self.releases.index(release)
        earlier = [n for n in range(place) if self.releases[n].name]
        platforms = {setup.platform for setup in release.setups if setup.days}
        sums = (
            sum(sum(s.days.values()) for s in item.setups if s.platform in platforms)
            for item in self.releases
        )
        counts = {n: count for n, count in enumerate(sums) if count}
        found = yardstick(counts, place, earlier)
        return self.releases[max(earlier) if found is None else found] if earlier else None


class Spread(NamedTuple):
    """A game's sessions from `first_day` to `last_day`, in all and by the key of their release."""

    first_day: str
    last_day: str
    sessions: int
    of_releases: dict[str | None, int]


def key_of(release: str | None) -> str | None:
    return release and spellings_of(release)[0]


def rollouts(stored: Iterable[Row], setups: Iterable[Setup]) -> dict[str | None, Rollout]:
    """By the game's hash. `stored` are the rows of `releases.stored`."""
    played = grouped(setups, lambda setup: (setup.game_hash, setup.release_key))
    games: dict[str | None, Row] = {game: its[0].names for (game, _), its in played.items()}
    found: dict[str | None, dict[str | None, Release]] = defaultdict(dict)
    for (game, key), its in played.items():
        found[game][key] = Release(its[0].release, None, its)
    tags: dict[str | None, list[str]] = defaultdict(list)
    for row in stored:
        game, key = row["game_hash"], row["release_key"]
        games[game] = row
        found[game][key] = Release(row["release"], row, played.get((game, key), ()))
        tags[game].append(key)
    return {
        game: Rollout(_names(games[game]), _in_order(found[game], tags[game])) for game in found
    }


def _names(row: Row) -> Row:
    return {name: row[name] for name in ("game_hash", "game_name")}


def _in_order(releases: dict[str | None, Release], tags: Sequence[str]) -> list[Release]:
    keys = dict.fromkeys([*tags, *filter(None, releases)])
    timed = sorted(keys, key=lambda key: releases[key].first_day)
    return [releases[key] for key in (None, *by_version(timed)) if key in releases]


def spread(store: EventStore, filters: Filters, setups: Sequence[Setup]) -> Spread | None:
    """Without `since`, of the last days on which the game sent anything."""
    since, until = filters.times
    setups = [s for s in setups if s.last_seen >= (since or "") and s.first_seen < (until or "~")]
    if not setups:
        return None
    last = max(setup.last_seen for setup in setups)
    if filters.until:
        last = min(last, format_time(filters.until - timedelta(microseconds=1)))
    start = filters.since or recent_start(last)
    recent = [setup for setup in setups if setup.last_seen >= format_time(start)]
    tallies = Tallies(store, replace(filters, since=start), recent, only="sessions")
    if not (whole := tallies.by(lambda setup: True).get(True)):
        return None
    parts = tallies.by(lambda setup: (setup.release_key,)).items()
    first = max(format_time(start), min(setup.first_seen for setup in recent))
    return Spread(first[:10], last[:10], whole.sessions, {k: t.sessions for (k,), t in parts})
