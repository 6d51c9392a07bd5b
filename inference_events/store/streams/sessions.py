"""Counting sessions exactly, without reading their events.

Numbers of sessions cannot be added up, since one session has several setups. But a *cohort*, which
is the sessions that had just the same setups on one day, is in a selection whole or not at all. So
the store counts each cohort, and a report adds up those that meet its filters.

A session of several days, or of very many setups, is in no cohort and is listed by its id.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

from inference_events.records.ids import digest, digest_text
from inference_events.records.rows import EventRow
from inference_events.store.database import Transaction, replaced, summed
from inference_events.store.streams.tables import daily_sessions, sessions

# A session that gets another setup moves to another cohort, which rewrites a row for each setup.
MAX_COHORT_SETUPS = 32
NO_COHORT = 0

# Each is a day and a setup's id.
_Setups = frozenset[tuple[str, int]]

_counted = daily_sessions.c
_added_up = summed("session_count")
_time, _setup_id = attrgetter("occurred_at"), attrgetter("setup_id")


class _Cohort(NamedTuple):
    last_day: str
    id: int
    setups: _Setups


def add(tx: Transaction, events: Sequence[EventRow], setups: object = ()) -> None:
    """They are counted just before the commit, so another writer seldom waits for a session."""
    by_session: dict[str, list[EventRow]] = tx.gathered(_count, dict)
    for name, run in groupby(events, attrgetter("session_id")):
        if name:
            by_session.setdefault(name, []).extend(run)


def remove(tx: Transaction, gone: Sequence[EventRow], left: Sequence[EventRow]) -> None:
    names = {digest_text(name): name for event in gone if (name := event.session_id)}
    cohorts = _stored(tx, names)
    _change(tx, {cohort: -n for cohort, n in Counter(cohorts.values()).items()})
    if listed := [names[key] for key, cohort in cohorts.items() if not cohort.setups]:
        is_listed = (_counted.day == gone[0].day) & tx.among(_counted.session_id, listed)
        tx.execute(daily_sessions.delete().where(is_listed))
    ended = tx.absent(_counted.session_id, listed)
    tx.delete(sessions.c.id, [key for key in cohorts if cohorts[key].setups or names[key] in ended])
    add(tx, left)


def drop(tx: Transaction, before: str) -> None:
    for table in (sessions, daily_sessions):
        tx.execute(table.delete().where(table.c.day < before))


def _count(tx: Transaction, by_session: Mapping[str, list[EventRow]]) -> None:
    names = {digest_text(name): name for name in by_session}
    new = {key: _cohort_of(by_session[name]) for key, name in names.items()}
    stored = _stored(tx, tx.claim(sessions, [(key, *new[key][:2]) for key in sorted(new)]))
    changes: Counter[_Cohort] = Counter()
    listed, moved = [], []
    for key, cohort in new.items():
        if earlier := stored.get(key):
            if cohort.setups <= earlier.setups:
                continue
            changes[earlier] -= 1
            if earlier.setups:
                cohort = _cohort(cohort.setups | earlier.setups)
            else:
                cohort = _Cohort(max(cohort.last_day, earlier.last_day), NO_COHORT, cohort.setups)
            moved.append((key, cohort.last_day, cohort.id))
        if cohort.id == NO_COHORT:
            listed += [(day, NO_COHORT, names[key], setup, 1) for day, setup in cohort.setups]
        else:
            changes[cohort] += 1
    tx.merge(sessions, moved, replaced)
    tx.merge(daily_sessions, listed)
    _change(tx, changes)


def _cohort_of(events: Sequence[EventRow]) -> _Cohort:
    times = list(map(_time, events))
    if (day := min(times)[:10]) == max(times)[:10]:
        return _cohort_on(day, tuple(map(_setup_id, events)))
    return _cohort(frozenset((event.day, event.setup_id) for event in events))


@lru_cache(4096)
def _cohort_on(day: str, setup_ids: tuple[int, ...]) -> _Cohort:
    return _cohort(frozenset((day, setup_id) for setup_id in setup_ids))


@lru_cache(4096)
def _cohort(setups: _Setups) -> _Cohort:
    first, last = min(setups)[0], max(setups)[0]
    is_cohort = first == last and len(setups) <= MAX_COHORT_SETUPS
    return _Cohort(last, digest(*sorted(setups)) if is_cohort else NO_COHORT, setups)


def _stored(tx: Transaction, keys: Collection[int]) -> dict[int, _Cohort]:
    """A session that is in no cohort comes without setups. Other writers now wait for them all."""
    if not keys:
        return {}
    asked = f"SELECT id, day, cohort_id FROM {sessions.name} WHERE id {{}} ORDER BY id"
    rows = tx.ask(asked, keys, is_locking=True)
    by_day, setups = defaultdict(set), defaultdict(set)
    for _, day, cohort_id in rows:
        if cohort_id != NO_COHORT:
            by_day[day].add(cohort_id)
    asked = (
        f"SELECT cohort_id, setup_id FROM {daily_sessions.name} WHERE day {{}} AND cohort_id {{}}"
    )
    for day, cohort_ids in by_day.items():
        for cohort_id, setup_id in tx.ask(asked, [day], cohort_ids):
            setups[cohort_id].add((day, setup_id))
    return {key: _Cohort(day, cohort, frozenset(setups[cohort])) for key, day, cohort in rows}


def _change(tx: Transaction, changes: Mapping[_Cohort, int]) -> None:
    cohorts = sorted(cohort for cohort, change in changes.items() if change and cohort.setups)
    rows = [
        (cohort.last_day, cohort.id, "", setup_id, changes[cohort])
        for cohort in cohorts
        for _, setup_id in sorted(cohort.setups)
    ]
    tx.merge(daily_sessions, rows, _added_up)
    shrunk = [cohort[:2] for cohort in cohorts if changes[cohort] < 0]
    for day, of_day in groupby(shrunk, itemgetter(0)):
        is_shrunk = f"day = '{day}' AND cohort_id IN ({', '.join(str(key) for _, key in of_day)})"
        tx.delete_merged(daily_sessions, f"{is_shrunk} AND session_count = 0")
