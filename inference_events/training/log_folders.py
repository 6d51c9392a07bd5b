"""Folders of event files, each a run of the trainer that its tags point to."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path

from inference_events.training import sample_factory
from inference_events.training.event_file import is_event_file
from inference_events.training.exports import match_exports
from inference_events.training.faults import Faults
from inference_events.training.ml_agents import runs as ml_agents
from inference_events.training.output import FoundCheckpoint, FoundRun, Output
from inference_events.training.settings import Settings, flatten, from_text, without_secrets
from inference_events.training.stable_baselines3 import normalizers
from inference_events.training.stable_baselines3 import runs as stable_baselines3
from inference_events.training.stable_baselines3.saves import is_zip_name
from inference_events.training.tags import (
    CLEANRL,
    ML_AGENTS,
    STABLE_BASELINES3,
    TAGS,
    read_tags,
    trainer_of,
)
from inference_events.training.tensorboard import Log

_TABLE_ROW = re.compile(r"^\|(\w+)\|(.*)\|$", re.MULTILINE)

_Logs = Mapping[Path, list[str]]
_Exports = Mapping[Path, list[FoundCheckpoint]]


def find(files: Collection[str], models: Collection[str]) -> Iterator[Output]:
    logs: dict[Path, list[str]] = defaultdict(list)
    experiments: dict[Path, None] = {}
    for path in files:
        if experiment := sample_factory.experiment_of(path):
            experiments[experiment] = None
        elif is_event_file(path):
            logs[Path(path).parent].append(path)
    exports = match_exports([*logs, *experiments], models)
    yield from (sample_factory.output_of(folder, exports[folder]) for folder in experiments)
    # A zip anywhere may belong to any of the logs, so then all are read together.
    if zips := list(filter(is_zip_name, files)):
        yield _output(logs, exports, zips)
    else:
        yield from (_output({folder: paths}, exports, []) for folder, paths in logs.items())


def _output(logs: _Logs, exports: _Exports, zips: list[str]) -> Output:
    pickles = normalizers.files_beside(zips)
    files = [path for paths in logs.values() for path in paths] + zips + pickles
    models = [item.path for folder in logs for item in exports[folder]]
    return Output(min(files), files, models, partial(_read, logs, exports, zips, pickles))


def _read(
    logs: _Logs, exports: _Exports, zips: list[str], pickles: list[str], faults: Faults
) -> Iterator[FoundRun]:
    awaiting_saves = []
    for folder, paths in logs.items():
        log = read_tags(paths, faults)
        trainer = trainer_of(log)
        if trainer == ML_AGENTS:
            yield ml_agents.run_of_log(folder, log)
        elif trainer:
            run = FoundRun.of_log(folder.name, str(folder), trainer, log)
            run.checkpoints += exports[folder]
            if trainer == STABLE_BASELINES3:
                awaiting_saves.append(stable_baselines3.with_logged_settings(run))
            else:
                run.settings = _tabled_settings(log)
                yield run
    saves = stable_baselines3.read_saves(zips, logs, faults)
    yield from stable_baselines3.with_saves(awaiting_saves, saves, pickles, faults)


def _tabled_settings(log: Log) -> Settings:
    """CleanRL logs its arguments as a Markdown table, and many scripts have copied that."""
    (tag,) = TAGS[CLEANRL].settings
    rows = _TABLE_ROW.findall("".join(log.texts.get(tag, ())))
    return without_secrets(from_text(flatten(dict(rows[1:]))))
