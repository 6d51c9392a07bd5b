"""Whether an event that came without an id is a copy of a stored one, or only looks like it.

Equal events have equal ids (see `wire/identity.py`), so none is stored twice. But twenty players
can say the same in the same second. So an event counts as a copy only if its log or request rules
out chance. Any other is *ambiguous*, and is neither stored nor passed over.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, groupby, islice
from typing import Literal

from msgspec.structs import replace
from sqlalchemy import Text, cast, func, select

from inference_events.records.entry import Entry
from inference_events.records.health import SUMMARY
from inference_events.records.origins import USE
from inference_events.records.rows import EventRow
from inference_events.store.database import Transaction
from inference_events.store.streams import known, writes
from inference_events.store.streams.kinds import STREAMS, USES
from inference_events.store.streams.late import LateEvents
from inference_events.store.streams.setups import SetupChooser

Outcome = writes.Outcome | Literal["ambiguous"]

# In a busy store a few events in a row can be look-alikes. Before so many are, many fewer will be.
SURE_RUN = 8
_VERSION = 14  # Its place in the text of a UUID.


class Offer:
    """The entries of some logs or requests, on their way into one transaction."""

    def __init__(self, groups: Sequence[Sequence[Entry]]) -> None:
        self._groups = groups
        self.entries = list(chain.from_iterable(groups))
        self._renamed = [entry for entry in self.entries if entry.copy or entry.stated_id]
        self._late = LateEvents()
        self._held_back: set[int] = set()

    @property
    def needs_a_look(self) -> bool:
        """False if `look` would do no more than to ask the archive."""
        return bool(self._renamed)

    def look(self, tx: Transaction) -> None:
        """All that is slow and only reads, so that it can be done before writers are kept out."""
        self._take_stated_ids(tx, [entry for entry in self._renamed if entry.stated_id])
        _take_earlier_ids(
            tx, [entry for entry in self._renamed if entry.copy and entry.content.kind == USE]
        )
        for group in self._groups if self._renamed else ():
            self._hold_back_extras(tx, group)
        self._late.look_up(tx, self.entries)

    def hold_back(self, entries: Iterable[Entry]) -> None:
        """These are ambiguous, whether their ids are taken or not."""
        self._held_back.update(map(id, entries))

    def taken(self, tx: Transaction, entries: Sequence[Entry]) -> set[str]:
        """Those of their ids that belong to an event, be it stored, archived or pruned."""
        taken = set()
        for kind in {entry.content.kind for entry in entries}:
            own = {entry.event_id for entry in entries if entry.content.kind == kind}
            taken |= tx.taken_ids(STREAMS[kind].rows, own)
        return taken | self._late.look_up(tx, entries, taken)

    def add(self, tx: Transaction, chooser: SetupChooser | None = None) -> list[Outcome]:
        """What became of each of `entries`."""
        held = self._held_back
        offered = (
            [entry for entry in self.entries if id(entry) not in held] if held else self.entries
        )
        outcomes: list[Outcome] = [*writes.add_entries(tx, offered, chooser, self._late)]
        if not (self._renamed or held):
            return outcomes
        following = iter(outcomes)
        every = iter(["ambiguous" if id(e) in held else next(following) for e in self.entries])
        judged = (_judged(group, list(islice(every, len(group)))) for group in self._groups)
        return list(chain.from_iterable(judged))

    def _take_stated_ids(self, tx: Transaction, entries: Sequence[Entry]) -> None:
        """Format 0006 stored a short event under the id that it stated, even one like a scan's."""
        as_stated = [replace(entry, event_id=entry.stated_id) for entry in entries]
        if taken := self.taken(tx, as_stated) if entries else set():
            taken -= {key for key, event in known.known(tx, taken).items() if event.is_scanned}
            for entry in entries:
                if entry.stated_id in taken:
                    entry.event_id = entry.stated_id

    def _hold_back_extras(self, tx: Transaction, group: Sequence[Entry]) -> None:
        """A repeat is another event where its writer put it, but a merge repeats events too."""
        repeats = [(entry, entry.copy) for entry in group if entry.copy and entry.copy.number > 1]
        if not repeats:
            return
        repeated = {copy.first_id for _, copy in repeats}
        copies = [(e, e.copy) for e in group if e.copy and e.copy.first_id in repeated]
        taken = self.taken(tx, [entry for entry, _ in copies])
        seen_elsewhere = {copy.first_id for entry, copy in copies if entry.event_id in taken}
        self.hold_back(
            entry
            for entry, copy in repeats
            if entry.event_id not in taken
            and (copy.is_out_of_order or copy.first_id in seen_elsewhere)
        )


