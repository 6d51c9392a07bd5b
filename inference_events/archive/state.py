"""What a store knows of its archive."""

from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import select

from inference_events.store.catalog import tables

if TYPE_CHECKING:
    from inference_events.store.database import Transaction

# Without a row, the store has no archive. Readers may have a right to the view alone.
STATE_SQL = """SELECT archive_id, warehouse, catalog, s3_endpoint, last_part, last_seen,
    pruned_before FROM archive_state"""

_OF_WRITERS = select(*list(tables.archive.c)[1:])


class State(NamedTuple):
    archive_id: str
    warehouse: str
    # The name of a catalog in pyiceberg's settings. None for the one in the store's database.
    catalog: str | None = None
    s3_endpoint: str | None = None
    last_part: int = 0
    # The time of the latest event that was archived.
    last_seen: str | None = None
    # Rows from before this time do not count, though a file may still have them.
    pruned_before: str | None = None


def archive_of(tx: "Transaction") -> State | None:
    row = tx.execute(_OF_WRITERS).first()
    return State._make(row) if row else None
