"""Telling the user of lines that were passed over as a copy, since they may have been new uses."""

import logging
from collections.abc import Mapping
from glob import escape
from itertools import chain
from pathlib import Path

from inference_events.ingest.batch import Batch
from inference_events.ingest.logs.recognition import Recognition
from inference_events.ingest.sources import Source
from inference_events.store import progress

_log = logging.getLogger(__name__)
_MAX_WARNINGS = 100


class CopyWarnings:
    def __init__(self, batch: Batch, paths: Mapping[str, str]) -> None:
        self._batch, self._paths = batch, paths
        self._count = 0

    def tell(self, source: Source, known: Recognition) -> None:
        if not known.newly_borrowed:
            return
        self._count += 1
        if self._count <= _MAX_WARNINGS:
            _log.warning(
                "%s: %s not stored. Its events have no ids or times, and it repeats %s. "
                "If these are separate uses, run this again with `--log-identity path`.",
                source.name,
                "1 line was"
                if known.newly_borrowed == 1
                else f"{known.newly_borrowed:,} lines were",
                "its own earlier lines" if known.is_rewritten else self._original(source, known),
            )
        elif self._count == _MAX_WARNINGS + 1:
            _log.warning("More logs look like copies. `--log-identity path` stores them all.")

    def _original(self, source: Source, known: Recognition) -> str:
        with self._batch.store.reading() as tx:
            other = progress.reader_of(tx, known.log_id, source.hash)
        if not other:
            return "a log that was read earlier"
        path_hash, kept = other
        path = self._paths.get(path_hash) or kept or self._nearby(source, path_hash)
        return path or f"the log whose path has the hash {path_hash[:12]}"

    def _nearby(self, source: Source, path_hash: str) -> str | None:
        """The store has only the path's hash. Such logs mostly share a folder, or a name."""
        if not source.stamps:
            return None
        path = Path(source.path)
        nearby = chain(path.parent.glob("*"), path.parent.parent.glob(f"*/{escape(path.name)}"))
        return next((p for p in map(str, nearby) if self._batch.privacy.hash(p) == path_hash), None)
