"""Merge bases, working trees, and clones as CI makes them."""

import os
import shutil
from pathlib import Path

import pytest

from inference_events import check_against
from sample_models.generate import ml_agents_model
from tests.checks.support import unity_project, unity_scene
from tests.conftest import SAMPLES
from tests.gate.support import QUIET, Gate, edit, move, retrain
from tests.git import Repo

SCENE, MODEL = Path("repo/Assets/A.unity"), Path("repo/Assets/Secret.onnx")


@pytest.fixture
def game(repo):
    unity_project(ml_agents_model(observations=[[8]], continuous=2), root="repo")
    unity_scene(SCENE)
    repo.commit()
    repo.git("switch", "--create", "change")
    return repo


def test_what_the_other_branch_did_since_is_no_part_of_the_change(game, cli):
    game.git("switch", "main")
    unity_scene(SCENE, size=4, stacks=2)
    game.commit()
    game.git("switch", "change")
    game.commit()
    assert Gate(cli, "repo").alarms == QUIET


@pytest.mark.parametrize("step", [[], ["add", "."], ["commit", "-am", "Stack"]])
def test_a_change_counts_whether_or_not_it_is_staged_and_nothing_is_written(game, cli, step):
    unity_scene(SCENE, size=4, stacks=2)
    game.git(*step or ["status"])
    before = game.snapshot()
    assert Gate(cli, "repo").codes("error") == {"agent-changed"}
    assert game.snapshot() == before


def test_python_gives_the_same(game):
    unity_scene(SCENE, size=9)
    (result,) = check_against("repo", "main")
    assert [item.code for item in result.failures()] == ["agent-changed", "observation-shape"]


def test_the_path_is_the_current_project_by_default(game, cli, monkeypatch):
    unity_scene(SCENE, size=9)
    monkeypatch.chdir("repo/Packages")
    assert "New since main: 2 errors" in cli("check", "--against", "main", status=1).out


def test_a_worktree_and_a_linked_folder_work(game, cli):
    game.git("worktree", "add", Path("other").resolve())
    unity_scene("other/Assets/A.unity", size=9)
    Path("link").symlink_to("other")
    assert Gate(cli, "link").status == 1
    assert Gate(cli, "repo").status == 0


def test_a_change_behind_a_link_is_seen(game, cli):
    move("repo/Assets", "repo/shared")
    move("repo/Packages", "repo/game/Packages")
    Path("repo/game/Assets").symlink_to("../shared")
    game.commit()
    unity_scene("repo/shared/A.unity", size=4, stacks=2)
    assert Gate(cli, "repo/game", ref="HEAD").codes("error") == {"agent-changed"}


def test_a_change_in_a_submodule_is_seen(game, cli):
    inner = Repo.create("levels")
    unity_scene("levels/B.unity", behavior="Inner")
    inner.commit()
    game.git("submodule", "add", inner.path.as_uri(), "Assets/Levels")
    game.commit()
    assert Gate(cli, "repo", ref="HEAD").alarms == QUIET
    unity_scene("repo/Assets/Levels/B.unity", size=4, stacks=2, behavior="Inner")
    assert Gate(cli, "repo", ref="HEAD").codes("error") == {"agent-changed"}


def test_a_model_that_git_ignores_is_on_both_sides(game, cli):
    Path("repo/.gitignore").write_text("*.onnx\n")
    game.git("rm", "--cached", "Assets/Secret.onnx")
    game.commit()
    assert Gate(cli, "repo", ref="HEAD").changes == set()
    unity_scene(SCENE, size=4, stacks=2)
    assert Gate(cli, "repo", ref="HEAD").codes("error") == {"agent-changed"}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such names")
def test_a_name_that_is_not_unicode_is_no_obstacle(game, cli):
    Path(os.fsdecode(b"repo/Assets/\xff.txt")).write_text("")
    assert Gate(cli, "repo").alarms == QUIET


def test_before_the_first_commit_everything_is_new(repo, cli):
    unity_project(ml_agents_model(observations=[[8]], continuous=2), root="repo")
    unity_scene(SCENE, size=9)
    gate = Gate(cli, "repo", ref="HEAD")
    assert (gate.codes("error"), gate.changes) == ({"observation-shape"}, {("Secret", "added")})


