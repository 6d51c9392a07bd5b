"""Runs with chosen curves, and saves and exports with chosen weights."""

import json

import numpy as np

from tests.formats import networks
from tests.ingest.support import model_bytes, put
from tests.training.support import START, write_events, write_log, zipped

ELO, GROUP = "Self-play/ELO", "Environment/Group Cumulative Reward"
LENGTH, LESSON = "Environment/Episode Length", "Environment/Lesson Number/mass"
_PPO = {"n_epochs": 4, "n_steps": 256, "n_envs": 1, "_current_progress_remaining": 0.0}


def save(path, values, step=2048, start=START, updates=32, **fields):
    storages = (item.astype(np.float32).tobytes() for item in values.values())
    policy = zipped({f"archive/data/{n}": data for n, data in enumerate(storages)})
    data = _PPO | {"num_timesteps": step, "_total_timesteps": step, "_n_updates": updates}
    data |= {"start_time": int((start - 0.1) * 1e9), "_num_timesteps_at_start": 0} | fields
    return put(path, zipped({"data": json.dumps(data), "policy.pth": policy}))


def experiment(name, values, step=2048, start=START, **fields):
    write_events(f"logs/{name}", {step: 1}, start, tag="rollout/ep_rew_mean")
    return save(f"saves/{name}.zip", values, step, start, **fields)


def export(path, model):
    return put(path, model.SerializeToString())


def plain(values):
    return networks.policy(values)


def turned(values):
    """As another exporter writes the same weights."""
    return networks.policy(networks.transposed(values), networks.MATMUL)


def steps(*values, first=1):
    return {10_000 * n: value for n, value in enumerate(values, first)}


def write(curves, run="results/duel", saved=(1, 2, 3), start=START):
    """The checkpoint at step 10,000 times n has the model of seed n."""
    write_log(f"{run}/Runner", curves, start)
    for n in saved:
        put(f"{run}/Runner/Runner-{10_000 * n}.onnx", model_bytes(n))
