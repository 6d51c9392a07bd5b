"""Rows that come from another store. One that is here already is not added again."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import bindparam, select

from inference_events.records import Record
from inference_events.records.text import for_database
from inference_events.records.times import format_time
from inference_events.store.catalog.tables import findings, projects, rejections
from inference_events.store.database import Transaction, row_of
from inference_events.wire.store_records import Finding, Project, Rejection

_FINDING = (
    "source_hash",
    "location_hash",
    "behavior_hash",
    "event_id",
    "code",
    "message",
    "culprit_hash",
)
_REJECTION = ("source_hash", "fingerprint", "line", "rejected_at")


def add_projects(tx: Transaction, new: Sequence[Project]) -> None:
    """No run here has claimed them, so the next one that sees their game ends them."""
    tx.merge(projects, [row_of(projects, _values(item), turn=0, machine_id=None) for item in new])


def add_findings(tx: Transaction, new: Sequence[Finding]) -> None:
    """A project that `ingest` has read into this store keeps the findings of that reading."""
    hashes = {item.project_hash for item in new}
    is_read = tx.among(projects.c.project_hash, hashes) & (projects.c.turn > 0)
    read = set(tx.execute(select(projects.c.project_hash).where(is_read)).scalars())
    stored = select(findings).where(tx.among(findings.c.source_hash, hashes))
    seen = {_key(row, _FINDING) for row in tx.execute(stored).mappings()}
    rows = (_values(item) | {"source_hash": item.project_hash} for item in new)
    tx.insert(
        findings,
        [
            row_of(findings, row)
            for row in rows
            if row["source_hash"] not in read and _key(row, _FINDING) not in seen
        ],
    )


def add_rejections(tx: Transaction, batch_id: int, new: Sequence[Rejection]) -> None:
    """They join the batch that brings them, and do not count as its own."""
    stored = select(rejections).where(
        tx.among(rejections.c.source_hash, {item.source_hash for item in new}),
        tx.among(rejections.c.fingerprint, {item.fingerprint for item in new}),
    )
    ids = {_key(row, _REJECTION): row["id"] for row in tx.execute(stored).mappings()}
    rows = [(ids.get(_key(row, _REJECTION)), row) for row in map(_values, new)]
    tx.insert(rejections, [row_of(rejections, row, batch_id=batch_id) for n, row in rows if not n])
    tx.execute_many(
        rejections.update().where(rejections.c.id == bindparam("row")),
        [
            {"row": n, "resolved_at": row["resolved_at"]}
            for n, row in rows
            if n and row["resolved_at"]
        ],
    )


def _values(record: Record) -> dict[str, Any]:
    def stored(value: object) -> object:
        if isinstance(value, datetime):
            return format_time(value)
        return for_database(str(value)) if isinstance(value, str | UUID) else value

    return {name: stored(value) for name, value in record}


def _key(row: Mapping[Any, Any], names: Sequence[str]) -> tuple[object, ...]:
    return tuple(row[name] for name in names)
