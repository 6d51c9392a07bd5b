"""Folders, projects and logs to stored events, each exactly once. See docs/ingest.md."""

from typing import TYPE_CHECKING

from inference_events.lazy import lazy_names, make_callable

if TYPE_CHECKING:
    from inference_events.ingest.batch import Observer, Summary
    from inference_events.ingest.run import ingest

__all__ = ["Observer", "Summary", "ingest"]

# A process that reads models imports this package too, and needs no database.
__getattr__ = lazy_names(__name__, batch="Observer Summary", run="ingest")
make_callable(__name__)
