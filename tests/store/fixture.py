"""Keep a store of a format at its release: `python -m tests.store.fixture`. Never rewrite one."""

import json
import shutil
import tempfile
import time
from contextlib import chdir
from hashlib import sha256
from pathlib import Path
from uuid import UUID

from benchmarks import data
from inference_events import EventStore, Privacy, build_event, read_agent
from inference_events.ingest import ingest
from inference_events.server.clock import Clock
from inference_events.server.intake import Intake
from inference_events.server.limits import Limits
from inference_events.store.schema import REVISIONS
from inference_events.store.streams.live import Delivery, LiveWriter
from tests.conftest import ROOT, SAMPLES
from tests.health.support import failure, summary
from tests.ingest.support import append, lines, put
from tests.projects import godot_project as godot
from tests.projects import unity_project as unity
from tests.training.support import export_bytes, write_experiment, write_run

FIXTURES = ROOT / "tests" / "fixtures"


def write_sources():
    """Something of every kind. Stores that were kept have read it, so only ever add to it."""
    hybrid, recurrent, robot = (
        (SAMPLES / f"{name}.onnx").read_bytes() for name in ("Hybrid", "Recurrent", "Godot")
    )
    unity.write({"Main.unity": unity.agent(), "A.onnx": hybrid}, root=Path("studio/Unity"))
    scene = godot.scene(
        godot.sync(control_mode=2, onnx_model_path='"res://onnx/a.onnx"'), godot.controller()
    )
    godot.write({"main.tscn": scene, "onnx/a.onnx": robot, "onnx/b.onnx": None}, Path("studio/G"))
    put("studio/results/run1/Runner/Runner-500.onnx", recurrent)
    status = {"Runner": {"checkpoints": [{"steps": 500, "reward": 1.5, "creation_time": 1.7e9}]}}
    put("studio/results/run1/run_logs/training_status.json", json.dumps(status))
    data.write_unity_log(Path("studio/with_ids.jsonl"), 4, models=2)
    data.write_unity_log(Path("studio/without.jsonl"), 2, models=1, ids=False)
    append("studio/without.jsonl", "{bad}\n")


def write_field_sources():
    """What format 0002 added. It lies outside `studio`, which is all that format 0001 has read."""
    known = sha256((SAMPLES / "Hybrid.onnx").read_bytes()).hexdigest()
    launch = {"game": "Unity", "release": "1.4", "platform": "android", "behavior": "Runner"}
    # One more match than a setup's label may have, and all but two with a model that nobody has.
    events = (
        launch
        | {"event_id": str(UUID(int=number)), "occurred_at": f"2026-03-0{1 + number % 2}T09:30Z"}
        | {"file_sha256": known if number < 2 else "9b" * 32, "session_id": f"s{number // 20}"}
        | {"agent_count": 7, "labels": {"track": "bay", "match": str(number)}}
        for number in range(33)
    )
    put("field/live.jsonl", "".join(json.dumps(event) + "\n" for event in events))
    put("field/Player.log", lines("Initialize engine version: 6000.0\n", 3))


def write_training_sources():
    """What format 0003 added, beside the release that `studio` became."""
    write_experiment()
    put("saved/Boss.onnx", export_bytes(2))


def write_health_sources():
    """What formats 0007 to 0011 added: summaries, failures, and a run with scores."""
    write_run("runs/second")
    late = {"occurred_at": "2026-03-03T00:10:00Z", "labels": {"tier": "low"}}
    events = summary(1, 0.5, [1, 0]), summary(1, 4, 1, **late), summary(2, 0.4), failure(3)
    put("health/players.jsonl", "".join(json.dumps(event) + "\n" for event in events))


def collect(store):
    """What format 0004 added: a whole event and a short one from a collector, and a rejection."""
    told = build_event(SAMPLES / "Visual.onnx", privacy=store.privacy)
    launch = {"game": "Unity", "release": "1.5", "behavior": "Runner", "session_id": "s9"}
    texts = [told.model_dump_json(), json.dumps(launch | {"file_sha256": told.model.file_sha256})]
    clock, limits = Clock(time.time(), "", age_days=1), Limits()
    sent = [text.encode() for text in (*texts, "{}")]
    items, _ = Intake(store.privacy, limits).read(sent, clock)
    LiveWriter(store).write([Delivery(items, list(map(len, sent)), lambda size_bytes: True)])


def content_of(store):
    """The rows of each view, and the events as Python reads them."""
    public = "type = 'view' AND name NOT LIKE 'store%'"
    views = store.query(f"SELECT name FROM sqlite_master WHERE {public} ORDER BY 1")
    content = {row["name"]: store.query(f"SELECT * FROM {row['name']}") for row in views}
    return content | {"store.events()": [item.model_dump(mode="json") for item in store.events()]}


def holds(now, then):
    """A later release may add fields and columns."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], then[key]) for key in then)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def main():
    kept = FIXTURES / f"{REVISIONS[-1]}.db"
    assert not kept.exists(), "this revision has its store"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_sources()
        write_field_sources()
        write_training_sources()
        write_health_sources()
        with EventStore("events.db", privacy=Privacy()) as store:
            ingest(store, ["studio"], labels={"night": "1"}, release="1.4")
            ingest(store, ["field", "logs", "saved", "runs", "health"])
            ingest(store, [SAMPLES / "Continuous.onnx"], parent="runs/second/Runner.onnx")
            collect(store)
        # Names are kept for this event alone, as paths would be those of one machine.
        with EventStore("events.db", privacy=Privacy(keep_names=True)) as store:
            agent = read_agent(SAMPLES / "Hybrid.yaml")
            event = build_event(SAMPLES / "Hybrid.onnx", agent=agent, labels={"équipe": "赤"})
            store.add(event, names=[agent.behavior, "Unity"])
            content = content_of(store)
        FIXTURES.mkdir(exist_ok=True)
        shutil.copy("events.db", kept)
    text = (json.dumps([name, row]) + "\n" for name, rows in content.items() for row in rows)
    kept.with_suffix(".jsonl").write_text("".join(text), "utf-8")


if __name__ == "__main__":
    main()
