"""Removing events, and all that only they needed."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, func, select, union

from inference_events.store import tables
from inference_events.store.database import Transaction
from inference_events.store.tables import events, locations, profiles


def prune(tx: Transaction, before: str) -> int:
    is_old = events.c.occurred_at < before
    old_ids = select(events.c.event_id).where(is_old)
    tx.execute(tables.pruned.insert().from_select(["event_id"], old_ids))
    tx.execute(tables.findings.delete().where(tables.findings.c.event_id.in_(old_ids)))
    # An open location stays, unseen, to tell the next ingest that its agent is nothing new.
    tx.execute(
        locations.delete().where(
            locations.c.ended_at.is_not(None), locations.c.event_id.in_(old_ids)
        )
    )
    count = _remove(tx, is_old)
    tx.execute(tables.rejections.delete().where(tables.rejections.c.resolved_at < before))
    tx.execute(tables.batches.delete().where(tables.batches.c.finished_at < before))
    _forget_unused_names(tx)
    return count


def withdraw(tx: Transaction, event_ids: Collection[str]) -> None:
    """Make room for fuller versions of these events."""
    if event_ids:
        _remove(tx, tx.among(events.c.event_id, event_ids))


def _remove(tx: Transaction, condition: ColumnElement[bool]) -> int:
    touched = tx.execute(select(events.c.profile_id).where(condition).distinct()).scalars().all()
    count = tx.execute(events.delete().where(condition)).rowcount
    left = (
        select(
            events.c.profile_id,
            func.count().label("event_count"),
            func.min(events.c.occurred_at).label("first_seen"),
            func.max(events.c.occurred_at).label("last_seen"),
        )
        .where(tx.among(events.c.profile_id, touched))
        .group_by(events.c.profile_id)
        .subquery()
    )
    tx.execute(profiles.update().where(tx.among(profiles.c.id, touched)).values(event_count=0))
    totals = {name: left.c[name] for name in ("event_count", "first_seen", "last_seen")}
    tx.execute(profiles.update().where(profiles.c.id == left.c.profile_id).values(totals))
    tx.execute(profiles.delete().where(profiles.c.event_count == 0))
    for table, key, users in (
        (tables.labels, "profile_id", profiles.c.id),
        (tables.models, "id", profiles.c.model_id),
        (tables.specs, "id", profiles.c.spec_id),
        (tables.observations, "spec_id", profiles.c.spec_id),
        (tables.actions, "spec_id", profiles.c.spec_id),
    ):
        unused = select(table.c[key]).except_(select(users))
        tx.execute(table.delete().where(table.c[key].in_(unused)))
    return count


def _forget_unused_names(tx: Transaction) -> None:
    hashes = [
        column
        for table in (profiles, locations, tables.findings, tables.rejections)
        for column in table.c
        if column.name.endswith("_hash")
    ]
    used = union(*map(select, [*hashes, tables.project_models.c.source_hash])).subquery()
    unused = select(tables.names.c.hash).except_(used.select())
    tx.execute(tables.names.delete().where(tables.names.c.hash.in_(unused)))
