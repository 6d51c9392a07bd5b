"""Releases, their agents and their findings."""

from typing import Any

from sqlalchemy import ColumnElement, FromClause, Select, func, select, true

from inference_events.store.catalog import tables
from inference_events.store.sql import as_text, as_uuid, items_of
from inference_events.store.views.parts import key_of, named, of, view

_releases, _agents = tables.releases, tables.release_agents
_RELEASE = [*named(_releases.c.game_hash, "game"), *of(_releases, "release commit_id released_at")]

_KEY = key_of(_releases.c.release)

view(
    "releases",
    select(*_RELEASE, *of(_releases, "unread_files tree_id"), _KEY, _releases.c.has_findings),
)


def _with_models(rows: FromClause) -> FromClause:
    """A model of which Git LFS gave only the file's hash is joined as a short event's is."""
    files, models = tables.files, tables.models
    is_its_file = files.c.file_sha256 == func.substr(rows.c.model_hash, len("sha256:") + 1)
    return (
        rows.join(_releases, _releases.c.id == rows.c.release_id)
        .outerjoin(files, is_its_file)
        .outerjoin(models, models.c.id == files.c.model_id)
    )


def _joined(name: str, own: ColumnElement[Any]) -> ColumnElement[str]:
    return as_text(func.coalesce(tables.models.c[name], own)).label(own.name)


def _release_agents() -> Select[*tuple[Any, ...]]:
    return select(
        *_RELEASE,
        *named(_agents.c.behavior_hash, "behavior"),
        _joined("hash", _agents.c.model_hash),
        *of(_agents, "agent_count verdict is_compared is_swapped_in"),
        _joined("architecture_hash", _agents.c.architecture_hash),
        _agents.c.spec_id,
        _KEY,
    ).select_from(_with_models(_agents))


view("release_agents", _release_agents())
_findings = tables.release_findings
view(
    "release_findings",
    select(
        *named(_releases.c.game_hash, "game"),
        _releases.c.release,
        *named(_findings.c.behavior_hash, "behavior"),
        _joined("hash", _findings.c.model_hash),
        *named(_findings.c.location_hash, "location", "location"),
        *of(_findings, "code severity message"),
        *named(_findings.c.culprit_hash, "culprit", "culprit"),
        _KEY,
    ).select_from(_with_models(_findings)),
)
_ids = items_of(_releases.c.event_ids)
view(
    "release_events",
    select(
        *of(_releases, "game_hash release"), as_uuid(_ids.c.value).label("event_id"), _KEY
    ).join_from(_releases, _ids, true()),
)
