"""Events in order of time, each with what a reader has made of its setup."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from inference_events.store.database import Row
from inference_events.store.examples import Example, examples
from inference_events.store.store import Store
from inference_events.store.streams.kinds import USES
from inference_events.store.streams.stream import Stream
from inference_events.store.streams.tables import REDATED, marks

_EVENTS_AT_ONCE = 2000
_SETUPS_KEPT = 20_000

_T = TypeVar("_T")


class StoredEvent(NamedTuple, Generic[_T]):
    setup: _T
    # The values of its stream's `own_fields`.
    own: Row
    event_id: str
    occurred_at: str
    recorded_at: str
    origin: str
    session_id: str | None
    agent_count: int | None
    labels_json: str
    is_undated: int


def in_order(condition: str, stream: Stream = USES) -> str:
    """The statement for `in_chunks`. Its order is the same in any store."""
    redated = f"SELECT event_id FROM {marks.name} WHERE mark = '{REDATED}'"
    columns = (
        "setup_id",
        *StoredEvent._fields[2:-1],
        f"CASE WHEN occurred_at = recorded_at OR event_id IN ({redated}) THEN 1 ELSE 0 END",
        *stream.own_fields,
    )
    return f"""SELECT {", ".join(columns)} FROM {stream.name} WHERE ({condition}\n)
        ORDER BY occurred_at, event_id"""


def in_chunks(
    store: Store, rows: Iterator[Row], prepare: Callable[[Example], _T]
) -> Iterator[list[StoredEvent[_T]]]:
    """`prepare` is called once for each setup, not for each event."""
    prepared: dict[int, _T] = {}
    own = len(StoredEvent._fields) - 1
    while chunk := list(islice(rows, _EVENTS_AT_ONCE)):
        if len(prepared) > _SETUPS_KEPT:
            prepared.clear()
        if new := {row[0] for row in chunk} - prepared.keys():
            with store.reading() as tx:
                found = examples(tx, new)
            prepared |= {setup_id: prepare(example) for setup_id, example in found.items()}
        yield [
            StoredEvent(prepared[row[0]], row[own:], *row[1:own])
            for row in chunk
            if row[0] in prepared  # Unless it was pruned meanwhile.
        ]
