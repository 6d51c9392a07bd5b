"""Events in order of time, from the store and its archive alike."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from inference_events.archive.state import State
from inference_events.archive.wanted import Scope
from inference_events.records.times import format_time, shifted
from inference_events.store.examples import Example, examples
from inference_events.store.portable import Sql

if TYPE_CHECKING:
    from inference_events.event_store import EventStore

_EVENTS_AT_ONCE = 2000
_SETUPS_KEPT = 20_000
# About this many archived events are recalled for one statement.
_EVENTS_PER_WINDOW = 200_000

_T = TypeVar("_T")


class StoredEvent(NamedTuple, Generic[_T]):
    """What is an event's own, and what a reader has made of its setup."""

    event_id: str
    occurred_at: str
    origin: str
    session_id: str | None
    agent_count: int | None
    labels_json: str
    is_undated: int
    setup: _T


def in_chunks(
    store: "EventStore",
    where: Callable[[Scope], Sql],
    prepare: Callable[[Example], _T],
    scope: Scope | None,
) -> Iterator[list[StoredEvent[_T]]]:
    """Oldest first, and in the same order from any store. Without a `scope`, none is archived.

    `where` gives the condition on `events`, and may narrow it to the window that it is given.
    `prepare` is called once for each setup, not for each event.
    """
    prepared: dict[int, _T] = {}
    for window in _windows(store, scope) if scope else [Scope()]:
        condition, parameters = where(window)
        sql = f"""SELECT event_id, occurred_at, origin, session_id, agent_count, labels_json,
                CASE WHEN occurred_at = recorded_at
                    OR event_id IN (SELECT event_id FROM redated_events) THEN 1 ELSE 0 END, setup_id
            FROM events WHERE ({condition}\n){_within(window)}
            ORDER BY occurred_at, event_id"""
        with store.select(sql, parameters, scope and partial(_only, window)) as (_, rows):
            while chunk := list(islice(rows, _EVENTS_AT_ONCE)):
                if len(prepared) > _SETUPS_KEPT:
                    prepared.clear()
                if new := {row[-1] for row in chunk} - prepared.keys():
                    with store.reading() as tx:
                        found = examples(tx, new)
                    prepared |= {setup_id: prepare(example) for setup_id, example in found.items()}
                yield [
                    StoredEvent._make((*row[:-1], prepared[row[-1]]))
                    for row in chunk
                    if row[-1] in prepared  # Unless it was pruned meanwhile.
                ]


def _only(window: Scope, _: State) -> list[Scope]:
    return [window]


def _windows(store: "EventStore", scope: Scope) -> list[Scope]:
    """Each is read at one moment, so an event is in one of them even while it is archived."""
    cuts = () if scope.event_id else _cuts(store)
    inner = [cut for cut in cuts if (scope.since or "") < cut < (scope.until or "~")]
    ends = pairwise([scope.since, *inner, scope.until])
    return [scope._replace(since=since, until=until) for since, until in ends]


def _cuts(store: "EventStore") -> Iterator[str]:
    waiting, days = 0, store.query("SELECT day, events FROM archived_days ORDER BY day")
    for row in days:
        start = format_time(datetime.fromisoformat(row["day"]).replace(tzinfo=UTC))
        count = row["events"] // _EVENTS_PER_WINDOW + 1
        yield from (shifted(start, timedelta(n / count)) for n in range(1, count))
        waiting += row["events"]
        if waiting >= _EVENTS_PER_WINDOW or row is days[-1]:
            waiting = 0
            yield shifted(start, timedelta(1))


def _within(window: Scope) -> str:
    ends = ((">=", window.since), ("<", window.until))
    return "".join(f" AND occurred_at {sign} '{time}'" for sign, time in ends if time)
