"""A behavior belongs to its game, and files and problems to the game's current state."""

import json
import shutil
from pathlib import Path

import pytest

from inference_events.records.privacy import Privacy
from sample_models.generate import godot_model
from tests.conftest import SAMPLES
from tests.ingest.support import model_bytes, put
from tests.projects import godot_project as godot
from tests.projects import unity_project as unity
from tests.reports.stores import game, hash_of, short_event


def log(stores, *events):
    stores.ingest(put("log.jsonl", "".join(events)), at="2026-02-01")


def header(stores, *arguments):
    return stores.run("report", *arguments).out.splitlines()[0].split()


def test_nine_games_that_use_shared_policy_have_nine_behaviors(stores):
    sync = godot.sync(control_mode=2, onnx_model_path='"res://onnx/a.onnx"')
    for number in range(9):
        files = {
            "main.tscn": godot.scene(sync, godot.controller()),
            "onnx/a.onnx": godot_model(seed=number // 2).SerializeToString(),
            "onnx/b.onnx": None,
        }
        godot.write(files, root=Path(f"games/Game{number}"))
    stores.ingest("games", at="2026-01-01")
    agents = "--behavior", "shared_policy"
    names = [f"Game{number}" for number in range(9)]
    assert stores.values("game_name models", "behaviors", *agents) == [(n, 1) for n in names]
    assert stores.values("game_name change side_by_side in_place", "history") == [
        (name, "first", 0, 1) for name in names
    ]
    assert stores.values("behaviors", *agents) == [(9,)]
    assert stores.values("behaviors", "models", *agents) == [(2,)] * 4 + [(1,)]
    assert header(stores, "history")[0] == "game"
    assert "game" not in header(stores, "history", "--game", "Game3")
    stores.run("report", "--html", "page.html")
    page = Path("page.html").read_text("utf-8")
    assert page.count('<svg class="lanes"') == 9
    assert '<span class="note"><bdi class="whole">Game8</bdi>' in page


def test_an_event_without_a_game_counts_toward_its_behaviors_only_game(stores):
    log(
        stores,
        short_event("2026-01-01", "a"),
        short_event("2026-01-02", "b", game="Kart"),
        *(short_event("2026-01-03", "c", "Shared", game=name) for name in ("Kart", "Soccer", None)),
    )
    assert stores.values("behavior_name game_name events", "behaviors") == [
        ("Driver", "Kart", 2),
        ("Shared", "Kart", 1),
        ("Shared", "Soccer", 1),
        ("Shared", None, 1),
    ]
    assert stores.values("change", "history", "--behavior", "Driver") == [("first",), ("unknown",)]
    # The store decides, and not what is left of it by the other filters.
    assert stores.values("game_name", "behaviors", "--until", "2026-01-01") == [("Kart",)]
    by_game = stores.values("game_name events", "usage", "--by", "game", "--per", "total")
    assert by_game == [("Kart", 3), ("Soccer", 1), (None, 1)]
    for name in ("Kart", Privacy().hash("Kart")[:6].upper()):
        assert stores.values("events", "--game", name) == [(3,)]
        assert len(stores.run("export", "-", "--game", name).out.splitlines()) == 3
    assert stores.values("events", "--game", "Kart?team=1") == [(0,)]


def test_report_and_export_filter_by_release_and_by_the_origin_live(stores):
    log(
        stores,
        short_event("2026-01-01", release="1.1", game="Kart", origin="live"),
        short_event("2026-01-02", release="1.10"),
        short_event("2026-01-03"),
    )
    for options, day in (("--release 1.1", 1), ("--release 1.10", 2), ("--origin live", 1)):
        assert stores.values("day uses", "usage", *options.split()) == [(f"2026-01-0{day}", 1)]
        exported = json.loads(stores.run("export", "-", *options.split()).out)
        assert exported["occurred_at"].startswith(f"2026-01-0{day}")
    stores.run("report", "--html", "page.html", "--game", "Kart", "--release", "<1>")
    page = Path("page.html").read_text("utf-8")
    assert ">game Kart, release &lt;1&gt;<" in page


def test_a_file_that_lies_in_two_games_belongs_to_each(stores):
    for name in ("Kart", "Soccer"):
        game(root=name, **{"Copy.onnx": model_bytes(1)})
    stores.ingest(".", at="2026-01-01")
    assert stores.values("game_name", "unused") == [("Kart",)] * 2 + [("Soccer",)] * 2
    assert "game" in header(stores, "unused")
    for name in ("Kart", "Soccer"):
        assert stores.values("game_name", "unused", "--game", name) == [(name,)] * 2
        assert stores.values("game_name copies", "duplicates", "--game", name) == [(name, 2)] * 2
        assert stores.values("unused_files", "--game", name) == [(2,)]


def test_the_game_filter_keeps_a_games_rejections_and_its_findings_without_an_event(stores):
    for name in ("Kart", "Soccer"):
        game(root=name, **{"Lost.unity": unity.agent(name="Lost", model="Gone.onnx")})
    put("Kart/Assets/Empty.onnx", b"")
    put("Loose.onnx", b"")
    stores.ingest(".", at="2026-01-01")
    assert stores.values("kind code game_name", "problems", "--game", "Kart") == [
        ("rejection", "empty", "Kart"),
        ("finding", "model-missing", "Kart"),
    ]
    assert len(stores.report("problems")) == 4


@pytest.mark.parametrize("machines", [("ci", "ci"), ("ci", "laptop")], ids=["same", "another"])
def test_a_fresh_checkout_for_each_build_leaves_only_the_latest_state(
    stores, monkeypatch, machines
):
    broken = {
        "A.onnx": (SAMPLES / "Continuous.onnx").read_bytes(),
        "Copy.onnx": model_bytes(1),
        "Empty.onnx": b"",
    }

    def build(number, model, **assets):
        monkeypatch.setattr("platform.node", lambda: machines[number - 1])
        root = game(model, root=f"build{number}/Kart", **assets)
        stores.ingest(root, at=f"2026-01-0{number}")
        model_hash = hash_of(root / "Assets" / model)
        shutil.rmtree(root.parent)
        return model_hash

    first = build(1, "A.onnx", **broken)
    assert [len(stores.report(name)) for name in ("unused", "duplicates")] == [2, 2]
    assert set(stores.values("code", "problems")) == {("action-size",), ("empty",)}

    second = build(2, "B.onnx")
    assert stores.values("location", "unused") == [
        (str(Path("build2/Kart/Assets/A.onnx").resolve()),)
    ]
    assert stores.report("duplicates") == stores.report("problems") == []
    assert stores.values("model_hash in_place side_by_side", "history") == [
        (first, 0, 0),
        (second, 1, 0),
    ]
