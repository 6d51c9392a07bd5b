"""How far `ingest` has come: the sources that each machine has read, and the lines of each log."""

from collections.abc import Collection, Mapping
from itertools import count
from typing import NamedTuple

from sqlalchemy import func, select, text

from inference_events.records.ids import digest
from inference_events.store.catalog.tables import bare_lines, log_parts, logs, names, sources
from inference_events.store.columns import as_json
from inference_events.store.database import Transaction, replaced

_EXTEND_LOG = text("""
    INSERT INTO store_logs (id, head, line_count, last_seen)
    VALUES (:id, :head, :line_count, :last_seen)
    ON CONFLICT (id) DO UPDATE SET head = excluded.head, line_count = excluded.line_count,
        last_seen = CASE WHEN store_logs.last_seen > excluded.last_seen THEN store_logs.last_seen
            ELSE coalesce(excluded.last_seen, store_logs.last_seen) END
    WHERE store_logs.line_count = :start""")


class SourceState(NamedTuple):
    # The argument of `ingest` that it was found under.
    root_id: int
    # None while the source must be read again, changed or not.
    signature: int | None = None
    log_id: int | None = None
    line_count: int | None = None
    # The hashed paths of a model's external weights.
    companions: list[str] | None = None
    # The project whose folder a model file lies in.
    project_hash: str | None = None
    # The ranges of a log's lines that format 0006 passed over as a copy. Marks say that now.
    borrowed: list[list[int]] | None = None
    # A log's size, its time of change, the length of the NULs at its start, and its inode.
    stamp: list[int] | None = None


class Log(NamedTuple):
    """A fingerprint and a mark for each line that was read. `head` stands for its first event."""

    id: int
    head: int
    fingerprints: bytes
    marks: bytes


_STATE = [sources.c[name] for name in SourceState._fields]


def load_sources(tx: Transaction, machine_id: int) -> dict[str, SourceState]:
    rows = tx.execute(
        select(sources.c.source_hash, *_STATE).where(sources.c.machine_id == machine_id)
    )
    return {row[0]: SourceState._make(row[1:]) for row in rows}


def load_source(tx: Transaction, source_hash: str) -> dict[int, SourceState]:
    """What each machine has seen at one path."""
    rows = tx.execute(
        select(sources.c.machine_id, *_STATE).where(sources.c.source_hash == source_hash)
    )
    return {row[0]: SourceState._make(row[1:]) for row in rows}


def save_sources(tx: Transaction, machine_id: int, states: Mapping[str, SourceState]) -> None:
    rows = [
        (machine_id, key, *(as_json(v) if isinstance(v, list) else v for v in state))
        for key, state in states.items()
    ]
    tx.merge(sources, rows, replaced)


def forget_sources(tx: Transaction, machine_id: int, hashes: Collection[str]) -> None:
    if hashes:
        mine = sources.c.machine_id == machine_id
        tx.execute(sources.delete().where(mine, tx.among(sources.c.source_hash, hashes)))


def logs_with_head(tx: Transaction, heads: Collection[int]) -> list[int]:
    return list(tx.execute(select(logs.c.id).where(tx.among(logs.c.head, heads))).scalars())


def logs_with_lines(tx: Transaction, fingerprints: Collection[int]) -> set[int]:
    """For each of these lines, the first log that had it as a bare one, and one that begins so."""
    first = select(bare_lines.c.log_id).where(tx.among(bare_lines.c.fingerprint, fingerprints))
    beginning = select(func.min(logs.c.id)).where(tx.among(logs.c.head, fingerprints))
    return set(tx.execute(first.union(beginning.group_by(logs.c.head))).scalars())


def has_logs(tx: Transaction) -> bool:
    return bool(tx.execute(logs.select().limit(1)).first())


def add_bare_lines(tx: Transaction, log_id: int, fingerprints: Collection[int]) -> None:
    tx.merge(bare_lines, [(fingerprint, log_id) for fingerprint in fingerprints])


def known_bare_lines(tx: Transaction, fingerprints: Collection[int]) -> set[int]:
    return set(fingerprints) - tx.absent(bare_lines.c.fingerprint, fingerprints)


def load_logs(tx: Transaction, log_ids: Collection[int]) -> list[Log]:
    if not log_ids:
        return []
    parts = tx.execute(
        select(logs.c.id, logs.c.head, *list(log_parts.c)[1:])
        .join_from(logs, log_parts, log_parts.c.log_id == logs.c.id)
        .where(tx.among(logs.c.id, log_ids))
        .order_by(logs.c.id, log_parts.c.start)
    ).all()
    found: dict[tuple[int, int], tuple[list[bytes], list[bytes]]] = {}
    for part in parts:
        fingerprints, marks = found.setdefault((part.id, part.head), ([], []))
        pair = part.fingerprints, part.marks
        if count := part.archived_lines:
            both = tx.archive.log_lines(tx, part.id, part.start, count)
            pair = both[count:], both[:count]
        fingerprints.append(pair[0])
        marks.append(pair[1])
    return [Log(*key, *map(b"".join, lists)) for key, lists in found.items()]


def free_log_number(tx: Transaction, head: int) -> int:
    """Two runs that meet the same new log choose the same id, so only one of them can take it."""
    for start in count(0, 64):
        candidates = {log_id_of(head, number): number for number in range(start, start + 64)}
        if free := tx.absent(logs.c.id, candidates):
            return min(map(candidates.__getitem__, free))
    raise AssertionError("the count has no end")


def log_id_of(head: int, number: int) -> int:
    return digest(head, number)


def is_free(tx: Transaction, log_id: int) -> bool:
    return bool(tx.absent(logs.c.id, [log_id]))


def reader_of(tx: Transaction, log_id: int, other_than: str) -> tuple[str, str | None] | None:
    """The hash of another path at which a log was read, and the path if names were kept."""
    statement = (
        select(sources.c.source_hash, names.c.name)
        .outerjoin_from(sources, names, names.c.hash == sources.c.source_hash)
        .where(sources.c.log_id == log_id, sources.c.source_hash != other_than)
        .order_by(sources.c.borrowed.is_not(None), sources.c.source_hash)
    )
    row = tx.execute(statement.limit(1)).first()
    return (row[0], row[1]) if row else None


def claim_lines(
    tx: Transaction, log_id: int, head: int, lines: range, last_seen: str | None
) -> bool:
    """Take the right to add lines to a log. False if another run has added any of them."""
    values = {"id": log_id, "head": head, "start": lines.start, "line_count": lines.stop}
    return tx.execute(_EXTEND_LOG.bindparams(**values, last_seen=last_seen)).rowcount == 1


def add_lines(tx: Transaction, log_id: int, start: int, fingerprints: bytes, marks: bytes) -> None:
    tx.insert(log_parts, [(log_id, start, fingerprints, marks, None)])
