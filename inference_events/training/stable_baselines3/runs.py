"""Logs, saved checkpoints and exports to runs."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path

from inference_events.training.output import FoundCheckpoint, FoundRun, Output
from inference_events.training.stable_baselines3.saves import TRAINER, Save, is_save, read_save
from inference_events.training.tensorboard import Log, is_event_file, read_log

_REWARD_TAGS = ("rollout/ep_rew_mean", "eval/mean_reward")
# A zip holds these as pickled functions, or not at all.
_SETTING_TAGS = {"train/learning_rate": "learning_rate", "train/clip_range": "clip_range"}
_ALGORITHM_TAGS = {"train/clip_range": "ppo", "train/ent_coef": "sac"}
_TAGS = {*_REWARD_TAGS, *_SETTING_TAGS, *_ALGORITHM_TAGS, "time/fps"}
_CHECKPOINT = re.compile(r"(.+)_(\d{1,14})_steps", re.DOTALL | re.ASCII)
_NUMBER = re.compile(r"_\d+$")
# `learn` notes the time, resets the game, and then begins the event file.
_AT_ONCE_SECONDS, _MAX_DELAY_SECONDS = 0.5, 30

# By the folder of their run.
_Exports = Mapping[Path, list[FoundCheckpoint]]


def find(files: Collection[str], models: Collection[str]) -> Iterator[Output]:
    """All runs are one output, since a zip anywhere may belong to any of them."""
    logs: dict[Path, list[str]] = defaultdict(list)
    for path in filter(is_event_file, files):
        logs[Path(path).parent].append(path)
    zips = [path for path in files if path.lower().endswith(".zip")]
    exports = _exports(logs, models) if logs else {}
    paths = [path for paths in logs.values() for path in paths] + zips
    paths += (item.model_path or "" for items in exports.values() for item in items)
    if paths:
        yield Output(min(paths), paths, partial(_read, logs, zips, exports))


def _exports(folders: Collection[Path], models: Collection[str]) -> _Exports:
    """The models that lie in a run's folder, or have a name that only one run has."""
    named = defaultdict(set)
    for folder in folders:
        for name in (folder.name, _experiment(folder.name)):
            named[name.casefold()].add(folder)
    exports = defaultdict(list)
    for path in map(Path, models):
        checkpoint = _CHECKPOINT.fullmatch(path.stem)
        name, step = (checkpoint[1], int(checkpoint[2])) if checkpoint else (path.stem, None)
        if path.parent in folders:
            exports[path.parent].append(FoundCheckpoint(step, None, str(path), "folder"))
        elif len(owners := named.get(name.casefold(), set())) == 1:
            exports[min(owners)].append(FoundCheckpoint(step, None, str(path), "name"))
    return exports


def _read(logs: Mapping[Path, list[str]], zips: list[str], exports: _Exports) -> Iterator[FoundRun]:
    runs = []
    for folder, paths in logs.items():
        log = read_log(paths, _TAGS)
        if log.scalars:
            runs.append(_logged_run(folder, log))
            runs[-1].checkpoints += exports.get(folder, ())
    without_log: dict[object, FoundRun] = {}
    saves = list(filter(None, map(read_save, filter(is_save, zips))))
    logged = _runs_by_start(saves, runs)
    for save in sorted(saves, key=lambda save: save.step or 0):
        start = save.started_at
        run = logged.get(start) if start else _only_namesake(save, runs)
        run = run or without_log.setdefault(start or save.path, _unlogged_run(save))
        run.algorithm, run.versions = save.algorithm, save.versions
        for key, value in save.settings.items():
            if value is not None or key not in run.settings:
                run.settings[key] = value
        run.checkpoints.append(FoundCheckpoint(save.step, bias_ids=save.bias_ids))
    yield from (*runs, *without_log.values())


def _logged_run(folder: Path, log: Log) -> FoundRun:
    run = FoundRun(folder.name, str(folder), TRAINER, log, log.first_of(_REWARD_TAGS))
    algorithms = (name for tag, name in _ALGORITHM_TAGS.items() if tag in log.scalars)
    run.algorithm = next(algorithms, None)
    for tag, name in _SETTING_TAGS.items():
        if values := log.scalars.get(tag):
            run.settings[name] = float(f"{next(iter(values.values())):.6g}")
    log.scalars.clear()  # All logs are held until the zips have been read.
    return run


def _unlogged_run(save: Save) -> FoundRun:
    folder = str(Path(save.path).parent)
    return FoundRun(_name_of(save), folder, TRAINER, Log(), {}, started_at=save.started_at)


def _runs_by_start(saves: list[Save], runs: list[FoundRun]) -> dict[float, FoundRun]:
    """Each call of `learn` begins one event file, which matters where runs were started together.

    Pairs of the same moment come first, then those with one name, and then the rest in order.
    """
    names = {save.started_at: _name_of(save) for save in saves if save.started_at}
    pairs = sorted(
        (abs(delay) > _AT_ONCE_SECONDS, _experiment(run.name) != name, start, logged_at, number)
        for start, name in names.items()
        for number, run in enumerate(runs)
        for logged_at in run.log.starts
        if -_AT_ONCE_SECONDS <= (delay := logged_at - start) <= _MAX_DELAY_SECONDS
    )
    found, taken = {}, set()
    for _, _, start, logged_at, number in pairs:
        if start not in found and (logged_at, number) not in taken:
            found[start] = runs[number]
            taken.add((logged_at, number))
    return found


def _only_namesake(save: Save, runs: list[FoundRun]) -> FoundRun | None:
    named = [run for run in runs if _experiment(run.name) == _name_of(save)]
    return named[0] if len(named) == 1 else None


def _name_of(save: Save) -> str:
    stem = Path(save.path).stem
    return checkpoint[1] if (checkpoint := _CHECKPOINT.fullmatch(stem)) else stem


def _experiment(run: str) -> str:
    return _NUMBER.sub("", run)
