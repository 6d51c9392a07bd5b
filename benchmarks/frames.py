"""What the sender costs an exported Godot game with 200 agents.

`median` has no cap on the frame rate. `longest` has 50,000 nodes and a model of 200 MB at 120
frames a second. Without an argument, both run.
"""

import json
import os
import re
import statistics
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import judge
from tests.senders.network import network
from tests.senders.players import A, Player, godot, godot_export, model_file
from tests.server.support import KEY, Server

AGENTS = 200
ROUNDS = 5
FRAMES_IN_TURN = 8

# The medians of the models in Godot RL's examples. The time is ONNX Runtime's on one core, called
# from Python, since the plugin's C# cannot run here.
OBSERVATION_SIZE, OUTPUT_SIZE, INFERENCE_MICROSECONDS = 49, 2, 10


class Crowd(NamedTuple):
    name: str
    rays: int = 0
    policies: int = 1
    microseconds: int = INFERENCE_MICROSECONDS
    pairs: int = 100
    action_repeat: int = 1


CROWDS = [
    Crowd("agents that move, and decide in one frame of 8 by default", rays=8, action_repeat=8),
    Crowd("agents that only decide"),
    Crowd("the same, with an inference of 50 µs", microseconds=50),
    Crowd("agents that move and cast 8 rays", rays=8),
    Crowd("the same, with two policies on one model", rays=8, policies=2),
    Crowd("agents that move and cast a ray for each value", rays=OBSERVATION_SIZE, pairs=40),
]


def median_frame(game: Player, server: Server, crowd: Crowd) -> None:
    output = [0.5] * OUTPUT_SIZE
    model = model_file("model.onnx", work_microseconds=crowd.microseconds, output=output)
    settings = crowd._asdict() | {"agents": AGENTS, "observation_size": OBSERVATION_SIZE}
    settings |= {"frames": FRAMES_IN_TURN, "model": model, "url": server.url, "key": KEY}
    stored = server.metric('events_total{outcome="stored"}')
    game.play(["time_crowd", settings])
    events = 2 * crowd.policies * crowd.pairs  # A use and a summary in each turn.
    assert server.metric('events_total{outcome="stored"}') >= stored + events
    turns = json.loads(re.findall("frames: (.*)", game.output)[0])
    off, on = ([statistics.median(turn) for turn in turns[side]] for side in ("off", "on"))
    pairs = list(zip(off, on, strict=True))
    low, ratio, high = statistics.quantiles(after / before for before, after in pairs)
    added = statistics.median(after - before for before, after in pairs) / AGENTS
    print(f"{crowd.name}: {statistics.median(off) / 1000:.2f} ms a frame with the sender off")
    print(f"  {added:.2f} µs more for each agent; half of the ratios in {low:.3f} to {high:.3f}")
    sums = zip(map(sum, turns["off"]), map(sum, turns["on"]), strict=True)
    in_all = statistics.median(after / before for before, after in sums)
    print(f"  percent added to all frames together: {100 * (in_all - 1):.1f}")
    judge("  percent added to the median frame", 100 * (ratio - 1), at_most=2)


def longest_frame(game: Player, server: Server) -> None:
    model = Path("large.onnx").absolute()
    model.write_bytes(Path(A).read_bytes() + os.urandom(200 * 10**6))
    level = ["load_level", "res://rl/sync.gd", [["Driver", str(model)]] * AGENTS]
    stored = server.metric('events_total{outcome="stored"}')
    with network(server, *["hang"] * ROUNDS) as silent:
        urls = {"up": server.url, "down": Server().url, "silent": silent.url}
        sides = {f"collector {name}": [["start", url, KEY]] for name, url in urls.items()}
        sides = {"sender off": []} | sides
        longest: dict[str, list[int]] = {name: [] for name in sides}
        for _ in range(ROUNDS):
            for name, start in sides.items():
                game.play(level, ["add_nodes", 50_000], *start, ["time_frames", 720])
                longest[name] += map(int, re.findall(r"longest frame: (\d+)", game.output))
    assert server.metric('events_total{outcome="stored"}') >= stored + ROUNDS
    off = statistics.median(longest["sender off"])
    for name, times in longest.items():
        median = statistics.median(times)
        print(f"{name}: {median / 1000:.1f} ms, {median / off:.2f} times that with the sender off")


def main() -> None:
    parts = sys.argv[1:] or ["median", "longest"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Server() as server:
        godot(Path(folder))
        if "median" in parts:
            # Each frame then has one physics step, and the next one starts at once.
            game = godot_export(Path(folder), "Uncapped", "--fixed-fps", "60")
            for crowd in CROWDS:
                median_frame(game, server, crowd)
        if "longest" in parts:
            longest_frame(godot_export(Path(folder), "Capped"), server)


if __name__ == "__main__":
    main()
