"""Training output, as the trainers write it."""

import base64
import io
import json
import os
import pickle
import struct
import zipfile
from pathlib import Path
from random import Random

from onnx import TensorProto, helper
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import masked_crc32c

from tests.ingest.support import model_bytes, put

START = 1_700_000_000
REWARD = "Environment/Cumulative Reward"
CONFIGURATION = """default_settings: null
behaviors:
  Runner:
    trainer_type: ppo
    hyperparameters: {batch_size: 64, learning_rate: 3.0e-04, learning_rate_schedule: linear}
    network_settings: {normalize: true, memory: null, goal_conditioning_type: none}
    init_path: C:\\Users\\secretuser\\old.pt
    behavioral_cloning: {demo_path: Demos/SecretBoss.demo}
  SecretOther: {trainer_type: sac}
env_settings: {env_path: /home/secretuser/build, env_args: [--token, hunter2], num_envs: 4}
environment_parameters:
  secret.mass:
    curriculum:
    - name: '20261231'
      completion_criteria: {behavior: Runner, measure: reward, threshold: 0.5}
checkpoint_settings: {run_id: run1, initialize_from: secretrun, results_dir: results}
"""


def record(**fields):
    data = Event(**fields).SerializeToString()
    parts = struct.pack("<Q", len(data)), data
    return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in parts)


def scalar(tag, step, value, time=START):
    summary = Summary(value=[{"tag": tag, "simple_value": value}])
    return record(wall_time=time, step=step, summary=summary)


def text(tag, *strings):
    tensor = {"dtype": "DT_STRING", "string_val": [item.encode() for item in strings]}
    return record(wall_time=START, summary=Summary(value=[{"tag": tag, "tensor": tensor}]))


def event_bytes(rewards, start=START, tag=REWARD, first=b""):
    points = (
        scalar("Policy/Entropy", step, 1, start + 60) + scalar(tag, step, value, start + 60)
        for step, value in rewards.items()
    )
    return record(wall_time=start, file_version="brain.Event:2") + first + b"".join(points)


def write_events(folder, rewards, start=START, **options):
    name = f"events.out.tfevents.{start}.host.1.0"
    return put(Path(folder, name), event_bytes(rewards, start, **options))


def write_log(folder, curves, start=START, first=b""):
    """`curves` has each tag's steps and values, as a mapping or as pairs."""
    pairs = {tag: c.items() if isinstance(c, dict) else c for tag, c in curves.items()}
    points = (scalar(tag, *point, start + 60) for tag in pairs for point in pairs[tag])
    return write_events(folder, {}, start, first=first + b"".join(points))


def age(path):
    """As if nothing had written to the file for a long time."""
    os.utime(path, (START, START))
    return path


def write_status(run, entries):
    """An entry is a step and a reward. The last is also the final model."""
    items = [{"steps": step, "reward": reward} for step, reward in entries]
    metadata = {"mlagents_version": "1.1.0", "torch_version": "2.1.1+cpu"}
    content = {
        "Runner": {"checkpoints": items, "final_checkpoint": items[-1]},
        "metadata": metadata,
    }
    put(Path(run, "run_logs/training_status.json"), json.dumps(content))


def write_run(run="results/run1", start=START, first_seed=1):
    """Three checkpoints, of which the second is the best and alone has a stated reward."""
    for seed, step in enumerate((1000, 2000, 2900), first_seed):
        put(f"{run}/Runner/Runner-{step}.onnx", model_bytes(seed))
    put(f"{run}/Runner.onnx", model_bytes(first_seed + 2))
    write_events(f"{run}/Runner", {900: 0.25, 2000: 4, 2500: 3, 3000: 2.5}, start)
    write_status(run, [(1000, None), (2000, 5.5), (2900, None)])
    put(f"{run}/configuration.yaml", CONFIGURATION)
    metadata = {
        "python_version": "3.10.12 (main, Jul  5 2023) [Clang 14]",
        "command_line_arguments": "/home/secretuser/mlagents-learn",
        "start_time_seconds": str(start),
    }
    put(f"{run}/run_logs/timers.json", json.dumps({"name": "root", "metadata": metadata}))


def _layers(seed):
    random = Random(seed)
    shapes = {"hidden.weight": (8, 5), "hidden.bias": (8,), "out.weight": (2, 8), "out.bias": (2,)}
    counts = {name: shape[0] * (shape[1:] or (1,))[0] for name, shape in shapes.items()}
    return {
        name: (shapes[name], struct.pack(f"<{n}f", *(random.random() for _ in range(n))))
        for name, n in counts.items()
    }


def export_bytes(seed):
    """The ONNX export of the policy that `save_bytes` has for this seed."""
    weights = [
        helper.make_tensor(name, TensorProto.FLOAT, shape, data, raw=True)
        for name, (shape, data) in _layers(seed).items()
    ]
    nodes = [
        helper.make_node("Gemm", ["obs", "hidden.weight", "hidden.bias"], ["h"], transB=1),
        helper.make_node("Gemm", ["h", "out.weight", "out.bias"], ["output"], transB=1),
    ]
    obs, output = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
        for name, size in (("obs", 5), ("output", 2))
    )
    graph = helper.make_graph(nodes, "policy", [obs], [output], weights)
    return helper.make_model(graph).SerializeToString()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return stream.getvalue()


def pickled_field(value):
    return {":serialized:": base64.b64encode(pickle.dumps(value, 5)).decode()}


def save_bytes(seed, step, start=START, without=(), **fields):
    # Loading this pickle would make a folder.
    harmful = b"cos\nmkdir\n(Vunpickled\ntR."
    storages = {f"archive/data/{n}": data for n, (_, data) in enumerate(_layers(seed).values())}
    pickled = {":type:": "<class 'dict'>", ":serialized:": "Y29zCm1rZGlyCihWdW5waWNrbGVkCnRSLg=="}
    data = {
        "num_timesteps": step,
        "start_time": int((start - 0.1) * 1e9),
        "tensorboard_log": "C:/secretuser/logs",
        "n_epochs": 10,
        "gamma": 0.97,
        "clip_range": pickled | {":type:": "<class 'function'>", "__module__": "secretuser"},
        "policy_kwargs": pickled | {"net_arch": [8], "activation_fn": "<class 'torch.nn.ReLU'>"},
    }
    return zipped(
        {
            "data": json.dumps({k: v for k, v in (data | fields).items() if k not in without}),
            "policy.pth": zipped({"archive/data.pkl": harmful, **storages}),
            "_stable_baselines3_version": "2.4.0",
            "system_info.txt": "- OS: secretuser\n- Python: 3.10.11\n- PyTorch: 2.5.1+cpu\n",
        }
    )


def write_experiment(name="kart_1", start=START, first_seed=1):
    """A run of Stable-Baselines3 with two saved checkpoints, of which the first is the better."""
    clip_range = scalar("train/clip_range", 64, 0.2)
    rewards = {100: 7, 200: 3}
    write_events(f"logs/sb3/{name}", rewards, start, tag="rollout/ep_rew_mean", first=clip_range)
    for seed, step in enumerate((110, 220), first_seed):
        put(f"saved/{name}/kart_{step}_steps.zip", save_bytes(seed, step, start))
