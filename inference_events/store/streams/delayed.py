"""The last events that did not arrive when they happened, such as those from a sender's queue.

Events are indexed by their own time alone. Together with these, that gives the latest arrivals.
"""

from collections.abc import Sequence
from datetime import timedelta
from itertools import islice
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from sqlalchemy import func, select

from inference_events.records.origins import SCANNED_ORIGINS
from inference_events.records.rows import EventRow
from inference_events.records.times import shifted
from inference_events.store.database import Transaction, replaced, span_of
from inference_events.store.streams.tables import delayed

if TYPE_CHECKING:
    from inference_events.store.streams.setups import Setup

ON_TIME = timedelta(seconds=5)
KEPT_OF_A_COMMIT = 10
# The rows are a ring, so that nothing has to be deleted. Two writers at one moment share slots.
_SLOTS = 1000

# A transaction on Postgres does not see the rows that it has merged.
_last_numbers = WeakKeyDictionary[Transaction, int]()


def add(tx: Transaction, events: Sequence[EventRow], setups: Sequence["Setup"]) -> None:
    earliest, latest = shifted(tx.now, -ON_TIME), shifted(tx.now, ON_TIME)
    sent = {setup.id for setup in setups if setup.content.event.origin not in SCANNED_ORIGINS}
    found = (
        event
        for event in reversed(events)
        if event.setup_id in sent and not earliest <= event.occurred_at <= latest
    )
    if not (kept := list(islice(found, KEPT_OF_A_COMMIT))):
        return
    last = _last_numbers.get(tx) or tx.execute(select(func.max(delayed.c.number))).scalar() or 0
    _last_numbers[tx] = last + len(kept)
    rows = [
        (n % _SLOTS, n, e.event_id, e.occurred_at, e.recorded_at, e.setup_id, e.labels)
        for n, e in enumerate(kept, last + 1)
    ]
    tx.merge(delayed, rows, replaced)


def remove(tx: Transaction, gone: Sequence[EventRow], left: Sequence[EventRow]) -> None:
    tx.delete(delayed.c.event_id, [event.event_id for event in gone])


def drop(tx: Transaction, before: str) -> None:
    tx.execute(delayed.delete().where(delayed.c.occurred_at < span_of(before)[0]))
