"""`overview`, `models`, `behaviors`, `training`, `unused` and `duplicates`."""

import shutil
from pathlib import Path

from inference_events import build_event
from inference_events.records.privacy import Privacy
from tests.ingest.support import model_bytes, put
from tests.projects import unity_project as unity
from tests.reports.stores import game, hash_of, model, time, train


def test_the_overview_counts_all_that_a_studio_has(stores):
    game(**{"Lost.unity": unity.agent(name="Lost", model="Gone.onnx")})
    train({100: 0.5, 200: 1.5, 300: 2.5})
    stores.ingest(".", at="2026-04-01")
    stores.record("Game/Assets/A.onnx", "2026-04-02", behavior="Chaser")
    assert stores.report() == stores.report("overview")
    assert stores.report() == [
        {
            "events": 5,
            "uses": 2,
            "behaviors": 2,
            "models": 3,
            "used_models": 1,
            "runs": 1,
            "first_seen": time("2026-03-01T00:01:40"),
            "last_seen": time("2026-04-02"),
            "unused_files": 1,
            "unused_bytes": len(model_bytes(1)),
            "problems": 1,
            "errors": 0,
            "warnings": 1,
            "rejections": 0,
            "last_batch_at": time("2026-04-01"),
            "last_batch_status": "done",
        }
    ]


def test_a_model_has_its_uses_its_size_and_the_behavior_that_used_it_most(stores):
    used, lying = model("used.onnx"), model("shelf/Spare.onnx", hidden=32)
    for day, behavior in enumerate(["Runner", "Chaser", "Chaser"], 1):
        stores.record("used.onnx", f"2026-01-0{day}", behavior=behavior)
    stores.ingest("shelf", at="2026-02-01")
    stores.ingest("shelf", at="2026-02-05")
    first, second = stores.report("models")
    assert first == {
        "model_hash": used,
        "behavior_hash": Privacy().hash("Chaser"),
        "behavior_name": "Chaser",
        "behaviors": 2,
        "events": 3,
        "uses": 3,
        "weight_size_bytes": build_event("used.onnx").model.weight_size_bytes,
        "framework": "ml-agents",
        "first_seen": time("2026-01-01"),
        "last_seen": time("2026-01-03"),
        "status": "reported",
        **dict.fromkeys(["game_hash", "game_name", "run_hash", "run_name"]),
        "games": 0,
        "reported_uses": 3,
    }
    assert (second["model_hash"], second["events"], second["uses"]) == (lying, 1, 0)
    assert (second["first_seen"], second["last_seen"]) == (time("2026-02-01"), time("2026-02-05"))


def test_the_current_model_is_the_latest_used_and_not_the_latest_trained(stores):
    old, new = model("old.onnx", seed=8), model("new.onnx", seed=9)
    stores.record("new.onnx", "2026-01-02")
    stores.record("old.onnx", "2026-01-01")
    train({100: 1, 200: 2})
    stores.ingest("results", at="2026-04-01")
    columns = "behavior_name model_hash origin models events uses"
    assert stores.values(columns, "behaviors") == [("Runner", new, "record", 4, 4, 2)]
    assert stores.values("model_hash", "behaviors", "--until", "2026-01-01") == [(old,)]
    last_checkpoint = hash_of("results/run1/Runner/Runner-200.onnx")
    assert stores.values("model_hash", "behaviors", "--origin", "training") == [(last_checkpoint,)]


def test_a_model_that_stays_in_a_project_outlasts_one_that_was_tried_and_removed(stores):
    game()
    stores.ingest("Game", at="2026-01-01")
    game(**{"Trial.unity": unity.agent(model="B.onnx")})
    stores.ingest("Game", at="2026-01-02")
    Path("Game/Assets/Trial.unity").unlink()
    stores.ingest("Game", at="2026-01-03")
    rows = stores.values("model_hash last_seen", "behaviors", "--behavior", "Runner")
    assert rows == [(hash_of("Game/Assets/A.onnx"), time("2026-01-03"))]


def test_training_tells_which_checkpoint_the_projects_use_now(stores):
    train({100: -1.5, 200: 0.25, 1000: None})
    game()
    game(root="Demo")
    stores.ingest(".", at="2026-04-01")
    assert stores.values("run_name behavior_name step reward projects", "training") == [
        ("run1", "Runner", 100, -1.5, 2),
        ("run1", "Runner", 200, 0.25, 0),
        ("run1", "Runner", 1000, None, 0),
    ]
    game("B.onnx")
    stores.ingest(".", at="2026-04-02")
    assert stores.values("projects", "training") == [(1,), (1,), (0,)]
    assert stores.values("projects", "training", "--origin", "training") == [(1,), (1,), (0,)]


def test_a_recorded_use_is_no_project(stores):
    train({100: 1, 200: 2})
    stores.ingest("results", at="2026-04-01")
    stores.record("results/run1/Runner/Runner-100.onnx", "2026-04-02")
    assert stores.values("projects", "training") == [(0,), (0,)]


