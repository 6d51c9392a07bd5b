"""A month of what the game's sender would send, as a log."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from inference_events.demo.networks import model_file
from inference_events.demo.story import GAME, RELEASES, RUNS, Release, Run

DAYS = 30

_RACES = 3
_DAYS_TO_UPDATE = 2.5
# Multiples of a session's usual time, and how many of its decisions take that long.
_SPREAD = (0.8, 900), (1, 3800), (1.4, 700)


class _Platform(NamedTuple):
    """`decision_ms` is for a network of 128 hidden units."""

    name: str
    device: str
    share: float
    decision_ms: float


_PLATFORMS = (
    _Platform("android", "burst", 0.5, 0.62),
    _Platform("ios", "burst", 0.3, 0.35),
    _Platform("windows", "compute_shader", 0.2, 0.14),
)


def write(log: Path, first_day: datetime) -> None:
    log.parent.mkdir()
    with log.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(event) + "\n" for event in _events(first_day))


def _events(first_day: datetime) -> Iterator[dict[str, Any]]:
    chance = Random(0)
    hashes = {run: sha256(model_file(run, run.last_step)).hexdigest() for run in RUNS}
    for day in range(DAYS):
        count = round((150 + 4 * day) * (1.3 if day % 7 > 4 else 1) * chance.uniform(0.9, 1.1))
        for time in sorted(day + chance.random() for _ in range(count)):
            installed = max(0, time - chance.expovariate(1 / _DAYS_TO_UPDATE))
            name = max(name for name, release in RELEASES.items() if release.day <= installed)
            [platform] = chance.choices(_PLATFORMS, [item.share for item in _PLATFORMS])
            session = {
                "occurred_at": (first_day + timedelta(days=time)).isoformat(),
                "session_id": f"{chance.getrandbits(64):016x}",
                "game": GAME,
                "release": name,
                "platform": platform.name,
                "inference_device": platform.device,
            }
            for run in RELEASES[name].runs:
                model = {"behavior": run.behavior, "file_sha256": hashes[run]}
                for own in _played(chance, RELEASES[name], run, platform):
                    yield session | model | own


def _played(
    chance: Random, release: Release, run: Run, platform: _Platform
) -> Iterator[dict[str, Any]]:
    is_driver = run.behavior == "Driver"
    if is_driver and platform.name == "android" and chance.random() < release.android_failure_rate:
        yield {"kind": "failure", "reason": "load-failed"}
        return
    usual_ms = platform.decision_ms * run.hidden_units / 128 * chance.lognormvariate(0, 0.2)
    races = [chance.random() < release.win_rate for _ in range(_RACES)]
    yield {"kind": "use"}
    yield {
        "kind": "summary",
        "decisions": sum(count for _, count in _SPREAD),
        "not_finite": 0,
        "latency_ms": [[round(usual_ms * factor, 4), count] for factor, count in _SPREAD],
        "outcomes": {"won": races} if is_driver else {},
    }
