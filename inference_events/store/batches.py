"""Runs of `ingest`, and what they refused."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from sqlalchemy import select

from inference_events.store.database import Transaction
from inference_events.store.tables import batches, rejections

_COUNTS = ("stored", "duplicate", "rejected", "unchanged", "waiting")


class Rejection(NamedTuple):
    """`fingerprint` stands for the refused content, to tell whether it has changed."""

    source_hash: str
    location_hash: str
    fingerprint: int
    reason: str
    detail: str
    line: int | None


def start(tx: Transaction) -> int:
    row = {"started_at": tx.now, "status": "unfinished", **dict.fromkeys(_COUNTS, 0)}
    return int(tx.execute(batches.insert().values(row).returning(batches.c.id)).scalar_one())


def count(tx: Transaction, batch_id: int, counts: Mapping[str, int]) -> None:
    if totals := {name: batches.c[name] + n for name, n in counts.items() if n}:
        tx.execute(batches.update().where(batches.c.id == batch_id).values(totals))


def finish(tx: Transaction, batch_id: int, status: Literal["done", "stopped"]) -> None:
    ending = {"status": status, "finished_at": tx.now}
    tx.execute(batches.update().where(batches.c.id == batch_id).values(ending))


def reject(tx: Transaction, batch_id: int, new: Sequence[Rejection]) -> None:
    rows = [{"batch_id": batch_id, "rejected_at": tx.now, **item._asdict()} for item in new]
    tx.insert(rejections, rows)


def resolve(tx: Transaction, standing: Mapping[str, Collection[int]]) -> set[tuple[str, int]]:
    """Resolve each source's rejections but the standing ones, and return those on record."""
    rows = tx.execute(
        select(rejections.c.id, rejections.c.source_hash, rejections.c.fingerprint).where(
            tx.among(rejections.c.source_hash, standing), rejections.c.resolved_at.is_(None)
        )
    ).all()
    if over := {row.id for row in rows if row.fingerprint not in standing[row.source_hash]}:
        resolved = rejections.update().values(resolved_at=tx.now)
        tx.execute(resolved.where(tx.among(rejections.c.id, over)))
    return {(row.source_hash, row.fingerprint) for row in rows if row.id not in over}
