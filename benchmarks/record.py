"""`record` beside a bare script, and its memory on 2 GB of external weights."""

import os
import sys
import tempfile
from pathlib import Path

import onnx

from benchmarks import data
from benchmarks.measure import PROGRAM, compare, judge, run
from sample_models.generate import ml_agents_model

BARE = [sys.executable, Path(__file__).with_name("bare.py")]

_TENSOR_BYTES = 2**29


def beside_bare_script(folder: Path) -> None:
    [model] = data.write_models(folder, 1, hidden=500)
    ours = [*PROGRAM, "record", model, "--db", folder / "ours.db"]
    run(ours)  # Creates the store.
    times = compare(
        {"record": lambda: ours, "bare": lambda: [*BARE, model, folder / "bare.db"]}, 15
    )
    speedup = times["bare"].seconds / times["record"].seconds
    judge("times as fast as the bare script", speedup, at_least=2)


def on_external_weights(folder: Path) -> None:
    model = ml_agents_model(continuous=2)
    block = os.urandom(2**20)
    with (folder / "weights.bin").open("wb") as file:
        for number in range(4):
            tensor = model.graph.initializer.add(name=f"large{number}", dims=[_TENSOR_BYTES // 4])
            tensor.data_type, tensor.data_location = tensor.FLOAT, tensor.EXTERNAL
            tensor.external_data.add(key="location", value="weights.bin")
            tensor.external_data.add(key="offset", value=str(file.tell()))
            file.writelines(block for _ in range(_TENSOR_BYTES // len(block)))
    onnx.save(model, folder / "Large.onnx")
    measured = run([*PROGRAM, "record", folder / "Large.onnx", "--db", folder / "ours.db"])
    print(f"  2 GiB of external weights: {measured}")
    judge("peak MB", measured.peak_bytes / 1e6, at_most=300)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        beside_bare_script(Path(name))
        on_external_weights(Path(name))
