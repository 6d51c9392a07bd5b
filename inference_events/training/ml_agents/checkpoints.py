"""Which model files are checkpoints, and of which run."""

import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from inference_events.models.recognition import GRAPH_SUFFIXES, TRAINER_GRAPH
from inference_events.training.ml_agents.status import Stated, read_status

_STEP = re.compile(r"-(\d{1,14})", re.ASCII)
_RAW_GRAPH = "raw_graph_def.pb"


class Checkpoint(NamedTuple):
    folder: str
    behavior: str
    is_final: bool
    step: int | None
    reward: float | None
    created_at: float | None

    @property
    def run(self) -> str:
        return os.path.basename(self.folder)


class Checkpoints:
    """Tells checkpoints from other model files, looking at each run's folder once."""

    def __init__(self) -> None:
        self._is_marked = cache(_is_marked)
        self.status = cache(read_status)
        self.found: dict[str, Checkpoint] = {}

    def of(self, path: str) -> Checkpoint | None:
        folder, name = os.path.split(path)
        stem, suffix = os.path.splitext(name)
        above, behavior = os.path.split(folder)
        if name == TRAINER_GRAPH:
            folder, stem = above, behavior
        numbered = stem.startswith(behavior) and _STEP.fullmatch(stem, len(behavior))
        run, behavior, step = (
            (above, behavior, int(numbered[1])) if numbered else (folder, stem, None)
        )
        # A run that was copied without its logs still has the final model beside its checkpoints.
        own = os.path.join(run, behavior)
        has_twin = os.path.isfile(own + suffix) if numbered else _has_checkpoints(own, behavior)
        # Trainers from before 1.0 keep no logs, but leave the unfrozen graph by the frozen one.
        has_twin = has_twin or (suffix in GRAPH_SUFFIXES and any(map(_has_raw_graph, (run, own))))
        if not has_twin and not self._is_marked(run):
            return None
        stated = self.status(run).checkpoints.get((behavior, step), Stated(step))
        self.found[path] = Checkpoint(run, behavior, not numbered, *stated)
        return self.found[path]


def step_in(path: str, suffix: str) -> int | None:
    """The step of `<Behavior>/<Behavior>-<step><suffix>`."""
    if not path.endswith(suffix):
        return None
    folder, name = os.path.split(path.removesuffix(suffix))
    behavior = os.path.basename(folder)
    numbered = name.startswith(behavior) and _STEP.fullmatch(name, len(behavior))
    return int(numbered[1]) if numbered else None


def has_logs(run: str) -> bool:
    return any(os.path.exists(os.path.join(run, n)) for n in ("run_logs", "configuration.yaml"))


def _is_marked(run: str) -> bool:
    return os.path.basename(os.path.dirname(run)).lower() == "results" or has_logs(run)


def _has_raw_graph(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, _RAW_GRAPH))


def _has_checkpoints(folder: str, behavior: str) -> bool:
    stems = (path.stem for path in Path(folder).glob("*-*.*")) if os.path.isdir(folder) else ()
    return any(stem.startswith(behavior) and _STEP.fullmatch(stem, len(behavior)) for stem in stems)
