"""Which exported model is of which run, where the trainer does not export by itself."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from inference_events.training.output import FoundCheckpoint

_CHECKPOINT = re.compile(r"(.+)_(\d{1,14})_steps", re.DOTALL | re.ASCII)
# CleanRL adds the seed and the time, and Stable-Baselines3 a count.
_NUMBERS = re.compile(r"(__\d+__\d+|_\d+)$")


def match_exports(
    folders: Collection[Path], models: Collection[str]
) -> dict[Path, list[FoundCheckpoint]]:
    """By a run's folder, the models that lie in it, or have a name that only this run has."""
    named = defaultdict(set)
    for folder in folders:
        for name in (folder.name, experiment_name(folder.name)):
            named[name.casefold()].add(folder)
    exports: dict[Path, list[FoundCheckpoint]] = {folder: [] for folder in folders}
    for path in map(Path, models if folders else ()):
        name, step = name_and_step(path.stem)
        if path.parent in exports:
            exports[path.parent].append(FoundCheckpoint(step, None, str(path), "folder"))
        elif len(owners := named.get(name.casefold(), set())) == 1:
            exports[min(owners)].append(FoundCheckpoint(step, None, str(path), "name"))
    return exports


def name_and_step(stem: str) -> tuple[str, int | None]:
    checkpoint = _CHECKPOINT.fullmatch(stem)
    return (checkpoint[1], int(checkpoint[2])) if checkpoint else (stem, None)


def experiment_name(run: str) -> str:
    return _NUMBERS.sub("", run)
