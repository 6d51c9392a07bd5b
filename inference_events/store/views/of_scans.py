"""What `ingest` has found where, and what was rejected."""

from typing import Any

from sqlalchemy import ColumnElement, Select, exists, func, select

from inference_events.store.catalog import tables
from inference_events.store.sql import as_text, narrowed_to, time_of_event
from inference_events.store.streams.kinds import USES
from inference_events.store.views.parts import key_of, named, of, total, view


def _locations() -> Select[*tuple[Any, ...]]:
    spans, files = tables.locations, tables.project_models
    # An agent's source is its project, and a file is its own source.
    of_agent = func.nullif(spans.c.source_hash, spans.c.location_hash)
    return select(
        spans.c.event_id,
        *named(spans.c.location_hash, "location", "location"),
        *of(spans, "agent_count first_seen last_seen ended_at"),
        *named(func.coalesce(files.c.source_hash, of_agent), "project", "project"),
        files.c.is_referenced,
    ).outerjoin_from(spans, files, files.c.location_hash == spans.c.location_hash)


def _setup_locations() -> Select[*tuple[Any, ...]]:
    """For a join, Postgres would rather read all events than look up a few thousand."""
    events, event_id = USES.rows.c, tables.locations.c.event_id
    time = time_of_event(event_id)
    is_it = (events.event_id == event_id) & narrowed_to(events.occurred_at, time)
    setup_id = select(events.setup_id).where(is_it)
    own = setup_id.correlate(tables.locations).scalar_subquery().label("setup_id")
    return _locations().add_columns(own, time.label("occurred_at"))


def _game_of(source_hash: ColumnElement[str]) -> ColumnElement[str]:
    """The game of a project, or of the project that a file lies in."""
    folders, sources = tables.projects, tables.sources
    enclosing = select(func.max(sources.c.project_hash)).where(sources.c.source_hash == source_hash)
    project_hash = func.coalesce(enclosing.correlate_except(sources).scalar_subquery(), source_hash)
    game = select(folders.c.game_hash).where(folders.c.project_hash == project_hash)
    return game.correlate_except(folders).scalar_subquery()


view(
    "hash_key",
    select(tables.settings.c.value.label("hash_key_id")).where(
        tables.settings.c.key == "hash_key_id"
    ),
)
_HAS_EVENT = exists().where(USES.rows.c.event_id == tables.locations.c.event_id)
view("locations", _locations().where(_HAS_EVENT), is_whole=True)
view("setup_locations", _setup_locations(), is_whole=True)
view(
    "file_names",
    select(
        tables.file_names.c.model_hash,
        *named(tables.file_names.c.file_name_hash, "file_name", "file_name"),
    ),
)
view(
    "projects",
    select(
        *named(tables.projects.c.project_hash, "project", "project"),
        *named(tables.projects.c.game_hash, "game"),
        *of(tables.projects, "is_current last_seen"),
    ),
)
view(
    "findings",
    select(
        tables.findings.c.event_id,
        *named(tables.findings.c.behavior_hash, "behavior"),
        *named(tables.findings.c.location_hash, "location", "location"),
        *of(tables.findings, "code severity message found_at"),
        *named(_game_of(tables.findings.c.source_hash), "game"),
        tables.findings.c.source_hash.label("project_hash"),
        *named(tables.findings.c.culprit_hash, "culprit", "culprit"),
        tables.findings.c.model_hash,
    ),
)
view(
    "batches",
    select(
        tables.batches.c.id.label("batch_id"),
        *of(tables.batches, "started_at finished_at status"),
        (tables.batches.c.stored + tables.batches.c.duplicate + tables.batches.c.rejected).label(
            "read"
        ),
        *of(tables.batches, "stored duplicate rejected unchanged waiting text_lines"),
    ),
)
view(
    "rejections",
    select(
        total(func.nullif(tables.rejections.c.batch_id, tables.NO_BATCH)).label("batch_id"),
        *of(tables.rejections, "rejected_at reason"),
        *named(tables.rejections.c.location_hash, "location", "location"),
        *of(tables.rejections, "line detail resolved_at"),
        *named(
            as_text(
                func.coalesce(
                    tables.rejections.c.game_hash, _game_of(tables.rejections.c.source_hash)
                )
            ),
            "game",
        ),
        *of(tables.rejections, "release source_hash fingerprint"),
        key_of(tables.rejections.c.release),
        tables.rejections.c.platform,
    ),
)
view("quotas", select(tables.quotas))
