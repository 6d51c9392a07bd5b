"""Changes to a Unity game whose scripts are there."""

import shutil
from pathlib import Path

import pytest

from sample_models.generate import ml_agents_model
from tests.conftest import SAMPLES
from tests.gate.support import QUIET, Gate, delete, edit, move, retrain
from tests.projects.unity_project import (
    BEHAVIOR,
    RAYS,
    ROOT,
    agent,
    component,
    guid,
    instance,
    reference,
    write,
)

RUNNER = """public class Runner : Agent {
    public override void CollectObservations(VectorSensor sensor) {
        sensor.AddObservation(Speed); // Scaled.
        sensor.AddObservation(transform.position);
        sensor.AddObservation(transform.rotation);
    }
    float Speed => body.velocity.x / 10f;
    public override void OnActionReceived(ActionBuffers actions) { AddReward(1f); }
}
"""
PREFAB, SCRIPT, SCENE = (f"repo/Assets/{name}" for name in ("R.prefab", "Runner.cs", "S.unity"))
EYES = 104


def model():
    return ml_agents_model(observations=[[9], [8]], branches=[3, 2]).SerializeToString()


def place(*overrides):
    return instance(1000, "R.prefab") + instance(2000, "R.prefab", *overrides)


@pytest.fixture
def game(repo):
    eyes = "m_SensorName: Eyes", "m_RaysPerDirection: 0", "m_DetectableTags:"
    eyes += tuple(f"- tag{index}" for index in range(7))
    prefab = agent() + component(103, ROOT, guid("Runner.cs")) + component(EYES, ROOT, RAYS, *eyes)
    assets = {"R.prefab": prefab, "Runner.cs": RUNNER, "S.unity": place(), "A.onnx": model()}
    write(assets | {"B.onnx": (SAMPLES / "Continuous.onnx").read_bytes()}, root=repo.path)
    repo.commit()
    return repo


@pytest.fixture
def gate(game, cli):
    return lambda *options, path="repo": Gate(cli, path, *options)


def test_the_game_fits(gate):
    (result,) = gate().results
    assert (result["verdict"], result["compared"][:2]) == ("fits", ["observations", "actions"])


@pytest.mark.parametrize(
    ("old", "new", "warnings"),
    [
        ("// Scaled.", "/* Between 0\n and 1. */", set()),
        (r"\) \{\n", ")\n{\n\n", set()),
        (r"\n", "\r\n", set()),
        ("sensor.AddObservation.tr", "#region Place\n#endregion\n\\g<0>", set()),
        (r"AddReward\(1f", "AddReward(2f", set()),
        ("position", "localPosition", {"observation-changed"}),
        ("/ 10f", "/ 20f", {"observation-changed"}),
        (r"\(Speed\)", "(0)", {"observation-changed"}),
    ],
)
def test_only_the_code_behind_the_observations_is_a_warning(gate, old, new, warnings):
    edit(SCRIPT, old, new, 0)
    assert gate().alarms == (0, set(), warnings)


def test_a_script_may_move_and_be_renamed(gate):
    edit(SCRIPT, "class Runner", "class Racer")
    move(SCRIPT, "repo/Assets/Code/Racer.cs")
    assert gate().alarms == QUIET


def test_a_tag_that_is_replaced_where_it_stands_may_only_be_renamed(gate):
    edit(PREFAB, "tag3", "Wall")
    assert gate().alarms == (0, set(), {"observation-changed"})
    assert "Wall in place of tag3" in gate().message("observation-changed")


MIRRORED = [(EYES, f"m_DetectableTags.Array.data[{i}]", f"tag{1 - i}") for i in (0, 1)]


def test_one_instance_that_changes_is_stopped_but_a_second_team_is_not(gate):
    header = Path(SCENE).read_text().partition("---")[0]
    Path(SCENE).write_text(header + place(*MIRRORED))
    assert gate().codes("error") == {"agent-changed"}
    assert [Path(item["file"]).name for item in gate().findings] == ["S.unity"]
    Path(SCENE).write_text(header + place() + instance(3000, "R.prefab", *MIRRORED))
    assert gate().alarms == (0, set(), {"agent-changed"})


def test_one_instance_that_loses_its_model_is_stopped_but_a_new_one_without_is_not(gate):
    header = Path(SCENE).read_text().partition("---")[0]
    without = instance(3000, "R.prefab", (BEHAVIOR, "m_Model", "none"))
    without = without.replace(
        f"fileID: 11400000, guid: {guid('none')},\n        type: 3", "fileID: 0"
    )
    Path(SCENE).write_text(header + instance(1000, "R.prefab") + without)
    assert "no longer assigned" in gate().message("model-missing")
    Path(SCENE).write_text(header + place() + without)
    assert gate().alarms == QUIET


def test_a_prefab_that_moves_and_changes_is_still_known(gate):
    edit(PREFAB, "tag0\n  - tag1", "tag1\n  - tag0")
    move(PREFAB, "repo/Assets/Other/Racer.prefab")
    delete(SCENE)
    assert gate().codes("error") == {"agent-changed"}


def test_a_new_agent_whose_model_was_not_committed_is_stopped(gate):
    write(
        {"Resources/N.prefab": agent(name="New", model="Forgotten.onnx"), "A.onnx": model()},
        root=Path("repo"),
    )
    assert gate().codes("error") == {"model-missing"}


def test_a_fault_that_gets_worse_is_new(game, gate):
    delete("repo/Assets/A.onnx")
    game.commit()
    assert gate().alarms == QUIET
    edit(PREFAB, "  m_BehaviorName", "  m_BehaviorType: 2\n\\g<0>")
    assert gate().codes("error") == {"model-missing"}


