"""A project's agents to the store. Equal agents make one event, with a location for each scene."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path

from inference_events.checks.findings import info
from inference_events.checks.located import USE_NAMESAKE, with_pointer
from inference_events.ingest.batch import SCANS, Batch, Commit
from inference_events.ingest.examination import Examined, Released, examine
from inference_events.ingest.sources import Source
from inference_events.models.recognition import is_model_file
from inference_events.projects import Scan
from inference_events.records import ids
from inference_events.records.entry import Content, Entry, LabelSet
from inference_events.records.errors import InputError, Reason
from inference_events.records.rejection import Rejection
from inference_events.store.catalog import locations, progress, projects
from inference_events.store.catalog.locations import LocatedFinding, Location
from inference_events.store.database import Transaction
from inference_events.store.streams import backfill_games, writes
from inference_events.store.streams.known import Known, known

_PARTLY_READ = info(
    "file-unreadable",
    "Some of the project's files cannot be read, so a model that seems unused may be in use",
    "The rejections name those files.",
)


def store_project(batch: Batch, source: Source, released: Released | None) -> None:
    project, game = source.project, source.game
    assert project, "the survey gives every project's source its files"
    assert game, "and its game"
    game_hash = batch.privacy.hash(game)
    examination, time = released or (examine(project, batch.privacy, game_hash, None), None)
    scan, examined = examination
    contents = {content.id: content for item in examined if (content := item.own_content)}
    with batch.commit(SCANS) as commit:
        _adopt(commit.tx, source, game_hash, contents.values())
    with batch.commit(SCANS) as commit:
        if _is_overtaken(batch, commit.tx, source):
            commit.counts["unchanged"] += 1
        else:
            event_ids = _add_events(batch, commit, game_hash, contents.values(), time)
            _store(batch, commit, source, scan, examined, event_ids)
            models = map(Path, filter(is_model_file, project.files))
            # The file that a broken path was meant to name must not be offered for deletion.
            meant = {project.root / name for item in examined for name in item.located.namesakes}
            used = scan.referenced_models | meant
            referenced = {commit.hash(str(path)): path in used for path in models}
            locations.set_project_models(commit.tx, commit.hash(source.path), referenced)
    batch.observer.advanced(source.size_bytes)


def _is_overtaken(batch: Batch, tx: Transaction, source: Source) -> bool:
    """Whether another run has come to the project since. This one may have seen an older state."""
    state = progress.load_source(tx, source.hash).get(batch.machine_id)
    is_read = state is not None and state.signature != source.previous
    return is_read or projects.is_claimed_elsewhere(tx, batch.machine_id, source.hash)


def _store(
    batch: Batch,
    commit: Commit,
    source: Source,
    scan: Scan,
    examined: list[Examined],
    event_ids: Mapping[int, str],
) -> None:
    agent_counts: dict[Location, int | None] = {}
    findings: dict[LocatedFinding, None] = {}
    for item in examined:
        located, content = item.located, item.own_content
        location_hash = commit.hash(str(located.location))
        behavior_hash = commit.hash(located.agent.behavior or "")
        event_id = event_ids[content.id] if content else None
        model_hash = item.model_hash or item.namesake_hash
        for finding in item.findings:
            bare = finding.model_copy(update={"file": None, "line": None})
            culprit = commit.hash(finding.culprit) if finding.culprit else None
            where = event_id, location_hash, behavior_hash
            findings[LocatedFinding(*where, bare, culprit, model_hash)] = None
        if event_id:
            location = Location(event_id, source.hash, location_hash)
            others, own = agent_counts.get(location, 0), located.agent_count
            agent_counts[location] = None if others is None or own is None else others + own
    unread = {batch.privacy.hash(str(path)) for path in scan.unread}
    if scan.unread:
        findings[LocatedFinding(None, source.hash, commit.hash(""), _PARTLY_READ)] = None
    locations.set_locations(commit.tx, [source.hash], agent_counts, unread)
    locations.set_findings(commit.tx, source.hash, findings, unread)
    errors = {str(error): error for error in (*scan.errors.values(), *_missing_models(examined))}
    rejections = [Rejection(e, ids.digest(batch.privacy.hash(text))) for text, e in errors.items()]
    commit.reject_once({source.hash: rejections})
    commit.mismatches += dict.fromkeys(
        f"{item.located.location}: {finding.with_names().message}"
        for item in examined
        for finding in item.findings
        if finding.severity == "error" and finding.code != "model-missing"
    )
    commit.states[source.hash] = progress.SourceState(
        source.root_id, source.signature(batch.privacy)
    )


def _adopt(tx: Transaction, source: Source, game_hash: str, contents: Iterable[Content]) -> None:
    if backfill_games.has_gameless_agents(tx):
        equal = {
            event_id
            for content in contents
            for event_id, event in _series(tx, content.gameless_id)[0]
            if not event.is_pruned and event.facts["game_hash"] in (None, game_hash)
        }
        backfill_games.adopt_agents(tx, source.hash, game_hash, equal)


def _add_events(
    batch: Batch, commit: Commit, game_hash: str, contents: Collection[Content], time: str | None
) -> dict[int, str]:
    labels = LabelSet({}, batch.settings.labels)
    event_ids, new = {}, []
    for content in contents:
        event_ids[content.id], is_new = _find(commit.tx, content, game_hash)
        if is_new:
            new.append(Entry(event_ids[content.id], time, content, labels))
    writes.add_entries(commit.tx, new)
    commit.counts.update(stored=len(new), duplicate=len(contents) - len(new))
    return event_ids


def _find(tx: Transaction, content: Content, game_hash: str) -> tuple[str, bool]:
    """The id of an agent's event, and whether it is new. A model that comes back makes another."""
    # An event that got its game later keeps the id that it had without one.
    adopted, _ = _series(tx, content.gameless_id)
    own, free_id = _series(tx, content.gameless_id, game_hash)
    earlier = [
        item for item in adopted + own if item[1].facts.get("game_hash", game_hash) == game_hash
    ]
    if earlier:
        event_id, event = earlier[-1]
        since, behavior_hash = event.occurred_at, content.event.behavior_hash
        if locations.is_in_place(tx, event_id) or (
            since and not locations.has_later_agent(tx, game_hash, behavior_hash, since)
        ):
            return event_id, False
    return free_id, True


def _series(tx: Transaction, *agent: int | str) -> tuple[list[tuple[str, Known]], str]:
    """An agent's events, whose ids are numbered from 0, and the id that the next would have."""
    events = []
    for number in count():
        event_id = ids.event_id("agent", *agent, number)
        if not (found := known(tx, [event_id])):
            break
        if found[event_id].is_scanned or found[event_id].is_pruned:  # A log can state any id.
            events.append((event_id, found[event_id]))
    return events, event_id


def _missing_models(examined: list[Examined]) -> Iterator[InputError]:
    """An agent without its model gives no event. It is refused exactly where `check` fails."""
    for item in examined:
        if any(f.code == "model-missing" and f.severity == "error" for f in item.findings):
            located = item.located
            reference = with_pointer(located.model_reference, located)
            advice = (
                USE_NAMESAKE if located.namesakes else "Restore the file, or assign another model."
            )
            yield InputError(
                Reason.MODEL_MISSING,
                "names a model that is not in the project" if reference else "names no model",
                advice if reference else "Assign one.",
                ", for ".join(filter(None, (reference, located.agent.behavior))),
            ).at(located.location)
