"""`check --staged` judges the commit that git would make."""

import shlex
import sys
from pathlib import Path

import pytest

from sample_models.generate import ml_agents_model
from tests.checks.support import unity_project, unity_scene, write
from tests.gate.support import QUIET, Gate, delete, move, retrain
from tests.git import Repo

SCENE, MODEL = Path("repo/Assets/A.unity"), Path("repo/Assets/Secret.onnx")


@pytest.fixture
def unborn(repo):
    unity_project(ml_agents_model(continuous=2), root="repo")
    unity_scene(SCENE, is_inference_only=True)
    return repo


@pytest.fixture
def game(unborn):
    unborn.commit()
    return unborn


def staged(cli):
    return Gate(cli, "repo", "--staged", ref="HEAD")


def test_a_move_of_which_only_the_deletion_is_staged_is_stopped(game, cli):
    move(MODEL, "repo/Assets/Models/Secret.onnx")
    assert staged(cli).alarms == QUIET
    game.git("add", "--update")
    before = game.snapshot()
    assert staged(cli).alarms == (1, {"model-missing"}, set())
    assert game.snapshot() == before
    game.git("add", "--all")
    assert staged(cli).alarms == QUIET


def test_unstaged_and_untracked_faults_do_not_count(game, cli):
    unity_scene(SCENE, size=9)
    unity_scene("repo/Assets/New/B.unity", size=9)
    unity_scene("repo/Assets/C.unity", size=9)
    game.git("add", "--intent-to-add", "Assets/C.unity")
    delete(MODEL)
    assert "Passed. New since HEAD: 0 errors, 0 warnings" in cli("check", "repo", "--staged").out


def test_an_unstaged_repair_does_not_count(game, cli):
    unity_scene(SCENE, size=4, stacks=2)
    game.git("add", "--all")
    unity_scene(SCENE)
    assert staged(cli).codes("error") == {"agent-changed"}


def test_a_first_commit_is_judged_by_what_it_has(unborn, cli):
    assert "Nothing to check" in cli("check", "repo", "--staged").out
    unborn.git("add", "Packages", "Assets/A.unity")
    assert staged(cli).codes("error") == {"model-missing"}
    unborn.git("add", "Assets/Secret.onnx")
    assert "git has a model without its .meta" in staged(cli).message("model-missing")
    unborn.git("add", "--all")
    assert staged(cli).alarms == QUIET


def test_a_merge_is_stopped_only_for_what_neither_branch_had(game, cli):
    game.git("switch", "--create", "theirs")
    unity_scene(SCENE, size=4, stacks=2, is_inference_only=True)
    unity_scene("repo/Assets/B.unity", size=9, behavior="Theirs")
    write("repo/notes.txt", "theirs")
    game.commit()
    game.git("switch", "main")
    write("repo/notes.txt", "ours")
    game.commit()
    with pytest.raises(AssertionError):
        game.git("merge", "theirs")
    assert "notes.txt: has a merge conflict" in cli("check", "repo", "--staged", status=1).err
    game.git("add", "--all")
    assert staged(cli).alarms == QUIET
    game.git("rm", "Assets/Secret.onnx")
    assert staged(cli).codes("error") == {"model-missing"}


def test_a_model_in_lfs_is_read_from_the_store(game, cli):
    retrain(MODEL)
    MODEL.write_bytes(game.pointer(MODEL.read_bytes(), is_fetched=True))
    write("repo/.gitattributes", "*.onnx filter=lfs -text\n")
    game.git("add", "--all")
    MODEL.write_bytes(b"half written")
    found = staged(cli)
    assert (found.alarms, found.changes) == (QUIET, {("Secret", "retrained")})


@pytest.mark.parametrize("is_worktree", [False, True])
def test_a_hook_sees_the_index_of_the_commit_that_is_being_made(game, is_worktree):
    command = f"#!/bin/sh\n{shlex.quote(sys.executable)} -m inference_events check --staged\n"
    write("repo/.git/hooks/pre-commit", command).chmod(0o755)
    if is_worktree:
        game.git("worktree", "add", Path("other").resolve())
        game = Repo("other")
    unity_scene(game.path / "Assets/A.unity", size=9)
    with pytest.raises(AssertionError, match="observation-shape"):
        game.git("commit", "--all", "-m", "Not staged before")
    write(game.path / "notes.txt", "text")
    game.git("add", "--all")
    game.git("commit", "-m", "Only this", "notes.txt")
