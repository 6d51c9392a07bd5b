"""What the store has under an id, and whether a second event with that id is the same one."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Self

from msgspec.structs import astuple
from sqlalchemy import func, select

from inference_events.records.entry import Content, Entry
from inference_events.records.origins import FIELD_ORIGINS, SCANNED_ORIGINS
from inference_events.records.rows import EventRow
from inference_events.store.catalog.tables import models, setups
from inference_events.store.database import Row, Transaction
from inference_events.store.streams.kinds import USES
from inference_events.store.streams.stream import Stream

# All that a short event and a full one can be compared by.
_SHORT_FACTS = ("file_sha256", "behavior_hash", "inference_device")
_FACTS = (
    *("model_id", "spec_id", "origin", "behavior_hash", "inference_device", "runtime"),
    *("runtime_version", "run_hash", "training_step", "training_reward"),
)


class Known(NamedTuple):
    """Of a pruned event, the store knows only that its id is taken."""

    occurred_at: str | None = None
    recorded_at: str | None = None
    setup_id: int = 0
    # The columns of its setup, with the `file_sha256` of its model.
    facts: Mapping[str, Any] = {}
    labels: Mapping[str, str] = {}
    session_id: str | None = None
    agent_count: int | None = None
    own: Row = ()

    @classmethod
    def of(cls, entry: Entry, now: str) -> Self:
        return cls(
            entry.occurred_at or now,
            entry.recorded_at or now,
            facts=_facts_of(entry.content),
            labels=entry.labels.values,
            session_id=entry.session_id,
            agent_count=entry.agent_count,
            own=entry.own,
        )

    @property
    def is_pruned(self) -> bool:
        return self.occurred_at is None

    @property
    def is_scanned(self) -> bool:
        return self.facts.get("origin") in SCANNED_ORIGINS

    def contradicts(self, entry: Entry) -> bool:
        """Whether the entry states something else. What either leaves unsaid is no conflict."""
        stored, offered, event = self.facts, _facts_of(entry.content), entry.content.event
        # Two machines find the same file at different times, and give it the same id.
        if self.is_pruned or (self.is_scanned and event.origin in SCANNED_ORIGINS):
            return False
        is_short = stored["model_id"] is None or offered["model_id"] is None
        if stored["origin"] in FIELD_ORIGINS and event.origin in FIELD_ORIGINS:
            offered["origin"] = stored["origin"]  # One event may be both logged and sent.
        # A collector corrects a live event's time, and may come to another for a retry.
        time = None if stored["origin"] == "live" else self.occurred_at
        pairs = [
            (stored["game_hash"], event.game_hash),
            (stored["release"], event.release),
            (stored["platform"], event.platform),
            (time, entry.stated_at or entry.occurred_at),
            (self.session_id, entry.session_id),
            (self.agent_count, entry.agent_count),
            (self.own, entry.own),
        ]
        return (
            any(stored[name] != offered[name] for name in (_SHORT_FACTS if is_short else _FACTS))
            or any(one != other and None not in (one, other) for one, other in pairs)
            or not entry.labels.stated.items() <= self.labels.items()
        )


def known(
    tx: Transaction,
    event_ids: Collection[str],
    archived: Mapping[str, EventRow] = {},
    stream: Stream = USES,
) -> dict[str, Known]:
    """`archived` has those that were found in the archive."""
    if not event_ids:
        return {}
    # In this order, each page of the index is read once.
    rows = [stream.row(*row) for row in tx.execute(tx.find_events(stream.rows, sorted(event_ids)))]
    found = of_rows(tx, rows + [archived[key] for key in event_ids if key in archived])
    return found | dict.fromkeys(tx.taken_ids(stream.rows, set(event_ids) - found.keys()), Known())


def of_rows(tx: Transaction, rows: Sequence[EventRow]) -> dict[str, Known]:
    facts = _stored_facts(tx, {row.setup_id for row in rows})
    return {
        row.event_id: Known(
            *(row.occurred_at, row.recorded_at, row.setup_id, facts[row.setup_id]),
            json.loads(row.labels) if row.labels else facts[row.setup_id]["labels"],
            *(row.session_id, row.agent_count, astuple(row)[len(EventRow.__struct_fields__) :]),
        )
        for row in rows
        if row.setup_id in facts  # Unless it was pruned meanwhile.
    }


def _facts_of(content: Content) -> dict[str, Any]:
    return content.columns | {"file_sha256": content.file_sha256}


def _stored_facts(tx: Transaction, setup_ids: Collection[int]) -> dict[int, dict[str, Any]]:
    file_sha256 = func.coalesce(setups.c.file_sha256, models.c.file_sha256)
    rows = tx.execute(
        select(setups, file_sha256.label("model_file"))
        .outerjoin_from(setups, models, models.c.id == setups.c.model_id)
        .where(tx.among(setups.c.id, setup_ids))
    )
    return {row["id"]: {**row, "file_sha256": row["model_file"]} for row in rows.mappings()}
