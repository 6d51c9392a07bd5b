import shutil
from pathlib import Path

from tests.conftest import SAMPLES
from tests.ingest.support import model_bytes, name_unity, put
from tests.projects import godot_project as godot
from tests.projects import unity_project as unity
from tests.reports.stores import game, hash_of

AGENTS = "FROM events JOIN locations USING (event_id) WHERE origin LIKE '%-project'"


def test_equal_agents_are_one_event_with_their_places_and_counts(ingest, sql):
    arena = unity.instance(1, "Agent.prefab") + unity.instance(2, "Agent.prefab")
    game(**{"Agent.prefab": unity.agent(), "Arena.unity": arena})
    assert ingest(".", "--keep-names") == {"stored": 3}
    rows = sql(f"SELECT event_id, location, locations.agent_count, behavior_name, runtime {AGENTS}")
    assert len({row[0] for row in rows}) == 1
    assert {(Path(row[1]).name, *row[2:]) for row in rows} == {
        ("Agent.prefab", 1, "Runner", "sentis"),
        ("Arena.unity", 2, "Runner", "sentis"),
        ("Main.unity", 1, "Runner", "sentis"),
    }
    files = sql("SELECT location, is_referenced FROM locations WHERE is_referenced IS NOT NULL")
    assert {Path(path).name: used for path, used in files} == {"A.onnx": 1, "B.onnx": 0}


def test_an_unchanged_moved_or_copied_project_adds_nothing(ingest, sql):
    name_unity(game(), "Kart")
    ingest()
    put("Game/Assets/Grass.png", b"")
    assert ingest() == {"unchanged": 3}
    shutil.copytree(Path("Game").rename("Moved"), "Copy")
    assert ingest() == {"duplicate": 6}
    assert sql(f"SELECT count(DISTINCT event_id), count(*), count(ended_at) {AGENTS}") == [
        (1, 3, 1)
    ]


def test_swaps_and_a_swap_back_can_be_told_by_time(ingest, sql):
    moments = []
    for model in ("A.onnx", "B.onnx", "A.onnx"):
        game(model)
        ingest()
        moments += sql("SELECT max(finished_at) FROM batches")[0]
    expected = [(hash_of(f"Game/Assets/{name}"),) for name in ("A.onnx", "B.onnx", "A.onnx")]
    at = f"SELECT model_hash {AGENTS} AND first_seen <= :t AND (ended_at IS NULL OR ended_at > :t)"
    assert [row for moment in moments for row in sql(at, "-p", f"t={moment}")] == expected
    assert sql(f"SELECT model_hash {AGENTS} ORDER BY occurred_at") == expected
    game("A.onnx")
    assert "stored" not in ingest()


def test_a_retrained_model_under_the_same_name_is_a_new_event(ingest):
    game()
    ingest()
    put("Game/Assets/A.onnx", model_bytes(2))
    assert ingest() == {"stored": 2, "unchanged": 1}


def test_a_bad_scene_is_named_once_and_keeps_its_agents_until_it_can_be_read(ingest, sql):
    game(**{"Other.unity": unity.agent(name="Other")})
    ingest()
    put("Game/Assets/Other.unity", "version https://git-lfs.github.com/spec/v1\n")
    assert ingest() == {"duplicate": 1, "rejected": 1, "unchanged": 2}
    assert "Other.unity: is a Git LFS pointer" in ingest.err
    put("Game/Assets/Script.cs", "")
    assert ingest() == {"duplicate": 1, "unchanged": 2}
    assert sql(f"SELECT count(*), count(ended_at) {AGENTS}") == [(2, 0)]


def test_a_missing_model_is_named_and_the_rest_is_read(ingest, sql):
    game(**{"Lost.unity": unity.agent("m_BehaviorType: 2", name="Lost", model="Gone.onnx")})
    assert ingest() == {"stored": 3, "rejected": 1}
    assert "Lost.unity: names a model that is not in the project" in ingest.err
    assert sql("SELECT reason FROM rejections") == [("model-missing",)]
    assert sql("SELECT event_id, code FROM findings") == [(None, "model-missing")]


def test_a_missing_model_that_check_passes_is_no_rejection(ingest, sql, cli):
    game(**{"Lost.unity": unity.agent(name="Lost", model="Gone.onnx")})
    assert "Passed" in cli("check", "Game").out
    assert ingest() == {"stored": 3}
    assert sql("SELECT severity, code FROM findings") == [("warning", "model-missing")]


def test_an_agent_that_check_fails_is_stored_and_named(ingest):
    game(**{"A.onnx": (SAMPLES / "Continuous.onnx").read_bytes()})
    assert "rejected" not in ingest()
    assert "mismatch: " in ingest.err
    assert "discrete branches [3, 2], but the model has none" in ingest.err


def test_findings_are_those_of_the_latest_scan(ingest, sql):
    game(**{"A.onnx": (SAMPLES / "Continuous.onnx").read_bytes()})
    ingest()
    codes = sql("SELECT code FROM findings JOIN events USING (event_id) WHERE severity = 'error'")
    assert ("action-size",) in codes
    game()
    ingest()
    assert sql("SELECT code FROM findings WHERE severity = 'error'") == []


def test_godots_actions_come_back_in_declared_order(ingest, sql):
    scene = godot.scene(
        godot.sync(control_mode=2, onnx_model_path='"onnx/a.onnx"'), godot.controller()
    )
    models = {f"onnx/{name}.onnx": (SAMPLES / "Godot.onnx").read_bytes() for name in "ab"}
    godot.write({"main.tscn": scene} | models)
    ingest()
    assert sql("SELECT name, kind, size FROM actions ORDER BY position") == [
        ("turn", "continuous", 1),
        ("gear", "discrete", 3),
    ]


def test_the_real_projects_give_their_agents(ingest, sql, corpus):
    ingest(corpus / "unity-volleyball", corpus / "godot-examples/MultiAgentSimple", "--keep-names")
    rows = sql(
        "SELECT origin, runtime, branch_sizes, count(DISTINCT behavior_hash), "
        f"count(DISTINCT model_hash) {AGENTS} GROUP BY 1, 2, 3 ORDER BY 1"
    )
    assert rows[0] == ("godot-project", "onnxruntime", None, 2, 2)
    assert rows[1][:3] == ("unity-project", "barracuda", "[3, 3, 3, 2]")
