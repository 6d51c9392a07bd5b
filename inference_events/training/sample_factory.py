"""An experiment of Sample Factory, after its `runner.py` and `learner.py`.

<experiment>/config.json
<experiment>/.summary/<policy>/events.out.tfevents.*
<experiment>/checkpoint_p<policy>/checkpoint_<updates>_<step>.pth
<experiment>/checkpoint_p<policy>/best_<updates>_<step>_reward_<reward>.pth
"""

import json
import os
import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from inference_events.files import DISK
from inference_events.files.limits import MIB
from inference_events.training.event_file import is_event_file
from inference_events.training.faults import Faults
from inference_events.training.output import FoundCheckpoint, FoundRun, Output
from inference_events.training.settings import flatten, own_word, without_secrets
from inference_events.training.tags import SAMPLE_FACTORY, read_tags

MAX_CONFIG_BYTES = MIB

_SUMMARY = ".summary"
_CONFIGS = ("config.json", "cfg.json")  # The second until 2.0.
_CHECKPOINT = re.compile(
    r"(?:checkpoint|best)_\d+_(\d{1,14})(?:_reward_(-?\d{1,20}\.\d+)|_.+)?\.pth", re.ASCII
)


def experiment_of(path: str) -> Path | None:
    """Its logs are in a hidden folder, which no search enters. Its other files give them away."""
    if path.endswith(_CONFIGS):
        folder = Path(path).parent
    elif path.endswith(".pth") and _CHECKPOINT.fullmatch(os.path.basename(path)):
        folder = Path(path).parent.parent
    elif is_event_file(path) and Path(path).parent.parent.name == _SUMMARY:
        return Path(path).parents[2]
    else:
        return None
    return folder if DISK.is_folder(folder / _SUMMARY) else None


def output_of(experiment: Path, exports: Collection[FoundCheckpoint]) -> Output:
    events = sorted(filter(is_event_file, map(str, experiment.glob(f"{_SUMMARY}/*/*"))))
    saved = sorted(experiment.glob("checkpoint_p*/**/*.pth"))
    configs = [str(experiment / name) for name in _CONFIGS]
    files = [*configs, *events, *map(str, saved)]
    read = partial(_read, experiment, configs, events, saved, exports)
    return Output(str(experiment / _SUMMARY), files, [item.path for item in exports], read)


def _read(
    experiment: Path,
    configs: list[str],
    events: list[str],
    saved: list[Path],
    exports: Collection[FoundCheckpoint],
    faults: Faults,
) -> Iterator[FoundRun]:
    """A run for each policy of a population."""
    settings = {}
    if config := next(filter(DISK.is_file, configs), None):
        with faults.optional(config, "the run's settings are"):
            content = dict(json.loads(DISK.read_text(config, MAX_CONFIG_BYTES)))
            settings = without_secrets(flatten(content))
    for policy in sorted({Path(path).parent.name for path in events}):
        log = read_tags((path for path in events if Path(path).parent.name == policy), faults)
        name = experiment.name if policy == "0" else f"{experiment.name}_p{policy}"
        run = FoundRun.of_log(name, str(experiment), SAMPLE_FACTORY, log)
        run.settings, run.algorithm = settings, own_word(settings.get("algo"))
        run.checkpoints = [
            FoundCheckpoint(int(named[1]), float(named[2]) if named[2] else None, str(path))
            for path in saved
            if path.is_relative_to(experiment / f"checkpoint_p{policy}")
            and (named := _CHECKPOINT.fullmatch(path.name))
        ]
        run.checkpoints += exports if policy == "0" else ()
        if log.tags or run.checkpoints:
            yield run
