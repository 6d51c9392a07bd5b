"""What every trainer's module gives. Names and paths are still in clear text here."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from inference_events.training.event_file import MAX_STEP
from inference_events.training.faults import Faults
from inference_events.training.settings import Settings
from inference_events.training.tags import TAGS, curves_of
from inference_events.training.tensorboard import Log, Points

if TYPE_CHECKING:
    from inference_events.records.run import CurveName
    from inference_events.records.training_terms import Normalizer
    from inference_events.records.weights import Weights

_VERSION = re.compile(r"\d[\w.+-]{0,60}", re.ASCII)


class FoundCheckpoint(NamedTuple):
    step: int | None
    reward: float | None
    path: str
    # Only where the file is a model.
    matched_by: Literal["folder", "name"] | None = None
    has_file: bool = True
    weights: "Weights | None" = None
    bias_ids: tuple[int, ...] = ()
    updates: int | None = None


class FoundParent(NamedTuple):
    run: str | None = None
    step: int | None = None
    updates: tuple[int, ...] = ()
    keeps_counting: bool = False


@dataclass
class FoundRun:
    name: str
    folder: str
    trainer: str
    log: Log = field(default_factory=Log)
    rewards: Points = field(default_factory=dict)
    curves: dict["CurveName", Points] = field(default_factory=dict)
    behavior: str | None = None
    algorithm: str | None = None
    # By package. The trainer's own is under its name.
    versions: dict[str, str] = field(default_factory=dict)
    settings: Settings = field(default_factory=dict)
    checkpoints: list[FoundCheckpoint] = field(default_factory=list)
    parent: FoundParent | None = None
    normalizer: "Normalizer | None" = None
    export_failed: bool = False
    # For a run without a log.
    started_at: float | None = None
    updated_at: float | None = None

    @classmethod
    def of_log(cls, name: str, folder: str, trainer: str, log: Log) -> Self:
        rewards = log.first_of(TAGS[trainer].rewards)
        return cls(name, folder, trainer, log, rewards, curves_of(log, trainer))


class Output(NamedTuple):
    """Files that are read together, whenever one of them has changed."""

    key: str
    files: list[str]
    # These are sources of their own too.
    models: list[str]
    read: Callable[[Faults], Iterable[FoundRun]]


def number(value: object, low: float, high: float) -> float | None:
    return value if isinstance(value, int | float) and low <= value <= high else None


def step_of(value: object) -> int | None:
    step = number(value, 0, MAX_STEP)
    return None if step is None else math.floor(step)


def versions(stated: Mapping[str, object]) -> dict[str, str]:
    """Without the build's date and compiler, and without anything that is no version."""
    found = ((name, _VERSION.match(str(value).strip())) for name, value in stated.items())
    return {name: match[0] for name, match in found if match}
