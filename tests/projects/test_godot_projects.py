import pytest

from inference_events.records.errors import Reason
from tests.projects.godot_project import SYNC, controller, node, scene, sync, write
from tests.projects.unity_project import located_agents, scan

A, B = '"onnx/a.onnx"', '"onnx/b.onnx"'
INFERRING = sync(control_mode=2, onnx_model_path=A)
TRAINING = sync(onnx_model_path=A)
MAIN = scene(INFERRING, controller())


def in_scene(text, others=None):
    result = scan(write({"levels/main.tscn": text} | (others or {})))
    assert not result.errors
    return located_agents(result, "main.tscn")


def uses(found):
    return [(p.model_path and p.model_path.name, p.is_use, p.needs_model) for p in found]


def actions(located):
    return [(action.name, action.size) for action in located.agent.action_spec.actions]


def test_equal_controllers_are_counted_and_keep_their_declared_action_order():
    project = '<PackageReference Include="Microsoft.ML.OnnxRuntime" Version="1.16.3" />'
    (found,) = in_scene(scene(INFERRING, controller("1"), controller("2")), {"a.csproj": project})
    assert (found.agent.behavior, found.agent_count) == ("shared_policy", 2)
    assert (found.agent.device, str(found.agent.runtime)) == ("cpu", "onnxruntime-1.16.3")
    assert actions(found) == [("turn", 1), ("gear", 3)]
    assert found.agent.observation_specs is None


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([INFERRING, controller()], [("a.onnx", True, True)]),
        ([INFERRING, controller(onnx_model_path=B)], [("b.onnx", True, True)]),
        ([INFERRING, controller(control_mode=1)], []),
        ([INFERRING, controller(control_mode=2)], []),
        ([TRAINING, controller()], [("a.onnx", False, False)]),
        ([TRAINING, controller(control_mode=3, onnx_model_path=B)], [("b.onnx", True, True)]),
        ([TRAINING, controller(control_mode=3)], [(None, True, True)]),
        ([sync(control_mode=2), controller()], [(None, True, True)]),
        ([sync(), controller()], []),
        ([controller()], []),
    ],
)
def test_the_modes_of_sync_and_controller_decide_what_is_a_use(nodes, expected):
    assert uses(in_scene(scene(*nodes))) == expected


def test_the_oldest_addon_infers_whenever_it_has_a_path():
    (found,) = in_scene(scene(TRAINING, controller()), {SYNC: "extends Node\n"})
    assert (found.is_use, found.needs_model, found.agent.has_old_addon) == (True, True, True)


@pytest.mark.parametrize(("other_scene", "is_use"), [(None, True), (scene(INFERRING), False)])
def test_without_the_addon_a_path_is_a_use_unless_some_scene_shows_modes(other_scene, is_use):
    found = in_scene(scene(TRAINING, controller()), {SYNC: None, "other.tscn": other_scene})
    assert uses(found) == [("a.onnx", is_use, False)]


@pytest.mark.parametrize(
    ("line", "is_use"),
    [
        ("sync.control_mode = sync.ControlModes.ONNX_INFERENCE", True),
        ("sync.control_mode = (\n\t\tSync.ControlModes.ONNX_INFERENCE\n\t)", True),
        ("# sync.control_mode = sync.ControlModes.ONNX_INFERENCE", False),
        ("print(sync.control_mode == sync.ControlModes.ONNX_INFERENCE)", False),
    ],
)
def test_any_script_of_the_project_may_switch_sync_to_inference(line, is_use):
    found = in_scene(scene(TRAINING, controller()), {"menu.gd": f"func _ready():\n\t{line}\n"})
    assert uses(found) == [("a.onnx", is_use, False)]


@pytest.mark.parametrize("path", ['""', '"res://onnx/"'])
def test_a_path_that_a_script_supplies_is_not_a_missing_model(path):
    text = scene(sync(control_mode=2), controller(onnx_model_path=path))
    found, *more = in_scene(text, {"menu.gd": "func pick(name):\n\t$B.onnx_model_path += name\n"})
    assert (found.model_reference, found.needs_model, found.model_line.line) == ("", False, 2)
    in_folder = [] if path == '""' else [("a.onnx", False), ("b.onnx", False)]
    assert [(item.model_path.name, item.is_certain) for item in more] == in_folder


def test_a_model_that_only_a_script_or_another_property_names_is_referenced():
    files = {"a.tscn": scene(controller(hard_model=A)), "c.gd": 'load("b.onnx")', "c.onnx": ""}
    assert {path.name for path in scan(write(files)).referenced_models} == {"a.onnx", "b.onnx"}


@pytest.mark.parametrize(
    ("path", "exists"),
    [
        ("res://onnx/a.onnx", True),
        ("./onnx/a.onnx", True),
        (r"onnx\\a.onnx", True),
        ("ONNX/A.onnx", True),
        ("{}/Game/onnx/a.onnx", True),
        ("../onnx/a.onnx", False),
        (r"C:\\Users\\me\\a.onnx", False),
        ("uid://b8k2", False),
    ],
)
def test_a_model_path_counts_from_the_projects_root(tmp_path, path, exists):
    path = path.format(tmp_path.as_posix())
    (found,) = in_scene(scene(sync(control_mode=2, onnx_model_path=f'"{path}"'), controller()))
    assert found.model_reference == path.replace("\\\\", "\\")
    assert (found.model_path is not None) == exists


