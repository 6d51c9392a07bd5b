"""Model files to the store. A file's bytes make one event, wherever they lie."""

import os
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

from inference_events import ids
from inference_events.ingest.batch import Batch, Commit
from inference_events.ingest.model_files import Reading, behavior_of, crashed, read_model
from inference_events.ingest.sources import Source
from inference_events.ingest.workers import map_in_processes
from inference_events.records import InferenceEvent
from inference_events.records.entry import Entry, Known, Profile
from inference_events.store import locations, removal, writes
from inference_events.store.locations import Sighting
from inference_events.store.progress import SourceState
from inference_events.times import format_time

FILES_PER_COMMIT = 250

_SECONDS_PER_COMMIT = 5
_FILES_PER_PROCESS = 100  # Fewer are read before a new process has started.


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
            with batch.commit() as commit:
                _store(batch, commit, pending)
            pending, deadline = [], time.monotonic() + _SECONDS_PER_COMMIT


def _read_all(batch: Batch, sources: list[Source], jobs: int | None) -> Iterator[Reading]:
    jobs = jobs or min(os.cpu_count() or 1, len(sources) // _FILES_PER_PROCESS)
    read = partial(read_model, batch.privacy)
    return map_in_processes(read, sources, jobs, crashed) if jobs > 1 else map(read, sources)


def _store(batch: Batch, commit: Commit, results: Sequence[tuple[Source, Reading]]) -> None:
    events = _FileEvents(batch, commit, [result.event for _, result in results if result.event])
    sightings: dict[Sighting, int | None] = {}
    refusals = {}
    for source, result in results:
        if not result.event and not result.refusal:
            commit.wait_for(source.path)
            continue
        refusals[source.hash] = [result.refusal] if result.refusal else []
        companions = list(map(batch.privacy.hash, result.companions)) or None
        state = SourceState(source.root_id, result.signature, companions=companions)
        commit.states[source.hash] = state
        if result.event:
            event_id = events.add(source, result.event)
            sightings[Sighting(source.hash, commit.hash(source.path), event_id)] = None
    events.write()
    locations.set_locations(commit.tx, refusals.keys(), sightings)
    commit.counts["unchanged"] += len(commit.reject_once(refusals))


class _FileEvents:
    """Some bytes' events are numbered from 0. Only a checkpoint can need more than the first."""

    def __init__(self, batch: Batch, commit: Commit, events: list[InferenceEvent]) -> None:
        self._labels = batch.labels
        self._commit = commit
        self._known: dict[str, Known | None] = {_numbered(event, 0): None for event in events}
        self._known |= writes.known(commit.tx, self._known)
        self._entries: dict[str, Entry] = {}
        self._withdrawn: list[str] = []

    def add(self, source: Source, event: InferenceEvent) -> str:
        event_id, known = self._find(event)
        self._commit.counts["duplicate" if known else "stored"] += 1
        self._commit.hash(behavior_of(source))
        if source.checkpoint:
            self._commit.hash(source.checkpoint.run)
        if known and not _completes(event, known):
            return event_id
        if known:
            self._withdrawn.append(event_id)
        has_time = source.checkpoint and source.checkpoint.created_at is not None
        time = format_time(event.occurred_at) if has_time else known and known.occurred_at
        entry = Entry(event_id, time, Profile(event, known.labels if known else self._labels))
        self._entries[event_id] = entry
        self._known[event_id] = Known.of(entry, self._commit.tx.now)
        return event_id

    def write(self) -> None:
        removal.withdraw(self._commit.tx, self._withdrawn)
        writes.add_entries(self._commit.tx, list(self._entries.values()))

    def _find(self, event: InferenceEvent) -> tuple[str, Known | None]:
        pruned = None
        for number in count():
            event_id = _numbered(event, number)
            if event_id not in self._known:
                self._known[event_id] = writes.known(self._commit.tx, [event_id]).get(event_id)
            known = self._known[event_id]
            if known is None:
                break
            if known.is_pruned:
                pruned = event_id, known
            elif _is_same(event, known):
                return event_id, known
        return pruned or (event_id, None)


def _numbered(event: InferenceEvent, number: int) -> str:
    # The model hash covers external weights, which the file's own hash does not.
    return ids.event_id("file", event.model.file_sha256 or "", event.model.hash, number)


def _is_same(event: InferenceEvent, known: Known) -> bool:
    if event.training is None:
        return True
    steps = {event.training.step, known.training_step} - {None}
    return (known.origin, known.behavior_hash) == ("training", event.behavior_hash) and len(
        steps
    ) < 2


def _completes(event: InferenceEvent, known: Known) -> bool:
    """The trainer writes rewards only at its end, long after a nightly run saw the checkpoint."""
    if event.training is None or known.is_pruned:
        return False
    had = {"step": known.training_step, "reward": known.training_reward}
    return any(had[key] is None and getattr(event.training, key) is not None for key in had)
