"""A project's agents to the store. Equal agents make one event, with a location for each scene."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from inference_events import ids
from inference_events.agents import LocatedAgent, Scan, scan_project
from inference_events.builder import LoadedModel, assemble_event, load_model
from inference_events.checks import check_agent
from inference_events.errors import InputError, Reason
from inference_events.folders import Project, is_model_name
from inference_events.ingest.batch import Batch, Commit, Refusal
from inference_events.ingest.sources import Source
from inference_events.records import Finding, Origin
from inference_events.records.entry import Entry, Known, Profile
from inference_events.store import locations, progress, writes
from inference_events.store.locations import PlacedFinding, Sighting


class _Examined(NamedTuple):
    """`profile` is None for an agent that runs no model."""

    located: LocatedAgent
    profile: Profile | None
    findings: list[Finding]


def store_project(batch: Batch, source: Source) -> None:
    project = source.project
    assert project, "the survey gives every project's source its files"
    scan = scan_project(project)
    examined = list(_examine(batch, project, scan))
    with batch.commit() as commit:
        state = progress.load_sources(commit.tx, batch.machine_id, [source.hash]).get(source.hash)
        if (state and state.signature) != source.previous:
            # Another run has read it since, and what this one saw may be the older state.
            commit.counts["unchanged"] += 1
        else:
            _store(batch, commit, source, scan, examined)
            models = map(Path, filter(is_model_name, project.files))
            referenced = {commit.hash(str(path)): path in scan.referenced_models for path in models}
            locations.set_project_models(commit.tx, commit.hash(source.path), referenced)
    batch.observer.advanced(source.size_bytes)


def _examine(batch: Batch, project: Project, scan: Scan) -> Iterator[_Examined]:
    origin: Origin = "unity-project" if project.engine == "unity" else "godot-project"
    load = cache(_load)
    for located in scan.located_agents:
        model = load(located.model_path)
        with scan.surviving(located.location):
            profile = None
            if model and located.is_use:
                event = assemble_event(model, located.agent, origin=origin, privacy=batch.privacy)
                profile = Profile(event, batch.labels)
            yield _Examined(located, profile, check_agent(located, model))


def _load(path: Path | None) -> LoadedModel | None:
    with suppress(InputError):  # The file is a source too, and is rejected as that.
        return load_model(path) if path else None
    return None


def _store(
    batch: Batch, commit: Commit, source: Source, scan: Scan, examined: list[_Examined]
) -> None:
    profiles = {item.profile.id: item.profile for item in examined if item.profile}
    event_ids = _add_events(commit, list(profiles.values()))
    agent_counts: dict[Sighting, int | None] = {}
    findings: dict[PlacedFinding, None] = {}
    for located, profile, found in examined:
        location_hash = commit.hash(str(located.location))
        behavior_hash = commit.hash(located.agent.behavior or "")
        event_id = event_ids[profile.id] if profile else None
        findings |= {PlacedFinding(location_hash, behavior_hash, event_id, f): None for f in found}
        if event_id:
            sighting = Sighting(source.hash, location_hash, event_id)
            others, own = agent_counts.get(sighting, 0), located.agent_count
            agent_counts[sighting] = None if others is None or own is None else others + own
    unread = {batch.privacy.hash(str(path)) for path in scan.unread}
    locations.set_locations(commit.tx, [source.hash], agent_counts, unread)
    locations.set_findings(commit.tx, source.hash, findings, unread)
    errors = {str(error): error for error in (*scan.errors.values(), *_missing_models(scan))}
    refusals = [Refusal(e, ids.digest(batch.privacy.hash(text))) for text, e in errors.items()]
    commit.reject_once({source.hash: refusals})
    commit.states[source.hash] = progress.SourceState(
        source.root_id, source.signature(batch.privacy)
    )


def _add_events(commit: Commit, profiles: list[Profile]) -> dict[int, str]:
    found = {profile.id: _find(commit, profile) for profile in profiles}
    new = [Entry(found[p.id][0], None, p) for p in profiles if found[p.id][1]]
    writes.add_entries(commit.tx, new)
    commit.counts.update(stored=len(new), duplicate=len(profiles) - len(new))
    return {profile_id: event_id for profile_id, (event_id, _) in found.items()}


def _find(commit: Commit, profile: Profile) -> tuple[str, bool]:
    """The agent's event, and whether it is new. A model that is swapped back in makes another."""
    latest: tuple[str, Known] | None = None
    for number in count():
        event_id = ids.event_id("agent", profile.content_id, number)
        if not (known := writes.known(commit.tx, [event_id])):
            break
        latest = event_id, known[event_id]
    behavior_hash = profile.event.behavior_hash
    if latest and not locations.is_superseded(
        commit.tx, latest[0], behavior_hash, latest[1].occurred_at
    ):
        return latest[0], False
    return event_id, True


def _missing_models(scan: Scan) -> Iterator[InputError]:
    for located in scan.located_agents:
        is_dangling = located.model_reference and not located.model_path
        # Whatever builds on a base prefab may give it a model that exists.
        if is_dangling and located.is_use and not located.is_base:
            yield InputError(
                Reason.MODEL_MISSING,
                "names a model that is not in the project",
                "Restore the file, or assign another model.",
                f"{located.model_reference}, for {located.agent.behavior}",
            ).at(located.location)