def in_lfs(repo, path, *, is_fetched):
    """Commit a pointer, and leave the file itself in the working tree."""
    content = path.read_bytes()
    path.write_bytes(repo.pointer(content, is_fetched=is_fetched))
    repo.commit()
    path.write_bytes(content)


def test_a_file_that_did_not_change_needs_no_lfs_object(game, cli):
    in_lfs(game, MODEL, is_fetched=False)
    gate = Gate(cli, "repo", ref="HEAD")
    assert (gate.alarms, gate.changes) == (QUIET, set())


@pytest.mark.parametrize(("is_fetched", "kind"), [(True, "retrained"), (False, "unknown")])
def test_a_model_that_fits_passes_without_the_last_one(game, cli, is_fetched, kind):
    in_lfs(game, MODEL, is_fetched=is_fetched)
    retrain(MODEL)
    gate = Gate(cli, "repo", ref="HEAD")
    assert (gate.alarms, gate.changes) == (QUIET, {("Secret", kind)})


def test_a_changed_scene_whose_last_version_was_not_fetched_fails(game, cli):
    in_lfs(game, SCENE, is_fetched=False)
    unity_scene(SCENE, size=4, stacks=2)
    message = Gate(cli, "repo", ref="HEAD").message("base-unreadable")
    assert f"git lfs fetch origin {game.git('rev-parse', 'HEAD')}" in message


@pytest.mark.parametrize("path", [MODEL, SCENE])
def test_a_checkout_without_lfs_is_never_an_old_fault(game, cli, path):
    path.write_bytes(game.pointer(path.read_bytes(), is_fetched=False))
    game.commit()
    assert Gate(cli, "repo", ref="HEAD").status == 1


@pytest.mark.parametrize("path", [MODEL, SCENE])
def test_a_file_that_cannot_be_read_may_move_but_not_change(game, cli, path):
    path.write_bytes(b"\0binary")
    game.commit()
    move(path, moved := path.with_stem("Moved"))
    assert Gate(cli, "repo", ref="HEAD").alarms == QUIET
    moved.write_bytes(b"\0edited")
    assert Gate(cli, "repo", ref="HEAD").status == 1


def test_models_outside_a_project_are_compared_file_by_file(repo, cli):
    shutil.copy(SAMPLES / "Hybrid.onnx", "repo/a.onnx")
    shutil.copy(SAMPLES / "Barracuda.nn", "repo/b.nn")
    repo.commit()
    move("repo/b.nn", "repo/old/b.nn")
    assert Gate(cli, "repo", "--runtime", "sentis-2.1.0").alarms == QUIET
    shutil.copy(SAMPLES / "Continuous.onnx", "repo/a.onnx")
    gate = Gate(cli, "repo/a.onnx")
    assert (gate.alarms, gate.changes) == (
        (0, set(), {"model-changed"}),
        {(None, "another-network")},
    )


def test_a_shallow_clone_is_told_how_to_fetch_the_merge_base(game, cli):
    edit(SCENE, "Agent", "Runner")
    game.commit()
    game.clone("shallow", "--depth", "1", "--no-single-branch")
    for ref in ("origin/main", "absent"):
        assert "fetch-depth: 0" in cli("check", "shallow", "--against", ref, status=1).err
    clone = game.clone("single", "--depth", "1")
    clone.follow(cli("check", "single", "--against", "origin/main", status=1).err)
    assert Gate(cli, "single", ref="origin/main").alarms == QUIET


def test_what_cannot_be_compared_is_refused(game, cli):
    assert "origin/main" in cli("check", "repo", "--against", "mian", status=1).err
    game.git("switch", "--orphan", "apart")
    game.commit()
    assert "HEAD shares" in cli("check", "repo", "--against", "main", status=1).err
    assert "not in a git repository" in cli("check", ".", "--against", "main", status=1).err
    cli("check", "repo", "--against", "", status=2)
    cli("check", "repo", "--against", "main", "--agent", SAMPLES / "Hybrid.yaml", status=2)