def test_unused_lists_a_projects_files_that_nothing_refers_to_the_largest_first(stores):
    game()
    large = model("Game/Assets/Old/Large.onnx", hidden=64)
    model("shelf/Outside.onnx", seed=5)
    stores.ingest(".", at="2026-01-01")
    files = [Path(f"Game/Assets/{name}").resolve() for name in ("Old/Large.onnx", "B.onnx")]
    assert stores.values("location file_size_bytes", "unused") == [
        (str(path), path.stat().st_size) for path in files
    ]
    assert stores.values("project", "unused", "--model", large) == [(str(Path("Game").resolve()),)]
    table = stores.run("report", "unused")
    assert table.out.splitlines()[1].split()[-2:] == ["Game", str(Path("Assets/Old/Large.onnx"))]
    assert f"2 rows, {sum(path.stat().st_size for path in files) / 1000:.1f} kB in all" in table.err

    files[0].unlink()
    game("B.onnx")
    stores.ingest(".", at="2026-01-02")
    assert [Path(row["location"]).name for row in stores.report("unused")] == ["A.onnx"]


def test_a_model_is_not_certainly_unused_while_a_prefab_cannot_be_read(stores):
    game(**{"Boss.prefab": b"version https://git-lfs.github.com/spec/v1\n"})
    stores.ingest(".", at="2026-01-01")
    assert stores.values("is_certain", "unused") == [(0,)]
    assert "its project has unread files" in stores.run("report", "unused").out
    Path("Game/Assets/Boss.prefab").unlink()
    stores.ingest(".", at="2026-01-02")
    assert stores.values("is_certain", "unused") == [(1,)]


def test_duplicates_are_the_places_that_hold_one_model_now(stores):
    same = model("shelf/One.onnx")
    model("shelf/Other.onnx", seed=1)
    shutil.copy("shelf/One.onnx", "shelf/Two.onnx")
    # Another producer makes other bytes, and still the same model.
    put("shelf/Three.onnx", Path("shelf/One.onnx").read_bytes().replace(b"synthetic", b"resaved.."))
    stores.ingest("shelf", at="2026-01-01")
    rows = stores.values("model_hash copies location", "duplicates")
    assert [(*row[:2], Path(row[2]).stem) for row in rows] == [
        (same, 3, name) for name in ("One", "Three", "Two")
    ]
    for name in ("Two", "Three"):
        Path(f"shelf/{name}.onnx").unlink()
    stores.ingest("shelf", at="2026-01-02")
    assert stores.report("duplicates") == []


def test_scenes_that_share_a_model_are_no_duplicates(stores):
    game(**{"Other.unity": unity.agent()})
    stores.ingest("Game", at="2026-01-01")
    assert stores.report("duplicates") == []


def test_a_game_known_only_from_tags_has_its_own_model_and_status(stores, repo):
    for name, tag in (("B.onnx", "v1"), ("A.onnx", "v2")):
        game(name, root="repo")
        repo.commit(tag=tag)
    stores.ingest("repo", "--ref", "v*", "--game", "Tagged", at="2026-06-01")
    stores.ingest(game(), "--game", "Scanned", at="2026-06-02")
    stores.record("repo/Assets/B.onnx", "2026-06-02", "--game", "Tagged")
    shared, older = hash_of("Game/Assets/A.onnx"), hash_of("Game/Assets/B.onnx")
    assert set(stores.values("game_name model_hash status", "behaviors")) == {
        ("Tagged", shared, "released"),
        ("Scanned", shared, "current"),
    }

    def statuses(*filters):
        return dict(stores.values("model_hash status", "models", *filters))

    assert statuses("--game", "Tagged") == {shared: "released", older: "released"}
    assert statuses("--game", "Scanned") == statuses() == {shared: "current", older: "unused"}
    assert " and 1 more" in stores.run("report", "models").out


def test_a_deleted_model_is_gone_only_if_no_release_ships_it(stores):
    stores.ingest(game(), "--release", "1.0", at="2026-01-01")
    shipped, spare = hash_of("Game/Assets/A.onnx"), hash_of("Game/Assets/B.onnx")
    for name in "AB":
        Path(f"Game/Assets/{name}.onnx").unlink()
    stores.ingest("Game", at="2026-01-02")
    assert stores.values("model_hash status", "models") == [(shipped, "released"), (spare, "gone")]


def test_reported_uses_leave_out_the_agents_that_scans_find(stores):
    stores.ingest(game(), "--game", "Kart", at="2026-01-03")
    for day in "23":
        stores.record("Game/Assets/A.onnx", f"2026-01-0{day}", "--game", "Kart")
    for report in ("models", "behaviors"):
        assert stores.values("uses reported_uses", report)[0] == (3, 2)


def test_a_model_has_its_run_even_where_a_filter_hides_its_checkpoint(stores):
    train({100: 1})
    stores.ingest("results", game(), at="2026-04-01")
    for filters in ((), ("--origin", "unity-project")):
        assert stores.values("run_name", "models", *filters)[0] == ("run1",)
    assert "run1" in stores.run("report", "models").out
