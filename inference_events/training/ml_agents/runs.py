"""A run's folder to a run for each behavior that it trained."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from inference_events.files import DISK
from inference_events.files.folders import MODEL_SUFFIXES, is_model_name
from inference_events.files.limits import MIB
from inference_events.records.times import LATEST_SECONDS
from inference_events.training.event_file import is_event_file
from inference_events.training.faults import Faults
from inference_events.training.ml_agents import configuration
from inference_events.training.ml_agents.checkpoints import (
    Checkpoint,
    Checkpoints,
    has_logs,
    step_in,
)
from inference_events.training.ml_agents.parents import parent_of
from inference_events.training.ml_agents.status import Status, status_path
from inference_events.training.output import FoundCheckpoint, FoundRun, Output, number, versions
from inference_events.training.settings import own_word
from inference_events.training.tags import ML_AGENTS, read_tags, trainer_of
from inference_events.training.tensorboard import Log

MAX_TIMERS_BYTES = 64 * MIB

_RUN_LOGS = tuple(
    os.path.join("run_logs", name) for name in ("training_status.json", "timers.json")
)
_SUMMARIES = "summaries"
_PACKAGES = {"mlagents_version": ML_AGENTS, "pytorch_version": "torch"}
_PACKAGES |= {f"{name}_version": name for name in ("python", "torch", "tensorflow", "numpy")}


@dataclass
class _Behavior:
    """The files of one behavior in one run."""

    events: list[str] = field(default_factory=list)
    models: dict[str, Checkpoint] = field(default_factory=dict)
    # By step, the `.pt` files that have no model.
    unexported: dict[int, str] = field(default_factory=dict)


def may_be_output(path: str) -> bool:
    return path.endswith(_RUN_LOGS) or step_in(path, ".pt") is not None


def find(files: Collection[str], checkpoints: Checkpoints) -> Iterator[Output]:
    """The folders that are laid out as this trainer's."""
    runs: dict[str, dict[str, _Behavior]] = defaultdict(lambda: defaultdict(_Behavior))
    summaries: dict[Path, list[str]] = defaultdict(list)
    for path, checkpoint in checkpoints.found.items():
        runs[checkpoint.folder][checkpoint.behavior].models[path] = checkpoint
    for path in files:
        if path.endswith(".pt") and f"{path[:-3]}.onnx" in checkpoints.found:
            continue
        run, name = os.path.split(os.path.dirname(path))
        if (step := step_in(path, ".pt")) is not None:
            runs[run][name].unexported[step] = path
        elif is_event_file(path) and os.path.basename(run) == _SUMMARIES:
            summaries[Path(run, name)].append(path)
        elif path.endswith(_RUN_LOGS) or (is_event_file(path) and has_logs(run)):
            runs.setdefault(run, defaultdict(_Behavior))
    for run, behaviors in runs.items():
        yield _output(run, behaviors, checkpoints.status(run))
    for folder, paths in summaries.items():
        model = _early_model(folder)
        models = [str(model)] if model else []
        yield Output(str(folder), paths, models, partial(_read_early, folder, paths, model))


def run_of_log(folder: Path, log: Log) -> FoundRun:
    """For a behavior's log that has lost the rest of its run."""
    return _run(folder.parent.name, str(folder.parent), folder.name, log, {})


def _output(run: str, behaviors: dict[str, _Behavior], status: Status) -> Output:
    is_certain = has_logs(run)
    for folder in _children(Path(run)):
        if (is_certain or folder.name in behaviors) and (events := _event_files(folder)):
            behaviors[folder.name].events = events
    files = [status_path(run), _timers_path(run), configuration.configuration_path(run)]
    for own in behaviors.values():
        files += (*own.unexported.values(), *own.events)
    models = [path for own in behaviors.values() for path in own.models]
    return Output(run, files, models, partial(_read, run, behaviors, status))