def _take_earlier_ids(tx: Transaction, entries: Sequence[Entry]) -> None:
    """Format 0006 made an id from a line's place in its log. Such an event is found by its time."""
    if not (times := {time for entry in entries if (time := _stated_time(entry))}):
        return
    event = USES.rows.c
    is_earlier = func.substr(cast(event.event_id, Text), _VERSION + 1, 1) == "5"
    asked = select(USES.rows).where(tx.among(event.occurred_at, times), is_earlier)
    rows = [EventRow(*row) for row in tx.execute(asked)]
    days = {time[:10] for time in times}
    for archived in tx.archive.find(tx, USE, days, near=times, occurred_at=times):
        rows += (row for row in archived if row.event_id[_VERSION] == "5")
    if not rows:
        return
    alike = defaultdict(list)
    for event_id, found in sorted(known.of_rows(tx, rows).items()):
        key = found.occurred_at, found.session_id, found.agent_count, found.facts["platform"]
        if not found.is_scanned:
            alike[key].append((event_id, found))
    for entry in entries:
        key = _stated_time(entry), entry.session_id, entry.agent_count, entry.content.event.platform
        twins = (event_id for event_id, found in alike.get(key, ()) if not found.contradicts(entry))
        assert entry.copy
        entry.event_id = next(islice(twins, entry.copy.number - 1, None), entry.event_id)


def _judged(group: Sequence[Entry], outcomes: list[Outcome]) -> list[Outcome]:
    if "duplicate" not in outcomes:
        return outcomes
    pairs = [pair for pair in zip(group, outcomes, strict=True) if pair[1] != "ambiguous"]
    grouped = groupby(pairs, lambda pair: pair[1] == "duplicate")
    runs = [[entry for entry, _ in run] for is_copy, run in grouped if is_copy]
    if (
        any(map(is_unmistakable, chain.from_iterable(runs)))
        or all(len(occasions(run)) >= SURE_RUN for run in runs)
        or (len(runs[0]) == len(pairs) and prove_a_copy(group))
    ):
        return outcomes
    return ["ambiguous" if outcome == "duplicate" else outcome for outcome in outcomes]


def is_unmistakable(entry: Entry) -> bool:
    """Whether no other event can say the same: by an id, a session's time or an exact time."""
    if entry.event_id and not entry.copy:
        return True
    time = _stated_time(entry)
    return bool(time and (entry.session_id or not time.endswith(".000000Z")))


def occasions(entries: Iterable[Entry]) -> set[tuple[str | None, str | None]]:
    return {(_stated_time(entry), entry.session_id) for entry in entries} - {(None, None)}


def prove_a_copy(entries: Sequence[Entry]) -> bool:
    """Whether it cannot be chance that the store has all the events of a log or request.

    A session is proof, unless it says the same twice, and so may well say it a third time. Its
    summaries often do.
    """
    once = (entry for entry in entries if entry.session_id and entry.content.kind != SUMMARY)
    said = [(entry.session_id, entry.content.id, entry.labels.text) for entry in once]
    return (
        any(map(is_unmistakable, entries))
        or len(occasions(entries)) > 1
        or 0 < len(said) == len(set(said))
    )


def _stated_time(entry: Entry) -> str | None:
    return entry.stated_at or entry.occurred_at
