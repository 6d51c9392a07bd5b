"""Saves to the runs that they belong to."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from inference_events.files import DISK
from inference_events.files.limits import LFS_HEAD_BYTES
from inference_events.training.exports import experiment_name, name_and_step
from inference_events.training.faults import Faults
from inference_events.training.output import FoundParent, FoundRun
from inference_events.training.stable_baselines3 import normalizers
from inference_events.training.stable_baselines3.algorithms import algorithm_of_log
from inference_events.training.stable_baselines3.saves import Save, read_save
from inference_events.training.tags import STABLE_BASELINES3, TAGS

if TYPE_CHECKING:
    from inference_events.records.training_terms import Normalizer

# `learn` notes the time, resets the game, and then begins the event file.
_AT_ONCE_SECONDS, _MAX_DELAY_SECONDS = 0.5, 30


def with_logged_settings(run: FoundRun) -> FoundRun:
    """A zip holds these as pickled functions, or not at all."""
    run.algorithm = algorithm_of_log(run.log.tags, experiment_name(run.name))
    for tag in TAGS[STABLE_BASELINES3].settings:
        if values := run.log.scalars.get(tag):
            run.settings[tag.removeprefix("train/")] = float(f"{next(iter(values.values())):.6g}")
    run.log.scalars.clear()  # All logs are held until the zips have been read.
    return run


def read_saves(zips: list[str], log_folders: Collection[Path], faults: Faults) -> list[Save]:
    """Other zips, such as builds, are passed over."""
    near_logs = {*log_folders, *(folder.parent for folder in log_folders)}
    saves = []
    for path in zips:
        with faults.optional(path, "this checkpoint is"):
            if save := read_save(path):
                saves.append(save)
            # Only its name or place tells whether a Git LFS pointer stands for a save.
            elif name_and_step(Path(path).stem)[1] is not None or Path(path).parent in near_logs:
                DISK.read_start(path, LFS_HEAD_BYTES)
    return saves


def with_saves(
    logged: list[FoundRun], saves: list[Save], pickles: list[str], faults: Faults
) -> Iterator[FoundRun]:
    """The logged runs, and one for each call of `learn` that left saves and no log."""
    by_start = _runs_by_start(saves, logged)
    without_log: dict[object, FoundRun] = {}
    own: dict[int, list[Save]] = defaultdict(list)
    runs_in: dict[Path, set[int]] = defaultdict(set)
    for save in sorted(saves, key=lambda save: save.checkpoint.step or 0):
        start, path = save.started_at, save.checkpoint.path
        run = by_start.get(start) if start else _only_namesake(save, logged)
        run = run or without_log.setdefault(start or path, _unlogged_run(save))
        _add(run, save)
        own[id(run)].append(save)
        runs_in[Path(path).parent].add(id(run))
    # A wrapper that is named after no save is of the run that has the folder to itself.
    shared: dict[int, list[str]] = defaultdict(list)
    for path in pickles:
        if len(owners := runs_in[Path(path).parent]) == 1:
            shared[min(owners)].append(path)
    for run in (*logged, *without_log.values()):
        if its := own[id(run)]:
            named = {name for save in its for name in normalizers.own_files(save.checkpoint.path)}
            run.normalizer = _normalizer(
                its, named.intersection(pickles) or shared[id(run)], faults
            )
            run.parent = _parent(run, its)
        yield run


def _add(run: FoundRun, save: Save) -> None:
    run.algorithm, run.versions = save.algorithm, save.versions
    for key, value in save.settings.items():
        if value is not None or key not in run.settings:
            run.settings[key] = value
    run.checkpoints.append(save.checkpoint)


def _normalizer(saves: list[Save], pickles: Collection[str], faults: Faults) -> "Normalizer | None":
    signs = {save.normalizer for save in saves}
    if "no" not in signs and (stated := normalizers.sign_in_files(pickles, faults)):
        signs = {stated}
    if signs & {"no", "unlikely"}:
        return None
    return "yes" if "yes" in signs else "maybe" if "maybe" in signs else None


def _parent(run: FoundRun, saves: list[Save]) -> FoundParent | None:
    first = min(saves, key=lambda save: save.started_at or 0)
    # A call of `learn` that goes on in its own log's folder is no new run.
    has_earlier_log = any(at < (first.started_at or 0) - _AT_ONCE_SECONDS for at in run.log.starts)
    return None if has_earlier_log else first.parent


def _unlogged_run(save: Save) -> FoundRun:
    folder = str(Path(save.checkpoint.path).parent)
    return FoundRun(_name_of(save), folder, STABLE_BASELINES3, started_at=save.started_at)


def _runs_by_start(saves: list[Save], runs: list[FoundRun]) -> dict[float, FoundRun]:
    """Each call of `learn` begins one event file, which matters where runs were started together.

    Pairs of the same moment come first, then those with one name, and then the rest in order.
    """
    names = {save.started_at: _name_of(save) for save in saves if save.started_at}
    pairs = sorted(
        (abs(delay) > _AT_ONCE_SECONDS, experiment_name(run.name) != name, start, logged_at, number)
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
    named = [run for run in runs if experiment_name(run.name) == _name_of(save)]
    return named[0] if len(named) == 1 else None


def _name_of(save: Save) -> str:
    return name_and_step(Path(save.checkpoint.path).stem)[0]
