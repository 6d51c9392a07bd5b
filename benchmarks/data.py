"""Seeded synthetic inputs, for benchmarks and tests."""

import json
import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import UUID

from inference_events.records.ids import timely_id
from inference_events.records.privacy import Privacy

_START = datetime(2026, 1, 1, tzinfo=UTC)
_YEAR = timedelta(days=365)
GAMES = ("Kart", "Soccer")
_PLATFORMS = (("android", "burst"), ("ios", "burst"), ("windows", "compute_shader"), ("web", "cpu"))
_TRACKS = ("bay", "desert", "forest")


def unity_event(model: int = 0, device: int = 0) -> dict[str, Any]:
    """Unity's event for one of many models: five to a behavior, and half under each runtime."""
    behavior = model // 5
    engine, version = ("Sentis", "2.1.0") if behavior % 2 else ("Barracuda", "3.0.0")
    sensors = [("RayPerceptionSensor", 3, 35 + behavior), ("VectorSensor_size8", 1, 8)]
    return {
        "BehaviorName": Privacy().hash(f"Behavior{behavior}"),
        f"{engine}ModelSource": "ONNX",
        f"{engine}ModelVersion": 4 if engine == "Sentis" else "4",
        f"{engine}ModelProducer": "pytorch v2.2.1" if model % 3 else "pytorch v1.11.0",
        f"{engine}PackageVersion": version,
        "InferenceDevice": device,
        "ObservationSpecs": [
            {
                "SensorName": name,
                "CompressionType": "None",
                "BuiltInSensorType": kind,
                "ObservationType": 0,
                "DimensionInfos": [{"Size": size, "Flags": 1}],
            }
            for name, kind, size in sensors
        ],
        "ActionSpec": {"NumContinuousActions": 2, "NumDiscreteActions": 2, "BranchSizes": [3, 2]},
        "ActuatorInfos": [
            {"BuiltInActuatorType": 1, "NumContinuousActions": 2, "NumDiscreteActions": 2}
        ],
        "MemorySize": 0,
        "TotalWeightSizeBytes": 80_000 + 1000 * model,
        "ModelHash": f"{random.Random(model).getrandbits(128):032x}",
    }


def unity_lines(count: int, *, models: int = 500, ids: bool = True, seed: int = 0) -> Iterator[str]:
    """A year of events in order of time, each of a random model on a random device."""
    chance = random.Random(seed)
    bodies = [
        json.dumps(unity_event(model, device), separators=(",", ":"))[1:]
        for model in range(models)
        for device in range(4)
    ]
    for number in range(count):
        event_id = f'"event_id":"{UUID(int=chance.getrandbits(128), version=4)}",' if ids else ""
        time = f'"occurred_at":"{_START + _YEAR * number / count:%Y-%m-%dT%H:%M:%S.%f}Z",'
        yield f"{{{event_id}{time if ids else ''}{chance.choice(bodies)}\n"


def write_unity_log(path: Path, count: int, **options: Any) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(unity_lines(count, **options))
    return path


def live_lines(count: int, *, seed: int = 0, random_ids: bool = False) -> Iterator[str]:
    """A fleet's last hour, with ids that begin with their time, as the senders make them."""
    hour, chance = timedelta(hours=1), random.Random(seed)
    start = datetime.now(UTC) - hour
    for number, line in enumerate(fleet_lines(count, seed=seed, start=start, span=hour)):
        milliseconds = int((start + hour * number / count).timestamp() * 1000)
        own = line.split('"', 4)[3]
        yield (
            line
            if random_ids
            else line.replace(own, timely_id(milliseconds, chance.getrandbits(80)))
        )


@cache
def _unknown_file(game: str, behavior: int, release: int) -> str:
    return sha256(repr((game, behavior, (release + behavior) // 5)).encode()).hexdigest()


def fleet_lines(
    count: int,
    *,
    seed: int = 0,
    start: datetime = _START,
    span: timedelta = _YEAR,
    releases: int = 12,
    file_of: Callable[[str, int, int], str] = _unknown_file,
) -> Iterator[str]:
    """A year of short events from two games, with `releases` spread over its months.

    Every 5 events there is a new session, with a new value of the label `match`. A session runs
    the game's 5 behaviors, of which each release retrains one unless `file_of` says otherwise.
    """
    chance = random.Random(seed)
    for number in range(count):
        behavior, time = number % 5, start + span * (number / count)
        if behavior == 0:
            game, (platform, device) = chance.choice(GAMES), chance.choice(_PLATFORMS)
            month = max(0, time.month - 1 - (chance.random() < 0.2))  # Some players lag behind.
            release = month * releases // 12
            launch = {"game": game, "release": f"1.{release}", "platform": platform}
            launch["session_id"] = f"{chance.getrandbits(128):032x}"
            labels = {"track": chance.choice(_TRACKS), "match": f"{chance.getrandbits(64):016x}"}
        event = {
            "event_id": str(UUID(int=chance.getrandbits(128), version=4)),
            "occurred_at": f"{time:%Y-%m-%dT%H:%M:%S}Z",
            **launch,
            "agent_count": chance.randint(1, 12),
            "behavior": f"Behavior{behavior}",
            "file_sha256": file_of(game, behavior, release),
            "inference_device": device,
            "labels": labels,
        }
        yield json.dumps(event, separators=(",", ":")) + "\n"


def write_fleet_log(path: Path, count: int, **options: Any) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(fleet_lines(count, **options))
    return path


def write_models(folder: Path, count: int, *, hidden: int = 16) -> list[Path]:
    """Checkpoints of one network, a hundred to a folder. At `hidden=500` each is about 1 MB."""
    import numpy as np

    from sample_models.generate import ml_agents_model

    model = ml_agents_model(continuous=2, branches=(3, 2), hidden=hidden)
    bias = next(item for item in model.graph.initializer if item.name.endswith("bias"))
    paths = [folder / f"team{n // 100}" / f"Agent{n}.onnx" for n in range(count)]
    for number, path in enumerate(paths):
        bias.raw_data = np.full(bias.dims, number, np.float32).tobytes()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(model.SerializeToString())
    return paths
