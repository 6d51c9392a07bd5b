"""Which events a prune removes, and how many those are."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, and_, exists, func, select, true, union

from inference_events.archive.state import archive_of
from inference_events.archive.wanted import Scope
from inference_events.records.errors import InputError, Reason
from inference_events.store.catalog import tables
from inference_events.store.catalog.tables import daily_usage, locations, occurrences, setups
from inference_events.store.database import Row, Transaction
from inference_events.store.filters import Filters, setups_leaving_open, setups_sharing
from inference_events.store.sql import day_of, pairs_of

_event = occurrences.c


@dataclass(frozen=True)
class Cut:
    """The events that meet all of `until`, `game`, `release` and `labels`, and are of `session`.

    Unlike a report, it takes only those events for a game's that state the game.
    """

    filters: Filters
    session: str | None = None

    @cached_property
    def before(self) -> str | None:
        return self.filters.scope.until

    @property
    def is_by_time_alone(self) -> bool:
        return self.session is None and self.filters.at_any_time.is_empty

    def has(self, row: Row) -> bool:
        """For an archived row of one of its `setups`. A row without labels has its setup's."""
        _, time, *_, session_id, labels = row
        wanted = self.filters.labels.items()
        return (
            (self.before is None or time < self.before)
            and self.session in (None, session_id)
            and not (labels and wanted and wanted - json.loads(labels).items())
        )

    def setups(self) -> Select[int]:
        """Those that may have such events."""
        filters = self.filters
        may_have_labels = (
            setups.c.id.in_(setups_sharing(key, value))
            | setups.c.id.in_(select(setups_leaving_open(key).subquery().c.setup_id))
            for key, value in filters.labels.items()
        )
        return select(setups.c.id).where(
            filters.in_time(setups.c.first_seen),
            filters.is_game(setups.c.game_hash),
            filters.is_release(setups.c.release),
            *may_have_labels,
        )

    def condition(self) -> ColumnElement[bool]:
        """On `tables.occurrences`. It also holds for the events that a prune spares."""
        pairs = pairs_of(_event.labels)
        has_labels = (
            _event.labels.is_(None) | exists().where(pairs.c.key == key, pairs.c.value == value)
            for key, value in self.filters.labels.items()
        )
        return and_(
            self.filters.in_time(_event.occurred_at),
            true() if self.session is None else _event.session_id == self.session,
            _event.setup_id.in_(self.setups()),
            *has_labels,
        )


class Preview(NamedTuple):
    """`events` would go, of which `archived` are in the archive. The store has `total`."""

    events: int
    archived: int
    spared: int
    total: int
    first_day: str | None
    last_day: str | None


@dataclass
class Found:
    """The days of a cut's events, each with their setups, and the events' number."""

    days: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    stored: int = 0
    archived: int = 0


def spared_ids() -> Select[str]:
    """The events of releases, and of the files and agents that are in place."""
    in_place = select(locations.c.event_id).where(locations.c.ended_at.is_(None))
    return select(union(in_place, select(tables.release_events.c.event_id)).subquery())


def total_events(tx: Transaction) -> int:
    return int(tx.execute(select(func.coalesce(func.sum(setups.c.event_count), 0))).scalar_one())


def check(tx: Transaction, cut: Cut) -> None:
    """Raises `InputError` for a cut that could take more than was meant."""
    filters = cut.filters
    if cut.is_by_time_alone and not cut.before:
        advice = "Give a time, a session, a label, a game or a release."
        raise InputError(Reason.INVALID_VALUE, "Nothing says which events to prune", advice)
    games = select(setups.c.game_hash).distinct().where(filters.is_game(setups.c.game_hash))
    if filters.game and len(tx.execute(games).all()) > 1:
        problem = "Several games have a hash that starts so"
        raise InputError(Reason.INVALID_VALUE, problem, "Give more digits.", filters.game)


def preview(tx: Transaction, cut: Cut) -> Preview:
    found = find(tx, cut)
    spared = select(func.count()).where(cut.condition(), _event.event_id.in_(spared_ids()))
    return Preview(
        found.stored + found.archived,
        found.archived,
        tx.execute(spared).scalar_one(),
        total_events(tx),
        min(found.days, default=None),
        max(found.days, default=None),
    )


def find(tx: Transaction, cut: Cut) -> Found:
    found, group = Found(), (day_of(_event.occurred_at), _event.setup_id)
    goes = cut.condition() & _event.event_id.not_in(spared_ids())
    for day, setup_id, count in tx.execute(
        select(*group, func.count()).where(goes).group_by(*group)
    ):
        found.days[day].add(setup_id)
        found.stored += count
    for day, setup_ids, count in _in_archive(tx, cut):
        found.days[day] |= setup_ids
        found.archived += count
    return found


def _in_archive(tx: Transaction, cut: Cut) -> Iterator[tuple[str, set[int], int]]:
    if not (state := archive_of(tx)):
        return
    days, candidates = tables.archived_days.c, defaultdict(set)
    counts: Mapping[str, int] = dict(tx.execute(select(days.day, days.event_count)).all())
    usage = daily_usage.c
    for day, setup_id in tx.execute(
        select(usage.day, usage.setup_id).where(
            usage.setup_id.in_(cut.setups()), usage.day.in_(select(days.day))
        )
    ):
        candidates[day].add(setup_id)
    if cut.is_by_time_alone:  # Whole days need not be read.
        for day in [day for day in candidates if day < (cut.before or "")[:10]]:
            yield day, candidates.pop(day), counts[day]
    scope = Scope(None, cut.before, cut.filters.labels, None, dict(candidates), cut.session)
    for rows in tx.archive.rows(state, [scope]):
        if rows := list(filter(cut.has, rows)):
            yield rows[0][1][:10], {row[3] for row in rows}, len(rows)
