"""Changes to a Godot game whose scripts are there."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from tests.checks.support import model_of
from tests.gate.support import QUIET, Gate, delete, edit, retrain
from tests.projects.godot_project import node, scene, sync, write

RAYS = "addons/godot_rl_agents/sensors/sensors_2d/RaycastSensor2D.gd"
SENSOR = """class_name RaycastSensor2D
@export var n_rays := 16
@export var ray_length := 200
func get_observation():
\tvar values = []
\tvalues.resize(n_rays)
\treturn values
"""
BRAIN = """extends AIController3D
@export var sensors: Array[Node]
@export var n_stacked_frames := 1

func get_obs():
\tvar obs = [speed(), 0.5]  # Scaled.
\tfor sensor in sensors:
\t\tobs.append_array(sensor.get_observation())
\tUNKNOWN
\treturn {"obs": obs}

func speed():
\treturn 1.0 / 10

func get_reward():
\treturn 1

func get_action_space():
\treturn {
\t\t"move": {"size": 1, "action_type": "continuous"},
\t\t"turn": {"size": 1, "action_type": "continuous"},
\t}
"""
PER_ENEMY = 'for enemy in get_tree().get_nodes_in_group("enemy"): obs.append(n_stacked_frames)'
BRAIN_FILE, ROBOT, MAIN = (f"repo/{name}" for name in ("brain.gd", "robot.tscn", "main.tscn"))


def model(width=10, weight=1):
    nodes = [
        helper.make_node("MatMul", ["obs", "w"], ["output"]),
        helper.make_node("Identity", ["state_ins"], ["state_outs"]),
    ]
    inputs = {"obs": ["batch", width], "state_ins": ["batch"]}
    outputs = {"output": ["batch", 2], "state_outs": ["batch"]}
    weights = {"w": np.full((width, 2), weight, np.float32)}
    return model_of(nodes, inputs, outputs, weights).SerializeToString()


def rays(name):
    return node(f'name="{name}" type="Node2D" parent="."', script=f"<{RAYS}>", n_rays=4)


def level(mode):
    robot = node('name="Robot" parent="." instance=<robot.tscn>')
    return scene(robot, sync(control_mode=mode, onnx_model_path='"res://onnx/a.onnx"'))


@pytest.fixture(params=["known", "unknown"])
def length(request):
    return request.param


@pytest.fixture
def game(repo, length):
    links = '[NodePath("../Left"), NodePath("../Right")]'
    brain = node('name="Brain" type="Node3D" parent="."', script="<brain.gd>", sensors=links)
    files = {
        RAYS: SENSOR,
        "brain.gd": BRAIN.replace("UNKNOWN", "pass" if length == "known" else PER_ENEMY),
        "robot.tscn": scene(rays("Left"), rays("Right"), brain),
        "main.tscn": level(2),
        "onnx/a.onnx": model(),
        "onnx/b.onnx": None,
    }
    write(files, repo.path)
    repo.commit()
    return repo


@pytest.fixture
def gate(game, cli):
    return lambda *options: Gate(cli, "repo", *options)


def test_the_game_passes_and_its_length_is_as_named(gate, length):
    (result,) = gate().results
    assert ("observations" in result["compared"]) == (length == "known")
    assert gate().alarms == QUIET


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        (ROBOT, "n_rays = 4", "n_rays = 5", "n_rays of Left went from 4 to 5"),
        (ROBOT, r"(?s)= 4(.*)= 4", r"= 3\1= 5", "n_rays of Right went from 4 to 5"),
        (ROBOT, r'Left"\), (.*)Right"', r'Right"), \1Left"', "Right"),
        (ROBOT, r', NodePath\("../Right"\)', "", "ensors"),
        (BRAIN_FILE, r'(?s)"move"(.*)"turn"', r'"turn"\1"move"', "turn now comes before the"),
        (BRAIN_FILE, "func get_obs", "func observe", "get_obs() is gone"),
    ],
)
def test_another_size_or_order_is_an_error(gate, path, old, new, said):
    edit(path, old, new)
    assert gate().status == 1
    assert "agent-changed" in gate().codes("error")
    assert said in gate().message("agent-changed")


@pytest.mark.parametrize(
    ("old", "new", "function"),
    [
        (r"speed\(\), 0.5", "0.5, speed()", "get_obs"),
        ("1.0 / 10", "1.0 / 20", "speed"),
        ("\treturn 1.0", "\tif true:\n\t\treturn 1.0", "speed"),
    ],
)
def test_edited_observations_are_a_warning_at_their_function(gate, old, new, function):
    edit(BRAIN_FILE, old, new)
    assert gate().alarms == (0, set(), {"observation-changed"})
    (finding,) = [item for item in gate().findings if item["severity"] == "warning"]
    lines = Path(finding["file"]).read_text().splitlines()
    assert lines[finding["line"] - 1] == f"func {function}():"
    assert gate("--strict").status == 1
    retrain("repo/onnx/a.onnx")
    assert gate().alarms == QUIET


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# Scaled.", "# Between 0 and 1.\n# Really.\n"),
        (r"\[speed\(\), 0.5\]", "[\n\t\tspeed( ),  # Ours.\n\t\t(0.5),\n\t]"),
        ("\t", "    "),
        ("\n", "\r\n"),
        (r"\A", "\ufeff# The robot.\n\n"),
        (r"func get_obs\(\)", "func get_obs() -> Dictionary"),
        ("return 1\n", "return 2\n"),
        ('"turn"', '"yaw"'),
    ],
)
def test_comments_spacing_and_other_code_are_nothing(gate, old, new):
    edit(BRAIN_FILE, old, new, 0)
    assert gate().alarms == QUIET


def test_a_text_or_an_indent_is_more_than_spacing(game, gate):
    edit(BRAIN_FILE, '\treturn {"obs', '\t\tprint("a b")\n\treturn {"obs')
    edit(BRAIN_FILE, r"\t(pass|for enemy.*)\n\t\tprint(.*)", r"\t\tprint\2\n\t\1")
    game.commit()
    for old, new in (("a b", "a  b"), ("\t\tprint", "\tprint")):
        edit(BRAIN_FILE, old, new)
        assert gate().codes("warning") == {"observation-changed"}
        game.git("checkout", ".")


def test_a_sensor_that_nothing_reads_may_change_only_where_that_is_known(game, gate, length):
    Path(ROBOT).write_text(
        Path(ROBOT).read_text() + rays("Spare").replace(f"<{RAYS}>", 'ExtResource("0_x")')
    )
    assert gate().status == (length == "unknown")


def test_a_count_on_the_controller_matters_if_the_observations_use_it(gate, length):
    edit(ROBOT, r"\Z", "n_stacked_frames = 3\n")
    assert gate().status == (length == "unknown")


def test_a_default_in_the_sensors_script_counts(game, gate):
    edit(ROBOT, "n_rays = 4\n", "", 0)
    edit(f"repo/{RAYS}", ":= 16", ":= 4")
    assert gate().alarms == QUIET
    edit(f"repo/{RAYS}", ":= 4", ":= 6")
    assert "n_rays of Left went from 4 to 6" in gate().message("agent-changed")


def test_keys_of_unknown_size_keep_their_order(game, gate):
    edit(BRAIN_FILE, '"size": 1', '"size": get_child_count()', 0)
    game.commit()
    edit(BRAIN_FILE, r'(?s)"move"(.*)"turn"', r'"turn"\1"move"')
    assert gate().codes("error") == {"agent-changed"}


def test_a_model_of_other_sizes_is_stopped_unless_the_agent_came_with_it(gate):
    Path("repo/onnx/a.onnx").write_bytes(model(11))
    assert gate().status == 1
    assert gate().changes == {("shared_policy", "another-network")}
    edit(ROBOT, "n_rays = 4", "n_rays = 5")
    assert gate().alarms == QUIET


@pytest.mark.parametrize("length", ["known"])
def test_a_change_that_mends_a_mismatch_passes(game, gate):
    edit(ROBOT, "n_rays = 4", "n_rays = 5")
    game.commit()
    assert gate().alarms == QUIET
    edit(ROBOT, "n_rays = 5", "n_rays = 6")
    assert gate().status == 1
    edit(ROBOT, "n_rays = 6", "n_rays = 4")
    assert gate().alarms == QUIET


def test_a_training_scene_may_differ_while_another_runs_the_model(game, gate):
    Path("repo/train.tscn").write_text(level(1))
    game.commit()
    edit("repo/train.tscn", r"\Z", '\n[node name="Left" parent="Robot"]\nn_rays = 9\n')
    assert gate().status == 0
    shutil.move("repo/onnx/a.onnx", "repo/onnx/c.onnx")
    edit(MAIN, "a.onnx", "c.onnx")
    assert gate().status == 0


def test_a_model_that_a_script_sets_is_guarded(game, gate):
    Path("repo/onnx/hard.onnx").write_bytes(model())
    retrain("repo/onnx/hard.onnx")
    edit(BRAIN_FILE, r"\Z", '\nfunc harder():\n\tonnx_model_path = "res://onnx/hard.onnx"\n')
    assert gate().alarms == QUIET
    game.commit()
    Path("repo/onnx/hard.onnx").write_bytes(model(7))
    assert gate().status == 1
    delete("repo/onnx/hard.onnx")
    assert gate().codes("error") == {"model-missing"}


def test_a_model_that_a_script_only_names_is_missed_once_it_is_gone(game, gate):
    Path("repo/onnx/boss.onnx").write_bytes(model(3))
    Path("repo/menu.gd").write_text('extends Node\nvar models = ["boss.onnx"]\n')
    game.commit()
    shutil.move("repo/onnx/boss.onnx", "repo/boss.onnx")
    assert gate().alarms == QUIET
    delete("repo/boss.onnx")
    (finding,) = gate().findings
    assert (finding["code"], Path(finding["file"]).name, finding["line"]) == (
        "model-missing",
        "menu.gd",
        2,
    )
    edit("repo/menu.gd", "var models", "# var models")
    assert gate().alarms == QUIET


def test_an_old_checkpoint_may_stay_beside_a_new_one_that_no_scene_names(game, gate):
    edit(MAIN, "onnx_model_path.*", "")
    Path("repo/menu.gd").write_text("func pick(sync, path):\n\tsync.onnx_model_path = path\n")
    game.commit()
    edit(ROBOT, "n_rays = 4", "n_rays = 5")
    assert gate().status == 1
    Path("repo/onnx/new.onnx").write_bytes(model(11))
    assert gate().status == 0


def test_the_scenes_order_counts_beside_an_edit_of_the_code(gate):
    edit(ROBOT, r'Left"\), (.*)Right"', r'Right"), \1Left"')
    edit(BRAIN_FILE, r"\bsensor\b", "eye", 0)
    assert gate().codes("error") == {"agent-changed"}


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [("brain.gd", "TOP = 10", "TOP = 20"), ("car.gd", "0.1", "0.2"), ("car.gd", "= 7", "= 8")],
)
def test_constants_and_other_scripts_behind_the_observations_count(game, gate, path, old, new):
    Path("repo/car.gd").write_text("extends Node\nvar gears = 7\nfunc grip():\n\treturn 0.1\n")
    edit(BRAIN_FILE, "1.0 / 10", "car.grip() * car.gears / TOP\nconst TOP = 10\nvar car")
    game.commit()
    edit(f"repo/{path}", old, new)
    assert gate().alarms == (0, set(), {"observation-changed"})


def test_each_edit_has_a_fingerprint_of_its_own(gate):
    marks = set()
    for number in (20, 30):
        edit(BRAIN_FILE, r"1.0 / \d+", f"1.0 / {number}")
        marks |= {item["fingerprint"] for item in gate().findings}
    assert len(marks) == 2


def test_a_wrong_model_is_stopped_beside_edits_that_cannot_explain_it(gate):
    Path("repo/onnx/a.onnx").write_bytes(model(3))
    Path("repo/menu.gd").write_text("extends Node\n")
    edit(ROBOT, "n_rays = 4", "n_rays = 4\nray_length = 50")
    assert gate().status == 1


@pytest.mark.parametrize("length", ["unknown"])
def test_a_sensor_that_no_script_can_reach_may_come_and_go(game, gate):
    edit(BRAIN_FILE, r'get_tree\(\).get_nodes_in_group\("enemy"\)', "World.enemies")
    game.commit()
    edit(ROBOT, r"\Z", rays("Spare").replace(f"<{RAYS}>", 'ExtResource("0_x")'))
    assert gate().alarms == QUIET
    edit(ROBOT, "n_rays = 4", "n_rays = 5")
    assert gate().codes("error") == {"agent-changed"}
    retrain("repo/onnx/a.onnx")
    assert gate().alarms == (0, set(), {"model-changed"})


def test_a_script_that_is_gone_is_named(gate):
    delete(BRAIN_FILE)
    assert gate().status == 1
    assert "brain.gd" in gate().message("agent-missing")


def test_a_controller_that_is_written_in_the_addons_file_is_guarded(game, gate, length):
    path = "repo/addons/godot_rl_agents/controller/ai_controller_3d.gd"
    Path(path).write_text(Path(BRAIN_FILE).read_text().replace("AIController3D", "Node3D"))
    edit(ROBOT, "res://brain.gd", path.replace("repo/", "res://"))
    delete(BRAIN_FILE)
    game.commit()
    assert gate().alarms == QUIET
    edit(path, "1.0 / 10", "1.0 / 20")
    assert gate().alarms == (0, set(), {"observation-changed"})
    edit(path, r"speed\(\), 0.5", "speed()")
    assert ("observation-shape" in gate().alarms[1]) == (length == "known")
