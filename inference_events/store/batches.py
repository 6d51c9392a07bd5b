"""Runs of `ingest`, and what they rejected."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from sqlalchemy import select

from inference_events.store.database import Transaction
from inference_events.store.tables import batches, rejections

_COUNTS = ("stored", "duplicate", "rejected", "unchanged", "waiting", "text_lines")

# The columns of `tables.rejections` from `fingerprint` to `release`.
RejectionRow = tuple[int, str, str, str, str, int | None, str, str | None, str | None, str | None]


def start(tx: Transaction) -> int:
    row = {"started_at": tx.now, "status": "unfinished", **dict.fromkeys(_COUNTS, 0)}
    return int(tx.execute(batches.insert().values(row).returning(batches.c.id)).scalar_one())


def count(tx: Transaction, batch_id: int, counts: Mapping[str, int]) -> None:
    if totals := {name: batches.c[name] + n for name, n in counts.items() if n}:
        tx.execute(batches.update().where(batches.c.id == batch_id).values(totals))


def finish(tx: Transaction, batch_id: int, status: Literal["done", "stopped"]) -> None:
    ending = {"status": status, "finished_at": tx.now}
    tx.execute(batches.update().where(batches.c.id == batch_id).values(ending))


def reject(tx: Transaction, batch_id: int, rows: Sequence[RejectionRow]) -> None:
    tx.insert(rejections, [(batch_id, *row) for row in rows])


def resolve(tx: Transaction, standing: Mapping[str, Collection[int]]) -> set[tuple[str, int]]:
    """Resolve the open rejections of these sources, except those with a fingerprint that stands.

    Returns the source and the fingerprint of each that stays open.
    """
    if not standing:
        return set()
    rows = tx.execute(
        select(rejections.c.id, rejections.c.source_hash, rejections.c.fingerprint).where(
            tx.among(rejections.c.source_hash, standing), rejections.c.resolved_at.is_(None)
        )
    ).all()
    if over := {id_ for id_, source, fingerprint in rows if fingerprint not in standing[source]}:
        resolved = rejections.update().values(resolved_at=tx.now)
        tx.execute(resolved.where(tx.among(rejections.c.id, over)))
    return {(source, fingerprint) for id_, source, fingerprint in rows if id_ not in over}
