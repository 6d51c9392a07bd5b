"""How far `ingest` has come: the sources that each machine has read, and the lines of each log."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, or_, select

from inference_events.store.database import Transaction
from inference_events.store.tables import log_parts, logs, sources


class SourceState(NamedTuple):
    root_id: int
    # None while the source must be read again, changed or not.
    signature: int | None = None
    log_id: int | None = None
    line_count: int | None = None
    # The hashed paths of a model's external weights.
    companions: list[str] | None = None


class Log(NamedTuple):
    """A fingerprint and a mark for each line that was read."""

    id: int
    head: int
    fingerprints: bytes
    marks: bytes


def load_sources(
    tx: Transaction, machine_id: int, hashes: Collection[str] | None = None
) -> dict[str, SourceState]:
    statement = select(sources.c.source_hash, *(sources.c[name] for name in SourceState._fields))
    mine = sources.c.machine_id == machine_id if hashes is None else _of(tx, machine_id, hashes)
    return {row[0]: SourceState._make(row[1:]) for row in tx.execute(statement.where(mine))}


def save_sources(tx: Transaction, machine_id: int, states: Mapping[str, SourceState]) -> None:
    forget_sources(tx, machine_id, states)
    rows = [{"machine_id": machine_id, "source_hash": k, **v._asdict()} for k, v in states.items()]
    tx.insert(sources, rows)


def forget_sources(tx: Transaction, machine_id: int, hashes: Collection[str]) -> None:
    if hashes:
        tx.execute(sources.delete().where(_of(tx, machine_id, hashes)))


def _of(tx: Transaction, machine_id: int, hashes: Collection[str]) -> ColumnElement[bool]:
    return and_(sources.c.machine_id == machine_id, tx.among(sources.c.source_hash, hashes))


def load_logs(tx: Transaction, head: int, log_id: int | None) -> list[Log]:
    """The logs that start with one line, and one more by its id."""
    parts = tx.execute(
        select(logs.c.id, logs.c.head, log_parts.c.fingerprints, log_parts.c.marks)
        .join_from(logs, log_parts, log_parts.c.log_id == logs.c.id)
        .where(or_(logs.c.head == head, logs.c.id == log_id))
        .order_by(logs.c.id, log_parts.c.start)
    )
    found: dict[tuple[int, int], tuple[list[bytes], list[bytes]]] = {}
    for part in parts:
        fingerprints, marks = found.setdefault((part.id, part.head), ([], []))
        fingerprints.append(part.fingerprints)
        marks.append(part.marks)
    return [Log(*key, *map(b"".join, lists)) for key, lists in found.items()]


def extend_log(tx: Transaction, start: int, lines: Log) -> bool:
    """Append lines, unless another run has taken the log past `start`."""
    is_it = logs.c.id == lines.id
    if (tx.execute(select(logs.c.line_count).where(is_it)).scalar() or 0) != start:
        return False
    tx.execute(logs.delete().where(is_it))
    tx.copy(logs, [(lines.id, lines.head, start + len(lines.marks))])
    tx.copy(log_parts, [(lines.id, start, lines.fingerprints, lines.marks)])
    return True
