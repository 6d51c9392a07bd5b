"""Each run as `mlagents-learn` leaves it."""

import json
import struct
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import numpy as np
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import masked_crc32c

from inference_events.demo.networks import model_file
from inference_events.demo.story import CHECKPOINT_STEPS, RUNS, Run
from inference_events.training.tags import ML_AGENTS, TAGS

_SUMMARY_STEPS = 25_000
_STEPS_PER_SECOND = 200
_CONFIGURATION = """\
behaviors:
  {run.behavior}:
    trainer_type: ppo
    max_steps: {run.last_step}
    network_settings:
      hidden_units: {run.hidden_units}
"""


def write(results: Path, first_day: datetime) -> None:
    for run in RUNS:
        start = (first_day + timedelta(days=run.day, hours=9)).timestamp()
        for name, content in _files(run, start):
            path = results / run.name / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def _files(run: Run, start: float) -> Iterator[tuple[str, bytes]]:
    curve, name = _curve(run), run.behavior
    saved = range(CHECKPOINT_STEPS, run.last_step + 1, CHECKPOINT_STEPS)
    for step in saved:
        yield f"{name}/{name}-{step}.onnx", model_file(run, step)
    checkpoints = [
        {"steps": step, "reward": curve[step], "creation_time": start + step / _STEPS_PER_SECOND}
        for step in saved
    ]
    yield "run_logs/training_status.json", json.dumps({name: {"checkpoints": checkpoints}}).encode()
    yield "configuration.yaml", _CONFIGURATION.format(run=run).encode()
    records = (_record(start + n / _STEPS_PER_SECOND, n, reward) for n, reward in curve.items())
    yield f"{name}/events.out.tfevents.{start:.0f}.synthetic", b"".join(records)


def _curve(run: Run) -> dict[int, float]:
    chance, spread = Random(run.name), max(run.rewards) / 40
    saved = range(0, run.last_step + 1, CHECKPOINT_STEPS)
    curve = {}
    for step in range(_SUMMARY_STEPS, run.last_step + 1, _SUMMARY_STEPS):
        trend = float(np.interp(step, saved, (0, *run.rewards)))
        curve[step] = round(trend + spread * (2 * chance.random() - 1), 2)
    return curve


def _record(time: float, step: int, reward: float) -> bytes:
    event = Event(wall_time=time, step=step)
    event.summary.value.add(tag=TAGS[ML_AGENTS].rewards[0], simple_value=reward)
    data = event.SerializeToString()
    parts = struct.pack("<Q", len(data)), data
    return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in parts)