def test_an_old_mismatch_stays_old_under_new_names(game, gate):
    edit(PREFAB, "RaysPerDirection: 0", "RaysPerDirection: 1")
    game.commit()
    edit(PREFAB, "Eyes", "Front")
    edit(PREFAB, "Name: Runner", "Name: Racer")
    move("repo/Assets/A.onnx", "repo/Assets/Models/Racer.onnx")
    move(PREFAB, "repo/Assets/Racer.prefab")
    assert gate().alarms == QUIET
    assert gate().results[0]["verdict"] == "mismatch"


def test_another_behaviors_model_of_equal_sizes_is_a_warning(game, gate):
    Path("repo/Assets/B.onnx").write_bytes(model())
    retrain("repo/Assets/B.onnx")
    other = Path(PREFAB).read_text().replace(guid("A.onnx"), guid("B.onnx"))
    Path("repo/Assets/Other.prefab").write_text(other.replace("Name: Runner", "Name: Chaser"))
    game.commit()
    shutil.copyfile("repo/Assets/B.onnx", "repo/Assets/A.onnx")
    assert gate().alarms == (0, set(), {"model-changed"})
    assert "now has the model of Chaser" in gate().message("model-changed")


def test_a_sensor_of_unknown_size_is_judged_by_its_settings(game, gate):
    write(
        {
            "RadarSensorComponent.cs": "class RadarSensorComponent : SensorComponent {}",
            "A.onnx": model(),
        },
        root=Path("repo"),
    )
    radar = component(105, ROOT, guid("RadarSensorComponent.cs"), "numBeams: 4", "gizmoSize: 1")
    edit(PREFAB, r"\Z", radar)
    assert "RadarSensorComponent was added" in gate().message("agent-changed")
    game.commit()
    edit(PREFAB, "gizmoSize: 1", "gizmoSize: 2")
    assert gate().alarms == QUIET
    edit(PREFAB, "numBeams: 4", "numBeams: 5")
    assert gate().codes("error") == {"agent-changed"}


def test_an_upgrade_that_gives_the_device_another_meaning_is_stopped(game, gate):
    edit("repo/Packages/manifest.json", "3.0.0", "2.0.1")
    edit(PREFAB, "  m_BehaviorName", "  m_InferenceDevice: 3\n\\g<0>")
    game.commit()
    edit("repo/Packages/manifest.json", "2.0.1", "3.0.0")
    assert gate().codes("error") == {"device-changed"}
    edit(PREFAB, "Device: 3", "Device: 2")
    assert gate().alarms == QUIET


def test_a_scene_or_a_behavior_can_be_gated_alone(gate):
    edit(PREFAB, "tag0\n  - tag1", "tag1\n  - tag0")
    assert gate(path=SCENE).codes("error") == {"agent-changed"}
    assert gate("--behavior", "Runner").codes("error") == {"agent-changed"}


def test_a_run_is_old_too(gate):
    (result,) = gate("--run").results
    assert (result["findings"], [item["code"] for item in result["old_findings"]]) == (
        [],
        ["run-time"],
    )


def test_a_script_that_loses_its_guid_is_named(gate):
    edit(f"{SCRIPT}.meta", "guid: ....", "guid: 0000")
    assert gate().codes("error") == {"agent-missing"}
    assert "Runner.cs" in gate().message("agent-missing")


def test_a_model_that_another_script_loads_by_name_is_guarded(game, gate):
    loader = 'class Menu { object Hard() => Resources.Load("Hard"); }'
    write({"Menu.cs": loader, "Resources/Hard.onnx": model(), "A.onnx": model()}, root=game.path)
    retrain(hard := "repo/Assets/Resources/Hard.onnx")
    game.commit()
    retrain(hard)
    assert (gate().alarms, gate().changes) == (QUIET, {("Runner", "retrained")})
    shutil.copyfile(SAMPLES / "Continuous.onnx", hard)
    assert "observation-shape" in gate().codes("error")
    delete(hard)
    assert "Hard.onnx" in gate().message("model-missing")
    game.git("checkout", ".")
    edit(PREFAB, "tag0\n  - tag1", "tag1\n  - tag0")
    retrain("repo/Assets/A.onnx")
    assert gate().codes("error") == {"agent-changed"}
    retrain(hard)
    assert gate().alarms == QUIET


def test_a_field_that_a_script_sets_its_model_from_may_not_be_emptied(game, gate):
    edit(
        SCRIPT,
        "    float Speed",
        'public NNModel hard;\nvoid Go() { SetModel("Hard", hard); }\n\\g<0>',
    )
    edit(PREFAB, f"{guid('Runner.cs')}, type: 3}}\n", f"\\g<0>  hard: {reference('B.onnx')}\n")
    Path("repo/Assets/B.onnx").write_bytes(model())
    retrain("repo/Assets/B.onnx")
    game.commit()
    edit(PREFAB, r"hard: \{[^}]*\}", "hard: {fileID: 0}")
    assert "no longer assigned: Assets/B.onnx" in gate().message("model-missing")
    edit(SCRIPT, "void Go.*", "")
    assert gate().alarms == QUIET


def test_a_saved_value_that_the_observations_read_is_a_warning(game, gate):
    edit(SCRIPT, "/ 10f;", "/ top;\npublic float top;\npublic int lives;")
    edit(PREFAB, f"{guid('Runner.cs')}, type: 3}}\n", "\\g<0>  top: 10\n  lives: 3\n")
    game.commit()
    edit(PREFAB, "lives: 3", "lives: 4")
    assert gate().alarms == QUIET
    edit(PREFAB, "top: 10", "top: 12.5")
    assert "top of the agent went from 10 to 12.5" in gate().message("observation-changed")
