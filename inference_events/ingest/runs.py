"""Training runs to the store. Their checkpoints are stored before them, as model files."""

import json
import math
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path

from inference_events.files.games import game_at
from inference_events.ingest.batch import SCANS, Batch, Commit
from inference_events.ingest.sources import Source
from inference_events.records.run import MAX_POINTS, Checkpoint, Run
from inference_events.store.catalog import runs
from inference_events.store.catalog.progress import SourceState
from inference_events.training import settings
from inference_events.training.output import FoundRun


def store_runs(batch: Batch, source: Source) -> None:
    assert source.output, "the search gives every run's source its output"
    found = list(source.output.read())
    with batch.commit(SCANS) as commit:
        for item in found:
            game = source.game or game_at(Path(item.folder, "any"))
            if runs.save(commit.tx, _run(commit, batch.privacy.hash, item, game)):
                commit.kept.append("training run")
        commit.states[source.hash] = SourceState(source.root_id, source.signature(batch.privacy))
    batch.observer.advanced(source.size_bytes)


def _run(commit: Commit, hash_only: Callable[[str], str], found: FoundRun, game: str | None) -> Run:
    places = {path: hash_only(path) for item in found.checkpoints if (path := item.model_path)}
    models = runs.models_at(commit.tx, places.values())
    hidden = settings.hide(found.settings, hash_only)
    in_clear = json.dumps(found.settings, ensure_ascii=False, sort_keys=True)
    checkpoints = []
    for step, reward, path, matched_by, bias_ids in found.checkpoints:
        model_hash = models.get(places[path]) if path else None
        if model_hash or bias_ids or step is not None:
            checkpoints.append(
                Checkpoint(
                    step=step,
                    reward=reward,
                    model_hash=model_hash,
                    matched_by=matched_by if model_hash else None,
                    bias_ids=bias_ids,
                )
            )
    return Run(
        run_hash=commit.hash(found.name),
        behavior_hash=commit.hash(found.behavior) if found.behavior else None,
        game_hash=commit.hash(game) if game else None,
        trainer=found.trainer,
        trainer_version=found.versions.get(found.trainer),
        algorithm=found.algorithm,
        versions=found.versions,
        settings=hidden,
        settings_hash=commit.hash(in_clear) if found.settings else None,
        started_at=_time(min(found.log.starts, default=found.started_at)),
        updated_at=_time(found.log.updated_at or found.updated_at),
        starts=len(found.log.starts) or None,
        steps=found.log.last_step,
        rewards=_thinned(found.rewards),
        checkpoints=tuple(checkpoints),
    )


def _time(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def _thinned(rewards: Mapping[int, float]) -> tuple[tuple[int, float], ...]:
    """Evenly, and with the last point."""
    every = math.ceil(len(rewards) / MAX_POINTS) or 1
    return tuple(list(rewards.items())[::-every][::-1])
