"""Storing what a collector was sent: the events that each client can afford, and the rejections."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from inference_events.records import ids
from inference_events.records.entry import Entry
from inference_events.records.errors import InputError, Reason, StoreError
from inference_events.records.origins import COLLECTOR
from inference_events.records.rejection import Rejection
from inference_events.records.times import format_time, now
from inference_events.store.catalog import batches
from inference_events.store.catalog.names import add_names
from inference_events.store.catalog.tables import NO_BATCH, quotas, setups
from inference_events.store.database import Transaction, summed
from inference_events.store.store import Store
from inference_events.store.streams import writes
from inference_events.store.streams.archived import ArchiveState, archive_states
from inference_events.store.streams.copies import Offer, Outcome
from inference_events.store.streams.late import late_ones
from inference_events.store.streams.setups import SetupChooser

# No later run can tell that a sender was repaired, so its rejections are resolved by time.
REJECTIONS_STAND = timedelta(days=7)
# What an event counts for beside its own length. One with a content that the store does not have
# counts for more, since each content is a row in reports and makes them slower.
EVENT_BYTES, NEW_CONTENT_BYTES = 400, 20_000
_CONTENTS_KEPT = 100_000
_added_up = summed("used", "refused")

# Many have one fingerprint, and so one row, or else these would fill the disk.
_OVER_QUOTA = Rejection(
    InputError(
        Reason.OVER_QUOTA,
        "is past what its client may add in a day",
        "Send it again tomorrow, or raise `serve --limit bytes_per_day=…`.",
    ),
    ids.digest(Reason.OVER_QUOTA),
)
_AMBIGUOUS = InputError(
    Reason.AMBIGUOUS,
    "has no event_id, and says the same as another event of the same time",
    "It may be a retry or another player's, so give each event an event_id.",
)

Item = Entry | Rejection
Result = Literal["stored", "duplicate"] | Rejection


@dataclass(slots=True)
class Delivery:
    """The events of one request, and the length of each.

    `spend` takes bytes from the client's quota, if it has that many left. The studio's own
    machines have none.
    """

    items: Sequence[Item]
    sizes: Sequence[int] = ()
    spend: Callable[[int], bool] | None = None


class LiveWriter:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._tidied_on = self._looked_at = ""
        self._archive_states: dict[str, ArchiveState] = {}
        self._forget()

    def write(self, deliveries: Sequence[Delivery]) -> list[list[Result]]:
        """Commit them in one transaction. With none, this tries whether the store is up."""
        try:
            return self._write(deliveries)
        except StoreError:
            # What is there at the next try may be a new file, or a restored backup.
            self.store.close()
            self._forget()
            raise

    def late_ones(self, items: Sequence[Item]) -> list[Entry]:
        """Those that would be looked up in the archive, as far as this writer knows."""
        return late_ones(_entries(items), self._archive_states) if self._archive_states else []

    def _forget(self) -> None:
        self._stored_contents: set[int] = set()
        self._chooser = SetupChooser()

    def _write(self, deliveries: Sequence[Delivery]) -> list[list[Result]]:
        usage: Counter[str] = Counter()
        new = self._new_contents(delivery for delivery in deliveries if delivery.spend)
        admitted = [_admitted(delivery, new, usage) for delivery in deliveries]
        offer = Offer(list(map(_entries, admitted)))
        is_first = bool(offer.entries) and not self._looked_at  # It knows of no archive yet.
        if is_first or offer.needs_a_look or self.late_ones(offer.entries):
            with self.store.reading() as tx:
                offer.look(tx)
        with self.store.writing() as tx:
            self._tidy(tx)
            outcomes = iter(offer.add(tx, self._chooser))
            results = [_results(items, outcomes) for items in admitted]
            rejected = [item for part in results for item in part if isinstance(item, Rejection)]
            _reject(tx, rejected)
            if usage:
                row = tx.now[:10], "bytes", usage["used"], usage["refused"]
                tx.merge(quotas, [row], _added_up)
            if self.store.privacy.keep_names:
                contents = {entry.content for entry in offer.entries}
                names = {name for content in contents for name in content.names}
                names |= {item.game for item in rejected if item.game}
                add_names(tx, {self.store.privacy.hash(name): name for name in names})
        self._tidied_on = tx.now[:10]
        return results

    def _new_contents(self, deliveries: Iterable[Delivery]) -> set[int]:
        if len(self._stored_contents) > _CONTENTS_KEPT:
            self._forget()
        offered = {entry.content.id for item in deliveries for entry in _entries(item.items)}
        if not (asked := offered - self._stored_contents):
            return set()
        with self.store.reading() as tx:
            new = tx.absent(setups.c.content_id, asked)
        self._stored_contents |= asked - new
        return new

    def _tidy(self, tx: Transaction) -> None:
        if tx.now[:19] != self._looked_at:  # Once a second.
            self._looked_at, self._archive_states = tx.now[:19], archive_states(tx)
        if tx.now[:10] != self._tidied_on:
            batches.resolve_before(tx, COLLECTOR, format_time(now() - REJECTIONS_STAND))


def _entries(items: Sequence[Item]) -> list[Entry]:
    return [item for item in items if isinstance(item, Entry)]


def _admitted(delivery: Delivery, new: set[int], usage: Counter[str]) -> Sequence[Item]:
    """Its items, with a rejection for each that is past the quota. The first pays for a content."""
    if not (spend := delivery.spend):
        return delivery.items
    if not new and spend(total := sum(delivery.sizes) + EVENT_BYTES * len(delivery.items)):
        usage["used"] += total
        return delivery.items
    admitted: list[Item] = []
    for item, size in zip(delivery.items, delivery.sizes, strict=True):
        content_id = item.content.id if isinstance(item, Entry) else 0
        if spend(cost := size + EVENT_BYTES + (NEW_CONTENT_BYTES if content_id in new else 0)):
            new.discard(content_id)
            usage["used"] += cost
            admitted.append(item)
        else:
            usage["refused"] += 1
            is_new = content_id in new
            admitted.append(
                _OVER_QUOTA if is_new or not isinstance(item, Entry) else _over_quota(item)
            )
    return admitted


def _over_quota(entry: Entry) -> Rejection:
    """Only for a content that the store has, so that no client can add rows for nothing."""
    claims = _claims(entry)
    if not any(claims):
        return _OVER_QUOTA
    return Rejection(_OVER_QUOTA.error, ids.digest(Reason.OVER_QUOTA, *claims), *claims)


def _claims(entry: Entry) -> tuple[str | None, str | None, str | None]:
    columns = entry.content.columns
    return columns["game_hash"], columns["release"], columns["platform"]


def _results(items: Sequence[Item], outcomes: Iterator[Outcome]) -> list[Result]:
    results: list[Result] = []
    for item in items:
        if isinstance(item, Rejection):
            results.append(item)
        elif (outcome := next(outcomes)) == "stored" or outcome == "duplicate":
            results.append(outcome)
        else:
            error = _AMBIGUOUS if outcome == "ambiguous" else writes.refusal(item, outcome)
            fingerprint = ids.digest(item.event_id, item.content.id, error.reason)
            results.append(Rejection(error, fingerprint, *_claims(item)))
    return results


def _reject(tx: Transaction, rejections: Sequence[Rejection]) -> None:
    """A retry brings the same bad events again, and each is kept once."""
    distinct = {item.fingerprint: item for item in rejections}
    standing = batches.standing(tx, COLLECTOR, distinct)
    rows = [
        batches.rejection_row(item, COLLECTOR, COLLECTOR, tx.now)
        for fingerprint, item in distinct.items()
        if fingerprint not in standing
    ]
    batches.reject(tx, NO_BATCH, rows)
