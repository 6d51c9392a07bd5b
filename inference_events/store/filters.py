"""Which events a report or an export is about."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Protocol, Self

from sqlalchemy import ColumnElement, FromClause, Select, case, column, func, select, true

from inference_events.archive.wanted import Scope, Wanted, Wanting
from inference_events.records.privacy import Privacy, bare_behavior
from inference_events.records.times import format_time
from inference_events.store import views
from inference_events.store.portable import Sql, all_of, given, to_sql

# Any shorter, and a name such as `Bee` would match hashes by chance.
MIN_HASH_DIGITS = 6
_HASH_PREFIX = re.compile(rf"[0-9a-fA-F]{{{MIN_HASH_DIGITS},64}}")

Condition = ColumnElement[bool]

_usage = views.daily_usage_by_setup.c


class Columns(Protocol):
    def __getitem__(self, name: str, /) -> ColumnElement[Any]: ...


@dataclass(frozen=True)
class Filters:
    """An event must meet all that is given. `since` is included and `until` is not.

    `behavior` and `game` are each a name, hashed under `privacy`, or the start of a hash. `model`
    is the start of a hash. An event with no game counts toward its behavior's game, if the store
    knows that behavior from exactly one. What players' games say does not count for that.
    """

    since: datetime | None = None
    until: datetime | None = None
    behavior: str | None = None
    model: str | None = None
    origin: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    privacy: Privacy = field(default_factory=Privacy.from_environment)
    game: str | None = None
    release: str | None = None
    platform: str | None = None
    device: str | None = None

    @property
    def has_times(self) -> bool:
        return self.since is not None or self.until is not None

    @property
    def needs_event(self) -> bool:
        """Whether it asks for more than a time, a game and a behavior."""
        asked = self.model, self.origin, self.release, self.platform, self.device
        return bool(self.labels) or any(value is not None for value in asked)

    @property
    def is_empty(self) -> bool:
        asks_for_a_name = self.game is not None or self.behavior is not None
        return not (self.has_times or self.needs_event or asks_for_a_name)

    @property
    def at_any_time(self) -> Self:
        """For the event behind a file or a finding, each of which has times of its own."""
        return replace(self, since=None, until=None)

    @property
    def scope(self) -> Scope:
        """As much of the filters as the archive can apply."""
        since, until = (format_time(time) if time else None for time in (self.since, self.until))
        return Scope(since, until, self.labels)

    def within(self, scope: Scope) -> Self:
        """With the times of a scope in place of its own."""
        since, until = (datetime.fromisoformat(time) if time else None for time in scope[:2])
        return replace(self, since=since, until=until)

    def where(self) -> Sql:
        """All the filters, as a condition on the `events` view and its parameters."""
        events = {item.name: column(item.name, item.type) for item in views.events.c}
        asked = all_of(
            self.in_time(events["occurred_at"]), self.is_content(events), self.has_labels(events)
        )
        if self.game is not None:
            setups = setups_with_games().subquery("with_games")
            of_game = select(setups.c.setup_id).where(self.is_game(setups.c.game_hash))
            asked &= events["setup_id"].in_(of_game)
        return to_sql(asked)

    def in_time(
        self, first: ColumnElement[str], last: ColumnElement[str] | None = None
    ) -> Condition:
        """The time `first`, or some of the span up to `last`, is within the filters."""
        return self._between(first if last is None else last, first)

    def covers(self, first: ColumnElement[str], last: ColumnElement[str]) -> Condition:
        """All of the span is within the filters."""
        return self._between(first, last)

    def is_game(self, game_hash: ColumnElement[Any]) -> Condition:
        return true() if self.game is None else self._is_named(game_hash, self.game)

    def names_game(self, game_hash: str) -> bool:
        """`is_game`, for a hash that is at hand."""
        name = self.game or ""
        is_start = bool(_HASH_PREFIX.fullmatch(name)) and game_hash.startswith(name.lower())
        return is_start or game_hash == self.privacy.hash(name)

    def is_behavior(self, behavior_hash: ColumnElement[Any]) -> Condition:
        if self.behavior is None:
            return true()
        return self._is_named(behavior_hash, bare_behavior(self.behavior))

    def is_model(self, model_hash: ColumnElement[Any]) -> Condition:
        return true() if self.model is None else _starts(model_hash, self.model)

    def is_release(self, release: ColumnElement[Any]) -> Condition:
        return (
            true() if self.release is None else release.in_(map(given, spellings_of(self.release)))
        )

    def is_content(self, row: Columns) -> Condition:
        """An event or a setup meets all but the times, the game and the labels."""
        return all_of(
            self.is_behavior(row["behavior_hash"]),
            self.is_model(row["model_hash"]),
            self.is_release(row["release"]),
            _equals(row["origin"], self.origin),
            _equals(row["platform"], self.platform),
            _equals(row["inference_device"], self.device),
        )

    def has_labels(self, event: Columns) -> Condition:
        """Each label is either shared by the event's setup, or is the event's own."""
        own, conditions = views.setup_event_labels.c, []
        for key, value in self.labels.items():
            undecided = setups_leaving_open(key).subquery("undecided")
            labelled = select(own.event_id).where(
                own.key == given(key), own.value == given(value), self.is_among(own, undecided)
            )
            is_undecided = event["setup_id"].in_(select(undecided.c.setup_id))
            conditions.append(
                event["setup_id"].in_(setups_sharing(key, value))
                | (is_undecided & event["event_id"].in_(labelled))
            )
        return all_of(*conditions)

    def is_among(self, event: Columns, setups: FromClause, latest: int | None = None) -> Condition:
        """An event is in time and belongs to one of `setups`.

        Events are indexed by time and not by setup. Only the time that those setups span is read,
        which is none at all if there are no such setups. The statement must also ask for
        `has_labels`, and says with `latest` that it needs no more than so many events.
        """
        ids = select(setups.c.setup_id)
        is_counted: Condition = _usage.setup_id.in_(ids)
        if latest and not self.labels:
            is_counted &= self.holds_latest(latest, is_counted)
        time = wanting(event["occurred_at"], self.scope, is_counted)
        return self.is_within(time, setups) & event["setup_id"].in_(ids)

    def holds_latest(self, count: int, is_counted: Condition) -> Condition:
        """A row of the rollup is on a day from which on there are just over `count` events."""
        so_far = func.sum(func.sum(_usage.event_count)).over(order_by=_usage.day.desc())
        is_whole = is_counted & self.covers(_usage.first_seen, _usage.last_seen)
        days = select(_usage.day, so_far.label("events")).where(is_whole).group_by(_usage.day)
        day, events = days.subquery("latest_days").c
        first_day = select(func.max(day)).where(events > count).scalar_subquery()
        return _usage.day >= func.coalesce(first_day, _usage.day)

    def is_within(self, time: ColumnElement[str], setups: FromClause) -> Condition:
        """The time is within the filters, and within the time that `setups` span."""
        first: ColumnElement[str] = func.min(setups.c.first_seen)
        last: ColumnElement[str] = func.max(setups.c.last_seen)
        if self.since:
            first = case((first < format_time(self.since), format_time(self.since)), else_=first)
        if self.until:
            last = case((last > format_time(self.until), format_time(self.until)), else_=last)
        return all_of(
            time.between(select(first).scalar_subquery(), select(last).scalar_subquery()),
            time < format_time(self.until) if self.until else true(),
        )

    def _is_named(self, hashed: ColumnElement[Any], name: str) -> Condition:
        is_named = hashed == given(self.privacy.hash(name))
        if _HASH_PREFIX.fullmatch(name):
            return is_named | _starts(hashed, name.lower())
        return is_named

    def _between(self, not_before: ColumnElement[str], before: ColumnElement[str]) -> Condition:
        return all_of(
            not_before >= format_time(self.since) if self.since else true(),
            before < format_time(self.until) if self.until else true(),
        )


def wanting(time: ColumnElement[str], scope: Scope, is_counted: Condition) -> ColumnElement[str]:
    """The time of events, where a statement reads those behind some rows of the rollup."""
    return Wanting(time, Wanted(scope, select(_usage.day, _usage.setup_id).where(is_counted)))


def spellings_of(release: str) -> list[str]:
    """The tag is `v1.4` where the running game says `1.4`."""
    version = re.fullmatch(r"[vV]?([0-9].*)", release, re.DOTALL)
    return [f"{start}{version[1]}" for start in ("", "v", "V")] if version else [release]


def setups_with_games(*names: str) -> Select[*tuple[Any, ...]]:
    """Each setup with the game that it counts toward, and with the columns that are named."""
    setups = views.setups.c
    game = "game_hash", "game_name"
    # Without an aggregate, SQLite leaves out the joins of the view that no column needs.
    stated = select(setups.behavior_hash, *(setups[name] for name in game)).distinct()
    # Anyone can send a real behavior's name under another game.
    is_proven = setups.game_hash.is_not(None) & (setups.origin != "live")
    pair = stated.where(is_proven).subquery("stated_games").c
    sole = (
        select(pair.behavior_hash, *(func.max(pair[name]).label(name) for name in game))
        .group_by(pair.behavior_hash)
        .having(func.count() == 1)
        .subquery("sole_games")
    )
    return select(
        setups.setup_id,
        *(func.coalesce(setups[name], sole.c[name]).label(name) for name in game),
        *(setups[name] for name in names),
    ).outerjoin_from(views.setups, sole, sole.c.behavior_hash == setups.behavior_hash)


def setups_sharing(key: str, value: str | None = None) -> Select[int]:
    """The setups whose events all have this label, with this value if one is given."""
    labels = views.setup_labels.c
    has_value = true() if value is None else labels.value == given(value)
    return select(labels.setup_id).where(labels.key == given(key), has_value)


def setups_leaving_open(key: str) -> Select[int, str, str]:
    """The setups for which only each event can tell whether it has this label."""
    setups = views.setups.c
    return select(setups.setup_id, setups.first_seen, setups.last_seen).where(
        setups.labels_vary != 0, setups.setup_id.not_in(setups_sharing(key))
    )


def _equals(text: ColumnElement[Any], wanted: str | None) -> Condition:
    return true() if wanted is None else text == given(wanted)


def _starts(text: ColumnElement[Any], prefix: str) -> Condition:
    # LIKE has wildcards, and ignores letter case on SQLite alone.
    return func.substr(text, 1, len(prefix)) == given(prefix)
