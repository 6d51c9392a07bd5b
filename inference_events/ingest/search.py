"""The sources under the given paths, each with its game. The store plays no part here."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from inference_events.files.folders import (
    Engine,
    Listing,
    Project,
    is_model_name,
    project_root,
    walk,
)
from inference_events.files.games import BUILD_SETTINGS, game_name, settings_path
from inference_events.ingest.batch import Settings
from inference_events.ingest.logs import files as log_files
from inference_events.ingest.sources import STANDARD_INPUT, Source, stamp_of
from inference_events.models.recognition import is_model_file, is_unread_model
from inference_events.records.errors import InputError
from inference_events.records.ids import digest
from inference_events.records.privacy import Privacy
from inference_events.training import Checkpoints, find_outputs, is_output, may_be_output


@dataclass
class Found:
    """Sources by their hash, so that one which lies under two arguments counts once."""

    models: dict[str, Source] = field(default_factory=dict)
    projects: dict[str, Source] = field(default_factory=dict)
    runs: dict[str, Source] = field(default_factory=dict)
    # Files that may be logs. Those that the user named are read as logs in any case.
    logs: dict[str, Source] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)
    streams: list[Source] = field(default_factory=list)
    unreadable: list[tuple[Source, InputError]] = field(default_factory=list)
    missing: list[tuple[Source, InputError]] = field(default_factory=list)
    root_ids: set[int] = field(default_factory=set)


def find_sources(privacy: Privacy, settings: Settings, arguments: Iterable[str]) -> Found:
    search = _Search(privacy, settings)
    for path in expanded(arguments):
        search.add(path)
    search.add_runs()
    return search.found


def expanded(arguments: Iterable[str]) -> Iterator[str]:
    """Windows shells and schedulers leave wildcards to the program."""
    for argument in arguments:
        matches = [] if os.path.lexists(argument) else sorted(glob.glob(argument))
        yield from matches or [argument]


class _Search:
    def __init__(self, privacy: Privacy, settings: Settings) -> None:
        self.found = Found()
        self._privacy, self._settings = privacy, settings
        self._checkpoints = Checkpoints()
        # The `root_id` of each file that may belong to a run, and of each folder that was given.
        self._outputs: dict[str, int] = {}
        self._folders: dict[Path, int] = {}
        self._engines: dict[str, Engine] = {}
        self._project_at = cache(self._find_project)
        self._describe = cache(self._describe_project)

    def add(self, argument: str) -> None:
        is_stream = log_files.is_stream(argument)
        path = argument if is_stream else os.path.realpath(argument)
        root_id = digest(self._privacy.hash(path))
        if is_stream:
            self.found.streams.append(Source(path, self._privacy.hash(STANDARD_INPUT), root_id, []))
            return
        try:
            os.stat(path)
        except OSError as error:
            failure = InputError.unreadable(error).at(path)
            self.found.missing.append((self._source(path, root_id), failure))
            return
        self.found.root_ids.add(root_id)
        if os.path.isdir(path):
            self._folders[Path(path)] = root_id
            self._add_folder(walk(Path(path)), root_id)
        elif is_output(path):
            self._outputs.setdefault(path, root_id)
        elif is_model_name(argument) or not log_files.is_meant_as_log(path):
            self._add_model(path, root_id)
        else:
            self.found.named.add(self._add_log(path, root_id).hash)

    def add_runs(self) -> None:
        """Last, since the files of one run may lie under several arguments."""
        models = {source.path: source.root_id for source in self.found.models.values()}
        for output in find_outputs(self._outputs, models, self._checkpoints):
            stamps = list(map(stamp_of, (*output.files, *output.models)))
            parts = {
                self._privacy.hash(path): root_id
                for path, stamp in zip(output.files, stamps, strict=False)
                if stamp and (root_id := self._root_of(path))
            }
            roots = [*parts.values(), *filter(None, map(models.get, output.models))]
            # A run's folder may be a source of another kind too.
            source_hash = self._privacy.hash(f"run:{output.key}")
            self.found.runs[source_hash] = Source(
                output.key,
                source_hash,
                min(roots or self.found.root_ids),
                stamps,
                output=output,
                parts=parts,
                game=self._settings.game,
            )

    def _root_of(self, path: str) -> int | None:
        """None for a file that was only read because it lies near what was given."""
        if path in self._outputs:
            return self._outputs[path]
        return next(filter(None, map(self._folders.get, Path(path).parents)), None)

    def _add_folder(self, listing: Listing, root_id: int) -> None:
        models = set(filter(is_model_file, listing.files))
        for project in listing.projects:
            self._add_project(project.narrowed(models.__contains__), root_id)
        for path in listing.files:
            if path in models or is_unread_model(path):
                self._add_model(path, root_id)
            elif may_be_output(path):
                self._outputs.setdefault(path, root_id)
            elif log_files.may_be_log(path):
                self._add_log(path, root_id)
        self.found.unreadable += [(self._source(e.path or "", root_id), e) for e in listing.errors]

    def _add_project(self, project: Project, root_id: int) -> None:
        path = str(project.root)
        self._engines[path] = project.engine
        source_hash, game = self._describe(project.engine, path)
        settings = settings_path(project.engine, path), project.root / BUILD_SETTINGS
        stamps = list(map(stamp_of, (*project.files, *map(str, filter(Path.is_file, settings)))))
        source = Source(path, source_hash, root_id, stamps, project=project, game=game)
        self.found.projects.setdefault(source.hash, source)

    def _add_model(self, path: str, root_id: int) -> None:
        source = self._source(path, root_id)
        source.checkpoint = self._checkpoints.of(path)
        project = self._project_at(os.path.dirname(path))
        source.project_hash, source.game = project or (None, self._settings.game)
        self.found.models.setdefault(source.hash, source)

    def _add_log(self, path: str, root_id: int) -> Source:
        source = self._source(path, root_id)
        # Only then are lines read again that were passed over as copies.
        source.variant = "path" if self._settings.log_identity == "path" else None
        return self.found.logs.setdefault(source.hash, source)

    def _source(self, path: str, root_id: int) -> Source:
        return Source(path, self._privacy.hash(path), root_id, [stamp_of(path)])

    def _find_project(self, folder: str) -> tuple[str, str] | None:
        """The hash and the game of the project that a folder lies in, even above the argument."""
        for above in map(str, (folder, *Path(folder).parents)):
            if above in self._engines:
                return self._describe(self._engines[above], above)
        root = project_root(folder)
        return self._describe(*root) if root else None

    def _describe_project(self, engine: Engine, root: str) -> tuple[str, str]:
        return self._privacy.hash(root), self._settings.game or game_name(engine, root)
