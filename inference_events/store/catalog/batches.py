"""Runs of `ingest`, and what they rejected."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from sqlalchemy import ColumnElement, select

from inference_events.records.rejection import Rejection
from inference_events.records.text import for_database
from inference_events.store.catalog.tables import batches, rejections
from inference_events.store.database import Transaction

_COUNTS = ("stored", "duplicate", "rejected", "unchanged", "waiting", "text_lines")

# The columns of `tables.rejections` from `fingerprint` to `platform`.
_Text = str | None
RejectionRow = tuple[int, str, str, str, str, int | None, str, _Text, _Text, _Text, _Text]


def start(tx: Transaction) -> int:
    row = {"started_at": tx.now, "status": "unfinished", **dict.fromkeys(_COUNTS, 0)}
    return int(tx.execute(batches.insert().values(row).returning(batches.c.id)).scalar_one())


def count(tx: Transaction, batch_id: int, counts: Mapping[str, int]) -> None:
    if totals := {name: batches.c[name] + n for name, n in counts.items() if n}:
        tx.execute(batches.update().where(batches.c.id == batch_id).values(totals))


def finish(tx: Transaction, batch_id: int, status: Literal["done", "stopped"]) -> None:
    ending = {"status": status, "finished_at": tx.now}
    tx.execute(batches.update().where(batches.c.id == batch_id).values(ending))


def rejection_row(
    rejection: Rejection, source_hash: str, location_hash: str, time: str
) -> RejectionRow:
    error, fingerprint, game_hash, release, platform, _ = rejection
    what = error.reason.value, for_database(error.detail(with_names=False)), error.line
    return fingerprint, source_hash, location_hash, *what, time, None, game_hash, release, platform


def reject(tx: Transaction, batch_id: int, rows: Sequence[RejectionRow]) -> None:
    tx.insert(rejections, [(batch_id, *row) for row in rows])


def standing(tx: Transaction, source_hash: str, fingerprints: Collection[int]) -> set[int]:
    """Those of the fingerprints that an open rejection of this source has."""
    if not fingerprints:
        return set()
    asked = _is_open(source_hash) & tx.among(rejections.c.fingerprint, fingerprints)
    return set(tx.execute(select(rejections.c.fingerprint).where(asked)).scalars())


def resolve_before(tx: Transaction, source_hash: str, time: str) -> None:
    is_old = _is_open(source_hash) & (rejections.c.rejected_at < time)
    tx.execute(rejections.update().where(is_old).values(resolved_at=tx.now))


def _is_open(source_hash: str) -> ColumnElement[bool]:
    return (rejections.c.source_hash == source_hash) & rejections.c.resolved_at.is_(None)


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
