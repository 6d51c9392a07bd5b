"""What lies under the given paths, and which of it has changed. No model is opened here."""

import glob
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from inference_events.errors import InputError
from inference_events.folders import MODEL_SUFFIXES, Listing, Project, is_model_name, walk
from inference_events.ids import digest
from inference_events.ingest.batch import Batch, Refusal
from inference_events.ingest.logs import files as log_files
from inference_events.ingest.sources import STANDARD_INPUT, Source, stamp_of
from inference_events.ingest.training import Runs
from inference_events.store import batches, locations, progress
from inference_events.store.progress import SourceState

# Textures and sounds change all day, and change no agent.
_UNITY_SUFFIXES = (".unity", ".prefab", ".asset", ".rendertexture", ".meta", ".json")
_PROJECT_SUFFIXES = (*MODEL_SUFFIXES, *_UNITY_SUFFIXES, ".cs", ".csproj", ".gd", ".tscn", ".scn")


@dataclass
class Survey:
    models: list[Source] = field(default_factory=list)
    projects: list[Source] = field(default_factory=list)
    logs: list[Source] = field(default_factory=list)
    unchanged: list[Source] = field(default_factory=list)
    unreadable: list[tuple[Source, InputError]] = field(default_factory=list)
    missing: list[tuple[Source, InputError]] = field(default_factory=list)
    # Unchanged sources that were last found under another argument.
    rerooted: dict[str, SourceState] = field(default_factory=dict)
    vanished: list[str] = field(default_factory=list)

    @property
    def changed(self) -> list[Source]:
        return [*self.models, *self.projects, *self.logs]

    def settle(self, batch: Batch) -> None:
        """Store what is known without reading anything."""
        with batch.commit() as commit:
            commit.counts["unchanged"] += len(self.unchanged)
            commit.states |= self.rerooted
            locations.confirm(commit.tx, [source.hash for source in self.unchanged])
            locations.close(commit.tx, self.vanished)
            batches.resolve(commit.tx, dict.fromkeys(self.vanished, ()))
            progress.forget_sources(commit.tx, batch.machine_id, self.vanished)
            failed = self.unreadable + self.missing
            commit.states |= {source.hash: SourceState(source.root_id) for source, _ in failed}
            again = commit.reject_once({source.hash: [Refusal(e, 0)] for source, e in failed})
            # A mistyped path or an unmounted drive must not pass for a quiet night.
            for source, error in self.missing:
                if source.hash in again:
                    commit.count_rejected(error)


def survey(batch: Batch, arguments: Iterable[str]) -> Survey:
    surveyor = _Surveyor(batch)
    for argument in arguments:
        # Windows shells and schedulers leave wildcards to the program.
        matches = [] if os.path.lexists(argument) else sorted(glob.glob(argument))
        for path in matches or [argument]:
            surveyor.add(path)
    return surveyor.finish()


class _Surveyor:
    def __init__(self, batch: Batch) -> None:
        self._privacy = batch.privacy
        with batch.store.reading() as tx:
            self._states = progress.load_sources(tx, batch.machine_id)
        self._found = Survey()
        self._runs = Runs()
        self._root_ids: set[int] = set()
        self._seen: set[str] = set()
        self._files_by_hash = cache(self._hash_files)

    def add(self, argument: str) -> None:
        is_stream = log_files.is_stream(argument)
        path = argument if is_stream else os.path.realpath(argument)
        root_id = digest(self._privacy.hash(path))
        if is_stream:
            self._found.logs.append(Source(path, self._privacy.hash(STANDARD_INPUT), root_id, []))
            return
        try:
            os.stat(path)
        except OSError as error:
            refusal = InputError.unreadable(error).at(path)
            self._found.missing.append((self._source(path, root_id), refusal))
            return
        self._root_ids.add(root_id)
        if os.path.isdir(path):
            self._add_folder(walk(Path(path)), root_id)
        elif is_model_name(argument) or not log_files.is_meant_as_log(path):
            self._add_model(path, root_id)
        else:
            self._sort(self._source(path, root_id), self._found.logs)

    def finish(self) -> Survey:
        self._found.vanished = [
            source_hash
            for source_hash, state in self._states.items()
            if state.root_id in self._root_ids and source_hash not in self._seen
        ]
        return self._found

    def _add_folder(self, listing: Listing, root_id: int) -> None:
        for path in listing.files:
            if is_model_name(path):
                self._add_model(path, root_id)
            elif log_files.may_be_log(path):
                source = self._source(path, root_id)
                state = self._states.get(source.hash)
                is_known = state and state.signature == source.signature(self._privacy)
                if is_known or log_files.holds_events(path):
                    self._sort(source, self._found.logs)
        for project in listing.projects:
            self._sort(self._project_source(project, root_id), self._found.projects)
        for error in listing.errors:
            source = self._source(error.path or "", root_id)
            self._seen.add(source.hash)
            self._found.unreadable.append((source, error))

    def _add_model(self, path: str, root_id: int) -> None:
        source = self._source(path, root_id)
        source.checkpoint = self._runs.checkpoint(path)
        self._sort(source, self._found.models)

    def _source(self, path: str, root_id: int) -> Source:
        return Source(path, self._privacy.hash(path), root_id, [stamp_of(path)])

    def _project_source(self, project: Project, root_id: int) -> Source:
        path = str(project.root)
        project.files = [name for name in project.files if name.lower().endswith(_PROJECT_SUFFIXES)]
        stamps = list(map(stamp_of, project.files))
        return Source(path, self._privacy.hash(path), root_id, stamps, project=project)

    def _sort(self, source: Source, changed: list[Source]) -> None:
        if source.hash in self._seen:  # One argument lies inside another.
            return
        self._seen.add(source.hash)
        state = self._states.get(source.hash)
        source.previous = state.signature if state else None
        if not state or state.signature != self._signature(source, state):
            changed.append(source)
            return
        self._found.unchanged.append(source)
        if state.root_id != source.root_id:
            self._found.rerooted[source.hash] = state._replace(root_id=source.root_id)

    def _signature(self, source: Source, state: SourceState) -> int:
        # The store has only hashes of a model's external weights, so they are found by hash.
        nearby = self._files_by_hash(os.path.dirname(source.path)) if state.companions else {}
        companions = [nearby.get(key, "") for key in state.companions or ()]
        return source.signature(self._privacy, companions)

    def _hash_files(self, folder: str) -> dict[str, str]:
        files = walk(Path(folder).resolve()).files
        return {self._privacy.hash(path): path for path in files}
