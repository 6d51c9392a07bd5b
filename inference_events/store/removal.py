"""Removing events, and all that only they needed."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, func, select, union

from inference_events.store import rollup, tables
from inference_events.store.archive.state import archive_of
from inference_events.store.archive.wanted import Scope
from inference_events.store.database import Row, Transaction
from inference_events.store.known import Known
from inference_events.store.tables import files, findings, locations, models, setups
from inference_events.times import shifted


def prune(tx: Transaction, before: str) -> int:
    """Remove the events from before a time, except those of releases and of what is in place."""
    total = select(func.coalesce(func.sum(setups.c.event_count), 0))
    count = tx.execute(total).scalar_one()
    old = select(setups.c.id).where(setups.c.first_seen < before)
    touched = tx.execute(old).scalars().all()
    in_place = select(locations.c.event_id).where(locations.c.ended_at.is_(None))
    kept = union(in_place, select(tables.release_events.c.event_id)).subquery()
    tx.prune_events(before, select(kept.c.event_id))
    rollup.count_again(tx, "0001-01-01", before[:10], touched)
    _prune_archive(tx, before, touched)
    rollup.total_again(tx, touched)
    _forget_the_past(tx, before)
    _forget_unused_models(tx)
    _forget_unused_names(tx)
    return int(count - tx.execute(total).scalar_one())


def _prune_archive(tx: Transaction, before: str, touched: Collection[int]) -> None:
    """From the commit on, these rows no longer count. Their files are erased afterwards."""
    days, day = tables.archived_days, before[:10]
    state = archive_of(tx)
    if (
        not state
        or not state.last_seen
        or not tx.execute(select(1).where(days.c.day <= day)).first()
    ):
        return
    left = 0

    def of_touched() -> Iterator[list[Row]]:
        nonlocal left
        wanted = set(touched)
        for rows in tx.archive.rows(state, [Scope(before, shifted(f"{day}T00:00Z", timedelta(1)))]):
            left += len(rows)
            yield [row for row in rows if row[3] in wanted]

    rollup.count_archived(tx, day, of_touched())
    counted = select(func.sum(days.c.event_count)).where(days.c.day <= day)
    if tx.execute(counted).scalar_one() > left:
        tx.execute(days.delete().where(days.c.day <= day))
        tx.insert(days, [(day, left)] if left else [])
        end = min(before, shifted(state.last_seen, timedelta(microseconds=1)))
        tx.execute(tables.archive.update().values(pruned_before=end))


def withdraw(tx: Transaction, events: Mapping[str, Known]) -> None:
    """Free the ids of stored events, so that fuller versions of them can be added."""
    if not events:
        return
    by_day = defaultdict(set)
    for event in events.values():
        assert event.occurred_at, "a pruned event cannot be withdrawn"
        by_day[event.occurred_at[:10]].add(event.setup_id)
    tx.withdraw_events(events)
    for day, setup_ids in by_day.items():
        rollup.count_again(tx, day, day, setup_ids)
    rollup.total_again(tx, set().union(*by_day.values()))


def _forget_the_past(tx: Transaction, before: str) -> None:
    has_event = exists().where(tables.occurrences.c.event_id == locations.c.event_id)
    has_ended = locations.c.ended_at.is_not(None)
    tx.execute(locations.delete().where(has_ended, (locations.c.ended_at < before) | ~has_event))
    projects = tables.projects
    has_agents = projects.c.project_hash.in_(select(locations.c.source_hash))
    tx.execute(projects.delete().where(projects.c.is_current == 0, ~has_agents))
    tx.execute(tables.rejections.delete().where(tables.rejections.c.resolved_at < before))
    tx.execute(tables.quotas.delete().where(tables.quotas.c.day < before[:10]))
    tx.execute(tables.batches.delete().where(tables.batches.c.finished_at < before))


def _forget_unused_models(tx: Transaction) -> None:
    """A model stays as long as a short event is joined to it."""
    own_files = select(models.c.file_sha256).join_from(
        setups, models, models.c.id == setups.c.model_id
    )
    _keep_only(tx, files.c.file_sha256, select(setups.c.file_sha256), own_files)
    _keep_only(tx, models.c.id, select(setups.c.model_id), select(files.c.model_id))
    held = select(tables.release_agents.c.model_hash)
    _keep_only(tx, tables.file_names.c.model_hash, select(models.c.hash), held)
    for column in (tables.specs.c.id, tables.observations.c.spec_id, tables.actions.c.spec_id):
        _keep_only(tx, column, select(setups.c.spec_id), select(files.c.spec_id))


def _forget_unused_names(tx: Transaction) -> None:
    kept_whole = tables.releases, tables.release_agents, tables.runs, tables.file_names
    hashes = [
        select(column)
        for table in (setups, locations, findings, tables.rejections, tables.projects, *kept_whole)
        for column in table.c
        if column.name.endswith("_hash")
    ]
    _keep_only(tx, tables.names.c.hash, *hashes, select(tables.project_models.c.source_hash))


def _keep_only(tx: Transaction, column: ColumnElement[Any], *users: Select[Any]) -> None:
    unused = select(column).except_(union(*users).subquery().select())
    tx.execute(column.table.delete().where(column.in_(unused)))
