"""`ingest` of 1,000 checkpoints of each trainer, beside the last release."""

import argparse
import io
import json
import shutil
import tempfile
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import Command, compare, judge, program_at, program_in
from sample_models.generate import ml_agents_model
from tests.conftest import ROOT
from tests.ingest.support import put
from tests.training import support as training

_RELEASE, _SLOWEST = "e978ab1", 1.1
_PER_RUN, _POINTS_PER_CHECKPOINT, _STEPS_PER_POINT = 20, 10, 10_000

_ML_AGENTS_TAGS = """Environment/Cumulative Reward, Environment/Episode Length, Policy/Entropy,
    Policy/Extrinsic Reward, Policy/Extrinsic Value Estimate, Policy/Learning Rate, Policy/Epsilon,
    Policy/Beta, Losses/Policy Loss, Losses/Value Loss, Is Training, Self-play/ELO"""
_SB3_TAGS = """rollout/ep_rew_mean, rollout/ep_len_mean, time/fps, train/approx_kl, train/loss,
    train/clip_fraction, train/clip_range, train/entropy_loss, train/explained_variance,
    train/learning_rate, train/policy_gradient_loss, train/value_loss"""
# PPO's default policy, for 20 observations and 2 actions.
_SB3_SIZES = (2, 1280, 64, 4096, 64, 1280, 64, 4096, 64, 128, 2, 64, 1)


def _runs(count: int) -> Iterator[tuple[int, int, list[int]]]:
    """Each run's number, its start, and the steps of its checkpoints."""
    between = _POINTS_PER_CHECKPOINT * _STEPS_PER_POINT
    for number in range(count // _PER_RUN):
        steps = [between * (n + 1) for n in range(_PER_RUN)]
        yield number, training.START + 3600 * number, steps


def _write_log(folder: Path, tags: str, start: int, last_step: int) -> None:
    random = np.random.RandomState(start)
    points = (
        training.scalar(tag.strip(), step, step / last_step + random.normal(0, 0.1), start + 60)
        for step in range(_STEPS_PER_POINT, last_step + 1, _STEPS_PER_POINT)
        for tag in tags.split(",")
    )
    training.write_events(folder, {}, start, first=b"".join(points))


def _trained(sizes: tuple[int, ...], seed: int) -> Iterator[list[bytes]]:
    """A network's tensors, each time a little further on."""
    random = np.random.default_rng(seed)
    tensors = [random.random(size, np.float32) - 0.5 for size in sizes]
    while True:
        tensors = [item + (random.random(item.size, np.float32) - 0.5) / 100 for item in tensors]
        yield [item.tobytes() for item in tensors]


def write_ml_agents(folder: Path, count: int, **network: int) -> None:
    model = ml_agents_model(continuous=2, branches=(3, 2), **network)
    learned = [item for item in model.graph.initializer if "." in item.name]
    for number, start, steps in _runs(count):
        run = folder / f"run{number}"
        checkpoints = _trained(tuple(len(item.raw_data) // 4 for item in learned), number)
        for step, tensors in zip(steps, checkpoints, strict=False):
            for item, values in zip(learned, tensors, strict=True):
                item.raw_data = values
            put(run / "Runner" / f"Runner-{step}.onnx", model.SerializeToString())
        put(run / "Runner.onnx", model.SerializeToString())
        put(run / "configuration.yaml", training.CONFIGURATION)
        training.write_status(run, [(step, step / steps[-1]) for step in steps])
        _write_log(run / "Runner", _ML_AGENTS_TAGS, start, steps[-1])


def _zipped(members: Mapping[str, bytes | str]) -> bytes:
    """Neither Stable-Baselines3 nor PyTorch compresses."""
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def write_stable_baselines3(folder: Path, count: int) -> None:
    for number, start, steps in _runs(count):
        for step, tensors in zip(steps, _trained(_SB3_SIZES, number), strict=False):
            storages = {f"archive/data/{n}": values for n, values in enumerate(tensors)}
            policy = _zipped({"archive/data.pkl": bytes(1500), **storages, "archive/version": "3"})
            data = {"num_timesteps": step, "start_time": start * 10**9, "_n_updates": step // 200}
            data |= {"n_epochs": 10, "n_steps": 2000, "n_envs": 1, "gamma": 0.99}
            # Most of a real file's JSON is pickles in Base64.
            data["observation_space"] = {":type:": "<class 'Box'>", ":serialized:": "A" * 10_000}
            members = {"data": json.dumps(data), "policy.pth": policy}
            members["policy.optimizer.pth"] = bytes(2 * len(policy))
            members["_stable_baselines3_version"] = "2.4.0"
            members["system_info.txt"] = "- Python: 3.10.11\n- PyTorch: 2.5.1+cpu\n"
            put(folder / f"saved{number}" / f"kart_{step}_steps.zip", _zipped(members))
        _write_log(folder / "logs" / f"kart_{number + 1}", _SB3_TAGS, start, steps[-1])


_KINDS = {
    "ML-Agents, 80 kB": partial(write_ml_agents, hidden=128),
    "ML-Agents, 1 MB": partial(write_ml_agents, hidden=500),
    "ML-Agents with memory, 270 kB": partial(write_ml_agents, hidden=128, memory=128),
    "Stable-Baselines3": write_stable_baselines3,
}


def main(folder: Path, commit: str, count: int, rounds: int) -> None:
    programs = {"now": program_in(ROOT), commit: program_at(commit, folder / "release")}
    inputs = folder / "results"

    def ingest(program: Command) -> Command:
        return [*program, "ingest", inputs, "--db", folder / f"{uuid.uuid4().hex}.db"]

    for kind, write in _KINDS.items():
        write(inputs, count)
        now, before = compare({n: partial(ingest, p) for n, p in programs.items()}, rounds).values()
        judge(f"{kind}, times as long", now.seconds / before.seconds, at_most=_SLOWEST)
        shutil.rmtree(inputs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default=_RELEASE)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:  # It takes 1 GB.
        main(Path(name), options.commit, options.count, options.rounds)
