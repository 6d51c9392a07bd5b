"""Which of the sources that a run has found must be read, and which are gone."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from inference_events.files.folders import walk
from inference_events.ingest.batch import SCANS, Batch, Commit
from inference_events.ingest.logs import files as log_files
from inference_events.ingest.search import Found, find_sources
from inference_events.ingest.sources import Source
from inference_events.records.ids import digest
from inference_events.records.rejection import Rejection
from inference_events.store.catalog import batches, locations, progress, projects
from inference_events.store.catalog.progress import SourceState


@dataclass
class Survey:
    """`models`, `projects`, `runs` and `logs` are the sources that must be read."""

    found: Found
    states: dict[str, SourceState]
    models: list[Source] = field(default_factory=list)
    projects: list[Source] = field(default_factory=list)
    runs: list[Source] = field(default_factory=list)
    logs: list[Source] = field(default_factory=list)
    unchanged: list[Source] = field(default_factory=list)
    # Unchanged sources, and files of runs, that were not last found under this argument.
    rerooted: dict[str, SourceState] = field(default_factory=dict)
    # Long files that were searched for events in vain, which the next run need not repeat.
    searched: dict[str, SourceState] = field(default_factory=dict)
    vanished: dict[str, SourceState] = field(default_factory=dict)

    @property
    def changed(self) -> list[Source]:
        return [*self.models, *self.projects, *self.runs, *self.logs]

    def settle(self, batch: Batch) -> None:
        """Store what is known without reading anything, and make this run's state the current."""
        found = self.found
        lost_scans = [state for state in self.vanished.values() if state.line_count is None]
        has_scans = found.models or found.projects or lost_scans
        with batch.commit(SCANS if has_scans else None) as commit:
            tx = commit.tx
            commit.counts["unchanged"] += sum(not source.output for source in self.unchanged)
            locations.confirm(tx, [source.hash for source in self.unchanged])
            projects.end(tx, self.vanished)
            if lost_scans:
                from inference_events.store.catalog.runs import forget_files

                forget_files(tx, self.vanished)
            progress.forget_sources(tx, batch.machine_id, self.vanished)
            batches.resolve(tx, dict.fromkeys(self.searched, ()))
            ended = set()
            if found.projects:
                ended = projects.make_current(tx, found.projects, set(found.models))
            commit.states |= {k: v for k, v in self.rerooted.items() if k not in ended}
            commit.states |= self.searched
            self._reject_failures(commit)

    def _reject_failures(self, commit: Commit) -> None:
        failed = self.found.unreadable + self.found.missing
        commit.states |= {
            source.hash: self.states.get(source.hash, SourceState(0))._replace(
                root_id=source.root_id, signature=None
            )
            for source, _ in failed
        }
        again = commit.reject_once({source.hash: [Rejection(e, 0)] for source, e in failed})
        # A mistyped path or an unmounted drive must not pass for a quiet night.
        for source, error in self.found.missing:
            if source.hash in again:
                commit.count_rejected(error)


def survey(batch: Batch, arguments: Iterable[str]) -> Survey:
    found = find_sources(batch.privacy, batch.settings, arguments)
    if found.projects:
        with batch.commit(SCANS) as commit:
            games = {key: commit.hash(source.game or "") for key, source in found.projects.items()}
            projects.claim(commit.tx, batch.machine_id, games)
    with batch.store.reading() as tx:
        states = progress.load_sources(tx, batch.machine_id)
    return _Sorter(batch, found, states).sort()


class _Sorter:
    def __init__(self, batch: Batch, found: Found, states: dict[str, SourceState]) -> None:
        self._privacy = batch.privacy
        self._survey = Survey(found, states)
        self._states = states
        self._seen = {source.hash for source, _ in found.unreadable}
        self._files_by_hash = cache(self._hash_files)

    def sort(self) -> Survey:
        result, found = self._survey, self._survey.found
        logs = [s for s in found.logs.values() if s.hash in found.named or self._holds_events(s)]
        result.models = [source for source in found.models.values() if self._has_changed(source)]
        result.projects = [
            source for source in found.projects.values() if self._has_changed(source)
        ]
        result.runs = [source for source in found.runs.values() if self._has_run_changed(source)]
        result.logs = [*filter(self._has_changed, logs), *found.streams]
        result.vanished = {
            source_hash: state
            for source_hash, state in self._states.items()
            if state.root_id in found.root_ids and source_hash not in self._seen
        }
        return result

    def _holds_events(self, source: Source) -> bool:
        state = self._states.get(source.hash)
        signature = source.signature(self._privacy)
        if state and state.signature == signature:
            return True
        in_vain = digest(signature, "no events")
        if not state or state.signature != in_vain:
            if log_files.holds_events(source.path):
                return True
            if source.size_bytes <= log_files.HEAD_BYTES:
                return False
            self._survey.searched[source.hash] = SourceState(source.root_id, in_vain, line_count=0)
        self._seen.add(source.hash)
        return False

    def _has_changed(self, source: Source) -> bool:
        self._seen.add(source.hash)
        state = self._states.get(source.hash)
        source.previous = state.signature if state else None
        if not state or state.signature != self._signature(source, state):
            return True
        self._survey.unchanged.append(source)
        if state.root_id != source.root_id:
            self._survey.rerooted[source.hash] = state._replace(root_id=source.root_id)
        return False

    def _has_run_changed(self, source: Source) -> bool:
        """Each of its files has a state, so that a later run can tell when that one is gone."""
        self._seen |= source.parts.keys()
        for key, root_id in source.parts.items():
            if key not in self._states or self._states[key].root_id != root_id:
                self._survey.rerooted[key] = SourceState(root_id)
        return self._has_changed(source) or not source.parts.keys() <= self._states.keys()

    def _signature(self, source: Source, state: SourceState) -> int:
        # The store has only hashes of a model's external weights, so they are found by hash.
        nearby = self._files_by_hash(os.path.dirname(source.path)) if state.companions else {}
        companions = [nearby.get(key, "") for key in state.companions or ()]
        return source.signature(self._privacy, companions)

    def _hash_files(self, folder: str) -> dict[str, str]:
        files = walk(Path(folder).resolve()).files
        return {self._privacy.hash(path): path for path in files}
