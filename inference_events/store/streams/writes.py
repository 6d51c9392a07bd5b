"""The one way in which events get into the store."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from inference_events.records.entry import Entry
from inference_events.records.errors import InputError, Reason
from inference_events.records.rows import EventRow
from inference_events.records.times import FURTHEST_AHEAD, format_time, now
from inference_events.store.catalog import tables
from inference_events.store.catalog.contents import add_contents
from inference_events.store.database import Transaction
from inference_events.store.streams import counts
from inference_events.store.streams.kinds import STREAMS
from inference_events.store.streams.known import Known, known
from inference_events.store.streams.late import LateEvents
from inference_events.store.streams.setups import Setup, SetupChooser
from inference_events.store.streams.stream import Stream
from inference_events.store.streams.tables import REDATED, marks

Outcome = Literal["stored", "duplicate", "conflict", "expired", "future"]
REFUSED = frozenset({"conflict", "expired", "future"})


def add_entries(
    tx: Transaction,
    entries: Sequence[Entry],
    chooser: SetupChooser | None = None,
    late: LateEvents | None = None,
) -> list[Outcome]:
    """Store the entries whose ids are free, and say what became of each.

    The events may not be visible in the transaction. `late` is what is known of them already.
    """
    latest = format_time(now() + FURTHEST_AHEAD)
    # An entry that is dated in the future has no stream.
    kinds = [
        None
        if (entry.occurred_at or "") > latest and not entry.may_be_ahead
        else entry.content.kind
        for entry in entries
    ]
    chooser, late, outcomes = chooser or SetupChooser(), late or LateEvents(), {}
    for kind in sorted(filter(None, distinct := set(kinds))):
        if len(distinct) == 1:
            return _add(tx, STREAMS[kind], entries, chooser, late)
        own = [entry for entry, its in zip(entries, kinds, strict=True) if its == kind]
        outcomes[kind] = iter(_add(tx, STREAMS[kind], own, chooser, late))
    return [next(outcomes[kind]) if kind else "future" for kind in kinds]


def _add(
    tx: Transaction,
    stream: Stream,
    entries: Sequence[Entry],
    chooser: SetupChooser,
    late: LateEvents,
) -> list[Outcome]:
    offered = entries
    if len({entry.event_id for entry in entries}) < len(entries):
        offered = list({entry.event_id: entry for entry in reversed(entries)}.values())[::-1]
    setups = chooser.choose(tx, offered)
    rows = _rows(stream, offered, setups, tx.now)
    taken = tx.add_events(stream.rows, rows, partial(late.look_up, tx, offered))
    new = [row for row in rows if row.event_id not in taken] if taken else rows
    _add_setups(tx, setups, counts.add(tx, stream, new, setups), counts.lacking_sessions(new))
    redated = {entry.event_id for entry in offered if entry.stated_at and entry.occurred_at}
    tx.merge(marks, [(REDATED, stream.kind, event_id, None) for event_id in redated - taken])
    if not taken and offered is entries:
        return ["stored"] * len(entries)
    stored = known(tx, taken, late.archived, stream)
    if moved := taken - stored.keys() - late.expired:  # To the archive, since they were claimed.
        late.look_up(tx, [entry for entry in offered if entry.event_id in moved])
        stored |= dict.fromkeys(moved, Known()) | known(tx, moved, late.archived, stream)
    return _outcomes(tx, entries, stored, late.expired)


def refusal(entry: Entry, outcome: str) -> InputError:
    """Why an entry was not stored, for an outcome that is one of `REFUSED`."""
    if outcome == "conflict":
        problem = f"reuses the id {entry.event_id} of a stored event, with other content"
        return InputError(Reason.CONFLICT, problem, "Give each event an id of its own.")
    if outcome == "future":
        advice = "Correct its time, or the clock of the machine that wrote it."
        return InputError(Reason.INVALID_VALUE, "is dated more than a day in the future", advice)
    problem = "is dated in a time that was pruned from the archive, and may have been pruned itself"
    return InputError(Reason.INVALID_VALUE, problem, "Leave it out, or give it another store.")


def _rows(
    stream: Stream, entries: Sequence[Entry], setups: Sequence[Setup], time: str
) -> list[EventRow]:
    return [
        stream.row(
            entry.event_id,
            entry.occurred_at or time,
            entry.recorded_at or time,
            setup.id,
            entry.agent_count,
            entry.session_id,
            entry.labels.text if setup.labels_vary else None,
            *entry.own,
        )
        for entry, setup in zip(entries, setups, strict=True)
    ]


def _outcomes(
    tx: Transaction, entries: Sequence[Entry], stored: dict[str, Known], expired: set[str]
) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for entry in entries:
        if earlier := stored.get(entry.event_id):
            outcomes.append("conflict" if earlier.contradicts(entry) else "duplicate")
        elif entry.event_id in expired:
            outcomes.append("expired")
        else:
            stored[entry.event_id] = Known.of(entry, tx.now)
            outcomes.append("stored")
    return outcomes


def _add_setups(
    tx: Transaction, offered: Sequence[Setup], totals: counts.Totals, lacking: set[int]
) -> None:
    setups = {setup.id: setup for setup in offered if setup.id in totals}
    rows = [
        (
            *(setup.id, setup.content.id, *setup.content.columns.values()),
            *(setup.labels.text, int(setup.labels_vary), *totals[setup.id]),
            *(setup.content.kind, int(setup.id in lacking)),
        )
        for setup in setups.values()
    ]
    add_contents(tx, {setups[key].content for key in tx.absent(tables.setups.c.id, setups)})
    tx.merge(tables.setups, rows, counts.added_up)
