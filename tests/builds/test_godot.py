"""Which scenes of a Godot game count, and what keeps its model out of an exported game."""

import shutil
import subprocess
from pathlib import Path

import pytest

from inference_events.files.folders import walk
from inference_events.projects import scan_project
from tests.builds.support import alarms, findings, godot_game, level, preset, settings
from tests.gate.test_godot import model
from tests.projects.godot_project import SYNC, controller, node, scene, sync

ERROR, WARNING = ({"observation-shape"}, set()), (set(), {"observation-shape"})
FINE = set(), set()
NOT_EXPORTED, MAYBE_NOT_EXPORTED = ({"model-not-exported"}, set()), (set(), {"model-not-exported"})
BROKEN = {"levels/two.tscn": level(eyes=4)}


def menu(**properties):
    return node('name="Menu" type="Node" parent="."', script="<menu.gd>", **properties)


def test_a_break_in_a_scene_that_no_build_loads_is_a_warning_that_says_why():
    game = godot_game(BROKEN)
    assert alarms(game) == WARNING
    assert findings(game).message("model-unused").startswith("No build loads this file")


def test_a_scene_that_is_asked_about_by_name_counts():
    assert alarms(godot_game(BROKEN) / "levels/two.tscn") == ERROR


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('get_tree().change_scene_to_file("res://levels/two.tscn")', ERROR),
        ("load('levels/two.tscn')", ERROR),
        ('load("res://LEVELS/Two.tscn")', ERROR),
        ('load("res://levels/%s.tscn" % name)', ERROR),
        ('load("res://levels/" + name + ".tscn")', ERROR),
        ('load("res://" + name + ".tscn")', ERROR),
        ('load(folder + "two.tscn")', ERROR),
        ('DirAccess.open("res://levels")', ERROR),
        ("Levels.next()", ERROR),
        ('FileAccess.open("res://levels.json")', ERROR),
        ('load("res://levels.tres")', ERROR),
        ('load("res://level%d.tres" % name)', ERROR),
        ('ConfigFile.new().load("res://levels.cfg")', ERROR),
        ('load("res://levels.res")', ERROR),
        ("change_scene_to_file(scene_file_path.replace(name, folder))", ERROR),
        ("load(folder.path_join(name)).instantiate()", ERROR),
        ("texture = load(folder.path_join(name))", WARNING),
        ('pass # load("res://levels/two.tscn")', WARNING),
        ('load("res://art/" + name + ".tscn")', WARNING),
        ('load("res://" + name + ".png")', WARNING),
    ],
)
def test_a_build_loads_what_its_scripts_name(code, expected):
    files = {
        "main.tscn": level(menu()),
        "menu.gd": f"func go(name, folder):\n\t{code}\n",
        "list.gd": 'class_name Levels\nconst ALL = ["res://levels/two.tscn"]\n',
        "levels.cfg": '[all]\nnext="res://levels/two.tscn"',
        "levels.res": b"RSRC\0\x16res://levels/two.tscn\0",
        "levels.json": '{"next": "res://levels/two.tscn"}',
        "levels.tres": '[gd_resource]\n[resource]\nall = [\n"res://levels/two.tscn"\n]\n',
    }
    files["level2.tres"] = files["levels.tres"]
    assert alarms(godot_game(BROKEN | files)) == expected


