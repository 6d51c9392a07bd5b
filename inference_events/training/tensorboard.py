"""The event files of one folder as one log."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from inference_events.training.event_file import CutShortError, read_events
from inference_events.training.faults import Faults

# Writers flush at least every two minutes.
FRESH_SECONDS = 600

_MAX_VALUE = 1e100  # Leaves room for sums and squares.

# The value at each step, in the order of the steps.
Points = dict[int, float]


@dataclass
class Log:
    """Times are Unix seconds."""

    # When each file was begun, in order.
    starts: list[float] = field(default_factory=list)
    # The step of the first point of each file that still has points.
    first_steps: list[int] = field(default_factory=list)
    updated_at: float | None = None
    last_step: int | None = None
    # The tag of every scalar, wanted or not.
    tags: set[str] = field(default_factory=set)
    scalars: dict[str, Points] = field(default_factory=dict)
    # By tag, the strings of the latest text, and of the one in the first file.
    texts: dict[str, list[str]] = field(default_factory=dict)
    first_texts: dict[str, list[str]] = field(default_factory=dict)

    def first_of(self, tags: Iterable[str]) -> Points:
        return next(filter(None, map(self.scalars.get, tags)), {})


def read_log(paths: Iterable[str], is_wanted: Callable[[str], bool], faults: Faults) -> Log:
    """A file is read up to where it ends or is damaged, and only for the wanted tags."""
    files = (_read_file(path, is_wanted, faults) for path in paths)
    log = Log()
    for file in sorted((file for file in files if file.starts), key=lambda file: file.starts):
        log.first_texts = log.first_texts if log.starts else file.texts
        log.starts += file.starts
        log.updated_at = max(log.updated_at or 0, file.updated_at or 0)
        log.last_step = file.last_step or log.last_step
        log.tags |= file.tags
        log.texts |= file.texts
        if first_steps := [next(iter(points)) for points in file.scalars.values()]:
            log.first_steps = [n for n in log.first_steps if n < min(first_steps)]
            log.first_steps.append(min(first_steps))
        for tag, points in file.scalars.items():
            # A run that resumes from an earlier checkpoint gives up all that came after that.
            resumed_at, earlier = next(iter(points)), log.scalars.get(tag, {})
            while earlier and next(reversed(earlier)) >= resumed_at:
                earlier.popitem()
            earlier |= points
            log.scalars[tag] = earlier
    return log


def _read_file(path: str, is_wanted: Callable[[str], bool], faults: Faults) -> Log:
    log, updated_at, last_step = Log(), 0.0, 0
    logged: dict[str, list[tuple[int, float]]] = defaultdict(list)
    with faults.optional(path, "any later points are"):
        try:
            for logged_at, step, values in read_events(path, is_wanted):
                log.starts = log.starts or [logged_at]
                updated_at, last_step = max(updated_at, logged_at), max(last_step, step)
                for tag, value in values:
                    if isinstance(value, float):
                        log.tags.add(tag)
                        if is_wanted(tag) and abs(value) < _MAX_VALUE:
                            logged[tag].append((step, value))
                    elif value and is_wanted(tag):
                        log.texts[tag] = value
        except CutShortError:
            if abs(time.time() - os.path.getmtime(path)) > FRESH_SECONDS:
                raise
            faults.growing.add(path)
    log.updated_at, log.last_step = updated_at, last_step
    log.scalars = {tag: _points(values) for tag, values in logged.items()}
    return log


def _points(logged: list[tuple[int, float]]) -> Points:
    """Parallel games end episodes at one step, or a little out of order, and all of those count.

    A step that falls to less than half is a new start, for which the script kept its writer.
    """
    by_step: dict[int, list[float]] = defaultdict(list)
    furthest = 0
    for step, value in logged:
        if 2 * step < furthest:
            while by_step and next(reversed(by_step)) >= step:
                by_step.popitem()
            furthest = step
        furthest = max(furthest, step)
        by_step[step].append(value)
    # Eight digits are all that a float32 has.
    return {step: float(f"{sum(own) / len(own):.8g}") for step, own in sorted(by_step.items())}
