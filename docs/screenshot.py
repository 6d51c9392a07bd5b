"""Write docs/dashboard.png from an invented studio: `python -m docs.screenshot`.

It needs the development dependencies and `chromium` on the PATH.
"""

import json
import random
import shutil
import tempfile
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch
from uuid import UUID

from inference_events import EventStore, build_event
from inference_events.ingest import ingest
from inference_events.privacy import Privacy
from inference_events.records import Agent
from inference_events.reports.dashboard import write_dashboard
from inference_events.store.filters import Filters
from sample_models.generate import ml_agents_model
from tests.agents import unity_project as unity
from tests.ingest.support import put
from tests.reports.stores import Clock

START, DAYS = datetime(2026, 1, 5, tzinfo=UTC), 84
PRIVACY = Privacy(keep_names=True)

# From which day on each behavior has which seed, hidden size and number of observations.
RELEASES = {
    "Striker": {0: (0, 128, 8), 19: (1, 128, 8), 40: (2, 256, 8), 63: (7, 256, 8)},
    "Goalie": {0: (0, 64, 8), 31: (1, 64, 8), 44: (0, 64, 8), 58: (8, 64, 8)},
    "Racer": {7: (0, 512, 30), 35: (1, 512, 42), 56: (2, 512, 42)},
    "Drone": {24: (0, 32, 12), 49: (1, 96, 12), 70: (2, 96, 12)},
    "Crowd": {45: (0, 24, 6), 66: (1, 24, 6)},
}
# The hidden size of each run, and the reward that it tends to.
RUNS = {"Striker": (256, 4.2), "Goalie": (64, 0.9), "Scout": (160, 36)}
DEVICES = {"burst": 58, "compute_shader": 24, "default": 12, "pixel_shader": 6}


def network(seed, hidden, observations=8):
    options = {"seed": seed, "hidden": hidden, "observations": [[observations]]}
    return ml_agents_model(branches=(3, 2), **options).SerializeToString()


def write_uses(chance):
    lines = []
    for rank, (behavior, releases) in enumerate(RELEASES.items()):
        names = {PRIVACY.hash(behavior): behavior}
        for day in range(min(releases), DAYS):
            if day in releases:
                path = put("release.onnx", network(*releases[day]))
                event = build_event(path, agent=Agent(behavior=behavior), privacy=PRIVACY)
                fields = event.model_dump(mode="json") | {"names": names}
            busy = (0.45 if day % 7 > 4 else 1) * (30 + day / 3) / (1 + rank / 2)
            for _ in range(round(busy * chance.uniform(0.7, 1.3))):
                is_new = chance.random() < day / DAYS * 1.3
                name, version = ("sentis", "2.1.0") if is_new else ("sentis", "1.6.0")
                if chance.random() < 0.1:
                    name, version = "barracuda", "3.0.0"
                own = {
                    "event_id": str(UUID(int=chance.getrandbits(128), version=4)),
                    "occurred_at": (START + timedelta(day + chance.random())).isoformat(),
                    "inference_device": chance.choices(list(DEVICES), list(DEVICES.values()))[0],
                    "runtime": {"name": name, "version": version},
                }
                lines.append(f"{json.dumps(fields | own)}\n")
    put("studio/uses.jsonl", "".join(lines))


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


def write_project():
    # The page shows only the ends of these paths, which leaves out the temporary folder.
    scenes = "Levels/Championship/Stadium/Scenes"
    assets = {
        "Models/Striker.onnx": network(7, 256),
        "Models/Goalie.onnx": network(8, 64),
        "Models/Old/Striker_v1.onnx": network(0, 128),
        f"{scenes}/Attack.unity": unity.agent(name="Striker", model="Models/Striker.onnx"),
        f"{scenes}/Penalties.unity": unity.agent(name="Goalie", model="Models/Goalie.onnx"),
        f"{scenes}/Tutorial.unity": unity.agent(name="Coach", model="Models/Coach.onnx"),
    }
    root = unity.write(assets, root=Path("studio/Football"))
    for empty in root.glob("Assets/?.onnx*"):
        empty.unlink()


def write_page(path):
    """Make the studio in the current folder, and write its dashboard."""
    chance = random.Random(0)
    write_uses(chance)
    write_runs(chance)
    write_project()
    with (
        patch("inference_events.times.datetime", Clock),
        patch("inference_events.ingest.model_files._QUIET_SECONDS", 0),
        EventStore("studio.db", privacy=PRIVACY) as store,
    ):
        for day in (64, DAYS - 1):
            with patch.object(Clock, "moment", START + timedelta(days=day, hours=22)):
                ingest(store, ["studio/uses.jsonl", "studio"])
                write_dashboard(store, Filters(), path)


def main():
    from playwright.sync_api import sync_playwright

    picture = Path(__file__).resolve().with_name("dashboard.png")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        write_page(Path("page.html"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        page.goto(Path("page.html").resolve().as_uri())
        assert Path(folder).name not in page.content()
        last = page.locator("#training").bounding_box()
        area = {"x": 0, "y": 0, "width": 1200, "height": last["y"] + last["height"] + 11}
        page.screenshot(path=picture, full_page=True, clip=area)
        browser.close()


if __name__ == "__main__":
    main()
