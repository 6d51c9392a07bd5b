"""Which events a report or an export is about."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol, Self

from sqlalchemy import ColumnElement, FromClause, Select, case, column, func, or_, select, true

from inference_events.records.origins import SCANNED_ORIGINS
from inference_events.records.privacy import Privacy, bare_behavior
from inference_events.records.times import format_time
from inference_events.records.training_terms import SAVE
from inference_events.store import views
from inference_events.store.portable import Sql, all_of, given, to_sql

if TYPE_CHECKING:
    from inference_events.records.weights import Weights

# Any shorter, and a name such as `Bee` would match hashes by chance.
MIN_HASH_DIGITS = 6
_HASH_PREFIX = re.compile(rf"[0-9a-fA-F]{{{MIN_HASH_DIGITS},64}}")

Condition = ColumnElement[bool]


class Columns(Protocol):
    def __getitem__(self, name: str, /) -> ColumnElement[Any]: ...


@dataclass(frozen=True)
class Filters:
    """An event must meet all that is given. `since` is included and `until` is not.

    `behavior` and `game` are each a name, hashed under `privacy`, or the start of a hash. `model`
    is the start of a hash, or the key of a save for the models that have its weights. An event
    with no game counts toward its behavior's game, if the store knows that behavior from exactly
    one. What players' games say does not count for that.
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
    # Of the file that `model` was read from, which the store need not have seen.
    weights: "Weights | None" = field(default=None, repr=False)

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
    def save(self) -> str | None:
        """`model`, if that is the key of a save."""
        return self.model if self.model and self.model.startswith(SAVE) else None

    @property
    def at_any_time(self) -> Self:
        """For the event behind a file or a finding, each of which has times of its own."""
        return replace(self, since=None, until=None)

    @property
    def times(self) -> tuple[str | None, str | None]:
        """`since` and `until` as the store spells them."""
        since, until = (format_time(time) if time else None for time in (self.since, self.until))
        return since, until

    def where(self) -> Sql:
        """All the filters, as a condition on the `events` view and its parameters."""
        events = {item.name: column(item.name, item.type) for item in views.events.c}
        asked = all_of(
            self.in_time(events["occurred_at"]), self.is_content(events), self.has_labels(events)
        )
        if self.game is not None:
            setups = setups_with_games(among=views.all_setups).subquery("with_games")
            of_game = select(setups.c.setup_id).where(self.is_game(setups.c.game_hash))
            asked &= self.is_game(events["game_hash"]) | events["setup_id"].in_(of_game)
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
        if self.save:
            return model_hash.in_(exports_of(self.save)) | (model_hash == given(self.save))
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
        """Each label is either shared by the event's setup, or is among the event's own."""
        return all_of(
            *(
                event["setup_id"].in_(setups_sharing(*label))
                | has_label(event["labels_json"], *label)
                for label in self.labels.items()
            )
        )

    def locates_labelled(self, location: Columns) -> Condition:
        """`has_labels`, for the event of a row of `setup_locations`."""
        events, conditions = views.setup_events.c, []
        for key, value in self.labels.items():
            is_scanned = views.setups.c.origin.in_(SCANNED_ORIGINS)
            undecided = setups_leaving_open(key).where(is_scanned).subquery("undecided")
            labelled = select(events.event_id).where(
                self.is_among(events, undecided), has_label(events.labels_json, key, value)
            )
            is_shared = location["setup_id"].in_(setups_sharing(key, value))
            conditions.append(is_shared | location["event_id"].in_(labelled))
        return all_of(*conditions)

    def is_among(self, event: Columns, setups: FromClause) -> Condition:
        """An event is in time and belongs to one of `setups`.

        Events are indexed by time and not by setup. Only the time that those setups span is read,
        which is none at all if there are no such setups.
        """
        time, (since, until) = event["occurred_at"], self.times
        first: ColumnElement[str] = func.min(setups.c.first_seen)
        last: ColumnElement[str] = func.max(setups.c.last_seen)
        first = case((first < since, since), else_=first) if since else first
        last = case((last > until, until), else_=last) if until else last
        return all_of(
            time.between(select(first).scalar_subquery(), select(last).scalar_subquery()),
            time < until if until else true(),
            event["setup_id"].in_(select(setups.c.setup_id)),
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


def has_label(labels: ColumnElement[Any], key: str, value: str) -> Condition:
    texts = map(given, label_texts(key, value))
    return or_(*(func.replace(labels, text, "") != labels for text in texts))


def label_texts(key: str, value: str) -> list[str]:
    """Labels are stored as `json.dumps` spells them, so any engine finds one by one of these."""
    # Format 0001 escaped what is not ASCII.
    pairs = {json.dumps({key: value}, ensure_ascii=escapes)[1:-1] for escapes in (False, True)}
    return [start + pair for pair in sorted(pairs) for start in "{ "]


def exports_of(save: str) -> Select[str]:
    """The models that have all their weights from this save."""
    kin = views.kinships.c
    return select(kin.model_hash).where(kin.original == given(save), kin.matched_by == "weights")


def spellings_of(release: str) -> list[str]:
    """The tag is `v1.4` where the running game says `1.4`."""
    version = re.fullmatch(r"[vV]?([0-9].*)", release, re.DOTALL)
    return [f"{start}{version[1]}" for start in ("", "v", "V")] if version else [release]


def setups_with_games(*names: str, among: FromClause = views.setups) -> Select[*tuple[Any, ...]]:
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
        among.c.setup_id,
        *(func.coalesce(among.c[name], sole.c[name]).label(name) for name in game),
        *(among.c[name] for name in names),
    ).outerjoin_from(among, sole, sole.c.behavior_hash == among.c.behavior_hash)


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
