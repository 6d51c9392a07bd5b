"""The longest frame of an exported Godot game at 120 frames a second, with the sender off and on.

It has 50,000 nodes, and 200 agents with a model of 200 MB.
"""

import os
import re
import statistics
import tempfile
from contextlib import chdir
from pathlib import Path

from tests.senders.network import network
from tests.senders.players import godot_build
from tests.server.support import KEY, Server

ROUNDS = 5


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Server() as server:
        game, model = godot_build(Path(folder)), Path(folder, "large.onnx")
        model.write_bytes(os.urandom(200 * 10**6))
        level = ["load_level", "res://rl/sync.gd", [["Driver", str(model)]] * 200]
        with network(server, *["hang"] * ROUNDS) as silent:
            urls = {"up": server.url, "down": Server().url, "silent": silent.url}
            sides = {f"collector {name}": [["start", url, KEY]] for name, url in urls.items()}
            sides = {"sender off": []} | sides
            longest: dict[str, list[int]] = {name: [] for name in sides}
            for _ in range(ROUNDS):
                for name, start in sides.items():
                    game.play(level, ["add_nodes", 50_000], *start, ["time_frames", 720])
                    longest[name] += map(int, re.findall(r"longest frame: (\d+)", game.output))
        assert server.metric('events_total{outcome="stored"}') >= ROUNDS
    off = statistics.median(longest["sender off"])
    for name, times in longest.items():
        median = statistics.median(times)
        print(f"{name}: {median / 1000:.1f} ms, {median / off:.2f} times that with the sender off")


if __name__ == "__main__":
    main()
