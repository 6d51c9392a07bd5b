"""The order of one run of `ingest`."""

import dataclasses
from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from typing import TYPE_CHECKING, get_args

from inference_events.event_store import EventStore
from inference_events.files import is_pattern
from inference_events.ingest.batch import Batch, LogIdentity, Observer, Settings, Summary
from inference_events.ingest.survey import Survey, survey
from inference_events.records.errors import InputError, Reason

if TYPE_CHECKING:
    from inference_events.ingest.examination import Released


def ingest(
    store: EventStore,
    paths: Iterable[str | PathLike[str]],
    *,
    labels: Mapping[str, str] | None = None,
    game: str | None = None,
    release: str | None = None,
    refs: Iterable[str] = (),
    replace: bool = False,
    log_identity: LogIdentity | None = None,
    parent: str | PathLike[str] | None = None,
    jobs: int | None = 1,
    observer: Observer | None = None,
) -> Summary:
    """Store what is new under `paths`, where `-` is standard input.

    Work is committed as it goes, so a run can be killed and the next goes on from there. Bad
    input is counted, kept in `rejections` and passed to `observer`; it raises nothing.
    `labels`, `game` and `release` go to each new event that states none of its own.
    With `release`, each project is also stored whole as that release. With `refs`, the projects
    are read from git and not from their folders, and each ref is a release. `replace` lets other
    content take the place of a stored release.
    `log_identity` says whether lines that cannot be told from stored ones are copies (`content`) or
    separate uses (`path`). Without it they are rejected.
    `parent` is the checkpoint or model that the model files in `paths` were made from.
    `jobs` processes read the models, and None leaves their number to the amount of work.
    """
    paths = [paths] if isinstance(paths, str | PathLike) else paths
    refs = (refs,) if isinstance(refs, str) else tuple(refs)
    given = Settings(labels or {}, game or None, release or None, log_identity, refs, replace)
    arguments = [fspath(path) for path in paths]
    if parent is not None:
        from inference_events.ingest.parents import read_parentage, store_parentage

        parentage = read_parentage(store, arguments, fspath(parent))
    with Batch(store, _checked(given), observer or Observer()) as batch:
        if parent is not None:
            store_parentage(batch, parentage)
        if refs:
            from inference_events.ingest.releases.refs import store_refs

            store_refs(batch, arguments)
        else:
            _store_folders(batch, survey(batch, arguments), jobs)
    return batch.summary


def _checked(settings: Settings) -> Settings:
    if settings.log_identity not in (None, *get_args(LogIdentity)):
        problem = f"log_identity is {settings.log_identity!r}"
        raise InputError(Reason.INVALID_VALUE, problem, "Give 'content' or 'path'.")
    if settings.release and (len(settings.refs) > 1 or any(map(is_pattern, settings.refs))):
        problem = "One release cannot stand for several refs"
        raise InputError(Reason.INVALID_VALUE, problem, "Leave it out: each ref names its own.")
    if not settings.labels and not settings.release:
        return settings
    from pydantic import TypeAdapter

    from inference_events.records import Labels, Tag, validating

    with validating("label or release", "Change it."):
        given = settings.labels, settings.release
        labels, release = TypeAdapter(tuple[Labels, Tag]).validate_python(given)
    return dataclasses.replace(settings, labels=labels, release=release)


def _store_folders(batch: Batch, work: Survey, jobs: int | None) -> None:
    batch.observer.started(sum(source.size_bytes for source in work.changed))
    if batch.settings.release is None:
        _read(batch, work, jobs, {})
        return
    from inference_events.ingest.releases.checkouts import Checkouts

    checkouts = Checkouts(batch, work.found)
    # Asked first, since new events would otherwise carry a release that is not theirs.
    if not checkouts.are_refused():
        _read(batch, work, jobs, checkouts.examined)
        checkouts.store()


def _read(batch: Batch, work: Survey, jobs: int | None, examined: "Mapping[str, Released]") -> None:
    # Each reader is imported only if it has work, which keeps an idle run short.
    if work.models:
        from inference_events.ingest.models import store_models

        store_models(batch, work.models, jobs)
    for source in work.projects:
        from inference_events.ingest.projects import store_project

        store_project(batch, source, examined.get(source.hash))
    if work.runs:
        from inference_events.ingest.runs import store_runs

        store_runs(batch, work.runs)
    if work.logs:
        from inference_events.ingest.logs.reading import store_logs

        store_logs(batch, work)
    # Last, so that an agent which only moved is never without a location.
    work.settle(batch)
