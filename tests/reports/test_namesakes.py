"""A missing model, and a file of its name elsewhere in the project."""

from pathlib import Path

import pytest

from sample_models.generate import godot_model
from tests.ingest.support import model_bytes, put
from tests.projects import godot_project as godot
from tests.reports.stores import game, hash_of

WINDOWS = r"C:\Users\ann\robot.onnx"


def robot(reference, root=Path("Game")):
    path = '"{}"'.format(reference.replace("\\", "\\\\"))
    models = {
        f"onnx/{name}.onnx": godot_model(seed=seed).SerializeToString()
        for seed, name in enumerate(("robot", "old"))
    }
    scene = godot.scene(godot.sync(control_mode=2, onnx_model_path=path), godot.controller())
    files = {"main.tscn": scene, "onnx/a.onnx": None, "onnx/b.onnx": None}
    return godot.write(files | models, root)


def unused_names(stores):
    return [Path(location).name for (location,) in stores.values("location", "unused")]


@pytest.mark.parametrize("reference", [WINDOWS, "/home/ann/Robot.ONNX", "res://robot.onnx"])
def test_the_error_points_to_the_file_which_is_not_offered_for_deletion(cli, stores, reference):
    stores.ingest(robot(reference), at="2026-01-01")
    pointer = f"{reference} (the project has onnx/robot.onnx)"
    assert stores.values("severity code culprit model_hash", "problems") == [
        ("error", "model-missing", pointer, hash_of("Game/onnx/robot.onnx"))
    ]
    assert pointer in stores.run("report", "problems").out
    assert "onnx/robot.onnx" in cli("check", "Game", status=1).out
    assert unused_names(stores) == ["old.onnx"]
    size_bytes = Path("Game/onnx/old.onnx").stat().st_size
    assert stores.values("unused_files unused_bytes") == [(1, size_bytes)]


def test_a_hashed_store_points_to_the_files_model(stores):
    stores.ingest(robot(WINDOWS), at="2026-01-01", keep_names=False)
    text = stores.run("report", "problems").out
    assert f"file of that name has the model {hash_of('Game/onnx/robot.onnx')[:12]}" in text
    assert "robot" not in text
    assert stores.values("model_hash", "unused") == [(hash_of("Game/onnx/old.onnx"),)]
    named = stores.run("report", "problems", "--names-from", "Game").out
    assert "(the project has onnx/robot.onnx)" in named


def test_a_release_with_the_same_fault_adds_no_problem(stores, repo):
    robot(WINDOWS, repo.path)
    repo.commit("v1")
    stores.ingest("repo", "--ref", "v1", at="2026-01-01")
    pointer = f"{WINDOWS} (the project has onnx/robot.onnx)"
    assert stores.values("release culprit", "problems") == [("v1", pointer)]
    stores.ingest("repo", at="2026-01-02")
    assert stores.values("release culprit", "problems") == [(None, pointer)]


def test_a_unity_model_that_was_moved_without_its_meta_file(stores):
    game()
    Path("Game/Assets/A.onnx").unlink()
    for folder in ("New", "Old"):
        put(f"Game/Assets/{folder}/a.onnx", model_bytes(0))
    stores.ingest("Game", at="2026-01-01")
    assert stores.values("culprit", "problems") == [
        ("Assets/A.onnx (the project has Assets/New/a.onnx and Assets/Old/a.onnx)",)
    ]
    assert unused_names(stores) == ["B.onnx"]


def test_the_gate_points_to_a_model_that_has_moved(cli, repo):
    robot("res://onnx/robot.onnx", repo.path)
    repo.commit("v1")
    repo.git("mv", "onnx/robot.onnx", "robot.onnx")
    found = cli("check", "repo", "--against", "v1", "--format", "json", status=1).out
    assert "has gone missing: res://onnx/robot.onnx (the project has robot.onnx)" in found
