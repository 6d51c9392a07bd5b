"""Model files to the store. A file's bytes make one event, wherever they lie."""

import os
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

from inference_events.files.limits import MIB
from inference_events.ingest.batch import SCANS, Batch, Commit
from inference_events.ingest.model_files import Reading, behavior_of, crashed, read_model
from inference_events.ingest.sources import Source
from inference_events.ingest.workers import map_in_processes
from inference_events.records import InferenceEvent, ids
from inference_events.records.entry import Content, Entry, LabelSet
from inference_events.records.times import format_time
from inference_events.store.catalog import locations, runs, weights
from inference_events.store.catalog.locations import Location
from inference_events.store.catalog.progress import SourceState
from inference_events.store.streams import backfill_games, removal, writes
from inference_events.store.streams.known import Known, known

FILES_PER_COMMIT = 250

_SECONDS_PER_COMMIT = 5
_FILES_PER_PROCESS = 100  # Fewer are read before a new process has started.
# This process needs no time to start, but a large model that ended it would end the run.
_SAFE_BYTES = 16 * MIB


def store_models(batch: Batch, sources: list[Source], jobs: int | None) -> None:
    # Checkpoints first, then final models, so that a copy of one is known as that checkpoint.
    sources = sorted(sources, key=lambda s: s.checkpoint.is_final if s.checkpoint else 2)
    pending: list[tuple[Source, Reading]] = []
    deadline = time.monotonic() + _SECONDS_PER_COMMIT
    for source, result in zip(sources, _read_all(batch, sources, jobs), strict=True):
        pending.append((source, result))
        batch.observer.advanced(source.size_bytes)
        is_due = len(pending) >= FILES_PER_COMMIT or time.monotonic() > deadline
        if is_due or source is sources[-1]:
            with batch.commit(SCANS) as commit:
                _store(batch, commit, pending)
            pending, deadline = [], time.monotonic() + _SECONDS_PER_COMMIT


def _read_all(batch: Batch, sources: list[Source], jobs: int | None) -> Iterator[Reading]:
    processes = jobs or min(os.cpu_count() or 1, len(sources) // _FILES_PER_PROCESS)
    read = partial(read_model, batch.privacy)
    if processes < 2:
        return map(read, sources)
    also_here = not jobs and all(source.size_bytes <= _SAFE_BYTES for source in sources)
    return map_in_processes(read, sources, processes, crashed, also_here=also_here)


def _store(batch: Batch, commit: Commit, results: Sequence[tuple[Source, Reading]]) -> None:
    events = _FileEvents(batch, commit, [result.event for _, result in results if result.event])
    found: dict[Location, int | None] = {}
    rejections = {}
    for source, result in results:
        if not result.event and not result.rejection:
            commit.wait_for(source.path)
            continue
        rejections[source.hash] = [result.rejection] if result.rejection else []
        commit.states[source.hash] = SourceState(
            source.root_id,
            result.signature,
            companions=list(map(batch.privacy.hash, result.companions)) or None,
            project_hash=source.project_hash,
        )
        if result.event:
            event_id = events.add(source, result.event)
            commit.name_model(result.event.model.hash, source.path)
            found[Location(event_id, source.hash, commit.hash(source.path))] = None
    events.write()
    biases = ((r.event.model.hash, r.bias_id) for _, r in results if r.event and r.bias_id)
    runs.add_biases(commit.tx, biases)
    weights.add(commit.tx, {r.event.model.hash: r.weights for _, r in results if r.event})
    locations.set_locations(commit.tx, rejections.keys(), found)
    commit.counts["unchanged"] += len(commit.reject_once(rejections))


class _FileEvents:
    """The events of one commit's files.

    An event id is the file's hash plus a counter, because identical files can be different
    checkpoints, and because a file can come back after its event was pruned.
    """

    def __init__(self, batch: Batch, commit: Commit, events: list[InferenceEvent]) -> None:
        self._labels = LabelSet({}, batch.settings.labels)
        self._release = batch.settings.release
        self._commit = commit
        self._known: dict[str, Known | None] = {_numbered(event, 0): None for event in events}
        self._known |= known(commit.tx, self._known)
        self._entries: dict[str, Entry] = {}
        self._completed: dict[str, Known] = {}
        self._games: dict[str, str] = {}

    def add(self, source: Source, event: InferenceEvent) -> str:
        commit = self._commit
        event_id, earlier = self._find(event)
        commit.counts["duplicate" if earlier else "stored"] += 1
        commit.hash(behavior_of(source))
        if source.checkpoint:
            commit.hash(source.checkpoint.run)
        game_hash = commit.hash(source.game) if source.game else None
        has_time = source.checkpoint and source.checkpoint.created_at is not None
        time = format_time(event.occurred_at) if has_time else None
        if not earlier:
            self._put(Entry(event_id, time, Content(event, game_hash, self._release), self._labels))
        elif _completes(event, earlier):
            if event_id not in self._entries:
                self._completed[event_id] = earlier
            content = Content(event, earlier.facts["game_hash"], earlier.facts["release"])
            self._put(
                Entry(event_id, time or earlier.occurred_at, content, LabelSet(earlier.labels))
            )
        if game_hash and earlier and not earlier.is_pruned and not earlier.facts["game_hash"]:
            self._games.setdefault(event_id, game_hash)
        return event_id

    def write(self) -> None:
        tx, entries = self._commit.tx, self._entries
        removal.withdraw(tx, self._completed)
        entries |= backfill_games.take_out(tx, self._games.keys() - entries.keys())
        entries |= {
            key: backfill_games.with_game(entries[key], game) for key, game in self._games.items()
        }
        writes.add_entries(tx, list(entries.values()))

    def _put(self, entry: Entry) -> None:
        self._entries[entry.event_id] = entry
        self._known[entry.event_id] = Known.of(entry, self._commit.tx.now)

    def _find(self, event: InferenceEvent) -> tuple[str, Known | None]:
        """The id of the file's event, and that event if the store has it."""
        tx = self._commit.tx
        for number in count():
            event_id = _numbered(event, number)
            if event_id not in self._known:
                self._known[event_id] = known(tx, [event_id]).get(event_id)
            earlier = self._known[event_id]
            # Format 0001 also pruned what was in place, and promised not to bring that back.
            if earlier is None or (
                locations.is_in_place(tx, event_id)
                if earlier.is_pruned
                else _is_same(event, earlier)
            ):
                break
        return event_id, earlier


def _numbered(event: InferenceEvent, number: int) -> str:
    # The model hash covers external weights, which the file's own hash does not.
    return ids.event_id("file", event.model.file_sha256 or "", event.model.hash, number)


def _is_same(event: InferenceEvent, earlier: Known) -> bool:
    if event.training is None:
        return earlier.is_scanned  # A log can state any id.
    facts = earlier.facts
    is_checkpoint = facts["origin"] == "training" and facts["behavior_hash"] == event.behavior_hash
    return is_checkpoint and len({event.training.step, facts["training_step"]} - {None}) < 2


def _completes(event: InferenceEvent, earlier: Known) -> bool:
    """The trainer writes rewards only at its end, long after a nightly run saw the checkpoint."""
    if event.training is None or earlier.is_pruned:
        return False
    has_new_step = earlier.facts["training_step"] is None and event.training.step is not None
    # Until a run with `--force` ends, the rewards are still those of the run before it.
    return has_new_step or event.training.reward not in (None, earlier.facts["training_reward"])
