"""The one way in which events get into the store."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import compress
from operator import not_
from typing import Any, Literal

from sqlalchemy import ColumnElement, FromClause, case, func

from inference_events.records.entry import Content, Entry
from inference_events.records.errors import InputError, Reason
from inference_events.records.times import FURTHEST_AHEAD, format_time, now
from inference_events.store.catalog import tables
from inference_events.store.database import Row, Transaction, row_of
from inference_events.store.streams import counts as rollup
from inference_events.store.streams.known import Known, known
from inference_events.store.streams.late import LateEvents
from inference_events.store.streams.setups import Setup, SetupChooser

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
    are_ahead = [(e.occurred_at or "") > latest and not e.may_be_ahead for e in entries]
    if not any(are_ahead):
        return _add(tx, entries, chooser or SetupChooser(), late or LateEvents()) if entries else []
    others = iter(add_entries(tx, list(compress(entries, map(not_, are_ahead))), chooser, late))
    return ["future" if is_ahead else next(others) for is_ahead in are_ahead]


def _add(
    tx: Transaction, entries: Sequence[Entry], chooser: SetupChooser, late: LateEvents
) -> list[Outcome]:
    offered = entries
    if len({entry.event_id for entry in entries}) < len(entries):
        offered = list({entry.event_id: entry for entry in reversed(entries)}.values())[::-1]
    setups = chooser.choose(tx, offered)
    rows = _rows(offered, setups, tx.now)
    taken = tx.add_events(rows, partial(late.look_up, tx, offered))
    totals = rollup.add(tx, [row for row in rows if row[0] not in taken] if taken else rows)
    by_id = {setup.id: setup for setup in setups}
    new = _add_setups(tx, {setup_id: by_id[setup_id] for setup_id in totals}, totals)
    _add_models(tx, new)
    _add_files(tx, new)
    _add_specs(tx, new)
    redated = {entry.event_id for entry in offered if entry.stated_at and entry.occurred_at}
    tx.merge(tables.redated, [(event_id,) for event_id in redated - taken])
    if not taken and offered is entries:
        return ["stored"] * len(entries)
    stored = known(tx, taken, late.archived)
    if moved := taken - stored.keys() - late.expired:  # To the archive, since they were claimed.
        late.look_up(tx, [entry for entry in offered if entry.event_id in moved])
        stored |= dict.fromkeys(moved, Known()) | known(tx, moved, late.archived)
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


def _rows(entries: Sequence[Entry], setups: Sequence[Setup], time: str) -> list[Row]:
    """The entries as rows of `tables.occurrences`."""
    return [
        (
            entry.event_id,
            entry.occurred_at or time,
            entry.recorded_at or time,
            setup.id,
            entry.content.profile_id(entry.labels) if setup.labels_vary else None,
            entry.agent_count,
            entry.session_id,
            entry.labels.text if setup.labels_vary else None,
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
    tx: Transaction, setups: Mapping[int, Setup], totals: rollup.Totals
) -> set[Content]:
    """Returns the contents of those that are new."""
    rows = [
        (
            *(setup.id, setup.content.id, *setup.content.columns.values()),
            *(setup.labels.text, int(setup.labels_vary), *totals[setup.id]),
        )
        for setup in setups.values()
    ]
    new = {setups[setup_id].content for setup_id in tx.absent(tables.setups.c.id, setups)}
    tx.merge(tables.setups, rows, rollup.added_up)
    return new


def _add_models(tx: Transaction, contents: Collection[Content]) -> None:
    models = {content.columns["model_id"]: content.event.model for content in contents}
    models.pop(None, None)
    new = tx.absent(tables.models.c.id, models)
    tx.merge(tables.models, [row_of(tables.models, models[n].model_dump(), id=n) for n in new])


def _add_files(tx: Transaction, contents: Collection[Content]) -> None:
    # One statement may not change a row twice, and a file can come with several contents.
    files = {
        (model.file_sha256, model.hash, content.columns["model_id"], _graph_spec_id(content))
        for content in contents
        if (model := content.event.model).file_sha256 and not model.is_unknown
    }
    while files:
        distinct = {row[0]: row for row in sorted(files, key=str)}
        tx.merge(tables.files, list(distinct.values()), _joined_unless_ambiguous)
        files -= set(distinct.values())


def _graph_spec_id(content: Content) -> int | None:
    return content.columns["spec_id"] if content.event.spec_origin == "model" else None


def _joined_unless_ambiguous(stored: FromClause, new: FromClause) -> dict[str, ColumnElement[Any]]:
    is_same = (stored.c.model_hash == new.c.model_hash) & stored.c.model_id.is_not(None)
    yields = stored.c.model_hash == ""
    spec_id = func.coalesce(stored.c.spec_id, new.c.spec_id)
    return {
        "model_hash": case((yields, new.c.model_hash), else_=stored.c.model_hash),
        "model_id": case((yields, new.c.model_id), (is_same, stored.c.model_id)),
        "spec_id": case((yields, new.c.spec_id), (is_same, spec_id)),
    }


def _add_specs(tx: Transaction, contents: Collection[Content]) -> None:
    events = {content.columns["spec_id"]: content.event for content in contents}
    events.pop(None, None)
    specs, observations, actions = [], [], []
    for spec_id in tx.absent(tables.specs.c.id, events):
        spec = events[spec_id].model_dump(
            include={"spec_origin", "actuators", "action_spec", "observation_specs"}
        )
        spec |= spec["action_spec"]
        specs.append(row_of(tables.specs, spec, id=spec_id))
        for position, item in enumerate(spec["observation_specs"]):
            observations.append(
                row_of(tables.observations, item, spec_id=spec_id, position=position)
            )
        for position, item in enumerate(spec["actions"]):
            actions.append(row_of(tables.actions, item, spec_id=spec_id, position=position))
    tx.merge(tables.specs, specs)
    tx.merge(tables.observations, observations)
    tx.merge(tables.actions, actions)
