import csv
import io
from pathlib import Path

from sample_models.generate import ml_agents_model
from tests.checks.support import unity_project, unity_scene, write
from tests.conftest import SAMPLES


def test_json_is_a_list_of_results_and_no_database_is_made(cli):
    model = SAMPLES / "Hybrid.onnx"
    outcome = cli("check", model, "--agent", SAMPLES / "Hybrid.yaml", "--format", "json")
    assert outcome.json == [
        {
            "subject": str(model),
            "behavior": "Hybrid",
            "model": str(model),
            "verdict": "fits",
            "findings": [],
            "places": [],
            "compared": ["observations", "actions", "runtime"],
        }
    ]
    assert (outcome.err, list(Path().iterdir())) == ("", [])


def test_a_mismatch_exits_with_1_and_its_cause_also_goes_to_stderr(cli):
    agent = write("agent.yaml", "observations: [{shape: [10]}]")
    arguments = ("check", SAMPLES / "Continuous.onnx", "--agent", agent, "--format")
    outcome = cli(*arguments, "json", status=1)
    finding = outcome.json[0]["findings"][0]
    assert list(finding) == ["code", "severity", "message", "file", "line", "advice", "fingerprint"]
    assert finding["message"] in outcome.err
    row = next(csv.DictReader(io.StringIO(cli(*arguments, "csv", status=1).out)))
    assert (row["verdict"], row["code"]) == ("mismatch", "observation-shape")


def test_the_terminal_form_groups_agents_puts_errors_first_and_ends_with_a_summary(cli):
    project = unity_project(ml_agents_model(continuous=2), ml_agents="2.1.0-exp.1")
    unity_scene(project / "Assets/A.unity", count=12)
    unity_scene(project / "Assets/B.unity")
    unity_scene(project / "Assets/Z.unity", size=9, behavior="Wide")
    lines = cli("check", project, status=1).out.replace("\\", "/").splitlines()
    assert [line[:60] for line in lines] == [
        "error     observation-shape: The agent gives 9 values (9 fro",
        "          game/Assets/Z.unity:13  (Wide, Secret.onnx)",
        "",
        "mismatch  Wide, Secret.onnx: 1 agent in game/Assets/Z.unity",
        "fits      Secret, Secret.onnx: 12 agents in game/Assets/A.un",
        "",
        "info      runtime-unlisted: The operators of barracuda-2.0.0",
        "          for Wide, Secret.onnx; Secret, Secret.onnx",
        "",
        "Failed: 1 mismatch, 0 unknown, 1 fit; 1 error, 0 warnings.",
    ]


def test_strict_also_fails_on_warnings(cli):
    project = unity_project(None)
    unity_scene(project / "Assets/Main.unity")
    assert "Passed" in cli("check", project).out
    assert "Failed" in cli("check", project, "--strict", status=1).out


def test_a_behavior_picks_the_agent_from_a_scene(cli):
    project = unity_project(ml_agents_model(continuous=2))
    scene = unity_scene(project / "Assets/Main.unity", size=9)
    outcome = cli(
        "check", SAMPLES / "Continuous.onnx", "--agent", scene, "--behavior", "Secret", status=1
    )
    assert "9 values" in outcome.out


def test_a_name_cannot_control_the_terminal(cli):
    agent = write("agent.json", '{"behavior": "a\\u001b[2Jb"}')
    outcome = cli("check", SAMPLES / "Continuous.onnx", "--agent", agent)
    assert "[2Jb" in outcome.out
    assert "\x1b" not in outcome.out


def test_a_runtime_that_is_not_known_is_wrong_usage(cli):
    outcome = cli("check", SAMPLES / "Hybrid.onnx", "--runtime", "sentris-2.1.0", status=2)
    assert "sentis" in outcome.err


def test_a_file_that_is_no_model_exits_with_1_and_says_why(cli):
    assert "empty" in cli("check", write("model.onnx", ""), status=1).out
    assert "absent.onnx" in cli("check", "absent.onnx", status=1).err


def test_a_project_that_uses_no_model_passes_and_says_so(cli):
    assert "Nothing to check" in cli("check", unity_project(None)).out
