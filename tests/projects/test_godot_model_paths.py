"""Models and controllers that a scene does not name itself."""

import pytest

from tests.projects.godot_project import (
    ADDON,
    CONTROLLER,
    SYNC,
    controller,
    node,
    scene,
    sync,
    write,
)
from tests.projects.unity_project import located_agents, scan

B = '"res://onnx/b.onnx"'
SETTINGS = {
    "settings.gd": "extends Resource\n@export var path: String\n",
    "hard.tres": '[gd_resource type="Resource" format=3]\n'
    '[ext_resource type="Script" path="res://settings.gd" id="1"]\n'
    f'[resource]\nscript = ExtResource("1")\npath = {B}\n',
}
GLOBALS = {
    "project.godot": '[autoload]\n\nModels="*res://models.gd"\n',
    "models.gd": f"extends Node\nconst BEST = {B}\n",
}


def level(script, **properties):
    return node('name="Level" type="Node" parent="."', script="<level.gd>", **properties), {
        "level.gd": f"extends Node\n{script}\n"
    }


def models(*nodes, files):
    result = scan(write({"main.tscn": scene(*nodes)} | files))
    assert not result.errors
    return located_agents(result, "main.tscn")


@pytest.mark.parametrize(
    ("head", "value", "files", "properties"),
    [
        (f"const MODEL = {B}", "MODEL", {}, {}),
        ('const NAME = "b"', '"res://onnx/%s.onnx" % NAME', {}, {}),
        ("", "Models.BEST", GLOBALS, {}),
        ("", 'preload("res://hard.tres").path', SETTINGS, {}),
        ("@export var settings: Resource", "settings.path", SETTINGS, {"settings": "<hard.tres>"}),
        ("", '"uid://c4x"', {"onnx/b.onnx.uid": "uid://c4x\n"}, {}),
        ("", '"uid://c4x"', {"onnx/b.onnx.import": '[remap]\n\nuid="uid://c4x"\n'}, {}),
    ],
)
def test_a_path_that_a_script_sets_at_the_start_is_followed(head, value, files, properties):
    script = f'{head}\nfunc _ready():\n\t$"../Sync".onnx_model_path = {value}'
    holder, own = level(script, **properties)
    (found,) = models(sync(control_mode=2), controller(), holder, files=own | files)
    assert (found.model_path.name, found.needs_model) == ("b.onnx", True)


def test_a_constant_that_a_script_sets_later_is_swapped_in():
    holder, files = level(f'func harder():\n\t$"../Brain".onnx_model_path = {B}')
    inferring = sync(control_mode=2, onnx_model_path='"onnx/a.onnx"')
    found = models(inferring, controller(), holder, files=files)
    assert [(p.model_path.name, p.is_swapped_in, p.is_certain) for p in found] == [
        ("a.onnx", False, True),
        ("b.onnx", True, True),
    ]


@pytest.mark.parametrize(
    "line",
    [
        f"all.map(func(sync): sync.onnx_model_path = {B})",
        f'get_tree().set_group("sync", "onnx_model_path", {B})',
        '$"../Sync".control_mode = Sync.ControlModes.HUMAN',
    ],
)
def test_a_missing_model_is_not_needed_if_a_script_may_do_without_it(line):
    holder, files = level(f"func _ready():\n\t{line}")
    inferring = sync(control_mode=2, onnx_model_path='"gone.onnx"')
    assert {p.needs_model for p in models(inferring, controller(), holder, files=files)} == {False}


def test_a_model_that_only_a_resource_names_is_referenced():
    assert {path.name for path in scan(write(SETTINGS)).referenced_models} == {"b.onnx"}


def test_a_script_that_has_moved_is_found_by_its_uid():
    text = scene(sync(control_mode=2, onnx_model_path=B), controller())
    files = {"main.tscn": text, "brain.gd": None, "ai/new.gd": CONTROLLER}
    (found,) = scan(write(files | {"ai/new.gd.uid": "uid://b1"})).located_agents
    assert found.agent.action_spec.total_branch_size == 3


@pytest.mark.parametrize(
    "made", ["Brain.new()", 'preload("res://brain.gd").new()', 'load("player.tscn").instantiate()']
)
def test_a_controller_that_a_script_makes_is_found(made):
    holder, files = level(f"func _ready():\n\tadd_child({made})")
    files |= {"brain.gd": f"class_name Brain\n{CONTROLLER}", "player.tscn": scene(controller())}
    (found,) = models(sync(control_mode=2, onnx_model_path=B), holder, files=files)
    assert (found.agent_count, found.agent.action_spec.total_branch_size) == (None, 3)


@pytest.mark.parametrize(
    ("setting", "script", "expected"),
    [
        ({}, "", (False, False)),
        ({}, "func on():\n\tsync.use_onnx = true", (True, False)),
        ({"use_onnx": "true"}, "", (True, True)),
    ],
)
def test_an_edited_addon_may_load_its_model_only_under_a_flag(setting, script, expected):
    edited = ADDON[SYNC] + "@export var use_onnx := false\nfunc _ready():\n\tif use_onnx:\n"
    edited += "\t\t_load()\nfunc _load():\n\tmodel = ONNXModel.new(onnx_model_path, 1)\n"
    inferring = sync(control_mode=2, onnx_model_path='"gone.onnx"', **setting)
    (found,) = models(inferring, controller(), files={SYNC: edited, "menu.gd": script})
    assert (found.is_use, found.needs_model) == expected


def test_a_bad_scene_of_another_addon_counts_only_if_the_game_instances_it():
    files = {"addons/tests/demo.scn": b"RSRC"}
    assert not scan(write(files)).errors
    files["main.tscn"] = scene(node('name="D" parent="." instance=<addons/tests/demo.scn>'))
    assert len(scan(write(files)).errors) == 1
