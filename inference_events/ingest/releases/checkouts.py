"""`ingest --release`: the projects that a run has found in folders, as a release of each game."""

import logging
from collections import defaultdict
from pathlib import Path

from inference_events.files.git import checked_out
from inference_events.ingest.batch import SCANS, Batch
from inference_events.ingest.examination import Released, examine
from inference_events.ingest.releases.draft import Draft
from inference_events.ingest.search import Found
from inference_events.ingest.sources import Source
from inference_events.records.times import format_time, now

_log = logging.getLogger(__name__)


class Checkouts:
    """Every project is read, whether or not it has changed since the last run."""

    def __init__(self, batch: Batch, found: Found) -> None:
        self._batch, self._found = batch, found
        self.examined: dict[str, Released] = {}
        self._games: dict[str, list[Source]] = defaultdict(list)
        for source in found.projects.values():
            self._games[source.game or ""].append(source)
        self._drafts = [self._draft(game, sources) for game, sources in self._games.items()]
        if found.models and not found.projects and not found.logs:
            _log.warning("No project was found, so no release was stored. Give a project's folder.")

    def are_refused(self) -> bool:
        with self._batch.commit(SCANS) as commit:
            return "refuse" in [draft.decide(self._batch, commit) for draft in self._drafts]

    def store(self) -> None:
        for draft in self._drafts:
            with self._batch.commit(SCANS) as commit:
                draft.store(self._batch, commit, [item.hash for item in self._games[draft.game]])

    def _draft(self, game: str, sources: list[Source]) -> Draft:
        privacy, name = self._batch.privacy, self._batch.settings.release
        assert name, "only a run with a release has checkouts"
        own = {
            source.hash: examine(source.project, privacy, privacy.hash(game), name)
            for source in sources
            if source.project
        }
        unlisted = [
            error
            for folder, error in self._found.unreadable
            if any(Path(folder.path).is_relative_to(source.path) for source in sources)
        ]
        commit = checked_out(sources[0].path)
        commit_id, time = (commit.id, commit.time) if commit else (None, now())
        self.examined |= {key: Released(item, format_time(time)) for key, item in own.items()}
        return Draft(game, name, sources[0].path, commit_id, time, [*own.values()], None, unlisted)
