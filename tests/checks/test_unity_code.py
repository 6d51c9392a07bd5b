"""The findings that compare a Unity agent's script with its declared sizes."""

from pathlib import Path

import pytest

from inference_events import check
from sample_models.generate import ml_agents_model
from tests.checks.support import Findings
from tests.projects.test_unity_code import runner
from tests.projects.unity_project import instance, write

SCRIPT = """public class Runner : Agent {{
    public override void CollectObservations(VectorSensor sensor) {{ {} }}
    public override void OnActionReceived(ActionBuffers actions) {{
        {}
    }}
}}
"""


def adding(count):
    return f"sensor.AddObservation(new float[{count}]);"


def write_game(source, size=8, root=Path("Game")):
    sizes = f"VectorObservationSize: {size}", "m_ActionSpec:", "  BranchSizes: 0300000002000000"
    model = ml_agents_model(observations=[[size]], branches=[3, 2]).SerializeToString()
    assets = {"R.prefab": runner(sizes=sizes), "S.unity": instance(1000, "R.prefab")}
    return write(assets | {"Runner.cs": source, "A.onnx": model, "B.onnx": model}, root=root)


def checked(source, size=8):
    (result,) = check(write_game(source, size))
    assert result.is_complete
    return Findings(result.findings)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (adding(9), "adds 9 values, but Space Size is 8. The model never sees those past the"),
        (adding(1), "adds 1 value, but Space Size is 8. Unity fills the rest with zeros."),
        (f"if (!enabled) return; {adding(6)}", "adds 0 or 6 values, but Space Size is 8"),
        ("", "adds no observations, but Space Size is 8"),
    ],
)
def test_another_count_than_the_space_size_is_a_warning_at_the_function(code, words):
    (item,) = found = checked(SCRIPT.format(code, ""))
    assert found.warnings == ["observation-count"]
    assert words in item.message
    assert (Path(item.file).name, item.line) == ("Runner.cs", 2)


@pytest.mark.parametrize(
    "code", [adding(8), f"if (!enabled) return; {adding(8)}", "Plugin.Observe(sensor);"]
)
def test_a_count_that_may_be_right_says_nothing(code):
    assert checked(SCRIPT.format(code, "")) == []


def test_the_default_space_size_on_an_agent_that_adds_nothing_only_informs():
    found = checked("public class Runner : Agent { }", size=1)
    assert [(item.code, item.severity) for item in found] == [("observation-count", "info")]


def test_the_cases_past_one_branch_are_one_warning_at_the_first():
    cases = (
        "switch (actions.DiscreteActions[0]) {\ncase 2: break;\ncase 3: break;\ncase 4: break; }"
    )
    (item,) = found = checked(SCRIPT.format(adding(8), cases))
    assert (found.warnings, item.line) == (["action-unreachable"], 6)
    assert "branch 0 for 3 and 4, but a branch of size 3 gives only 0 to 2" in item.message


def test_an_index_past_the_actions_is_an_error_only_if_every_step_reads_it():
    read = "Go(actions.DiscreteActions[2]);"
    found = checked(SCRIPT.format(adding(8), read))
    assert found.errors == ["action-unreachable"]
    assert "at index 2, but the agent has 2 discrete branches. That throws" in found[0].message
    found = checked(SCRIPT.format(adding(8), f"if (enabled) {read}"))
    assert (found.errors, found.warnings) == ([], ["action-unreachable"])


def test_ingest_stores_the_finding_without_names_and_the_event_as_it_was(cli):
    exported = []
    for count in (8, 9):
        write_game(SCRIPT.format(adding(count), ""))
        cli("ingest", "Game")
        exported.append(cli("query", "select event_id from events", "--format", "json").json)
    assert exported[0] == exported[1] != []
    (row,) = cli("query", "select distinct code, message from findings", "--format", "json").json
    assert row["code"] == "observation-count"
    assert "Runner" not in row["message"]
