"""The fingerprints of old logs' lines, which would otherwise keep the store growing.

They lie beside the table, and `ingest` reads them when it meets such a log again.
"""

from itertools import groupby

import zstandard
from sqlalchemy import func, select

from inference_events.archive.warehouse import Warehouse
from inference_events.store.catalog.tables import log_parts, logs
from inference_events.store.database import Database

# Less than this is no larger than the other rows that a log leaves.
_FEWEST_LINES = 50
_LINES_PER_FILE = 4_000_000

_part = log_parts.c
_IS_HERE = _part.archived_lines.is_(None)


def move_fingerprints(database: Database, warehouse: Warehouse, before: str) -> None:
    """Those of each log whose events are all from before the time."""
    lines = func.length(_part.marks)
    old = select(logs.c.id).where(logs.c.last_seen < before)
    asked = select(_part.log_id, _part.start, lines).where(_IS_HERE, _part.log_id.in_(old))
    with database.transaction("read") as tx:
        found = tx.execute(asked.order_by(_part.log_id, _part.start)).all()
    for (log_id, _), group in groupby(found, lambda row: (row[0], row[1] // _LINES_PER_FILE)):
        rows = list(group)
        if sum(row[2] for row in rows) >= _FEWEST_LINES:
            _move(database, warehouse, log_id, [row[1] for row in rows])


def _move(database: Database, warehouse: Warehouse, log_id: int, starts: list[int]) -> None:
    is_it = (_part.log_id == log_id) & _part.start.between(starts[0], starts[-1]) & _IS_HERE
    with database.transaction("read") as tx:
        asked = select(_part.fingerprints, _part.marks).where(is_it).order_by(_part.start)
        rows = tx.execute(asked).all()
    if len(rows) != len(starts):
        return  # Another run has moved some.
    fingerprints, marks = map(b"".join, zip(*rows, strict=True))
    # A name always stands for the same content, so two runs may both write it.
    packed = zstandard.ZstdCompressor(write_checksum=True).compress(marks + fingerprints)
    warehouse.write(_name(log_id, starts[0], len(marks)), packed)
    with database.transaction("write") as tx:
        tx.lock(log_id)
        if tx.execute(select(func.count()).where(is_it)).scalar() == len(rows):
            tx.execute(log_parts.delete().where(is_it))
            tx.insert(log_parts, [(log_id, starts[0], b"", b"", len(marks))])


def read_lines(warehouse: Warehouse, log_id: int, start: int, count: int) -> bytes:
    """The marks and then the fingerprints of some of a log's lines."""
    name = _name(log_id, start, count)
    try:
        return zstandard.decompress(warehouse.read(name))
    except zstandard.ZstdError:
        raise warehouse.damaged(f"has a damaged file ({name})") from None


def _name(log_id: int, start: int, count: int) -> str:
    return f"logs/{log_id:016x}-{start}-{count}.zst"
