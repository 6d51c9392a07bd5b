import re
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import pytest

from inference_events.records.privacy import Privacy
from sample_models.generate import godot_model
from tests.conftest import ROOT, SAMPLES
from tests.health.support import failure, log, summary
from tests.ingest.support import put
from tests.projects import godot_project as godot
from tests.reports.stores import hash_of, short_event
from tests.reports.test_export_moving import write_run

PAGE = (ROOT / "docs" / "sql.md").read_text("utf-8")
QUERIES = dict(re.findall(r"^### (.+?)\n.*?^```sql\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
HALLWAY = "--game", "Maze", "--behavior", "Hallway", "--keep-names"


@pytest.fixture
def studio(cli, db, monkeypatch):
    """In March a project's agent goes from a.onnx to a checkpoint, then back. Returns `assign`."""

    def assign(day, model):
        path = f'"res://onnx/{model}"'
        scene = godot.scene(godot.sync(control_mode=2, onnx_model_path=path), godot.controller())
        Path("Game/main.tscn").write_text(scene, "utf-8")
        time = datetime(2026, 3, day, 12, tzinfo=UTC)
        monkeypatch.setattr("inference_events.store.database.now", lambda: time)
        cli("ingest", "Game", "results", "--keep-names", status=None)

    write_run(Path("results/first"), "Walker", {100: 0.5, 200: 2.5, 300: 1.5}, continuous=2)
    write_run(Path("results/second"), "Walker", {400: -1.0}, continuous=2)
    best = Path("results/first/Walker/Walker-200.onnx").read_bytes()
    models = {"onnx/a.onnx": godot_model().SerializeToString(), "onnx/b.onnx": None}
    godot.write(models | {"onnx/best.onnx": best, "onnx/empty.onnx": ""})
    for day, model in ((1, "a.onnx"), (10, "best.onnx"), (20, "a.onnx")):
        assign(day, model)

    Path("retrained.onnx").write_bytes(godot_model(seed=1).SerializeToString())
    for model, day, *options in [
        (SAMPLES / "Godot.onnx", "01-05", "--device", "cpu", "--label", "team=red"),
        ("retrained.onnx", "01-06", "--device", "gpu", "--label", "team=red"),
        ("retrained.onnx", "01-07", "--device", "cpu", "--label", "team=blue"),
        (SAMPLES / "Visual.onnx", "02-01", "--device", "pixel_shader"),
    ]:
        cli("record", model, *HALLWAY, "--at", f"2026-{day}", *options)
    played = {"game": "Game", "behavior": "shared_policy", "file_sha256": sha256(best).hexdigest()}
    later = played | {"occurred_at": "2026-03-20"}
    events = [summary(1, 0.5, [1, 1, 1], **played), summary(1, 4, 0, **later), failure(2, **later)]
    cli("ingest", log(*events, summary(2, outcomes={"won": [0], "é'\"": [-2.5]}, **played)))
    return assign


def test_every_recipe_gives_its_answer(studio, cli, sql):
    asked = set()

    def ask(start, **parameters):
        (title,) = [title for title in QUERIES if title.startswith(start)]
        asked.add(title)
        return sql(QUERIES[title], *(f"--param={name}={v}" for name, v in parameters.items()))

    first, best = hash_of("Game/onnx/a.onnx"), hash_of("Game/onnx/best.onnx")
    retrained, visual = hash_of("retrained.onnx"), hash_of(SAMPLES / "Visual.onnx")
    agent = {"game": Privacy().hash("Game"), "behavior": Privacy().hash("shared_policy")}
    hallway = {"game": Privacy().hash("Maze"), "behavior": Privacy().hash("Hallway")}

    assert ask("Which models were used most", since="2026-01-01")[:2] == [
        (first, 3, 2),
        (retrained, 2, 1),
    ]
    assert ask("Which models were used most", since="2026-03-11") == [(first, 1, 1)]
    assert ask("Which model does an agent have now", **agent) == [
        (first, 1, "2026-03-20T12:00:00.000000Z")
    ]
    assert [
        ask("Which model did an agent have", **agent, day=f"2026-03-{day}")
        for day in ("01", "10", "11", "21")
    ] == [[], [(first,)], [(best,)], [(first,)]]
    assert ask("Which model had a behavior last used", **hallway, day="2026-02-01") == [
        (retrained, "2026-01-07T00:00:00.000000Z")
    ]
    assert ask("When did a behavior change", **hallway) == [
        ("2026-01-06", retrained, "retrained"),
        ("2026-02-01", visual, "another network"),
    ]
    assert ask("What share") == [("2026-01", 33.3), ("2026-02", 100), ("2026-03", 0)]
    assert ask("How do uses divide", key="team") == [("blue", 1), ("red", 2), (None, 4)]
    assert ask("Which is each run's best") == [
        ("first", 200, "reward", 2.5, 1, 1, "no"),
        ("second", 400, "reward", -1, 0, 1, "no"),
    ]
    unused = Path("Game/onnx/best.onnx").resolve()
    assert ask("Which model files can") == [(str(unused), unused.stat().st_size)]
    assert ask("Which models in use take images") == [(visual, "[3, 20, 24]")]
    assert ask("What is `ingest`") == [("empty", 1, "2026-03-01T12:00:00.000000Z")]
    assert ask("Which behaviors") == [("Game", "shared_policy", 2, 3), ("Maze", "Hallway", 3, 4)]

    launches = [("1.0", "ios", "s1", 2), ("v1.0", "ios", "s1", 7), ("1.1", "web", "s2", 1)]
    fields = "release", "platform", "session_id", "agent_count"
    events = (dict(zip(fields, launch, strict=True), game="Kart") for launch in launches)
    cli("ingest", put("live.jsonl", "".join(short_event("2026-04-01", **e) for e in events)))
    kart = {"game": Privacy().hash("Kart"), "since": "2026-04-01"}
    assert ask("Which releases", **kart) == [
        ("1.0", "ios", 2, "2026-04-01"),
        ("1.1", "web", 1, "2026-04-01"),
    ]
    assert ask("How many sessions", **kart) == [("1.0", 1, 7, None), ("1.1", 1, 1, None)]
    assert ask("Where does the model fail", **agent, since="2026-03-01") == [
        ("1.0", "android", "load-failed", 1)
    ]
    assert ask("How do the models' outcomes", **agent) == [
        ("won", best, 2, 0.375, "reward", 2.5),
        ("é'\"", best, 1, -2.5, "reward", 2.5),
    ]
    assert ask("On which days", **agent) == [
        ("2026-03-02", "android", 100, 0),
        ("2026-03-20", "android", 100, 100),
    ]
    assert len(asked) == PAGE.count("```sql")

    studio(25, "best.onnx")
    assert ask("Which is each run's best")[0] == ("first", 200, "reward", 2.5, 1, 1, "yes")
