"""Timing whole processes, in turns, so that a slow minute slows both sides."""

import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.store.released import Release

PROGRAM = [sys.executable, "-m", "inference_events"]

_RUN = (
    "import sys; sys.path.insert(0, sys.argv.pop(1)); from inference_events.cli import main; main()"
)

Command = Sequence[object]

# An installed program runs from cached bytecode, and buffers what it prints.
_IGNORED = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "INFERENCE_EVENTS_")
ENVIRONMENT = {key: value for key, value in os.environ.items() if not key.startswith(_IGNORED)}


class Measured(NamedTuple):
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_bytes / 1e6:.0f} MB"


def program_at(commit: str, folder: Path) -> list[object]:
    """The program as it was at a commit of this repository."""
    assert Release.unpack(folder, commit), f"git cannot find {commit}"
    return program_in(folder)


def program_in(folder: Path) -> list[object]:
    return [sys.executable, "-c", _RUN, folder]


def run(command: Command, statuses: Sequence[int] = (0,)) -> Measured:
    """Run a command that must end with one of `statuses`. Its memory is sampled every 20 ms."""
    start = time.perf_counter()
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    process = subprocess.Popen(list(map(str, command)), env=ENVIRONMENT, **pipes)
    samples, ended = [0], threading.Event()

    def sample() -> None:
        with suppress(psutil.Error):
            watched = psutil.Process(process.pid)
            while not ended.wait(0.02):
                samples.append(watched.memory_info().rss)

    threading.Thread(target=sample).start()
    _, messages = process.communicate()
    seconds = time.perf_counter() - start
    ended.set()
    if process.returncode not in statuses or "Traceback" in messages:
        raise SystemExit(f"exit {process.returncode}: {command}\n{messages}")
    return Measured(seconds, max(samples))


def compare(
    sides: Mapping[str, Callable[[], Command]], rounds: int = 3, statuses: Sequence[int] = (0,)
) -> dict[str, Measured]:
    """Print and return each side's median. A side sets itself up, untimed, and gives a command."""
    runs: dict[str, list[Measured]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, prepare in sides.items():
            runs[name].append(run(prepare(), statuses))
    medians = {
        name: Measured(*map(statistics.median_low, zip(*measured, strict=True)))
        for name, measured in runs.items()
    }
    for name, median in medians.items():
        print(f"  {name}: {median}", flush=True)
    return medians


def judge(what: str, value: float, *, at_least: float = 0, at_most: float = float("inf")) -> None:
    target = f"at least {at_least:g}" if at_least else f"at most {at_most:g}"
    verdict = "met" if at_least <= value <= at_most else "MISSED"
    print(f"{what}: {value:.3g} (target {target}: {verdict})", flush=True)
