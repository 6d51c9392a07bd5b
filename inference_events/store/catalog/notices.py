"""Which problems each receiver has been told of, and whose turn it is to tell."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any
from uuid import uuid4

from sqlalchemy import select

from inference_events.records.errors import StoreError, StoreUnavailableError
from inference_events.records.ids import digest
from inference_events.records.times import shifted
from inference_events.store.catalog.tables import names, notices, settings
from inference_events.store.database import Transaction, busy_seconds, replaced
from inference_events.store.store import Store

# No transaction stays open while a receiver is slow. So a turn is a row, which runs out after a
# kill, and is renewed with each message.
_TURN = "notifier"
_TURN_LASTS = timedelta(minutes=2)

Subject = Mapping[str, Any]


class Turn:
    def __init__(self, store: Store) -> None:
        self._store, self._own = store, uuid4().hex

    def take(self, lasts: timedelta = _TURN_LASTS) -> bool:
        with self._store.writing() as tx:
            return self._take(tx, lasts)

    def note(self, receiver: int, subjects: Mapping[int, Subject | None]) -> None:
        """It has been told of these problems, or with None that they are resolved."""
        with self._store.writing() as tx:
            is_still_mine = self._take(tx, _TURN_LASTS)
            gone = [key for key, subject in subjects.items() if subject is None]
            is_gone = (notices.c.receiver == receiver) & tx.among(notices.c.problem, gone)
            tx.execute(notices.delete().where(is_gone))
            tx.merge(notices, [(receiver, k, json.dumps(v)) for k, v in subjects.items() if v])
        if not is_still_mine:
            raise _busy(self._store)

    def _take(self, tx: Transaction, lasts: timedelta) -> bool:
        tx.lock(digest(_TURN))
        held = tx.execute(select(settings.c.value).where(settings.c.key == _TURN)).scalar()
        until, _, owner = (held or "").partition(" ")
        if is_mine := owner == self._own or until <= tx.now:
            tx.merge(settings, [(_TURN, f"{shifted(tx.now, lasts)} {self._own}")], replaced)
        return is_mine


@contextmanager
def turn(store: Store) -> Iterator[Turn]:
    """Waits for any other notifier, on this machine or another."""
    mine, deadline = Turn(store), time.monotonic() + busy_seconds()
    while not mine.take():
        if time.monotonic() > deadline:
            raise _busy(store)
        time.sleep(0.2)
    try:
        yield mine
    finally:
        with suppress(StoreError):
            mine.take(-_TURN_LASTS)


def told(tx: Transaction, receiver: int) -> dict[int, Subject]:
    asked = select(notices.c.problem, notices.c.subject).where(notices.c.receiver == receiver)
    return {key: json.loads(subject) for key, subject in tx.execute(asked)}


def kept_names(tx: Transaction, subject: Subject) -> dict[str, str]:
    hashes = [value for key, value in subject.items() if value and key.endswith("_hash")]
    asked = select(names.c.hash, names.c.name).where(tx.among(names.c.hash, hashes))
    return dict(tx.execute(asked).all())


def _busy(store: Store) -> StoreUnavailableError:
    return StoreUnavailableError(f"{store}: another notifier is sending. Try again in two minutes.")
