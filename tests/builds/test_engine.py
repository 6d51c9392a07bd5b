"""`check --engine`, with the real Godot wherever a scene has to run."""

import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

from inference_events import check
from inference_events.projects.godot.headless import scenes
from tests.builds.support import BRAIN, findings, godot_game, level, settings
from tests.checks.support import Findings
from tests.conftest import ROOT
from tests.gate.support import Gate, edit
from tests.gate.test_godot import model
from tests.projects.godot_project import SYNC, controller, node, scene, sync

CONTROLLER = "addons/godot_rl_agents/controller/ai_controller_3d.gd"
# They do what the addon does where it matters here.
ADDON = {
    SYNC: """extends Node
enum ControlModes { HUMAN, TRAINING, ONNX_INFERENCE }
@export var control_mode := ControlModes.TRAINING
@export var onnx_model_path := ""
var action_means_only
func _ready():
\tawait get_parent().ready
\tget_tree().paused = true
\t_initialize()
\tawait get_tree().create_timer(1.0).timeout
\tget_tree().paused = false
func _initialize() -> void:
\t# Whatever the mode.
\tconnect_to_server()
\tget_tree().get_nodes_in_group("AGENT")
func connect_to_server():
\tStreamPeerTCP.new().connect_to_host("127.0.0.1", int(OS.get_environment("TRAINER")))
""",
    CONTROLLER: """extends Node3D
class_name AIController3D
@export var control_mode := 0
@export var onnx_model_path := ""
@export var policy_name := "shared_policy"
var onnx_model: ONNXModel
var heuristic := "human"
func _ready():
\tadd_to_group("AGENT")
""",
    "addons/godot_rl_agents/onnx/wrapper/ONNX_wrapper.gd": """extends Resource
class_name ONNXModel
var inferencer = preload("res://addons/godot_rl_agents/onnx/csharp/ONNXInference.cs")
""",
}
# One value for each node in a group, which no reading can count.
PER_ENEMY = BRAIN.replace("(eyes)", '(get_tree().get_nodes_in_group("enemy").size())')
PER_ENEMY = PER_ENEMY.replace('{"move": {"size": 2,', '{"move": {"size": int(str(2)),')


def enemies(count):
    return [node(f'name="E{i}" type="Node" parent="." groups=["enemy"]') for i in range(count)]


def scripted(name, code):
    """A node with that script, and the script's file."""
    holder = node(f'name="{name}" type="Node" parent="."', script=f"<{name}.gd>")
    return holder, {f"{name}.gd": f"extends Node\n{code}\n"}


def game_of(levels, files=(), root="Game"):
    """A menu that can load each of the levels, which are named after their behaviors."""
    named = {
        f"levels/{name}.tscn": text.replace("eyes =", f'policy_name = "{name}"\neyes =')
        for name, text in levels.items()
    }
    menu = scene(node('name="Menu" type="Node" parent="."', levels='"res://levels/"'))
    return godot_game(
        ADDON | {"brain.gd": PER_ENEMY, "main.tscn": menu} | named | dict(files), root
    )


def by_behavior(path, godot_program):
    return {result.behavior: result for result in check(path, engine=godot_program)}


