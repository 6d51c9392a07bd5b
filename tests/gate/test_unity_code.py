"""Edits of what a Unity agent's script adds and reads."""

import pytest

from tests.checks.test_unity_code import SCRIPT, adding, write_game
from tests.gate.support import QUIET, Gate, retrain

COUNT, CHANGED, UNREACHABLE = "observation-count", "observation-changed", "action-unreachable"
UNKNOWN = "Plugin.Observe(sensor);"


@pytest.fixture
def change(repo, cli):
    def run(old, new, *, size=8, is_retrained=False):
        write_game(old, size, repo.path)
        repo.commit()
        (repo.path / "Assets" / "Runner.cs").write_text(new)
        if is_retrained:
            retrain(repo.path / "Assets" / "A.onnx")
        return Gate(cli, "repo")

    return run


def collecting(code):
    return SCRIPT.format(adding(code) if isinstance(code, int) else code, "")


@pytest.mark.parametrize(
    ("old", "new", "alarms"),
    [
        (8, 9, (1, {COUNT}, set())),
        (8, 5, (1, {COUNT}, set())),
        (9, 10, (1, {COUNT}, set())),
        (9, 8, (0, set(), {CHANGED})),
        (8, UNKNOWN, (0, set(), {CHANGED})),
        (UNKNOWN, 9, (0, set(), {COUNT})),
        (9, adding(4) + adding(5), (0, set(), {CHANGED})),
        (9, f"if (!enabled) return; {adding(9)}", (0, set(), {COUNT})),
    ],
)
def test_a_count_that_goes_wrong_under_the_same_model_is_stopped(change, old, new, alarms):
    assert change(collecting(old), collecting(new)).alarms == alarms


def test_the_error_has_both_counts(change):
    message = change(collecting(8), collecting(9)).message(COUNT)
    assert "adds 9 values where it added 8 values, but Space Size is 8" in message


def test_losing_the_only_value_is_stopped_although_a_plain_check_only_informs(change):
    gate = change(collecting(1), "class Runner : Agent { }", size=1)
    assert gate.alarms == (1, {COUNT}, set())


def test_a_model_that_was_trained_with_the_wrong_count_only_warns(change):
    assert change(collecting(8), collecting(9), is_retrained=True).alarms == (0, set(), {COUNT})


def test_a_fault_stays_old_when_its_line_moves_or_the_model_is_retrained(change):
    source = SCRIPT.format(adding(9), "if (actions.DiscreteActions[0] == 3) Go();")
    gate = change(source, f"// Runs.\n{source}", is_retrained=True)
    assert gate.alarms == QUIET
    assert {item["code"] for item in gate.results[0]["old_findings"]} == {COUNT, UNREACHABLE}


@pytest.mark.parametrize(
    ("added", "alarms"),
    [
        ("if (actions.DiscreteActions[1] == 2) Go();", (0, set(), {UNREACHABLE})),
        ("Go(actions.DiscreteActions[2]);", (1, {UNREACHABLE}, set())),
    ],
)
def test_an_old_unreachable_action_hides_no_new_one(change, added, alarms):
    old = "if (actions.DiscreteActions[0] == 3) Go();"
    gate = change(SCRIPT.format(adding(8), old), SCRIPT.format(adding(8), old + added))
    assert (gate.alarms, len(gate.findings)) == (alarms, 1)
