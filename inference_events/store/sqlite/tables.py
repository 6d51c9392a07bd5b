"""How SQLite lays out events: in order of time, so that a day is one run of pages."""

from functools import cache
from typing import Any

from sqlalchemy import Column, Index, MetaData, Select, Table, TypedColumns, select

from inference_events.store.columns import INT, TEXT, TIME, UUID, key, optional, required
from inference_events.store.database import Row

metadata = MetaData()


class _Details(TypedColumns):
    """The long texts that the events of one session have in common, once for each commit."""

    id = key(INT)
    recorded_at = required(TIME)
    session_id = optional(TEXT)
    labels = optional(TEXT)


class _Pruned(TypedColumns):
    """The ids of removed events, so that `ingest` does not bring them back."""

    event_id = key(UUID)


details = Table("store_details", metadata, _Details)
pruned = Table("store_pruned", metadata, _Pruned, sqlite_with_rowid=False)


@cache
def table_of(rows: Table[Any]) -> Table[Any]:
    keys = [rows.c.occurred_at, rows.c.event_id]
    others = [c for c in list(rows.c)[len(keys) :] if c.name not in details.c]
    columns = [Column(c.name, c.type, primary_key=True) for c in keys]
    columns += [Column(c.name, c.type, nullable=c.nullable) for c in others]
    columns.insert(4, Column("details_id", INT, nullable=False))
    table = Table(rows.info["table"], metadata, *columns, sqlite_with_rowid=False)
    Index(f"{table.name}_by_event_id", table.c.event_id, unique=True)
    return table


def definition_of(rows: Table[Any]) -> Select[*Row]:
    events = table_of(rows)
    columns = (events.c.get(name, details.c.get(name)) for name in rows.c.keys())  # noqa: SIM118
    # An outer join is skipped by a query that asks for none of its columns.
    return select(*columns).outerjoin_from(events, details, details.c.id == events.c.details_id)
