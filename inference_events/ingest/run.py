"""The order of one run of `ingest`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike, fspath
from typing import get_args

from inference_events.errors import InputError, Reason
from inference_events.ingest.batch import Batch, LogIdentity, Observer, Settings, Summary
from inference_events.ingest.survey import Survey, survey
from inference_events.store import EventStore


def ingest(
    store: EventStore,
    paths: Iterable[str | PathLike[str]],
    *,
    labels: Mapping[str, str] | None = None,
    game: str | None = None,
    release: str | None = None,
    log_identity: LogIdentity = "content",
    jobs: int | None = 1,
    observer: Observer | None = None,
) -> Summary:
    """Store what is new under `paths`, where `-` is standard input.

    Work is committed as it goes, so a run can be killed and the next goes on from there. Bad
    input is counted, kept in `rejections` and passed to `observer`; it raises nothing.
    `labels`, `game` and `release` go to each new event that states none of its own.
    `jobs` processes read the models, and None leaves their number to the amount of work.
    """
    settings = _checked(Settings(labels or {}, game or None, release or None, log_identity))
    paths = [paths] if isinstance(paths, str | PathLike) else paths
    with Batch(store, settings, observer or Observer()) as batch:
        work = survey(batch, [fspath(path) for path in paths])
        batch.observer.started(sum(source.size_bytes for source in work.changed))
        _read(batch, work, jobs)
        # Last, so that an agent which only moved is never without a location.
        work.settle(batch)
    return batch.summary


def _checked(settings: Settings) -> Settings:
    if settings.log_identity not in get_args(LogIdentity):
        problem = f"log_identity is {settings.log_identity!r}"
        raise InputError(Reason.INVALID_VALUE, problem, "Give 'content' or 'path'.")
    if not settings.labels and not settings.release:
        return settings
    from pydantic import TypeAdapter

    from inference_events.records import Labels, Tag, validating

    with validating("label or release", "Change it."):
        given = settings.labels, settings.release
        labels, release = TypeAdapter(tuple[Labels, Tag]).validate_python(given)
    return replace(settings, labels=labels, release=release)


def _read(batch: Batch, work: Survey, jobs: int | None) -> None:
    # Each reader is imported only if it has work, which keeps an idle run short.
    if work.models:
        from inference_events.ingest.models import store_models

        store_models(batch, work.models, jobs)
    for source in work.projects:
        from inference_events.ingest.projects import store_project

        store_project(batch, source)
    if work.logs:
        from inference_events.ingest.logs.reading import store_logs

        store_logs(batch, work.logs, {key: log.path for key, log in work.found.logs.items()})
