"""Storing the locations and names that came with exported events."""

from collections.abc import Iterable

from inference_events.ingest.batch import Commit
from inference_events.ingest.logs.ambiguity import import_key
from inference_events.records.entry import Content, Entry
from inference_events.records.origins import AGENT_ORIGINS
from inference_events.records.times import format_time
from inference_events.store.catalog import locations, progress, projects
from inference_events.wire.attachments import Attachments


def store_attachments(commit: Commit, items: Iterable[tuple[Entry, Attachments, bool]]) -> None:
    """Each entry comes with whether it was new. A known event keeps the locations that it has."""
    names: set[str] = set()
    bare: dict[Content, Entry] = {}
    rows, project_models, games = [], {}, {}
    for entry, attachments, is_new in items:
        names.update(attachments.names)
        if is_new and attachments.is_undated and entry.content.event.origin == "log":
            bare[entry.content] = entry
        is_agent = entry.content.event.origin in AGENT_ORIGINS
        for item in attachments.locations if is_new else ():
            source_hash = (is_agent and item.project_hash) or item.location_hash
            location = locations.Location(entry.event_id, source_hash, item.location_hash)
            seen = format_time(item.first_seen), format_time(item.last_seen)
            ended_at = format_time(item.ended_at) if item.ended_at else None
            rows.append((location, item.agent_count, *seen, ended_at))
            if item.project_hash and item.is_referenced is not None:
                project_models[item.location_hash] = item.project_hash, item.is_referenced
            game_hash = entry.content.columns["game_hash"]
            if is_agent and item.project_hash and game_hash and not ended_at:
                games[item.project_hash] = game_hash, seen[1]
    for name in names:
        commit.hash(name)
    progress.add_bare_lines(commit.tx, 0, set(map(import_key, bare.values())))
    locations.add_locations(commit.tx, rows)
    locations.add_project_models(commit.tx, project_models)
    projects.add_earlier(commit.tx, games)
