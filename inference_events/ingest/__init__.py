"""Folders, projects and logs to stored events, each exactly once."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath

from inference_events.ingest.batch import Batch, Observer, Summary
from inference_events.ingest.survey import Survey, survey
from inference_events.store import EventStore

__all__ = ["Observer", "Summary", "ingest"]


def ingest(
    store: EventStore,
    paths: Iterable[str | PathLike[str]],
    *,
    labels: Mapping[str, str] | None = None,
    jobs: int | None = 1,
    observer: Observer | None = None,
) -> Summary:
    """Store what is new under `paths`, where `-` is standard input.

    Work is committed as it goes, so a run can be killed and the next goes on from there. Bad
    input is counted, kept in `rejections` and passed to `observer`; it raises nothing.
    `jobs` processes read the models, and None leaves their number to the amount of work.
    """
    with Batch(store, labels or {}, observer or Observer()) as batch:
        found = survey(batch, [fspath(path) for path in paths])
        batch.observer.started(sum(source.size_bytes for source in found.changed))
        _read(batch, found, jobs)
        # Last, so that an agent which only moved is never without a location.
        found.settle(batch)
    return batch.summary


def _read(batch: Batch, found: Survey, jobs: int | None) -> None:
    # Each reader is imported only if it has work, which keeps an idle run short.
    if found.models:
        from inference_events.ingest.models import store_models

        store_models(batch, found.models, jobs)
    for source in found.projects:
        from inference_events.ingest.projects import store_project

        store_project(batch, source)
    for log in found.logs:
        from inference_events.ingest.logs.reading import store_log

        store_log(batch, log)
