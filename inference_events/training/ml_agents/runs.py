"""A run's folder to a run for each behavior that it trained."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from inference_events.files import DISK
from inference_events.files.folders import is_model_name
from inference_events.files.limits import MIB
from inference_events.records.times import LATEST_SECONDS
from inference_events.training.ml_agents import configuration
from inference_events.training.ml_agents.checkpoints import Checkpoint, Checkpoints, has_logs
from inference_events.training.ml_agents.status import Status, status_path
from inference_events.training.output import (
    FoundCheckpoint,
    FoundRun,
    Output,
    number,
    optional,
    versions,
)
from inference_events.training.settings import own_word
from inference_events.training.tensorboard import Log, is_event_file, read_log

TRAINER = "ml-agents"
MAX_TIMERS_BYTES = 64 * MIB

_REWARD_TAGS = ("Environment/Cumulative Reward", "Info/cumulative_reward")
_TAGS = (*_REWARD_TAGS, *configuration.TEXT_TAGS)
_NUMBERED = re.compile(r".*_\d+", re.DOTALL)  # As Stable-Baselines3 names its folders.
_SUMMARIES = "summaries"
_PACKAGES = {"mlagents_version": TRAINER, "pytorch_version": "torch"}
_PACKAGES |= {f"{name}_version": name for name in ("python", "torch", "tensorflow", "numpy")}


def owns(path: str) -> bool:
    """Whether a file is certain to be this trainer's."""
    above = Path(path).parent.parent
    return is_event_file(path) and (above.name == _SUMMARIES or has_logs(str(above)))


def find(files: Collection[str], checkpoints: Checkpoints) -> Iterator[Output]:
    runs: dict[str, dict[str, Checkpoint]] = defaultdict(dict)
    summaries: dict[Path, list[str]] = defaultdict(list)
    for path, checkpoint in checkpoints.found.items():
        runs[checkpoint.folder][path] = checkpoint
    for path in files:
        folder = Path(path).parent
        if is_event_file(path) and folder.parent.name == _SUMMARIES:
            summaries[folder].append(path)
        elif folder.name == "run_logs" or (
            is_event_file(path) and (owns(path) or not _NUMBERED.fullmatch(folder.name))
        ):
            runs.setdefault(str(folder.parent), {})
    for run, models in runs.items():
        logs = {item.name: _event_files(item) for item in _children(Path(run)) if item.is_dir()}
        own = [status_path(run), _timers_path(run), configuration.configuration_path(run), *models]
        read = partial(_read, run, logs, models, checkpoints.status(run))
        yield Output(run, [*own, *(path for paths in logs.values() for path in paths)], read)
    for folder, paths in summaries.items():
        model = _early_model(folder)
        own = [*paths, str(model)] if model else paths
        yield Output(str(folder), own, partial(_read_early, folder, paths, model))


def _read(
    run: str, logs: Mapping[str, list[str]], models: Mapping[str, Checkpoint], status: Status
) -> Iterator[FoundRun]:
    settings, timers = configuration.read_configuration(run), _read_timers(run)
    stated = {behavior for behavior, _ in status.checkpoints}
    trained = stated | {name for name in logs if logs[name]}
    trained |= {item.behavior for item in models.values() if not item.is_final}
    # Beside the final models, people put copies of them under other names.
    for behavior in sorted(trained or {item.behavior for item in models.values()}):
        log = read_log(logs.get(behavior, ()), _TAGS)
        if not (log.scalars or log.texts or behavior in stated or has_logs(run)):
            continue  # A model in a folder named `results`, or another program's event files.
        found = _run(os.path.basename(run), run, behavior, log, settings)
        found.versions = _versions(status.metadata | timers)
        found.started_at, found.updated_at = (_time(timers, end) for end in ("start", "end"))
        found.checkpoints = [
            FoundCheckpoint(item.step, item.reward, path, "folder")
            for path, item in models.items()
            if item.behavior == behavior
        ]
        found.checkpoints += (
            FoundCheckpoint(item.step, item.reward)
            for (owner, _), item in status.checkpoints.items()
            if owner == behavior and item.step is not None
        )
        yield found


def _read_early(folder: Path, paths: list[str], model: Path | None) -> Iterator[FoundRun]:
    log = read_log(paths, _TAGS)
    if log.scalars or log.texts:
        name, behavior = (model.parent.name, model.stem) if model else (folder.name, None)
        found = _run(name, str(folder), behavior, log, {})
        found.checkpoints = [FoundCheckpoint(None, None, str(model), "folder")] if model else []
        yield found


def _run(
    name: str, folder: str, behavior: str | None, log: Log, stated: dict[str, Any]
) -> FoundRun:
    settings = configuration.settings_of(behavior, stated, log)
    algorithm = own_word(settings.get("trainer_type") or settings.get("trainer"))
    rewards = log.first_of(_REWARD_TAGS)
    return FoundRun(name, folder, TRAINER, log, rewards, behavior, algorithm, settings=settings)


def _early_model(summary: Path) -> Path | None:
    """Some versions add `-0` to the run's name in `models`, and some in `summaries` too."""
    for split in re.finditer("_", summary.name):
        run, behavior = summary.name[: split.start()], summary.name[split.end() :]
        for name in (run, f"{run}-0"):
            for path in _children(summary.parent.parent / "models" / name):
                if path.stem == behavior and is_model_name(path.name):
                    return path
    return None


def _children(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []


def _event_files(folder: Path) -> list[str]:
    return list(filter(is_event_file, map(str, _children(folder))))


def _timers_path(run: str) -> str:
    return os.path.join(run, "run_logs", "timers.json")


def _read_timers(run: str) -> dict[str, object]:
    if DISK.is_file(path := _timers_path(run)):
        with optional(path, "the trainer's versions are"):
            return dict(json.loads(DISK.read_text(path, MAX_TIMERS_BYTES)).get("metadata") or {})
    return {}


def _versions(metadata: Mapping[str, object]) -> dict[str, str]:
    return versions({name: metadata[key] for key, name in _PACKAGES.items() if key in metadata})


def _time(timers: Mapping[str, object], end: str) -> float | None:
    with suppress(ValueError):
        return number(float(str(timers.get(f"{end}_time_seconds"))), 0, LATEST_SECONDS)
    return None
