"""Blobless, treeless and sparse clones. Each piece of advice is followed, and must work."""

import shutil
from pathlib import Path

import pytest

from sample_models.generate import ml_agents_model
from tests.checks.support import unity_project, unity_scene, write
from tests.gate.support import QUIET, Gate, delete, edit, move, retrain

SCENE, MODEL = "game/Assets/Scenes/A.unity", "game/Assets/Models/Secret.onnx"
BLOBLESS, TREELESS = "--filter=blob:none", "--filter=tree:0"
CLONES = {
    "blobless": ([BLOBLESS], None),
    "treeless": ([TREELESS], None),
    "no models": (["--sparse"], "game/Assets/Scenes"),
    "no scenes": (["--sparse"], "game/Assets/Models"),
    "blobless, no models": ([BLOBLESS, "--sparse"], "game/Assets/Scenes"),
    "treeless, no scenes": ([TREELESS, "--sparse"], "game/Assets/Models"),
}


@pytest.fixture
def origin(repo):
    repo.git("config", "uploadpack.allowFilter", "true")
    for name in ("game", "other"):
        unity_project(ml_agents_model(continuous=2), root=f"repo/{name}")
        unity_scene(f"repo/{name}/Assets/Scenes/A.unity", behavior=name)
    move("repo/game/Assets/Secret.onnx", f"repo/{MODEL}")
    write("repo/game/Assets/Models/notes.txt", "")
    repo.commit()
    repo.git("switch", "--create", "change")
    return repo


def cloned(origin, kind):
    origin.commit()
    options, cone = CLONES[kind]
    clone = origin.clone("clone", *options)
    if cone:
        clone.git("sparse-checkout", "set", cone)
    return clone


def gate(cli):
    return Gate(cli, "clone", ref="origin/main")


def harmless():
    edit(f"repo/{SCENE}", "m_Name: Agent", "m_Name: Runner")
    retrain(f"repo/{MODEL}")


@pytest.mark.parametrize("kind", CLONES)
def test_a_harmless_change_passes(origin, cli, kind):
    harmless()
    cloned(origin, kind)
    found = gate(cli)
    assert (found.alarms, found.changes) == (QUIET, {("game", "retrained")})


@pytest.mark.parametrize("kind", CLONES)
@pytest.mark.parametrize("code", ["agent-changed", "model-missing"])
def test_a_break_is_stopped(origin, cli, kind, code):
    if code == "model-missing":
        delete(f"repo/{MODEL}")
    else:
        unity_scene(f"repo/{SCENE}", size=4, stacks=2, behavior="game")
    cloned(origin, kind)
    assert gate(cli).alarms == (1, {code}, set())


@pytest.mark.parametrize("kind", ["blobless", "treeless"])
def test_a_clone_that_cannot_fetch_is_told_how_to_get_it_all(origin, cli, kind):
    harmless()
    clone = cloned(origin, kind)
    shutil.move("repo", "away")
    outcome = cli("check", "clone", "--against", "origin/main", status=1)
    assert "has not been fetched into this partial clone" in outcome.out + outcome.err
    shutil.move("away", "repo")
    clone.follow(outcome.out + outcome.err)
    shutil.move("repo", "away")
    assert gate(cli).alarms == QUIET


def test_fetching_can_be_turned_off_and_then_nothing_passes_unread(origin, cli, monkeypatch):
    clone = cloned(origin, "blobless, no models")
    before = clone.snapshot()
    monkeypatch.setenv("GIT_NO_LAZY_FETCH", "1")
    assert "left out by the sparse checkout" in gate(cli).message("file-unreadable")
    assert clone.snapshot() == before


@pytest.mark.parametrize("kind", ["no models", "no scenes"])
@pytest.mark.parametrize("path", [".", "game", "../clone/game/Assets"])
def test_a_plain_check_reads_what_is_left_out_of_its_project(origin, cli, monkeypatch, kind, path):
    monkeypatch.chdir(cloned(origin, kind).path)
    (result,) = cli("check", path, "--complete", "--strict", "--format", "json").json
    assert (result["behavior"], result["verdict"]) == ("game", "fits")


def test_a_plain_check_fetches_nothing_and_names_the_cause(origin, cli):
    clone = cloned(origin, "blobless, no models")
    results = cli("check", "clone", "--format", "json", status=1).json
    findings = [item for result in results for item in result["findings"]]
    assert all("left out by the sparse checkout" in item["message"] for item in findings)
    clone.follow(findings[0]["advice"], [Path(MODEL).parent])
    cli("check", "clone", "--complete")


@pytest.mark.parametrize(
    "commands",
    [
        [["sparse-checkout", "reapply", "--sparse-index"]],
        [["config", "core.splitIndex", "true"], ["update-index", "--split-index"]],
    ],
)
def test_an_index_that_libgit2_cannot_read_gets_advice_that_works(origin, cli, commands):
    clone = cloned(origin, "no models")
    for command in commands:
        clone.git(*command)
    clone.follow(cli("check", "clone", "--against", "origin/main", status=1).err)
    assert gate(cli).alarms == QUIET
