"""`--run` in the gate: how differently a changed model decides. It needs no store."""

import pytest

from sample_models.generate import godot_model, ml_agents_model
from tests.checks.support import godot_project, plain_model, with_external_weights
from tests.checks.trained import write_game
from tests.formats.support import save
from tests.gate.support import QUIET, Gate
from tests.git import Repo
from tests.ingest.support import model_bytes, put
from tests.reports.test_diff_run import changed, demo, floats, step

MODEL = "repo/Assets/A.onnx"


@pytest.fixture
def game(repo):
    write_game(repo.path, 1)
    repo.commit()
    put(MODEL, model_bytes(2))


@pytest.fixture
def run(cli):
    def run(path="repo"):
        gate = Gate(cli, path, "--run")
        (change,) = filter(None, (item["model_change"] for item in gate.results))
        text = cli("check", path, "--against", "main", "--run", status=None).out
        return gate, change["run"], text

    return run


def replace(repo, old, new):
    save(old, "repo/a.onnx")
    repo.commit()
    save(new, "repo/a.onnx")


def test_the_figures_are_those_of_diff(game, run, cli):
    gate, found, text = run()
    other = cli("diff", put("old.onnx", model_bytes(1)), MODEL, "--run", "--format", "json").json
    assert found["decisions"].items() <= other["run"].items()
    assert (gate.alarms, found["action_range"]) == (QUIET, "inside")
    assert "In 1,000 decisions on seeded noise: branch 0 differs in " in text
    assert "actions were in range." in text
    comment = cli("check", "repo", "--against", "main", "--run", "--format", "markdown").out
    assert "\n  - In 1,000 decisions" in comment


@pytest.mark.parametrize(
    ("behavior", "size", "decisions"),
    [(b"Runner", 8, 3), (b"Runner", 7, 1000), (b"Seeker", 8, 1000)],
)
def test_a_demo_of_the_behavior_is_used_if_it_fits(game, run, behavior, size, decisions):
    recorded = demo(*[step(floats([0.5] * size))] * 3).read_bytes()
    put("repo/Assets/R.demo", recorded.replace(b"Seeker", behavior))
    _, found, text = run()
    assert found["decisions"]["decisions"] == decisions
    assert ("the observations in Assets/R.demo" in text) == (decisions == 3)


@pytest.mark.parametrize(
    ("old", "why"),
    [
        (ml_agents_model(observations=[[5]], branches=(3, 2)), "they take other observations"),
        (ml_agents_model(branches=(2, 3)), "they have other actions"),
        (b"damaged", "the old model cannot be read"),
    ],
    ids=["observations", "actions", "damaged"],
)
def test_models_that_cannot_be_compared_fail_nothing(repo, run, old, why):
    replace(repo, old, model_bytes())
    gate, found, text = run()
    assert (gate.status, found["decisions"], found["action_range"]) == (0, None, "inside")
    assert f"Their decisions were not compared: {why}." in text


def test_an_old_model_that_does_not_load_is_named(repo, run):
    replace(repo, plain_model("Unheard"), plain_model("Relu"))
    assert run()[1]["not_compared"] == "the old model cannot be run"


def test_no_range_is_claimed_for_a_model_of_no_framework(repo, run):
    replace(repo, plain_model("Tanh"), plain_model("Relu"))
    _, found, text = run()
    assert found["action_range"] is None
    assert "the outputs lie " in text
    assert "actions was not checked." in text


def test_nor_for_a_godot_model_without_its_agent(repo, run):
    replace(repo, godot_model(outputs=2), godot_model(outputs=2, seed=1))
    assert run()[1]["action_range"] is None


def test_an_added_model_has_only_its_range(repo, run):
    repo.commit()
    write_game(repo.path, 1)
    assert run()[1] == {"decisions": None, "not_compared": None, "action_range": "inside"}


def test_the_old_external_weights_come_from_the_commit(repo, run):
    with_external_weights(ml_agents_model(branches=(3, 2), seed=1), "repo/a.onnx")
    repo.commit()
    (repo.path / "weights.data").unlink()
    with_external_weights(ml_agents_model(branches=(3, 2), seed=2), "repo/a.onnx")
    (repo.path / "a.onnx").write_bytes((repo.path / "a.onnx").read_bytes() + b"\x32\x01x")
    assert any(item["share_differing"] for item in run()[1]["decisions"]["branches"])


@pytest.mark.parametrize(("shift", "expected"), [(0.1, "near"), (150, "outside")])
def test_a_godot_model_is_read_as_its_agent_reads_it(repo, run, shift, expected):
    godot_project(godot_model(outputs=2))
    Repo.create("game").commit()
    new = godot_model(outputs=2)
    save(
        changed(new, new.graph.initializer[-1].name, lambda values: values + shift),
        "game/model.onnx",
    )
    _, found, _ = run("game")
    assert (found["action_range"], found["decisions"]["knows_actions"]) == (expected, True)
