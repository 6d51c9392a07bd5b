"""Training runs to the store. Their checkpoints are stored before them, as model files."""

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from inference_events.files.games import game_at
from inference_events.ingest.batch import SCANS, Batch, Commit
from inference_events.ingest.sources import Source, let_settle, stamp_of
from inference_events.records.errors import Reason
from inference_events.records.ids import digest
from inference_events.records.rejection import Rejection
from inference_events.records.run import MAX_POINTS, Checkpoint, Curve, Parent, Run
from inference_events.records.training_terms import export_failure
from inference_events.store.catalog import runs
from inference_events.store.catalog.progress import SourceState
from inference_events.training import settings
from inference_events.training.faults import Faults
from inference_events.training.output import FoundRun
from inference_events.training.tensorboard import Points

# Of reading, which keeps what is held in memory small.
_SECONDS_PER_COMMIT = 0.5

# By the path of a model's file, that path's hash and the model's.
_Models = Mapping[str, tuple[str, str | None]]


class _Reading(NamedTuple):
    source: Source
    runs: list[FoundRun]
    faults: Faults
    # Faulty files that are still being written.
    waiting: set[str]


def store_runs(batch: Batch, sources: Sequence[Source]) -> None:
    pending, deadline = [], time.monotonic() + _SECONDS_PER_COMMIT
    for source in sources:
        pending.append(_read(source))
        batch.observer.advanced(source.size_bytes)
        if source is sources[-1] or time.monotonic() > deadline:
            with batch.commit(SCANS) as commit:
                _store(batch, commit, pending)
            pending, deadline = [], time.monotonic() + _SECONDS_PER_COMMIT


def _read(source: Source) -> _Reading:
    assert source.output, "the search gives every run's source its output"
    faults = Faults()
    found = list(source.output.read(faults))
    stamps = dict(zip(source.output.files, source.stamps, strict=False))
    for path in faults.errors:
        let_settle(stamps[path])
    return _Reading(source, found, faults, {p for p in faults.errors if stamp_of(p) != stamps[p]})


def _store(batch: Batch, commit: Commit, readings: Sequence[_Reading]) -> None:
    hash_only, rejections = batch.privacy.hash, {}
    saved = (item for reading in readings for run in reading.runs for item in run.checkpoints)
    # A model's path was kept with its event.
    places = {item.path: hash_only(item.path) for item in saved if item.matched_by}
    hashes = runs.models_at(commit.tx, places.values())
    models = {path: (place, hashes.get(place)) for path, place in places.items()}
    for source, found, faults, waiting in readings:
        for item in found:
            game = source.game or game_at(Path(item.folder, "any"))
            if runs.save(commit.tx, _run(commit, hash_only, item, game, models)):
                commit.kept.append("training run")
            if item.export_failed:
                failure = export_failure(item.versions.get("torch"))
                commit.warnings.append(f"{Path(item.folder, item.behavior or '')}: {failure}")
        # Each file is the source of its own rejection, which ends once the file is whole or gone.
        for path in sorted(source.output.files if source.output else ()):
            if path in waiting:
                commit.wait_for(path)
                continue
            # Not by content, or a damaged log that still grows would fail every run of `ingest`.
            error = faults.errors.get(path)
            rejections[hash_only(path)] = [Rejection(error, digest(error.problem))] if error else []
        # These can mend, or turn into faults, without any change to a file.
        is_unreadable = any(e.reason == Reason.UNREADABLE for e in faults.errors.values())
        is_open = waiting or faults.growing or is_unreadable
        signature = None if is_open else source.signature(batch.privacy)
        commit.states[source.hash] = SourceState(source.root_id, signature)
    commit.reject_once(rejections)


def _run(
    commit: Commit,
    hash_only: Callable[[str], str],
    found: FoundRun,
    game: str | None,
    models: _Models,
) -> Run:
    in_clear = json.dumps(found.settings, ensure_ascii=False, sort_keys=True)
    return Run(
        run_hash=commit.hash(found.name),
        behavior_hash=commit.hash(found.behavior) if found.behavior else None,
        game_hash=commit.hash(game) if game else None,
        trainer=found.trainer,
        trainer_version=found.versions.get(found.trainer),
        algorithm=found.algorithm,
        versions=found.versions,
        settings=settings.hide(found.settings, hash_only),
        settings_hash=commit.hash(in_clear) if found.settings else None,
        started_at=_time(min(found.log.starts, default=found.started_at)),
        updated_at=_time(found.log.updated_at or found.updated_at),
        starts=len(found.log.starts) or None,
        steps=found.log.last_step,
        rewards=_thinned(found.rewards),
        curves={name: _thinned(points) for name, points in found.curves.items()},
        checkpoints=tuple(_checkpoints(commit, found, models)),
        parent=_parent(commit, found),
        normalizer=found.normalizer,
        export_failed=found.export_failed,
    )


def _checkpoints(commit: Commit, found: FoundRun, models: _Models) -> Iterator[Checkpoint]:
    seen = set()
    for item in found.checkpoints:
        location_hash, model_hash = models.get(item.path) or (commit.hash(item.path), None)
        is_copy = model_hash and (item.step, model_hash) in seen
        seen.add((item.step, model_hash))
        if not is_copy and (model_hash or item.weights or item.step is not None):
            yield Checkpoint(
                step=item.step,
                reward=item.reward,
                model_hash=model_hash,
                matched_by=item.matched_by if model_hash else None,
                weights=item.weights,
                bias_ids=item.bias_ids,
                updates=item.updates,
                location_hash=location_hash,
                has_file=item.has_file,
            )


def _parent(commit: Commit, found: FoundRun) -> Parent | None:
    if not found.parent:
        return None
    run, step, updates, keeps_counting = found.parent
    run_hash = commit.hash(run) if run else None
    return Parent(run_hash=run_hash, step=step, updates=updates, keeps_counting=keeps_counting)


def _time(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def _thinned(points: Points) -> Curve:
    """Evenly, and with the last point. The first stays too, since a run is known by it."""
    items = list(points.items())
    every = math.ceil((len(items) - 1) / (MAX_POINTS - 1)) or 1
    return (*items[:-1:every], *items[-1:])
