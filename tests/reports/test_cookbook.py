import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from inference_events.privacy import Privacy
from sample_models.generate import godot_model
from tests.agents import godot_project as godot
from tests.conftest import ROOT, SAMPLES
from tests.reports.stores import hash_of
from tests.reports.test_export_moving import write_run

PAGE = (ROOT / "docs" / "cookbook.md").read_text("utf-8")
QUERIES = dict(re.findall(r"^## (.+?)\n.*?^```sql\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))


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
        cli("record", model, "--behavior", "Hallway", "--at", f"2026-{day}", *options)
    return assign


def test_every_recipe_gives_its_answer(studio, sql):
    asked = set()

    def ask(start, **parameters):
        (title,) = [title for title in QUERIES if title.startswith(start)]
        asked.add(title)
        return sql(QUERIES[title], *(f"--param={name}={v}" for name, v in parameters.items()))

    first, best = hash_of("Game/onnx/a.onnx"), hash_of("Game/onnx/best.onnx")
    retrained, visual = hash_of("retrained.onnx"), hash_of(SAMPLES / "Visual.onnx")
    ((agent,),) = sql("SELECT DISTINCT behavior_hash FROM events WHERE origin = 'godot-project'")
    hallway = Privacy().hash("Hallway")

    assert ask("Which models were used most", since="2026-01-01")[:2] == [
        (first, 3, 2),
        (retrained, 2, 1),
    ]
    assert ask("Which models were used most", since="2026-03-11") == [(first, 1, 1)]
    assert ask("Which model does an agent have now", behavior=agent) == [
        (first, 1, "2026-03-20T12:00:00.000000Z")
    ]
    assert [
        ask("Which model did an agent have", behavior=agent, day=f"2026-03-{day}")
        for day in ("01", "10", "11", "21")
    ] == [[], [(first,)], [(best,)], [(first,)]]
    assert ask("Which model had a behavior last used", behavior=hallway, day="2026-02-01") == [
        (retrained, "2026-01-07T00:00:00.000000Z")
    ]
    assert ask("When did a behavior change", behavior=hallway) == [
        ("2026-01-06", retrained, "retrained"),
        ("2026-02-01", visual, "another network"),
    ]
    assert ask("What share") == [("2026-01", 33.3), ("2026-02", 100), ("2026-03", 0)]
    assert ask("How do uses divide", key="team") == [("blue", 1), ("red", 2), (None, 4)]
    assert ask("Which is each run's best") == [("first", 200, 2.5, "no"), ("second", 400, -1, "no")]
    unused = Path("Game/onnx/best.onnx").resolve()
    assert ask("Which model files can") == [(str(unused), unused.stat().st_size)]
    assert ask("Which models in use take images") == [(visual, "[3, 20, 24]")]
    assert ask("What is `ingest`") == [("empty", 1, "2026-03-01T12:00:00.000000Z")]
    assert len(asked) == PAGE.count("```sql")

    studio(25, "best.onnx")
    assert ask("Which is each run's best")[0] == ("first", 200, 2.5, "yes")
