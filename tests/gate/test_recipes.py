"""The recipes of docs/gate.md, run with the tools that they are for."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from sample_models.generate import ml_agents_model
from tests.checks.support import unity_project, unity_scene, write
from tests.conftest import ROOT
from tests.gate.support import delete, move
from tests.git import Repo
from tests.tools import may_install, run, tool

*WORKFLOWS, GITLAB, PRE_COMMIT = re.findall(
    r"```yaml\n(.*?)```", (ROOT / "docs" / "gate.md").read_text("utf-8"), re.DOTALL
)
STEPS = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))["runs"]["steps"]
SHIPPED = ("inference_events", "migrations", "pyproject.toml", "README.md")


def assert_valid(schema, path):
    done = run(sys.executable, "-m", "check_jsonschema", "--builtin-schema", schema, path)
    assert done.returncode == 0, done.stdout


@pytest.fixture
def game(repo):
    unity_project(ml_agents_model(continuous=2), root="repo")
    unity_scene("repo/Assets/A.unity")
    repo.commit()
    return repo


@pytest.fixture
def product(repo):
    """This project as a repository of its own. Installing it needs a package index."""
    may_install()
    copy = Repo.create("product")
    for name in (*SHIPPED, "action.yml", ".pre-commit-hooks.yaml", ".gitignore"):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, copy.path / name)
    copy.commit("v1")
    return copy


def test_the_action_and_the_gitlab_job_follow_their_schemas():
    assert_valid("vendor.github-actions", ROOT / "action.yml")
    assert_valid("vendor.gitlab-ci", write(".gitlab-ci.yml", GITLAB))


@pytest.mark.slow
def test_actionlint_accepts_the_workflow_and_the_actions_own_steps(repo):
    tool("shellcheck")
    shutil.copy(ROOT / "action.yml", "repo")
    for index, workflow in enumerate(WORKFLOWS):
        write(f"repo/.github/workflows/remote{index}.yml", workflow)
        # Only for a local action does it know the inputs, and it reads no action's steps.
        local = workflow.replace("OWNER/inference-events@main", "./")
        write(f"repo/.github/workflows/local{index}.yml", local)
    inputs = {name: {"type": "string"} for name in ("path", "against", "options", "engine")}
    job = {"runs-on": "ubuntu-latest", "steps": STEPS}
    own = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    write("repo/.github/workflows/steps.yml", yaml.safe_dump(own))
    done = run(tool("actionlint"), cwd="repo")
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.slow
def test_the_actions_steps_annotate_and_summarize_a_pull_request(game, product, tmp_path):
    clone = game.clone("clone")
    for name in ("pip", "venv", "inference_events"):
        write(f"clone/{name}/__init__.py", "raise SystemExit('ran code of the pull request')")
    variables = {
        "RUNNER_TEMP": tmp_path,
        "RUNNER_OS": "Linux",
        "GITHUB_ACTION_PATH": product.path,
        "GITHUB_STEP_SUMMARY": tmp_path / "summary",
        "GITHUB_OUTPUT": tmp_path / "outputs",
        "PYTHON": sys.executable,
        "EXTRAS": "",
        "FOLDER": ".",
        "OPTIONS": "--strict",
        "ENGINE": "",
    }

    def step(index, ref="origin/main"):
        script = STEPS[index]["run"]
        return run(
            tool("bash"), "-euo", "pipefail", "-c", script, cwd=clone.path, REF=ref, **variables
        )

    assert (done := step(1)).returncode == 0, done.stdout
    assert (done := step(2)).returncode == 0, done.stdout
    unity_scene("clone/Assets/A.unity", size=4, stacks=2)
    clone.commit()
    assert (done := step(2)).returncode == 1
    assert done.stdout.startswith("::error file=Assets/A.unity,line=13,title=agent-changed::")
    comment = Path((tmp_path / "outputs").read_text().splitlines()[-1].removeprefix("comment="))
    assert "inference-events: failed" in comment.read_text("utf-8")
    assert (tmp_path / "summary").read_text("utf-8").endswith(comment.read_text("utf-8"))
    assert step(2, ref="").returncode == 0


@pytest.fixture
def action(tmp_path):
    """Runs the action's last step on a program that prints its arguments, one to a line.

    Its Python starts only if it is told where its library is, as on a self-hosted runner.
    """
    check = f'[[ $LD_LIBRARY_PATH == "{tmp_path}/python/lib"* ]] || exit 127'
    scripts = {
        "python/bin/python": f'"{sys.executable}"',
        "inference-events/bin/inference-events": r"printf '%s\n'",
    }
    for name, command in scripts.items():
        write(tmp_path / name, f'#!/usr/bin/env bash\n{check}\n{command} "$@"\n').chmod(0o755)
    variables = dict.fromkeys(("OPTIONS", "ENGINE", "REF"), "") | {
        "FOLDER": ".",
        "RUNNER_OS": "Linux",
    }
    variables |= {"RUNNER_TEMP": tmp_path, "PYTHON": tmp_path / "python/bin/python"}
    variables["GITHUB_EVENT_NAME"] = "pull_request"
    command = tool("bash"), "-euo", "pipefail", "-c", STEPS[2]["run"]
    return lambda **given: run(*command, **variables | given)


def test_the_action_takes_options_on_several_lines_and_in_quotes(action):
    done = action(OPTIONS="--behavior 'Red Team'\r\n  --strict\n--agent=\"C:\\#1 $(id) *\"\n")
    words = ["--behavior", "Red Team", "--strict", "--agent=C:\\#1 $(id) *", "--", "."]
    assert done.stdout.splitlines()[5:] == words
    done = action(OPTIONS="--behavior 'Red")
    assert (done.returncode, "quote that is not closed" in done.stdout) == (1, True)


def test_the_action_runs_an_engine_only_if_asked_and_never_with_a_targets_secrets(action):
    assert action().stdout.splitlines()[5:] == ["--", "."]
    assert action(ENGINE="my godot").stdout.splitlines()[5:] == ["--engine=my godot", "--", "."]
    done = action(ENGINE="godot", GITHUB_EVENT_NAME="pull_request_target")
    assert (done.returncode, "--engine" in done.stdout) == (1, False)


def test_every_workflow_can_check_out_a_private_repository():
    for workflow in map(yaml.safe_load, WORKFLOWS):
        permissions = workflow["jobs"]["agents"].get("permissions", workflow["permissions"])
        assert permissions["contents"] == "read"


def test_the_sarif_step_fails_only_without_a_result(game):
    steps = yaml.safe_load(WORKFLOWS[-1])["jobs"]["agents"]["steps"]
    command = tool("bash"), "-ec", steps[-2]["run"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    unity_scene("repo/Assets/A.unity", size=9)
    assert run(*command, cwd="repo", PATH=path).returncode == 0
    assert "observation-shape" in Path("repo/agents.sarif").read_text("utf-8")
    Path("empty").mkdir()
    assert run(*command, cwd="empty", PATH=path).returncode == 1


def test_the_gitlab_job_stops_a_merge_request(game):
    script = "\n".join(yaml.safe_load(GITLAB)["agents"]["script"])
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": game.git("rev-parse", "HEAD"),
    }
    assert run(tool("bash"), "-ec", script, cwd="repo", **variables).returncode == 0
    delete("repo/Assets/Secret.onnx")
    game.commit()
    assert run(tool("bash"), "-ec", script, cwd="repo", **variables).returncode == 1
    assert "model-missing" in Path("repo/agents.md").read_text("utf-8")


@pytest.mark.slow
def test_pre_commit_stops_a_commit_that_only_deletes_a_model(game, product, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
    config = re.sub("https://.*", product.path.as_uri(), PRE_COMMIT).replace("main", "v1")
    write("repo/.pre-commit-config.yaml", config)
    assert (done := run(tool("pre-commit"), "install", cwd="repo")).returncode == 0, done.stdout
    head = game.commit()
    assert game.git("rev-list", "--count", head) == "2"
    move("repo/Assets/Secret.onnx", "repo/Assets/Models/Secret.onnx")
    game.git("add", "--update")
    with pytest.raises(AssertionError, match="model-missing: The agent's model has gone missing"):
        game.git("commit", "-m", "Half a move")
    assert game.git("rev-parse", "HEAD") == head
