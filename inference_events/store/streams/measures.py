"""What summaries and failures add up to, so that a report on health need not read them.

A session has one value for each *measure*, such as the mean of an outcome. The store counts the
sessions by day, setup, measure and a bucket of that value, and moves a session to another bucket
when its next summary comes.

That is exact only while all that a session says of a behavior has one day and one setup. Otherwise
it is *listed*: it has rows of its own, which a report adds up as its filters ask.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import starmap
from math import frexp, log2
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from inference_events.records.ids import digest_text
from inference_events.store.catalog import tables as catalog
from inference_events.store.database import Row, Transaction, replaced, summed
from inference_events.store.streams.figures import LATENCY, Figures, HealthRow, Means
from inference_events.store.streams.tables import daily_measures, session_measures

if TYPE_CHECKING:
    from inference_events.store.streams.setups import Setup

# A session that names ever more outcomes would make each of its summaries slower to store.
_MAX_MEASURES = 256
_LISTED = 0
_ABOVE_ZERO = 20_000  # For the exponent of any number.

_counted = daily_measures.c
_added_up = summed("weight", "total", "squares")
_encode, _decode = msgspec.json.encode, msgspec.json.Decoder(Means).decode


class _Session(NamedTuple):
    """Of one behavior. If it is listed, it has its latest day and no means."""

    day: str
    setup_id: int
    means: Means


class _Changes:
    """What is to be added to rows of `daily_measures`."""

    def __init__(self) -> None:
        # By day, setup and session, and then by measure and bucket.
        self._rows: dict[Row, dict[Row, list[float]]] = defaultdict(
            lambda: defaultdict(lambda: [0.0, 0.0, 0.0])
        )

    def count(self, session: _Session, sign: int) -> None:
        rows = self._rows[session.day, session.setup_id, ""]
        for measure, (total, weight) in session.means.items():
            value = total / weight
            row = rows[measure, bucket_of(measure, value)]
            row[0] += sign
            row[1] += sign * value
            row[2] += sign * value * value

    def enlist(self, session_id: str, session: _Session) -> None:
        for measure, (total, weight) in session.means.items():
            row = self._rows[session.day, session.setup_id, session_id][measure, 0]
            row[0] += weight
            row[1] += total

    def add_sums(self, figures: Mapping[tuple[str, int], Figures], sign: int) -> None:
        for place, its in figures.items():
            for measure, where, count, total in its.sums():
                row = self._rows[*place, ""][measure, where]
                row[0] += sign * count
                row[1] += sign * total

    def write(self, tx: Transaction) -> None:
        places = self._rows.items()
        rows = [(*at, *key, *sums) for at, its in places for key, sums in its.items() if any(sums)]
        tx.merge(daily_measures, rows, _added_up)


def bucket_of(measure: str, value: float) -> float:
    """A stored format. Values that share this number are close to each other.

    A latency is held against a budget. Other buckets serve only to tell what is far out.
    """
    if not value:
        return 0
    exponent = round(16 * log2(value)) if measure == LATENCY else frexp(value)[1]
    return exponent + _ABOVE_ZERO if value > 0 else -exponent - _ABOVE_ZERO


def add(tx: Transaction, events: Sequence[HealthRow], setups: Sequence["Setup"]) -> None:
    behaviors = {setup.id: setup.content.event.behavior_hash for setup in setups}
    tx.gathered(_count, list).extend((_key(event, behaviors), event) for event in events)


def remove(tx: Transaction, gone: Sequence[HealthRow], left: Sequence[HealthRow]) -> None:
    """All that these sessions had on the day is taken out, and what is left is counted anew."""
    if not gone:
        return
    events, day, changes = [*gone, *left], gone[0].day, _Changes()
    asked = f"SELECT id, behavior_hash FROM {catalog.setups.name} WHERE id {{}}"
    behaviors: dict[int, str] = dict(tx.ask(asked, {event.setup_id for event in events}))
    names = {_key(event, behaviors): event.session_id for event in events}
    figures: dict[tuple[str, int], Figures] = defaultdict(Figures)
    for event in events:
        figures[day, event.setup_id].add(event)
    changes.add_sums(figures, -1)
    stored = _stored(tx, names)
    for session in stored.values():
        changes.count(session, -1)
    changes.write(tx)
    tx.delete_merged(daily_measures, f"day = '{day}' AND weight = 0")
    listed = {names[key] for key, session in stored.items() if session.setup_id == _LISTED}
    is_listed = (_counted.day == day) & tx.among(_counted.session_id, listed)
    tx.execute(daily_measures.delete().where(is_listed))
    asked = f"""SELECT DISTINCT behavior_hash, session_id FROM {daily_measures.name}
        JOIN {catalog.setups.name} ON id = setup_id WHERE session_id {{}}"""
    on_other_days = set(starmap(_digest, tx.ask(asked, listed))) if listed else set()
    tx.delete(session_measures.c.id, stored.keys() - on_other_days)
    tx.gathered(_count, list).extend((_key(event, behaviors), event) for event in left)


def drop(tx: Transaction, before: str) -> None:
    for table in (session_measures, daily_measures):
        tx.execute(table.delete().where(table.c.day < before))


def _key(event: HealthRow, behaviors: Mapping[int, str]) -> int:
    return _digest(behaviors[event.setup_id], event.session_id)


def _digest(behavior_hash: str, session_id: str | None) -> int:
    return digest_text(f"{behavior_hash}/{session_id}")


def _count(tx: Transaction, events: Sequence[tuple[int, HealthRow]]) -> None:
    """`sessions.py` has counted them just before, and its lock keeps other writers from them."""
    figures: dict[tuple[str, int], Figures] = defaultdict(Figures)
    stored, changes = _stored(tx, {key for key, _ in events}), _Changes()
    changed: dict[int, _Session] = {}
    for key, event in events:
        place = event.occurred_at[:10], event.setup_id
        if means := figures[place].add(event):
            assert event.session_id
            earlier = changed.get(key) or stored.get(key)
            changed[key] = _joined(earlier, _Session(*place, means), event.session_id, changes)
    for key, session in changed.items():
        if earlier := stored.get(key):
            changes.count(earlier, -1)
        changes.count(session, 1)
    changes.add_sums(figures, 1)
    changes.write(tx)
    rows = [
        (key, *session[:2], _encode(session.means).decode()) for key, session in changed.items()
    ]
    tx.merge(session_measures, rows, replaced)


def _joined(earlier: _Session | None, new: _Session, name: str, changes: _Changes) -> _Session:
    if earlier is None:
        return new
    if earlier[:2] == new[:2] and len(earlier.means) < _MAX_MEASURES:
        means = new.means
        for measure, (total, weight) in earlier.means.items():
            more = means.get(measure)
            means[measure] = (total + more[0], weight + more[1]) if more else (total, weight)
        return new
    changes.enlist(name, earlier)
    changes.enlist(name, new)
    return _Session(max(earlier.day, new.day), _LISTED, {})


def _stored(tx: Transaction, keys: Collection[int]) -> dict[int, _Session]:
    asked = f"SELECT id, day, setup_id, means FROM {session_measures.name} WHERE id {{}}"
    rows = tx.ask(asked, sorted(keys))
    return {key: _Session(day, setup_id, _decode(means)) for key, day, setup_id, means in rows}
