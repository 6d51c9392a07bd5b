"""The output of `mlagents-learn`, after `torch_model_saver.py` and `checkpoint_manager.py`.

results/<run>/<Behavior>.onnx                    a copy of the last checkpoint
results/<run>/<Behavior>/<Behavior>-<step>.onnx
results/<run>/<Behavior>/frozen_graph_def.pb     the last checkpoint, from TensorFlow trainers
results/<run>/run_logs/training_status.json      written when training ends
"""

import json
import logging
import math
import os
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from inference_events.errors import InputError, reading
from inference_events.files import MIB
from inference_events.recognition import GRAPH_SUFFIXES, TRAINER_GRAPH
from inference_events.trees import DISK

MAX_STATUS_BYTES = 64 * MIB

_log = logging.getLogger(__name__)
_STEP = re.compile(r"-(\d{1,14})", re.ASCII)
_RAW_GRAPH = "raw_graph_def.pb"
_LATEST_TIME = 2**37  # Seconds; still within the year 9999.


class Checkpoint(NamedTuple):
    run: str
    behavior: str
    is_final: bool
    step: int | None
    reward: float | None
    created_at: float | None


class Runs:
    """Tells checkpoints from other model files, looking at each run's folder once."""

    def __init__(self) -> None:
        self._is_marked = cache(_is_marked)
        self._status = cache(_read_status)

    def checkpoint(self, path: str) -> Checkpoint | None:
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
        stated = self._status(run).get((behavior, step), (step, None, None))
        return Checkpoint(os.path.basename(run), behavior, not numbered, *stated)


def _is_marked(run: str) -> bool:
    is_in_results = os.path.basename(os.path.dirname(run)).lower() == "results"
    marks = (os.path.join(run, name) for name in ("run_logs", "configuration.yaml"))
    return is_in_results or any(map(os.path.exists, marks))


def _has_raw_graph(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, _RAW_GRAPH))


def _has_checkpoints(folder: str, behavior: str) -> bool:
    stems = (path.stem for path in Path(folder).glob("*-*.*")) if os.path.isdir(folder) else ()
    return any(stem.startswith(behavior) and _STEP.fullmatch(stem, len(behavior)) for stem in stems)


_Stated = tuple[int | None, float | None, float | None]


def _read_status(run: str) -> dict[tuple[str, int | None], _Stated]:
    """Step, reward and time, by behavior and step. The final model's step is None."""
    path = Path(run, "run_logs", "training_status.json")
    stated: dict[tuple[str, int | None], _Stated] = {}
    try:
        with reading(path):
            status = json.loads(DISK.read_text(path, MAX_STATUS_BYTES)) if path.exists() else {}
        for behavior, content in status.items():
            final = content.get("final_checkpoint")
            for entry in [*content.get("checkpoints", ()), *([final] if final else [])]:
                facts = _facts(entry)
                stated[behavior, None if entry is final else facts[0]] = facts
    except (InputError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        _log.warning("%s: cannot be read, so rewards and times are left out until it can.", path)
    return stated


def _facts(entry: dict[str, Any]) -> _Stated:
    step = _number(entry["steps"], 0, 10**14)
    reward = _number(entry.get("reward"), -1e300, 1e300)
    time = _number(entry.get("creation_time"), 0, _LATEST_TIME)
    return None if step is None else math.floor(step), reward, time


def _number(value: object, low: float, high: float) -> float | None:
    return value if isinstance(value, int | float) and low <= value <= high else None
