"""Withdrawing events, and removing what no event needs any more."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, select, union

from inference_events.store.catalog import tables
from inference_events.store.catalog.tables import files, findings, locations, models, setups
from inference_events.store.database import Transaction, span_of
from inference_events.store.streams import counts
from inference_events.store.streams.kinds import USES
from inference_events.store.streams.known import Known


def withdraw(tx: Transaction, events: Mapping[str, Known]) -> None:
    """Free the ids of stored events, so that fuller versions of them can be added."""
    if not events:
        return
    by_day: dict[str, dict[str, int]] = defaultdict(dict)
    for event_id, event in events.items():
        assert event.occurred_at, "a pruned event cannot be withdrawn"
        by_day[event.occurred_at[:10]][event_id] = event.setup_id
    for day, of_day in by_day.items():
        tx.remove_events(USES.rows, of_day, span_of(day), kept_ids=())
        setup_ids = set(of_day.values())
        counts.count_again(tx, USES, (day, day), setup_ids)
    counts.total_again(tx, {event.setup_id for event in events.values()})


def forget_unused(tx: Transaction) -> None:
    """Remove what only events that are gone needed."""
    has_event = exists().where(USES.rows.c.event_id == locations.c.event_id)
    tx.execute(locations.delete().where(locations.c.ended_at.is_not(None), ~has_event))
    projects = tables.projects
    has_agents = projects.c.project_hash.in_(select(locations.c.source_hash))
    tx.execute(projects.delete().where(projects.c.is_current == 0, ~has_agents))
    _forget_unused_models(tx)
    _forget_unused_names(tx)


def forget_the_past(tx: Transaction, before: str) -> None:
    tx.execute(locations.delete().where(locations.c.ended_at < before))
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
    _keep_only(tx, tables.specs.c.id, select(setups.c.spec_id), select(files.c.spec_id))


def _forget_unused_names(tx: Transaction) -> None:
    of_releases = tables.releases, tables.release_agents, tables.release_findings
    kept_whole = *of_releases, tables.runs, tables.file_names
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
