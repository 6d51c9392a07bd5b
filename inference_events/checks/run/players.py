"""One model that decides step after step for one agent, with its own memory."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from inference_events.checks.case import Case
from inference_events.checks.run.decisions import actions_of
from inference_events.checks.run.episodes import carry_memory, session_of, step_once
from inference_events.checks.run.feeds import Tensors, make_feed, memories
from inference_events.checks.run.recordings import Step
from inference_events.models.formats.graph import ModelFile
from inference_events.models.formats.onnx_sampling import without_sampling
from inference_events.models.frameworks.ml_agents import bare, spelled

Shape = tuple[int, ...]


class Player:
    def __init__(self, case: Case, session: Any) -> None:
        self.case = case
        self.seconds: list[float] = []
        self._session = session
        batch_size = case.model.interface.fixed_batch_size or 1
        self._blank = make_feed(case, batch_size, np.random.default_rng(0))
        self._last: Tensors = {}
        names = (spelled(case.graph, s.name or "") for s in case.model.interface.observation_specs)
        self._ports = [name for name in names if name in self._blank and name not in memories(case)]
        if case.model.interface.framework == "godot-rl":  # The plugin feeds them by name.
            self._ports.sort()
        for name, values in self._blank.items():
            if bare(name) == "epsilon":  # The noise that an early continuous model adds.
                values.fill(0)

    @cached_property
    def shapes(self) -> list[Shape]:
        """For one agent, with an image's channels first."""
        return [self._as_sensor(name).shape for name in self._ports]

    def decide(self, step: Step) -> Tensors:
        """API 2 joins all flat sensors into one input, so they are handed out value by value."""
        feed = {name: values.copy() for name, values in self._blank.items()}
        flat = np.concatenate([[], *(item for item in step.sensors if item.ndim == 1)])
        others = (item for item in step.sensors if item.ndim != 1)
        for name, shape in zip(self._ports, self.shapes, strict=True):
            values, flat = np.split(flat, shape) if len(shape) == 1 else (next(others), flat)
            is_turned = len(shape) == 3 and self.case.model.file.channels_last
            feed[name][...] = values.transpose(1, 2, 0) if is_turned else values
        masks = feed.get(spelled(self.case.graph, "action_masks"))
        if masks is not None and masks.shape[-1:] == step.allowed.shape:
            masks[...] = step.allowed
        carry_memory(self.case, self._last, feed)
        outputs, seconds = step_once(self._session, feed)
        self.seconds.append(seconds)
        self._last = {} if step.ends_episode else outputs
        return actions_of(self.case, outputs)

    def _as_sensor(self, name: str) -> np.ndarray[Any, Any]:
        batch = np.atleast_1d(self._blank[name])
        values = batch[0] if batch.ndim > 1 else batch
        is_turned = values.ndim == 3 and self.case.model.file.channels_last
        return values.transpose(2, 0, 1) if is_turned else values


def joined(shapes: list[Shape]) -> tuple[int, list[Shape]]:
    """Two lists of sensors can feed each other's model if this is the same for both."""
    return sum(prod(s) for s in shapes if len(s) == 1), [s for s in shapes if len(s) != 1]


@contextmanager
def playing(case: Case) -> Iterator[Player]:
    file = case.model.file
    if not file.external_files:
        yield Player(case, session_of(without_sampling(file)))
        return
    # ONNX Runtime looks for external weights beside a file, and these may be in git.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Player(case, session_of(str(_copy(file, Path(folder)))))


def _copy(file: ModelFile, folder: Path) -> Path:
    home = file.tree.real_path(file.path.parent)
    for path in file.external_files:
        copy = folder / Path(file.tree.real_path(path)).relative_to(home)
        copy.parent.mkdir(parents=True, exist_ok=True)
        with file.tree.open(path) as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
    (folder / file.path.name).write_bytes(without_sampling(file))
    return folder / file.path.name
