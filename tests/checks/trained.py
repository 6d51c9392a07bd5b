"""Runs whose scores a test chooses, and a game that ships one of their checkpoints."""

from pathlib import Path

from tests.ingest.support import model_bytes, put
from tests.projects.unity_project import agent, instance, write
from tests.training.support import REWARD, START, write_log

ELO = "Self-play/ELO"


def write_run(name, first_seed, *scores, tag=REWARD, start=START, more=None):
    """A checkpoint every 1,000 steps, each at the end of a level stretch of the curve."""
    curve = {n * 1000 + step: s for n, s in enumerate(scores) for step in range(100, 1001, 100)}
    curves = {tag: curve} | {key: dict.fromkeys(curve, v) for key, v in (more or {}).items()}
    write_log(f"results/{name}/Runner", curves, start + first_seed)
    for n in range(len(scores)):
        put(f"results/{name}/Runner/Runner-{n * 1000 + 1000}.onnx", model_bytes(first_seed + n))


def write_game(root, seed):
    assets = {"R.prefab": agent(), "S.unity": instance(1000, "R.prefab")}
    write(assets | {"A.onnx": model_bytes(seed)}, root=Path(root))