def test_values_pass_through_instances_and_inheritance_and_the_outermost_wins():
    player = scene(controller(policy_name='"player"', onnx_model_path=A, gears=4))
    game = scene(sync(), *(node(f'name="{n}" parent="." instance=<player.tscn>') for n in "PQ"))
    override = node('name="Brain" parent="Q" index="0"', control_mode=3, onnx_model_path=B, gears=6)
    main = scene(override, root='name="Main" instance=<game.tscn>')
    found = in_scene(main, {"player.tscn": player, "game.tscn": game})
    assert uses(found) == [("a.onnx", False, False), ("b.onnx", True, True)]
    assert [(p.agent.behavior, actions(p)[1][1]) for p in found] == [("player", 4), ("player", 6)]


def test_a_subclass_of_sync_is_sync():
    text = MAIN.replace(SYNC, "mine.gd").replace('"Sync"', '"Link"')
    assert uses(in_scene(text, {"mine.gd": f'extends "res://{SYNC}"\n'})) == [
        ("a.onnx", True, True)
    ]


def test_a_model_set_on_an_instance_of_an_absent_scene_is_still_found():
    brain = node('name="B" parent="." instance=<gone.tscn>', control_mode=3, onnx_model_path=B)
    assert uses(in_scene(scene(brain))) == [("b.onnx", True, True)]


def test_agents_that_a_script_spawns_have_no_count():
    text = scene(INFERRING, node('name="Spawner" type="Node" parent="."', robot="<robot.tscn>"))
    (found,) = in_scene(text, {"robot.tscn": scene(controller())})
    assert (found.agent_count, actions(found)[0]) == (None, ("turn", 1))


def test_the_addons_placeholder_is_no_action_space():
    (found,) = in_scene(MAIN, {"brain.gd": "extends AIController3D\n"})
    assert found.agent.action_spec is None


def test_text_inside_a_string_is_no_part_of_the_scene():
    text = scene(INFERRING, controller(help='"Set:\ncontrol_mode = 1\n[node name=\\"X\\"]\n"'))
    assert uses(in_scene(text)) == [("a.onnx", True, True)]


def test_a_scene_as_windows_saves_it_gives_the_same_agents():
    assert in_scene(MAIN.replace("\n", "\r\n").encode("utf-8-sig")) == in_scene(MAIN) != []


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("bad.scn", b"RSRC\0\0\0\0\xff\xfe", Reason.UNSUPPORTED_FORMAT),
        ("bad.tscn", b"version https://git-lfs.github.com/spec/v1\n", Reason.LFS_POINTER),
        ("bad.tscn", MAIN.encode("utf-16"), Reason.ENCODING),
        ("bad.tscn", MAIN[: MAIN.index("a.onnx")], Reason.CORRUPT),
        ("bad.tscn", MAIN + "<<<<<<< HEAD\ncontrol_mode = 1\n=======\n", Reason.CORRUPT),
        ("bad.tscn", scene(node('name="Me" parent="." instance=<bad.tscn>')), Reason.CYCLE),
        ("bad.gd", "# é".encode("latin-1"), Reason.ENCODING),
    ],
    ids=lambda value: value if isinstance(value, Reason) else "",
)
def test_a_bad_file_is_reported_by_name_and_the_rest_is_read(name, content, reason):
    result = scan(write({name: content, "main.tscn": MAIN}))
    (error,) = result.errors.values()
    assert (error.reason, error.path.endswith(name)) == (reason, True)
    assert [located.location.name for located in result.located_agents] == ["main.tscn"]


@pytest.mark.parametrize(
    "limit",
    [
        "projects.godot.project.MAX_CONTROLLERS",
        "projects.godot.scenes.MAX_SCENE_BYTES",
        "projects.scripts.library.MAX_SCRIPT_BYTES",
    ],
)
def test_a_project_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(f"inference_events.{limit}", 1)
    files = {
        "main.tscn": MAIN,
        "outer.tscn": scene(node('name="M" parent="." instance=<main.tscn>')),
    }
    assert {error.reason for error in scan(write(files)).errors.values()} == {Reason.TOO_LARGE}


def test_both_policies_of_multi_agent_simple_have_their_own_models(corpus):
    result = scan(corpus / "godot-examples/MultiAgentSimple")
    found = located_agents(result, "game_scene_onnx_inference.tscn")
    assert [(p.agent.behavior, p.model_path.parent.name, p.is_use) for p in found] == [
        ("player", "player_onnx", True),
        ("platform", "platform_onnx", True),
    ]


@pytest.mark.parametrize(
    ("project", "scenes"),
    [
        ("3DCarParking", {"TestingScene"}),
        ("AirHockey", {"testing_scene"}),
        ("BallChase", set()),
        ("CrossTheRoad/Completed", {"onnx_inference_scene"}),
        ("DefendTheGoal", {"test_scene"}),
        ("HovercraftRacing", {"game_scene"}),
        ("ItemSortingCart", {"testing_scene"}),
        ("RobotFPS", {"testing_scene", "testing_scene_human_vs_ai"}),
        ("RobotVolleyball", {"ai_vs_ai", "human_vs_ai"}),
    ],
)
def test_real_scenes_give_their_models_without_any_script(corpus, project, scenes):
    result = scan(corpus / "godot-examples" / project)
    assert not result.errors
    assert {p.location.stem for p in result.located_agents if p.is_use and p.model_path} == scenes


def test_a_path_from_its_authors_machine_is_a_missing_model(corpus):
    (found,) = scan(corpus / "godot-examples/MultiLevelRobot").located_agents
    assert (found.model_path, found.needs_model) == (None, True)
    assert found.model_reference.endswith(r"examples\robot.onnx")
