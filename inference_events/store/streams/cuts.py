"""Which events a prune removes, and how many those are."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, Text, and_, func, select, true, type_coerce, union

from inference_events.records.errors import InputError, Reason
from inference_events.records.rows import EventRow
from inference_events.store import views
from inference_events.store.catalog.tables import locations, setups
from inference_events.store.database import Transaction
from inference_events.store.filters import Filters, has_label, label_texts
from inference_events.store.sql import day_of
from inference_events.store.streams.kinds import STREAMS
from inference_events.store.streams.stream import Stream
from inference_events.store.streams.tables import daily_usage


@dataclass(frozen=True)
class Cut:
    """The events that meet all of `until`, `game`, `release` and `labels`, and are of `session`.

    Unlike a report, it takes only those events for a game's that state the game.
    """

    filters: Filters
    session: str | None = None

    @cached_property
    def before(self) -> str | None:
        return self.filters.times[1]

    @property
    def is_by_time_alone(self) -> bool:
        return self.session is None and self.filters.at_any_time.is_empty

    def setups(self, stream: Stream) -> Select[int]:
        """Those that may have such events."""
        filters, shared = self.filters, type_coerce(setups.c.labels, Text)
        may_vary = setups.c.labels_vary != 0
        return select(setups.c.id).where(
            setups.c.kind == stream.kind,
            filters.in_time(setups.c.first_seen),
            filters.is_game(setups.c.game_hash),
            filters.is_release(setups.c.release),
            *(may_vary | has_label(shared, *label) for label in filters.labels.items()),
        )

    def condition(self, stream: Stream) -> ColumnElement[bool]:
        """On the stream's `rows`. It also holds for the events that a prune spares."""
        event, labels = stream.rows.c, self.filters.labels.items()
        return and_(
            self.filters.in_time(event.occurred_at),
            true() if self.session is None else event.session_id == self.session,
            event.setup_id.in_(self.setups(stream)),
            *(event.labels.is_(None) | has_label(event.labels, *label) for label in labels),
        )

    def archived(
        self, tx: Transaction, stream: Stream, day: str, setup_ids: Collection[int]
    ) -> Iterator[EventRow]:
        """Its archived events on a day, among those of some of its `setups`."""
        among: dict[str, Any] = {} if self.session is None else {"session_id": [self.session]}
        labels = [label_texts(*label) for label in self.filters.labels.items()]
        for rows in tx.archive.find(tx, stream.kind, [day], setup_id=setup_ids, **among):
            for row in rows:
                own = row.labels
                has_labels = not own or all(any(map(own.__contains__, texts)) for texts in labels)
                if has_labels and row.occurred_at < (self.before or "~"):
                    yield row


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
    return select(union(in_place, select(views.release_events.c.event_id)).subquery())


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
    found, spared = [find(tx, stream, cut) for stream in STREAMS.values()], 0
    for stream in STREAMS.values():
        is_spared = cut.condition(stream) & stream.rows.c.event_id.in_(spared_ids())
        spared += tx.execute(select(func.count()).where(is_spared)).scalar_one()
    days = sorted(day for part in found for day in part.days)
    archived = sum(part.archived for part in found)
    events = sum(part.stored for part in found) + archived
    first, last = (days[0], days[-1]) if days else (None, None)
    return Preview(events, archived, spared, total_events(tx), first, last)


def find(tx: Transaction, stream: Stream, cut: Cut) -> Found:
    found, event, usage = Found(), stream.rows.c, daily_usage.c
    group = day_of(event.occurred_at), event.setup_id
    goes = cut.condition(stream) & event.event_id.not_in(spared_ids())
    for day, setup_id, n in tx.execute(select(*group, func.count()).where(goes).group_by(*group)):
        found.days[day].add(setup_id)
        found.stored += n
    archived: dict[str, dict[int, int]] = defaultdict(dict)
    for day, setup_id, n in tx.execute(
        select(usage.day, usage.setup_id, usage.archived_count).where(
            usage.setup_id.in_(cut.setups(stream)),
            usage.archived_count > 0,
            usage.day <= cut.before[:10] if cut.before else true(),
        )
    ):
        archived[day][setup_id] = n
    for day, counts in archived.items():
        if not (cut.is_by_time_alone and day < (cut.before or "")[:10]):  # Else all of them go.
            counts = Counter(row.setup_id for row in cut.archived(tx, stream, day, counts))
        if counts:
            found.days[day].update(counts)
            found.archived += sum(counts.values())
    return found
