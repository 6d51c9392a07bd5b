"""Storing what a collector was sent: its events within the quotas, and its rejections."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Literal

from inference_events import ids
from inference_events.errors import InputError, Reason, StoreError
from inference_events.origins import COLLECTOR
from inference_events.records.entry import Content, Entry
from inference_events.records.rejection import Rejection
from inference_events.store import EventStore, batches, writes
from inference_events.store.archive.state import archive_of
from inference_events.store.database import Transaction
from inference_events.store.late import LateEvents, late_ones
from inference_events.store.names import add_names
from inference_events.store.quotas import Quotas
from inference_events.store.setups import SetupChooser
from inference_events.store.tables import NO_BATCH
from inference_events.times import format_time, now

# No later run can tell that a sender was repaired, so its rejections are resolved by time.
REJECTIONS_STAND = timedelta(days=7)

_CONTENTS_KEPT = 100_000

Item = Entry | Rejection
Result = Literal["stored", "duplicate"] | Rejection


class LiveWriter:
    """`per_day` has each quota of `quotas.py`, and that of `rejections`."""

    def __init__(self, store: EventStore, per_day: Mapping[str, int]) -> None:
        self.store, self._per_day = store, per_day
        self._tidied_on = self._looked_at = ""
        self._last_archived: str | None = None
        self._forget()

    def write(self, items: Sequence[Item]) -> list[Result]:
        """Commit the items in one transaction. With none, this tries whether the store is up."""
        try:
            return self._write(items)
        except StoreError:
            # What is there at the next try may be a new file, or a restored backup.
            self.store.close()
            self._forget()
            raise

    def is_late(self, items: Sequence[Item]) -> bool:
        """Whether writing them would look into the archive, as far as this writer knows."""
        last = self._last_archived
        return bool(last and late_ones([item for item in items if isinstance(item, Entry)], last))

    def _forget(self) -> None:
        self._admitted: set[int] = set()
        self._chooser = SetupChooser()

    def _write(self, items: Sequence[Item]) -> list[Result]:
        entries = [item for item in items if isinstance(item, Entry)]
        contents = dict.fromkeys(entry.content for entry in entries)
        if self.is_late(entries):
            # If the archive hangs, let it do so now. On SQLite, all others would wait later.
            with self.store.reading() as tx:
                LateEvents(tx, entries).look_up(())
        with self.store.writing() as tx:
            if tx.now[:19] != self._looked_at:  # Once a second.
                state = archive_of(tx)
                self._looked_at, self._last_archived = tx.now[:19], state and state.last_seen
            if tx.now[:10] != self._tidied_on:
                batches.resolve_before(tx, COLLECTOR, format_time(now() - REJECTIONS_STAND))
            quotas = Quotas(tx, self._per_day)
            stopped = quotas.admit([item for item in contents if item.id not in self._admitted])
            if stopped:
                items = [_unless_stopped(item, stopped, quotas) for item in items]
                entries = [item for item in items if isinstance(item, Entry)]
            outcomes = writes.add_entries(tx, entries, self._chooser, is_hearsay=True)
            results = _results(items, outcomes)
            _reject(tx, [item for item in results if isinstance(item, Rejection)], quotas)
            quotas.save()
            admitted = contents.keys() - stopped.keys()
            if self.store.privacy.keep_names:
                names = {name for content in admitted for name in content.names}
                add_names(tx, {self.store.privacy.hash(name): name for name in names})
        if len(self._admitted) > _CONTENTS_KEPT:
            self._forget()
        self._admitted.update(content.id for content in admitted)
        self._tidied_on = tx.now[:10]
        return results


def _unless_stopped(item: Item, stopped: Mapping[Content, str], quotas: Quotas) -> Item:
    if isinstance(item, Rejection) or not (quota := stopped.get(item.content)):
        return item
    quotas.refuse(quota)
    problem = f"is past today's quota of new {quota}"
    advice = f"Send it again tomorrow, or raise `serve --limit new_{quota}=…`."
    return _rejection(item, InputError(Reason.OVER_QUOTA, problem, advice))


def _results(items: Sequence[Item], outcomes: Sequence[writes.Outcome]) -> list[Result]:
    results: list[Result] = []
    following = iter(outcomes)
    for item in items:
        if isinstance(item, Rejection):
            results.append(item)
        elif (outcome := next(following)) == "stored" or outcome == "duplicate":
            results.append(outcome)
        else:
            results.append(_rejection(item, writes.refusal(item, outcome)))
    return results


def _rejection(entry: Entry, error: InputError) -> Rejection:
    fingerprint = ids.digest(entry.event_id, entry.content.id, error.reason)
    return Rejection(error, fingerprint, entry.content.columns["game_hash"])


def _reject(tx: Transaction, rejections: Sequence[Rejection], quotas: Quotas) -> None:
    """A retry brings the same bad events again, and each is kept once."""
    distinct = {item.fingerprint: item for item in rejections}
    standing = batches.standing(tx, COLLECTOR, distinct)
    rows = [
        batches.rejection_row(item, COLLECTOR, COLLECTOR, tx.now)
        for fingerprint, item in distinct.items()
        if fingerprint not in standing and quotas.take("rejections")
    ]
    batches.reject(tx, NO_BATCH, rows)