def _read(
    run: str, behaviors: Mapping[str, _Behavior], status: Status, faults: Faults
) -> Iterator[FoundRun]:
    faults.errors |= status.faults.errors
    settings, timers = configuration.read_configuration(run, faults), _read_timers(run, faults)
    stated = {behavior for behavior, _ in status.checkpoints}
    trained = stated | {
        name
        for name, own in behaviors.items()
        if own.events or own.unexported or not all(item.is_final for item in own.models.values())
    }
    # Beside the final models, people put copies of them under other names.
    for name in sorted(trained or behaviors):
        own, folder = behaviors.get(name, _Behavior()), os.path.join(run, name)
        log = read_tags(own.events, faults)
        trainer = trainer_of(log)
        if trainer and trainer != ML_AGENTS and name not in stated:
            found = FoundRun.of_log(name, folder, trainer, log)
        elif trainer or log.texts or name in stated or has_logs(run):
            found = _run(os.path.basename(run), run, name, log, settings)
            found.versions = _versions(status.metadata | timers)
            found.started_at, found.updated_at = (_time(timers, end) for end in ("start", "end"))
            may_have_exported = own.models or name in stated or status.faults.errors
            found.export_failed = bool(own.unexported) and not (
                may_have_exported or _has_model(folder)
            )
        else:  # A model in a folder named `results`.
            continue
        found.checkpoints = _checkpoints(folder, own, status)
        yield found


def _checkpoints(folder: str, own: _Behavior, status: Status) -> list[FoundCheckpoint]:
    name = os.path.basename(folder)
    # The final model comes last, since the next `--resume` writes over it.
    models = sorted(own.models.items(), key=lambda model: model[1].is_final)
    found = [FoundCheckpoint(item.step, item.reward, path, "folder") for path, item in models]
    rewards = {
        item.step: item.reward for (owner, _), item in status.checkpoints.items() if owner == name
    }
    for step in (rewards.keys() | own.unexported.keys()) - {None, *(item.step for item in found)}:
        paths = [os.path.join(folder, f"{name}-{step}{end}") for end in (*MODEL_SUFFIXES, ".pt")]
        path = next(filter(DISK.is_file, paths), None)
        found.append(FoundCheckpoint(step, rewards.get(step), path or paths[0], None, bool(path)))
    return found


def _has_model(folder: str) -> bool:
    """Also one that `ingest` was not given."""
    finals = (folder + suffix for suffix in MODEL_SUFFIXES)
    names = (path.name for path in _children(Path(folder)))
    return any(map(DISK.is_file, finals)) or any(map(is_model_name, names))


def _read_early(
    folder: Path, paths: list[str], model: Path | None, faults: Faults
) -> Iterator[FoundRun]:
    log = read_tags(paths, faults)
    trainer = trainer_of(log)
    if trainer and trainer != ML_AGENTS:
        yield FoundRun.of_log(folder.name, str(folder), trainer, log)
    elif trainer or log.texts:
        name, behavior = (model.parent.name, model.stem) if model else (folder.name, None)
        found = _run(name, str(folder), behavior, log, {})
        found.checkpoints = [FoundCheckpoint(None, None, str(model), "folder")] if model else []
        yield found


def _run(
    name: str, folder: str, behavior: str | None, log: Log, stated: dict[str, Any]
) -> FoundRun:
    run = FoundRun.of_log(name, folder, ML_AGENTS, log)
    run.behavior, run.settings = behavior, configuration.settings_of(behavior, stated, log)
    run.algorithm = own_word(run.settings.get("trainer_type") or run.settings.get("trainer"))
    run.parent = parent_of(configuration.first_settings(log), run.settings)
    return run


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
    with suppress(OSError):
        return [str(folder / name) for name in sorted(filter(is_event_file, os.listdir(folder)))]
    return []


def _timers_path(run: str) -> str:
    return os.path.join(run, "run_logs", "timers.json")


def _read_timers(run: str, faults: Faults) -> dict[str, object]:
    if DISK.is_file(path := _timers_path(run)):
        with faults.optional(path, "the trainer's versions are"):
            return dict(json.loads(DISK.read_text(path, MAX_TIMERS_BYTES)).get("metadata") or {})
    return {}


def _versions(metadata: Mapping[str, object]) -> dict[str, str]:
    return versions({name: metadata[key] for key, name in _PACKAGES.items() if key in metadata})


def _time(timers: Mapping[str, object], end: str) -> float | None:
    with suppress(ValueError):
        return number(float(str(timers.get(f"{end}_time_seconds"))), 0, LATEST_SECONDS)
    return None
