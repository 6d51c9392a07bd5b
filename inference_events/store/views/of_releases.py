"""Releases and their agents."""

from typing import Any

from sqlalchemy import Select, func, select, true

from inference_events.store.catalog import tables
from inference_events.store.sql import as_text, as_uuid, items_of
from inference_events.store.views.parts import key_of, named, of, view

_releases, _agents = tables.releases, tables.release_agents
_RELEASE = [*named(_releases.c.game_hash, "game"), *of(_releases, "release commit_id released_at")]

_KEY = key_of(_releases.c.release)

view("releases", select(*_RELEASE, *of(_releases, "unread_files tree_id"), _KEY))


def _release_agents() -> Select[*tuple[Any, ...]]:
    """A model of which Git LFS gave only the file's hash is joined as a short event's is."""
    files, models = tables.files, tables.models
    is_its_file = files.c.file_sha256 == func.substr(_agents.c.model_hash, len("sha256:") + 1)
    model_hash, architecture_hash = (
        as_text(func.coalesce(models.c[joined], _agents.c[own])).label(own)
        for joined, own in (("hash", "model_hash"), ("architecture_hash", "architecture_hash"))
    )
    return select(
        *_RELEASE,
        *named(_agents.c.behavior_hash, "behavior"),
        model_hash,
        *of(_agents, "agent_count verdict is_compared is_swapped_in"),
        architecture_hash,
        _agents.c.spec_id,
        _KEY,
    ).select_from(
        _agents.join(_releases, _releases.c.id == _agents.c.release_id)
        .outerjoin(files, is_its_file)
        .outerjoin(models, models.c.id == files.c.model_id)
    )


view("release_agents", _release_agents())
_ids = items_of(_releases.c.event_ids)
view(
    "release_events",
    select(
        *of(_releases, "game_hash release"), as_uuid(_ids.c.value).label("event_id"), _KEY
    ).join_from(_releases, _ids, true()),
)
