"""What the store knows of the events that have left it for the archive."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Select, func, select

from inference_events.records.origins import USE
from inference_events.store.database import Transaction
from inference_events.store.streams.tables import archive, daily_usage

_usage = daily_usage.c


class ArchiveState(NamedTuple):
    """Each kind of event has its own, once the store has an archive."""

    archive_id: str
    warehouse: str
    # The name of a catalog of the user's. None for the one in the store's database.
    catalog: str | None = None
    s3_endpoint: str | None = None
    last_part: int = 0
    # The time of the latest event that was archived.
    last_seen: str | None = None
    # Rows from before this time do not count, though a file may still have them.
    pruned_before: str | None = None
    kind: str = USE


def archive_states(tx: Transaction) -> dict[str, ArchiveState]:
    rows = tx.ask(f"SELECT {', '.join(ArchiveState._fields)} FROM {archive.name}")
    return {state.kind: state for state in map(ArchiveState._make, rows)}


def archived_days(tx: Transaction, kind: str, days: Collection[str]) -> dict[str, int]:
    """Those of the days that have archived events, each with their number."""
    asked = count_archived(kind).where(tx.among(_usage.day, days))
    return {day: int(count) for day, count in tx.execute(asked)}


def count_archived(kind: str) -> Select[str, int]:
    counts = select(_usage.day, func.sum(_usage.archived_count)).group_by(_usage.day)
    return counts.where(_usage.kind == kind, _usage.archived_count > 0)