def test_running_agents_give_the_sizes_and_paths_that_reading_cannot(godot_program):
    late, late_script = scripted(
        "late",
        "func _ready():\n\tawait get_tree().create_timer(5.0).timeout\n"
        '\tfor i in 2:\n\t\tvar bot = load("res://brain.gd").new()\n'
        '\t\tbot.policy_name = "spawned"\n\t\tadd_child(bot)',
    )
    team, team_script = scripted(
        "team",
        'func _ready():\n\t$"../Brain".onnx_model_path = "res://bots/%s.onnx" % str(name).left(1)',
    )
    own, own_script = scripted(
        "own",
        'func _ready():\n\t$"../Brain".onnx_model = ONNXModel.new("bots/%s.onnx" % str(name)[0])',
    )
    fewer, fewer_script = scripted(
        "fewer",
        'func _ready():\n\tawait get_tree().create_timer(2.0).timeout\n\t$"../E0".queue_free()',
    )
    player, player_script = scripted(
        "player", 'func _ready():\n\t$"../Human".remove_from_group("AGENT")'
    )
    editor, editor_script = scripted(
        "editor",
        'func _ready():\n\tEngine.time_scale = 0\n\tif OS.has_feature("editor"):\n'
        '\t\t$"../Sync".control_mode = 1',
    )
    odd = '[Vector2.ONE, null, [1, 2], 0] if heuristic == "model" else obs}'
    scripts = late_script | team_script | own_script | fewer_script | player_script | editor_script
    scripts["odd.gd"] = PER_ENEMY.replace("obs}", odd)
    art = node('name="Art" type="Sprite2D" parent="."', texture="<not_pulled.png>")
    levels = {
        "fit": level(*enemies(3), art, controller("Human"), player),
        "wide": level(*enemies(4)),
        "late": scene(late, sync(control_mode=2, onnx_model_path='"onnx/a.onnx"'), *enemies(3)),
        "team": level(team, *enemies(5)),
        "own": level(own, *enemies(6), mode=0),
        "varying": level(fewer, *enemies(4)),
        "editor": level(editor, *enemies(4)),
        "odd": level(*enemies(3)).replace("brain.gd", "odd.gd"),
    }
    models = {"bots/t.onnx": model(5), "bots/o.onnx": model(6)}
    game = game_of(levels, scripts | models)
    assert not any(result.is_complete for result in check(game))
    found = by_behavior(game, godot_program)
    assert {name: (r.verdict, Path(r.model).name, r.is_complete) for name, r in found.items()} == {
        "fit": ("fits", "a.onnx", True),
        "wide": ("mismatch", "a.onnx", True),
        "spawned": ("fits", "a.onnx", True),
        "team": ("fits", "t.onnx", True),
        "own": ("fits", "o.onnx", True),
        "varying": ("fits", "a.onnx", True),
        "editor": ("mismatch", "a.onnx", True),
        "odd": ("mismatch", "a.onnx", True),
    }
    assert found["spawned"].places[0].agent_count == 2
    assert "gives 4 values" in Findings(found["wide"].findings).message("observation-shape")
    assert "was also 4 for obs" in found["varying"].failures(strict=True)[0].message


def test_a_scene_that_does_not_answer_is_not_compared_and_fails(godot_program, monkeypatch):
    monkeypatch.setattr(scenes, "SCENE_SECONDS", 15)
    causes = {
        "crash": ("OS.kill(OS.get_process_id())", "Godot ended with status"),
        "quit": ("get_tree().quit()", "Godot ended with status 0"),
        "hang": ("while true: OS.delay_msec(50)", "did not answer within 15 seconds"),
        "empty": ('$"../Brain".queue_free()', "the scene had no agent"),
        "loner": ('$"../Brain".remove_from_group("AGENT")', "no controller was in the group"),
        "text": ('$"../Brain".is_text = true', "gave no array for a key that the model reads"),
        "faulty": ('$"../Brain".is_faulty = true', "get_obs() failed with Invalid call"),
        "half": ('get("x").y()\n\t$"../Brain".set("ey" + "es", 3)', "at res://half.gd:3"),
    }
    levels, files = {}, {}
    for name, (code, _) in causes.items():
        holder, script = scripted(name, f"func _ready():\n\t{code}")
        levels[name], files = level(holder), files | script
    brain = BRAIN.replace("\tobs.fill", "\tif is_faulty: fail()\n\tobs.fill")
    brain = brain.replace("obs}", '"ff00" if is_text else obs}') + "var is_text := false\n"
    brain += 'var is_faulty := false\nfunc fail():\n\tget("x").y()\n'
    files["brain.gd"] = brain.replace("(eyes)", '(get("ey" + "es"))')
    levels["half"] = levels["half"].replace("eyes = 3", "eyes = 1")
    score = node('name="Score" type="Node" parent="."', script="<Score.cs>")
    levels["sharp"], causes["sharp"] = level(score, eyes=2), ("", "Score.cs needs Godot's .NET")
    found = by_behavior(game_of(levels, files | {"Score.cs": ""}), godot_program)
    for name, (_, cause) in causes.items():
        result = found[name]
        assert (result.verdict, result.compared) == ("unknown", ("runtime",)), name
        assert [item.code for item in result.failures()] == ["engine-failed"]
        assert cause in result.failures()[0].message


