"""A trainer's output to runs. A trainer is a module with `find`, and a line in `find_outputs`."""

import os
from collections.abc import Collection, Iterator

from inference_events.training.ml_agents import runs as ml_agents
from inference_events.training.ml_agents.checkpoints import Checkpoints
from inference_events.training.output import Output
from inference_events.training.stable_baselines3 import runs as stable_baselines3
from inference_events.training.stable_baselines3.saves import is_save
from inference_events.training.tensorboard import is_event_file

__all__ = ["Checkpoints", "Output", "find_outputs", "is_output", "may_be_output"]

_RUN_LOGS = tuple(
    os.path.join("run_logs", name) for name in ("training_status.json", "timers.json")
)


def may_be_output(path: str) -> bool:
    """Whether a file that is no model may belong to a run."""
    return path.lower().endswith(".zip") or is_event_file(path) or path.endswith(_RUN_LOGS)


def is_output(path: str) -> bool:
    """For a file that the user named, which would otherwise be tried as a model."""
    return is_event_file(path) or is_save(path)


def find_outputs(
    files: Collection[str], models: Collection[str], checkpoints: Checkpoints
) -> Iterator[Output]:
    """By the names of files alone, so that a run which has not changed is never opened."""
    yield from ml_agents.find(files, checkpoints)
    others = [path for path in files if not ml_agents.owns(path)]
    yield from stable_baselines3.find(others, models)
