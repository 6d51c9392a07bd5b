"""What every trainer's module gives. Names and paths are still in clear text here."""

import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from inference_events.records.errors import InputError, reading
from inference_events.training.settings import Settings
from inference_events.training.tensorboard import MAX_STEP, Log

_log = logging.getLogger(__name__)
_VERSION = re.compile(r"\d[\w.+-]{0,60}", re.ASCII)


class FoundCheckpoint(NamedTuple):
    step: int | None
    reward: float | None = None
    model_path: str | None = None
    matched_by: Literal["folder", "name"] | None = None
    bias_ids: tuple[int, ...] = ()


@dataclass
class FoundRun:
    name: str
    folder: str
    trainer: str
    log: Log
    rewards: Mapping[int, float]
    behavior: str | None = None
    algorithm: str | None = None
    # By package. The trainer's own is under its name.
    versions: dict[str, str] = field(default_factory=dict)
    settings: Settings = field(default_factory=dict)
    checkpoints: list[FoundCheckpoint] = field(default_factory=list)
    # For a run without a log.
    started_at: float | None = None
    updated_at: float | None = None


class Output(NamedTuple):
    """Files that are read together, whenever one of them has changed."""

    key: str
    files: list[str]
    read: Callable[[], Iterable[FoundRun]]


def number(value: object, low: float, high: float) -> float | None:
    return value if isinstance(value, int | float) and low <= value <= high else None


def step_of(value: object) -> int | None:
    step = number(value, 0, MAX_STEP)
    return None if step is None else math.floor(step)


def versions(stated: Mapping[str, object]) -> dict[str, str]:
    """Without the build's date and compiler, and without anything that is no version."""
    found = ((name, _VERSION.match(str(value).strip())) for name, value in stated.items())
    return {name: match[0] for name, match in found if match}


@contextmanager
def optional(path: str, lost: str) -> Iterator[None]:
    """A damaged file costs only what it would have told, and is read again once it changes."""
    try:
        with reading(path):
            yield
    except InputError as error:
        _log.warning("%s: %s, so %s left out. %s", path, error.problem, lost, error.advice)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        _log.warning("%s: cannot be read, so %s left out until it can.", path, lost)