@pytest.mark.parametrize(
    "files",
    [
        {"main.tscn": level(menu(next="<levels/two.tscn>"))},
        {"main.tscn": level(menu(next='"res://levels/two.tscn"'))},
        {"main.tscn": level(menu(all='{\n"b": <levels/two.tscn>\n}'))},
        {
            "project.godot": settings(more='[autoload]\nAll="*res://all.gd"\n'),
            "all.gd": 'const TWO = preload("res://levels/two.tscn")',
        },
        {"project.godot": settings(more='run/main_scene.android="res://levels/two.tscn"\n')},
        {"project.godot": "\ufeff" + settings("levels/two.tscn").replace("\n", "\r\n")},
        {
            "project.godot": settings().replace("res://main.tscn", "uid://two"),
            "levels/two.tscn": level(eyes=4).replace("format=3", 'uid="uid://two"'),
        },
        {
            "export_presets.cfg": preset(
                include="*.onnx",
                mode="scenes",
                more='export_files=PackedStringArray("res://levels/two.tscn")',
            )
        },
        {"project.godot": settings(more='[game]\nboss="res://levels/two.tscn"\n')},
        {"main.tscn": level(menu(all="[" + '"res://x.tscn", ' * 400 + '"res://levels/two.tscn"]'))},
        {"project.godot": "config_version=5\n"},
        {"main.tscn": level(mode=1)},
    ],
    ids=[
        *("a held scene", "a path", "a dictionary", "an autoload", "another platform", "as saved"),
        *("a uid", "a ticked scene", "a setting", "a long list"),
        *("no main scene", "a build that runs no model"),
    ],
)
def test_a_break_counts_in_whatever_may_be_the_game(files):
    assert alarms(godot_game(BROKEN | files)) == ERROR


def test_a_scene_that_every_preset_leaves_out_does_not_count_though_a_script_names_it():
    files = {"main.tscn": level(menu(next='"res://levels/two.tscn"'))}
    files["export_presets.cfg"] = preset(include="*.onnx", exclude="levels/*")
    assert alarms(godot_game(BROKEN | files)) == WARNING


def test_a_binary_scene_on_the_way_may_lead_anywhere():
    files = {"main.tscn": level(menu(next='"res://hub.scn"')), "hub.scn": b"RSRC"}
    assert "observation-shape" in alarms(godot_game(BROKEN | files))[0]


def test_a_scene_that_is_only_inherited_counts_as_what_is_made_of_it():
    change = node('name="Brain" parent="."', eyes=3)
    main = scene(change, root='name="Root" instance=<levels/two.tscn>')
    assert alarms(godot_game(BROKEN | {"main.tscn": main})) == WARNING


PRESETS = [
    (preset(), False),
    (preset(include="*.onnx"), True),
    (preset(include=" *.txt , ONNX/*"), True),
    (preset(include="res://onnx/?.onnx"), True),
    (preset(include="onnx, onnx/, a.onnx, onnx/[a].onnx, onnx/a?onnx"), False),
    (preset(include="*.onnx", exclude="onnx/*"), False),
    (preset(mode="resources", more='export_files=PackedStringArray("res://onnx/a.onnx")'), True),
    (preset(mode="customized", more='customized_files={\n"res://onnx/a.onnx": "keep"\n}'), False),
]


@pytest.mark.parametrize(("text", "is_exported"), PRESETS)
def test_a_model_is_exported_only_if_the_preset_says_so(text, is_exported):
    game = godot_game({"export_presets.cfg": text.replace("\n", "\r\n")})
    assert alarms(game) == (FINE if is_exported else NOT_EXPORTED)


def test_godot_exports_the_model_exactly_when_we_say_so(godot_program, tmp_path):
    ignoring = preset(include="*.onnx"), False
    game = godot_game()
    for index, (text, is_exported) in enumerate([*PRESETS, ignoring]):
        (game / "export_presets.cfg").write_text(text, "utf-8")
        if index == len(PRESETS):
            (game / "onnx/.gdignore").touch()
        pack = tmp_path / f"{index}.pck"
        command = godot_program, "--headless", "--path", game, "--export-pack", "Windows", pack
        subprocess.run(command, capture_output=True, timeout=300, check=False)
        assert (model(3) in pack.read_bytes()) == is_exported == (alarms(game) == FINE), text


