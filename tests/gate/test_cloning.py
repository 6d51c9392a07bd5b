"""What git does to a model: the author is told, a clone names the cause, and the advice works."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from inference_events import check
from sample_models.generate import godot_model, ml_agents_model
from tests.checks.support import (
    Findings,
    godot_project,
    unity_project,
    unity_scene,
    with_external_weights,
    write,
)
from tests.conftest import skip_outside_ci
from tests.gate.support import QUIET, Gate, edit, move
from tests.git import Repo

MODEL, META = "Assets/Secret.onnx", "Assets/Secret.onnx.meta"


@pytest.fixture
def unity(repo):
    unity_project(ml_agents_model(continuous=2))
    unity_scene("game/Assets/A.unity")
    return Repo.create("game")


@pytest.fixture
def godot(repo):
    godot_project(godot_model(), pin="1.15.1")
    return Repo.create("game")


def found(path="game"):
    findings = (item for result in check(path) for item in result.findings)
    return Findings(item for item in findings if item.severity != "info")


def in_a_clone(game, *options):
    shutil.rmtree("clone", ignore_errors=True)
    game.clone("clone", *options)
    return found("clone")


def mend(game, item, *arguments):
    game.follow(item.advice, *arguments)
    game.git("commit", "-m", "As advised")
    assert (found(), in_a_clone(game)) == ([], [])


def ignore(game, *patterns):
    write(game.path / ".gitignore", "\n".join(patterns))
    game.commit()


@pytest.mark.parametrize(
    ("pattern", "files", "cause"),
    [
        ("*.meta", [META], "git has a model without its .meta file"),
        ("*.onnx", [MODEL], "Git ignores the agent's model"),
        ("*.onnx*", [MODEL, META], "git ignores models"),
    ],
)
def test_an_ignored_model_or_meta(unity, pattern, files, cause):
    ignore(unity, "Library/", pattern)
    (item,) = found()
    assert (item.code, item.severity) == ("ignored-by-git", "error")
    names = " and ".join(str(Path("game", name)) for name in files)
    assert f"{names} (by {pattern} in {Path('game/.gitignore')}:2)" in item.message
    message = in_a_clone(unity).message("model-missing")
    assert cause in message
    assert f"by {pattern} in" in message
    mend(unity, item, files)


def test_a_meta_that_was_never_added(unity):
    unity.git("add", "Packages", "Assets/A.unity")
    assert found() == []  # The model is still work in progress.
    unity.git("add", MODEL)
    unity.git("commit", "-m", "Half")
    (item,) = found()
    assert "only one of two files" in item.message
    assert "without its .meta" in in_a_clone(unity).message("model-missing")
    mend(unity, item, [META])


def test_the_meta_of_the_agents_script_counts_and_that_of_another_does_not(unity):
    for name, base, guid in (
        ("Runner", "Agent", "b2" * 16),
        ("Camera", "MonoBehaviour", "c3" * 16),
    ):
        body = "public override void CollectObservations(VectorSensor s) { Senses.Fill(s); }"
        write(f"game/Assets/{name}.cs", f"public class {name} : {base} {{ {body} }}")
        write(f"game/Assets/{name}.cs.meta", f"guid: {guid}\n")
    script = f"--- !u!114 &14\nMonoBehaviour:\n  m_GameObject: {{fileID: 11}}\n  m_Script: {{fileID: 11500000, guid: {'b2' * 16}, type: 3}}\n"  # noqa: E501
    edit("game/Assets/A.unity", r"  m_Name: Agent\n", "  - component: {fileID: 14}\n\\g<0>")
    edit("game/Assets/A.unity", r"\Z", script)
    ignore(unity, "*.cs.meta")
    (item,) = found()
    assert (item.severity, re.findall(r"\w+\.cs\.meta", item.message)) == (
        "error",
        ["Runner.cs.meta"],
    )
    assert "Runner.cs.meta" in in_a_clone(unity).message("ignored-by-git")
    mend(unity, item, ["Assets/Runner.cs.meta"])


def test_the_meta_of_the_agents_prefab(unity):
    unity_scene("game/Assets/P.prefab", behavior="Placed")
    write("game/Assets/P.prefab.meta", f"guid: {'d4' * 16}\n")
    ignore(unity, "*.prefab.meta")
    (item,) = found()
    assert "P.prefab.meta" in in_a_clone(unity).message("ignored-by-git")
    mend(unity, item, ["Assets/P.prefab.meta"])


def test_ignored_external_weights(unity):
    with_external_weights(ml_agents_model(continuous=2), f"game/{MODEL}")
    ignore(unity, "*.data")
    (item,) = [item for item in found() if item.code == "ignored-by-git"]
    assert "ignores the agent's weights file" in in_a_clone(unity).message("model-unreadable")
    unity.follow(item.advice, ["Assets/weights.data"])
    assert "ignored-by-git" not in found().errors


def test_godots_ignored_csproj(godot):
    write("game/addons/godot_rl_agents/onnx/csharp/ONNXInference.cs", "class ONNXInference {}")
    ignore(godot, "*.csproj")
    (item,) = found()
    assert item.severity == "error"
    assert in_a_clone(godot).warnings == ["ignored-by-git"]
    mend(godot, item, ["Game.csproj"])


def test_a_model_that_only_a_training_scene_names_is_a_warning(godot):
    godot_project(godot_model(), mode=1)
    ignore(godot, "*.onnx")
    assert (found().errors, found().warnings) == ([], ["ignored-by-git"])


def test_a_rename_in_letter_case_that_git_has_missed(godot):
    godot.commit()
    move("game/model.onnx", "game/Model.onnx")
    edit("game/main.tscn", "model.onnx", "Model.onnx")
    assert found() == []  # Here git sees the rename.
    godot.git("config", "core.ignorecase", "true")
    godot.git("commit", "-m", "Rename", "main.tscn")
    (item,) = found()
    assert (item.severity, "missed a change of letter case" in item.message) == ("error", True)
    (there,) = in_a_clone(godot)
    Repo("clone").follow(there.advice, ["model.onnx", "Model.onnx"])
    assert found("clone") == []
    mend(godot, item, ["model.onnx"], ["Model.onnx"])


def test_unity_needs_only_a_model_and_its_meta_to_agree_in_letter_case(unity):
    unity.commit()
    unity.git("config", "core.ignorecase", "true")
    move(f"game/{MODEL}", "game/Assets/SECRET.onnx")
    assert found() == []
    unity.git("rm", "--cached", MODEL)
    unity.git("add", "Assets/SECRET.onnx")
    unity.git("commit", "-m", "Half")
    (item,) = found()
    assert "another letter case" in in_a_clone(unity).message("model-missing")
    mend(unity, item, [META], ["Assets/SECRET.onnx.meta"])


def with_crlf_in_its_weights(path):
    model = onnx.load(path)
    weights = model.graph.initializer[0]
    weights.raw_data = b"\r\n\0\0" + weights.raw_data[4:]
    assert np.isfinite(np.frombuffer(weights.raw_data, np.float32)).all()
    onnx.save(model, path)


@pytest.mark.parametrize("line", ["* text", "* eol=lf", "*.onnx text eol=crlf"])
def test_a_model_that_git_takes_for_text(godot, line):
    with_crlf_in_its_weights("game/model.onnx")
    write("game/.gitattributes", f"{line}\n")
    godot.commit()
    (item,) = found()
    assert (item.code, item.severity) == ("ignored-by-git", "error")
    assert "takes it for text" in in_a_clone(godot).message("model-unreadable")
    write("game/.gitattributes", f"{line}\n{re.search('`([^`]*)`', item.advice)[1]}\n")
    mend(godot, item, ["model.onnx", ".gitattributes"])


@pytest.mark.parametrize("line", ["* text=auto eol=lf", "* text=auto eol=crlf", "* filter=lfs"])
def test_attributes_that_leave_a_model_whole_are_no_finding(godot, line):
    with_crlf_in_its_weights("game/model.onnx")
    write("game/.gitattributes", f"{line}\n")
    godot.commit()
    assert (found(), in_a_clone(godot)) == ([], [])


@pytest.mark.slow
def test_a_model_in_lfs_whose_attribute_was_not_committed(godot):
    if not shutil.which("git-lfs"):
        skip_outside_ci("no git-lfs")
    godot.git("lfs", "install", "--local")
    godot.git("lfs", "track", "*.onnx")
    godot.git("add", ".", ":!.gitattributes")
    godot.git("commit", "-m", "Without the attribute")
    assert "only an LFS pointer" in found().message("ignored-by-git")
    (item,) = in_a_clone(godot)
    clone = Repo("clone")
    clone.git("lfs", "install", "--local")
    clone.follow(item.advice, ["model.onnx"])
    clone.git("add", ".gitattributes")
    assert found("clone") == []
    godot.commit()
    assert found() == []


def test_a_model_in_a_submodule(unity):
    inner = Repo.create("models")
    move(f"game/{MODEL}", "models/Secret.onnx")
    inner.commit()
    unity.git("submodule", "add", inner.path.as_uri(), "Assets/Models")
    ignore(unity, "*.onnx")
    assert found() == []
    (item,) = in_a_clone(unity)
    assert "a submodule is not checked out" in item.message
    Repo("clone").follow(item.advice)
    assert found("clone") == []


def test_godot_names_the_submodule_that_holds_its_model(godot):
    inner = Repo.create("models")
    move("game/model.onnx", "models/model.onnx")
    inner.commit()
    godot.git("submodule", "add", inner.path.as_uri(), "models")
    edit("game/main.tscn", "model.onnx", "models/model.onnx")
    godot.commit()
    assert "is in a submodule that is not" in in_a_clone(godot).message("model-missing")


def test_there_is_no_finding_without_git_or_for_what_no_clone_has(unity, monkeypatch):
    write("game/.gitignore", "*.onnx\n")
    assert found() == []
    ignore(unity, "*.onnx", "*.unity")
    assert found() == []
    ignore(unity, "*.onnx")
    assert found().errors == ["ignored-by-git"]
    monkeypatch.setenv("PATH", "")
    assert found() == []


@pytest.mark.skipif(os.name == "nt", reason="needs a shell script")
def test_git_runs_no_program_of_the_repository(unity, cli):
    write("game/.gitattributes", "* filter=own\n")
    ignore(unity, "*.meta")
    mark = Path("ran").resolve()
    hook = write("game/.git/hooks/post-index-change", f"#!/bin/sh\ntouch '{mark}'\ncat\n").resolve()
    hook.chmod(0o755)
    for key in ("core.fsmonitor", "filter.own.clean", "filter.own.smudge"):
        unity.git("config", key, hook)
    Path(f"game/{MODEL}").touch()
    assert found().errors == ["ignored-by-git"]
    assert Gate(cli, "game", "--staged").alarms == QUIET
    assert not mark.exists()


@pytest.mark.parametrize("options", [[], ["--staged"]])
def test_the_gate_lets_a_downloaded_model_be_but_stops_the_next(godot, cli, options):
    ignore(godot, "*.onnx")
    edit("game/main.tscn", '"Main"', '"Level"')
    godot.git("add", "--all")
    assert Gate(cli, "game", *options).alarms == QUIET
    shutil.copy("game/model.onnx", "game/next.onnx")
    edit("game/main.tscn", "model.onnx", "next.onnx")
    godot.git("add", "--all")
    assert Gate(cli, "game", *options).alarms == (1, {"ignored-by-git"}, set())


def test_a_downloaded_model_stays_old_beside_a_new_file_and_in_a_moved_project(unity, cli):
    move(f"game/{MODEL}", "game/Assets/Downloads/Secret.onnx")
    ignore(unity, "*.onnx*")
    write("game/Assets/Downloads/README.md", "Where they come from.")
    assert Gate(cli, "game").alarms == QUIET
    for name in ("Assets", "Packages"):
        move(f"game/{name}", f"game/client/{name}")
    assert Gate(cli, "game").alarms == QUIET


def test_a_likely_cause_does_not_hide_what_the_change_deleted(unity, cli):
    shutil.copy(f"game/{MODEL}", "game/Assets/Old.onnx")
    unity.commit()
    unity.git("rm", META)
    assert "Secret.onnx.meta" in Gate(cli, "game").message("model-missing")
    unity.git("rm", MODEL)
    assert f"has gone missing: {MODEL}" in Gate(cli, "game").message("model-missing")


def test_the_gate_stops_a_change_of_what_git_does(godot, cli):
    with_crlf_in_its_weights("game/model.onnx")
    godot.commit()
    write("game/.gitattributes", "* text\n")
    godot.git("add", ".gitattributes")
    assert Gate(cli, "game").alarms == (0, set(), {"ignored-by-git"})  # Git still has it whole.
    write("game/.gitattributes", "* text eol=crlf\n")
    godot.git("add", ".gitattributes")
    assert Gate(cli, "game").codes("error") == {"ignored-by-git"}
    godot.git("commit", "-m", "Accepted")
    assert Gate(cli, "game").alarms == QUIET
    write("game/.gitignore", "*.csproj\n")
    godot.git("rm", "--cached", "Game.csproj")
    assert "Game.csproj" in Gate(cli, "game").message("ignored-by-git")
