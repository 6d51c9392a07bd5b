"""An invented studio with something of every kind, for the tests of the pages."""

import json
import random
import shutil
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path
from unittest.mock import patch

from inference_events import EventStore
from inference_events.ingest import ingest
from inference_events.records.privacy import Privacy
from sample_models.generate import ml_agents_model
from tests.ingest.support import put
from tests.projects import unity_project as unity
from tests.reports.stores import Clock

START, DAYS = datetime(2026, 1, 5, tzinfo=UTC), 84

# The day of each release, and the seed and the hidden size of each behavior's model in it.
RELEASES = {
    "1.0": (0, {"Striker": (0, 128), "Goalie": (0, 64)}),
    "1.1": (19, {"Striker": (1, 128), "Goalie": (0, 64), "Crowd": (0, 24)}),
    "1.2": (40, {"Striker": (2, 256), "Goalie": (1, 64), "Crowd": (0, 24)}),
    "1.3": (63, {"Striker": (7, 256), "Goalie": (8, 64), "Crowd": (0, 24)}),
}
# The hidden size of each run, and the reward that it tends to.
RUNS = {"Striker": (256, 4.2), "Goalie": (64, 0.9)}
PLATFORMS = {"android": 46, "ios": 27, "windows": 20, "switch": 7}
DEVICES = {"windows": "compute_shader", "switch": "pixel_shader"}
# How long a decision of a network with 128 hidden units takes.
MILLISECONDS = {"android": 0.5, "ios": 0.3, "windows": 0.12, "switch": 0.62}
# The outcome of each behavior that has one, and its mean in each release.
OUTCOMES = {
    "Striker": ("goals", {"1.0": 1.4, "1.1": 1.6, "1.2": 1.7, "1.3": 2.3}),
    "Goalie": ("saved", {"1.0": 0.55, "1.1": 0.55, "1.2": 0.64, "1.3": 0.65}),
}
SETTINGS = """[behaviors.Striker]
latency_budget_ms = 2.5
outcomes = { goals = "higher" }

[behaviors.Goalie]
latency_budget_ms = 1.0
outcomes = { saved = "higher" }
"""


def network(seed, hidden):
    return ml_agents_model(branches=(3, 2), seed=seed, hidden=hidden).SerializeToString()


def health_events(chance, use, hidden):
    """The crowd sends none. The striker of 1.3 fails on some Android phones."""
    if use["behavior"] not in OUTCOMES:
        return
    is_at_risk = (use["behavior"], use["release"], use["platform"]) == ("Striker", "1.3", "android")
    if chance.random() < (0.09 if is_at_risk else 0.001):
        yield use | {"kind": "failure", "reason": "fell-back"}
    usual = MILLISECONDS[use["platform"]] * (hidden / 128) ** 0.7 * chance.lognormvariate(0, 0.2)
    times = [[usual * factor, count] for factor, count in ((0.8, 900), (1, 3800), (1.4, 700))]
    name, means = OUTCOMES[use["behavior"]]
    mean = means[use["release"]]
    values = [sum(chance.random() < mean / 5 for _ in range(5)) for _ in range(2)]
    if mean < 1:
        values = [int(chance.random() < mean) for _ in range(6)]
    figures = {"decisions": 5400, "latency_ms": times, "outcomes": {name: values}}
    yield use | {"kind": "summary", **figures}


def write_sessions(chance, sessions_a_day):
    """Players take about a week to update. A few of 1.3 still have the goalie of 1.2."""
    files = {
        model: sha256(network(*model)).hexdigest()
        for _, models in RELEASES.values()
        for model in models.values()
    }
    lines, health = [], random.Random(1)
    for day in range(DAYS):
        busy = (1.35 if day % 7 > 4 else 1) * (0.5 + day / DAYS) * chance.uniform(0.9, 1.1)
        for _ in range(round(sessions_a_day * busy)):
            installed = max(0, day - chance.expovariate(1 / 5))
            release = max(name for name, (start, _) in RELEASES.items() if start <= installed)
            [platform] = chance.choices(list(PLATFORMS), list(PLATFORMS.values()))
            models = RELEASES[release][1]
            if release == "1.3" and platform == "switch":
                models = models | {"Goalie": RELEASES["1.2"][1]["Goalie"]}
            session = {
                "occurred_at": (START + timedelta(day + chance.random())).isoformat(),
                "session_id": f"{chance.getrandbits(64):016x}",
                "game": "Football",
                "release": release,
                "platform": platform,
                "inference_device": DEVICES.get(platform, "burst"),
            }
            for behavior, model in models.items():
                use = session | {"behavior": behavior, "file_sha256": files[model]}
                events = [use, *health_events(health, use, hidden=model[1])]
                lines += (json.dumps(event) + "\n" for event in events)
    put("studio/sessions.jsonl", "".join(lines))


def write_runs(chance):
    for number, (behavior, (hidden, best)) in enumerate(RUNS.items()):
        run, checkpoints = f"studio/results/selfplay-{number + 1}", []
        for seed in range(3, 15):
            step = (seed - 2) * 500_000
            put(f"{run}/{behavior}/{behavior}-{step}.onnx", network(seed, hidden))
            reward = best * (1 - 0.62 ** (seed - 2.6) + chance.uniform(-0.05, 0.05))
            time = START + timedelta(days=53 + 3 * number, hours=seed)
            checkpoints.append({"steps": step, "reward": reward, "creation_time": time.timestamp()})
        status = {behavior: {"checkpoints": checkpoints}}
        put(f"{run}/run_logs/training_status.json", json.dumps(status))


def write_project(release):
    scenes, assets = "Scenes", {}
    for behavior, (seed, hidden) in RELEASES[release][1].items():
        path = f"Models/{behavior}_v{seed + 1}.onnx"
        assets[path] = network(seed, hidden)
        assets[f"{scenes}/{behavior}.unity"] = unity.agent(name=behavior, model=path)
    if release == max(RELEASES):
        assets["Models/Old/Striker_v1.onnx"] = network(0, 128)
        assets[f"{scenes}/Tutorial.unity"] = unity.agent(name="Coach", model="Models/Coach.onnx")
    shutil.rmtree("studio/Football", ignore_errors=True)
    root = unity.write(assets, root=Path("studio/Football"))
    for empty in root.glob("Assets/?.onnx*"):
        empty.unlink()


def fill(*targets, keep_names=True, sessions_a_day=40):
    """Make the studio in the current folder, and ingest it into each store as it grows."""

    def ingest_on(day, path, **options):
        for target in targets:
            with (
                patch("inference_events.records.times.datetime", Clock),
                patch("inference_events.ingest.sources._QUIET_SECONDS", 0),
                patch.object(Clock, "moment", START + timedelta(days=day)),
                EventStore(target, privacy=Privacy(keep_names=keep_names)) as store,
            ):
                ingest(store, [path], **options)

    chance = random.Random(0)
    for release, (day, _) in RELEASES.items():
        write_project(release)
        ingest_on(day, "studio/Football", release=release)
    put("inference-events.toml", SETTINGS)
    write_runs(chance)
    write_sessions(chance, sessions_a_day)
    ingest_on(DAYS - 0.01, "studio")
