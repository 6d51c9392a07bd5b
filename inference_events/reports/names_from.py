"""`--names-from`: the names that lie under some paths, for a store that has only their hashes."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from inference_events.event_store import EventStore
from inference_events.ingest import ingest
from inference_events.ingest.search import expanded
from inference_events.records.errors import reading
from inference_events.records.privacy import Privacy
from inference_events.reports.names import Names
from inference_events.store.catalog.names import all_names


def names_from(paths: Sequence[str], privacy: Privacy, game: str | None = None) -> Names:
    """Every name that `ingest --keep-names` would keep. Raises `InputError` for a missing path.

    They are ingested into a scratch store, so that no second set of readers can disagree.
    `game` is a name from elsewhere, which counts beside the projects' own.
    """
    for path in expanded(paths):
        with reading(path):
            os.stat(path)
    privacy = replace(privacy, keep_names=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        EventStore(Path(folder, "names.db"), privacy=privacy) as scratch,
    ):
        ingest(scratch, paths, jobs=None)
        with scratch.reading() as tx:
            texts = all_names(tx) | ({privacy.hash(game): game} if game else {})
        return Names(texts).with_files_of(scratch)
