"""`training_status.json`: the step, reward and time of each checkpoint."""

import json
import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from inference_events.files import DISK
from inference_events.files.limits import MIB
from inference_events.records.times import LATEST_SECONDS
from inference_events.training.faults import Faults
from inference_events.training.output import number, step_of

MAX_STATUS_BYTES = 64 * MIB


class Stated(NamedTuple):
    step: int | None
    reward: float | None = None
    created_at: float | None = None


@dataclass
class Status:
    # By behavior and step. The final model's step is None.
    checkpoints: dict[tuple[str, int | None], Stated] = field(default_factory=dict)
    metadata: dict[str, object] = field(default_factory=dict)
    # It is read while files are searched for, long before anything can be rejected.
    faults: Faults = field(default_factory=Faults)


def status_path(run: str) -> str:
    return os.path.join(run, "run_logs", "training_status.json")


def read_status(run: str) -> Status:
    status, path = Status(), status_path(run)
    with status.faults.optional(path, "the checkpoints' rewards and times are"):
        content = json.loads(DISK.read_text(path, MAX_STATUS_BYTES)) if DISK.is_file(path) else {}
        status.metadata = dict(content.pop("metadata", None) or {})
        for behavior, own in content.items():
            final = own.get("final_checkpoint")
            for entry in [*(own.get("checkpoints") or ()), *([final] if final else [])]:
                stated = _stated(entry)
                # One that is saved again when training stops has no reward the second time.
                earlier = status.checkpoints.get((behavior, stated.step))
                if earlier and stated.reward is None:
                    stated = stated._replace(reward=earlier.reward)
                status.checkpoints[behavior, None if entry is final else stated.step] = stated
    return status


def _stated(entry: dict[str, Any]) -> Stated:
    reward = number(entry.get("reward"), -1e300, 1e300)
    time = number(entry.get("creation_time"), 0, LATEST_SECONDS)
    return Stated(step_of(entry["steps"]), reward, time)