def test_nothing_outside_the_copy_is_touched_or_called(godot_program, repo, monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        monkeypatch.setenv("TRAINER", str(port))
        monkeypatch.setenv("DEPLOY_TOKEN", "secret")
        busy, script = scripted(
            "busy",
            'func _ready():\n\tfor place in ["res://", "user://"]:\n'
            '\t\tFileAccess.open(place + "save.txt", FileAccess.WRITE).store_string("x")\n'
            '\t$"../Sync".connect_to_server()\n'
            f'\tInferenceEvents.start("http://127.0.0.1:{port}")\n'
            '\tInferenceEvents.report("Bot", "res://onnx/a.onnx")\n'
            '\tif not OS.has_environment("DEPLOY_TOKEN") and not InferenceEvents.is_on():\n'
            '\t\tadd_to_group("enemy")',
        )
        sender = "config/disable_project_settings_override=true\n"
        sender += '[autoload]\nInferenceEvents="*res://addons/inference_events/sender.gd"\n'
        script["project.godot"] = settings(more=sender)
        calling = f"\tStreamPeerTCP.new().connect_to_host('127.0.0.1', {port})\n"
        built_in = (
            '[sub_resource type="GDScript" id="s"]\nscript/source = "extends Node\nfunc _ready():\n'
            f"{calling}\tadd_to_group('enemy')\n\"\n"
        )
        caller = node('name="Caller" type="Node" parent="."', script='SubResource("s")')
        text = level(busy, caller, *enemies(1)).replace("\n[node", f"\n{built_in}\n[node", 1)
        game = game_of({"busy": text}, script, "repo")
        shutil.copytree(ROOT / "senders/godot/addons", game / "addons", dirs_exist_ok=True)
        before = repo.snapshot()
        result = by_behavior(game, godot_program)["busy"]
        assert (result.failures(), result.verdict) == ([], "fits")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert repo.snapshot() == before
    assert not (tmp_path / "home").exists()


def test_a_sync_in_an_autoload_is_asked_with_the_main_scene(godot_program):
    files = {
        "project.godot": settings(more='[autoload]\nAI="*res://ai.tscn"\n'),
        "main.tscn": scene(controller(), *enemies(3)),
        "ai.tscn": scene(sync(control_mode=2, onnx_model_path='"res://onnx/a.onnx"')),
    }
    (result,) = check(game_of({}, files), engine=godot_program)
    assert (result.verdict, result.is_complete) == ("fits", True)


def test_the_gate_asks_the_engine_about_both_sides(godot_program, repo, cli):
    game_of({"fit": level(*enemies(3)), "old": level(*enemies(9))}, root="repo")
    repo.commit()
    edit("repo/levels/fit.tscn", ' groups=."enemy".', "")
    assert Gate(cli, "repo").status == 0
    gate = Gate(cli, "repo", "--engine", godot_program)
    assert gate.alarms == (1, {"agent-changed", "observation-shape"}, set())
    assert {result["behavior"] for result in gate.results if result["findings"]} == {"fit"}


def test_an_unknown_size_points_to_the_option():
    found = findings(game_of({"fit": level()}))
    assert all(
        "add --engine" in found.message(f"{part}-unknown") for part in ("observation", "action")
    )


def test_the_help_says_that_it_runs_the_projects_code(cli):
    assert "runs the project's code" in " ".join(cli("check", "--help").out.split())


def test_no_settings_file_can_turn_it_on(cli):
    Path("inference-events.toml").write_text(f"engine = '{sys.executable}'\n", "utf-8")
    assert "engine" in cli("check", godot_game(), status=1).err


@pytest.mark.parametrize(
    ("program", "problem"),
    [
        ("no-such-godot", "is not a program"),
        (".", "is not a program"),
        (sys.executable, "is not Godot 4"),
    ],
    ids=["absent", "a folder", "another program"],
)
def test_another_program_is_refused(cli, program, problem):
    assert problem in cli("check", godot_game(), "--engine", program, status=1).err


def test_it_does_not_go_with_a_given_agent(cli):
    refused = cli("check", ".", "--engine", "godot", "--agent", os.devnull, status=2)
    assert "leave out --agent" in refused.err
