"""Inputs past a limit. Each is a line in `OVERSIZED`, and must be refused."""

import gzip
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.fuzz.targets import as_agent, as_log, as_model, as_project, as_request
from tests.formats import frozen_graphs
from tests.projects import godot_project as godot
from tests.projects import unity_project as unity


def _sized(name: str, size_mib: int, read: Callable[[Path], None]) -> None:
    Path(name).touch()
    os.truncate(name, (size_mib << 20) + 1)
    read(Path(name))


def _graph(*nodes: object) -> None:
    Path("a.pb").write_bytes(frozen_graphs.graph(frozen_graphs.placeholder("x", -1, 1), *nodes))
    as_model(Path("a.pb"))


def _spec(text: str) -> None:
    Path("a.yaml").write_text(text, "utf-8")
    as_agent(Path("a.yaml"))


def _log(start: bytes, filling: bytes, size_kib: int, open_file: Callable[..., Any] = open) -> None:
    with open_file("a.jsonl", "wb") as file:
        file.write(start)
        file.writelines([filling * (1024 // len(filling))] * size_kib)
        file.write(b"\n")
    as_log(Path("a.jsonl"))


def _request(body: bytes) -> None:
    Path("a.json").write_bytes(body)
    as_request(Path("a.json"))


def _prefabs(levels: int, copies: int) -> None:
    random = Random(0)
    assets = {
        f"{level:03}.prefab": "".join(
            unity.instance(random.getrandbits(62), f"{level + 1:03}.prefab") for _ in range(copies)
        )
        for level in range(levels)
    }
    as_project(unity.write(assets | {f"{levels:03}.prefab": unity.agent()}))


def _scenes(levels: int, copies: int) -> None:
    scenes = {
        f"{level:03}.tscn": godot.scene(
            *(
                godot.node(f'name="{n}" parent="." instance=<{level + 1:03}.tscn>')
                for n in range(copies)
            )
        )
        for level in range(levels)
    }
    as_project(godot.write(scenes | {f"{levels:03}.tscn": godot.scene(godot.controller())}))


OVERSIZED: dict[str, Callable[[], None]] = {
    "model over 2 GiB": partial(_sized, "a.onnx", 2048, as_model),
    "TensorFlow constant of 4 TiB": lambda: _graph(frozen_graphs.filled("w", [2**20] * 2, [1])),
    "TensorFlow node with 10^9 outputs": lambda: _graph(
        frozen_graphs.node("a", "Split", "x"), frozen_graphs.node("b", "Relu", "a:999999999")
    ),
    "spec over 1 MiB": partial(_sized, "a.yaml", 1, as_agent),
    "Unity scene over 1 GiB": partial(_sized, "U/Assets/S.unity", 1024, as_project),
    "Godot scene over 512 MiB": partial(_sized, "G/main.tscn", 512, as_project),
    "Godot script over 16 MiB": partial(_sized, "G/brain.gd", 16, as_project),
    "YAML 400,000 levels deep": partial(_spec, "- " * 400_000),
    "YAML aliases to 10^30 values": lambda: _spec(
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(30))
    ),
    "prefabs 500 deep": partial(_prefabs, 500, 1),
    "prefabs to 2^60 objects": partial(_prefabs, 60, 2),
    "prefabs to 1000^4 objects": partial(_prefabs, 4, 1000),
    "Godot scenes 500 deep": partial(_scenes, 500, 1),
    "Godot scenes to 2^60 nodes": partial(_scenes, 60, 2),
    "Godot scenes to 1000^4 nodes": partial(_scenes, 4, 1000),
    "log line of 1 GiB": partial(_log, b'{"a": "', b"x", 2**20),
    "log array over 256 MiB": partial(_log, b"[", b"{}, ", 2**18 + 1),
    "JSON 500,000 levels deep": partial(_log, b'{"a": ', b"[", 500),
    "gzip of 256 MiB of short lines": partial(_log, b"", b"x\n", 2**18, gzip.open),
    "request that inflates to 256 MiB": lambda: _request(gzip.compress(b" " * 2**28)),
    "request of 300,000 events": partial(_request, b"{}\n" * 300_000),
    "request 1,000,000 levels deep": partial(_request, b"[" * 10**6),
}