def test_the_finding_names_the_presets_and_the_line_to_change():
    presets = preset("Mac", "*.onnx") + preset("Windows", index=1) + preset("Linux", index=2)
    found = findings(godot_game({"export_presets.cfg": presets}))
    assert "no such filter: Windows, Linux. " in found.message("model-not-exported")
    assert presets.splitlines()[found[0].line - 1] == 'include_filter=""'


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"main.tscn": level(mode=1), "test.tscn": level()}, FINE),
        ({"onnx/a.onnx.import": ""}, FINE),
        ({"export_presets.cfg": preset(more='export_path="Game.exe"')}, FINE),
        ({"addons/x/x.gd": "extends EditorExportPlugin"}, MAYBE_NOT_EXPORTED),
        ({"menu.gd": "func alone():\n\t$Sync.control_mode = 0"}, MAYBE_NOT_EXPORTED),
        (
            {
                "export_presets.cfg": preset(more='custom_features="gym"'),
                "project.godot": settings(more='run/main_scene.gym="res://gym.tscn"\n'),
            },
            MAYBE_NOT_EXPORTED,
        ),
    ],
    ids=[
        "a build that trains",
        "an importer",
        "beside the game",
        "a plugin",
        "a choice of mode",
        "another start",
    ],
)
def test_a_build_that_may_not_need_the_filter_is_no_error(files, expected):
    assert alarms(godot_game({"export_presets.cfg": preset()} | files)) == expected


@pytest.mark.parametrize("path", ["res://ONNX/a.onnx", "../outside.onnx"])
def test_a_path_that_works_only_in_the_editor_fails_once_the_game_is_exported(path):
    Path("outside.onnx").write_bytes(model(3))
    assert alarms(godot_game({"main.tscn": level(path=path)})) == MAYBE_NOT_EXPORTED
    Path("Game/export_presets.cfg").write_text(preset(include="*.onnx"), "utf-8")
    assert alarms("Game") == NOT_EXPORTED


def test_an_absolute_path_fails_although_the_file_is_there():
    path = Path("Game/onnx/a.onnx").resolve().as_posix()
    assert alarms(godot_game({"main.tscn": level(path=path)})) == NOT_EXPORTED


def test_the_addons_c_sharp_needs_its_package_and_cannot_go_to_the_web():
    plugin = {"addons/godot_rl_agents/onnx/csharp/ONNXInference.cs": ""}
    assert alarms(godot_game(plugin)) == (set(), {"runtime-unsupported"})
    web = preset(include="*.onnx").replace("Linux", "Web")
    package = '<PackageReference Include="Microsoft.ML.OnnxRuntime" Version="1.15.1" />'
    game = godot_game(plugin | {"Game.csproj": package, "export_presets.cfg": web})
    assert alarms(game) == (set(), {"device-unsupported"})


def test_a_csproj_that_cannot_be_read_is_named():
    assert alarms(godot_game({"Game.csproj": b"\xff\xfe\xfd"})) == (set(), {"file-unreadable"})


def test_a_model_that_a_script_completes_is_compared_and_syncs_own_is_not():
    brain = controller(onnx_model_path='"res://bots/"')
    game = godot_game({"onnx/a.onnx": model(7), "bots/red.onnx": model(3)})
    running = sync(control_mode=2, onnx_model_path='"res://onnx/a.onnx"')
    (game / "main.tscn").write_text(scene(brain, running), "utf-8")
    with (game / "brain.gd").open("a", encoding="utf-8") as script:
        script.write('func init(team):\n\tonnx_model_path += team + ".onnx"\n')
    assert alarms(game) == FINE
    shutil.rmtree(game / "bots")
    assert alarms(game) == (set(), {"model-missing"})


@pytest.mark.parametrize(("guard", "is_use"), [("true", True), ("has_ai", False)])
def test_a_condition_on_only_one_way_to_the_model_does_not_hide_its_use(guard, is_use):
    edited = f"""extends Node
enum ControlModes {{ HUMAN, TRAINING, ONNX_INFERENCE }}
var known := []
var has_ai := false
func _ready():
\tif {guard}:
\t\tload_model()
func join_late(agent):
\tif agent in known or not has_ai:
\t\treturn
\tload_model()
func load_model():
\treturn ONNXModel.new(onnx_model_path, 1)
"""
    (project,) = walk(godot_game({SYNC: edited})).projects
    assert [item.is_use for item in scan_project(project).located_agents] == [is_use]
