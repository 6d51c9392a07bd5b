"""The length of `get_obs()`: a number where the source settles it, and else the doubtful line."""

import textwrap
from pathlib import Path

import pytest

from tests.projects.godot_project import ADDON, CONTROLLER, controller, node, scene, sync, write
from tests.projects.unity_project import located_agents, scan

INFERRING = sync(control_mode=2, onnx_model_path='"onnx/a.onnx"')
SENSORS = "addons/godot_rl_agents/sensors"
NO_ADDON = dict.fromkeys(ADDON)
EYES = """extends Node3D
@export var count := 3
var rays := []
func _ready():
\tfor i in count:
\t\trays.append(RayCast3D.new())
func get_observation():
\tvar result = []
\tfor ray in rays:
\t\tresult.append(ray.is_colliding())
\treturn result
"""


def agents(body, head="", nodes=(), files=None, brain=None, root=""):
    """`body` is that of `get_obs()`, where `obs` starts empty and is returned."""
    lines = textwrap.indent(f'var obs = []\n{body}\nreturn {{"obs": obs}}', "\t")
    source = f"{CONTROLLER}{head}\nfunc get_obs():\n{lines}\n"
    main = scene(root, INFERRING, brain or controller(), *nodes)
    result = scan(write({"brain.gd": source, "main.tscn": main, "eyes.gd": EYES} | (files or {})))
    assert not result.errors
    return [located.agent for located in located_agents(result, "main.tscn")]


def length(*arguments, **keywords):
    """The length, or else the text of the line that leaves it in doubt."""
    (agent,) = agents(*arguments, **keywords)
    if agent.observation_specs:
        return agent.observation_specs[0].shape[0]
    doubt = agent.observations_line
    return Path(doubt.file).read_text("utf-8").splitlines()[doubt.line - 1].strip()


def eyes(name="Eyes", parent="Brain", script="eyes.gd", **properties):
    return node(
        f'name="{name}" type="Node3D" parent="{parent}"', script=f"<{script}>", **properties
    )


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("obs = [1, position.x, f(2),]", 3),
        ("obs = [\n\t1, # one\n\t#region more\n\t2,\n\t#endregion\n]", 2),
        ("obs.append(1)\n#obs.append(2)\nobs.push_back(x)\nobs.append_array([x, y])", 4),
        ("obs += [1, 2] + [3]", 3),
        ("obs = PackedFloat32Array([1, 2])\nobs.resize(9)\nobs.fill(0)\nobs[i] = 1", 9),
        ("for i in 4:\n\tobs.append(i)", 4),
        ("for i in range(2, 12, 3):\n\tfor v in [a, b]:\n\t\tobs.append(v)", 8),
        ("for i in 50:\n\tfor j in 40:\n\t\tobs.append_array([i, j])", 4000),
        ("for i in 40:\n\tif i % 4 == 0:\n\t\tobs.append(i)", 10),
        ("for i in 40:\n\tif i == 7:\n\t\tbreak\n\tobs.append(i)", 7),
        ("for i in gears * 7 / 2:\n\tobs.append(i)", 10),
        ("while obs.size() < 5:\n\tobs.append(0)", 5),
        ("if target:\n\tobs.append_array([x, y])\nelse:\n\tobs += [0, 0]", 2),
        ("obs = [x, y] if target else [0, 0]", 2),
        ("match state:\n\t1, 2: obs.append(0)\n\t_: obs.append(1)", 1),
        ('if not target:\n\treturn {"obs": [0]}\nobs.append(x)', 1),
        ("for i in 3:\n\tif hit(i):\n\t\tobs.append(1)\n\t\tcontinue\n\tobs.append(0)", 3),
        ("for enemy in enemies():\n\tobs.append(enemy.x)\nobs.resize(6)", 6),
        ("var same = obs\nsame.append(1)\nvar copy = obs.duplicate()\ncopy.append(2)", 1),
        ("obs = [1, 2, 3].map(func(v): return v * 2).slice(1)", 2),
        ("obs = [1, 2]\nprint(obs)\nobs[0] = obs.max()", 2),
    ],
)
def test_a_length_that_the_code_settles_is_worked_out(body, expected):
    assert length(body) == expected


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("for enemy in enemies():\n\tobs.append(enemy.x)", "for enemy in enemies():"),
        ("obs.append(0)\nif target:\n\tobs.append(1)", "if target:"),
        ("obs.append(0)\nobs.append_array(radar.read())", "obs.append_array(radar.read())"),
        ("obs.append(0)\nradar.fill_in(obs)", "radar.fill_in(obs)"),
        ("obs = [0]\nwhile busy():\n\tobs.append(0)", "while busy():"),
        ("for i in 9:\n\tobs.append(i)\n\tif done():\n\t\tbreak", "for i in 9:"),
        ('obs = [0]\nif dead():\n\treturn {"obs": [0, 0]}', 'return {"obs": [0, 0]}'),
        ("obs = [0]\nlist.map(func(v): obs.append(v))", "list.map(func(v): obs.append(v))"),
        ("obs = [0, 1]\nobs.erase(x)", "obs.erase(x)"),
        ("obs = [[1, 2], [3, 4]]", "func get_obs():"),
        ("obs = [0]\nwhile true:\n\tobs[0] += 1", "func get_obs():"),
    ],
)
def test_what_depends_on_the_running_game_is_named_by_its_line(body, line):
    assert length(body) == line


def test_a_function_that_does_not_parse_gives_no_length():
    (agent,) = agents("obs = [0]\nobs.append(((")
    assert agent.observation_specs is None


def test_helpers_constants_enums_and_bases_are_followed():
    head = "enum Kind {A, B, C}\nconst GRID = Vector2i(2, 4)\n"
    head += "func one_hot(n, into = []):\n\tfor i in n:\n\t\tinto.append(0)\n\treturn into\n"
    body = "one_hot(Kind.size(), obs)\nobs += one_hot(GRID.x * GRID.y + Rules.EXTRA)"
    assert length(body, head, files={"rules.gd": "class_name Rules\nconst EXTRA = 5\n"}) == 16


def test_each_instance_has_the_values_that_the_scene_gives_it():
    player = scene(controller(), eyes(count=5))
    instances = [node(f'name="{name}" parent="." instance=<player.tscn>') for name in "PQR"]
    nodes = [*instances, node('name="Eyes" parent="Q/Brain"', count=8)]
    found = agents("obs += $Eyes.get_observation()", "", nodes, {"player.tscn": player}, brain=" ")
    assert [agent.observation_specs[0].shape for agent in found] == [(5,), (8,)]


@pytest.mark.parametrize(
    ("head", "properties"),
    [
        ("@onready var all = [$A, get_node('../B')]", {}),
        ("@onready var all = [$A, %B]", {}),
        ("@export var all: Array[Node]", {"all": '[NodePath("A"), NodePath("../B")]'}),
    ],
)
def test_sensors_are_found_by_path_by_unique_name_and_by_export(head, properties):
    nodes = [eyes("A"), eyes("B", ".", count=4, unique_name_in_owner="true")]
    body = "for sensor in all:\n\tobs += sensor.get_observation()"
    assert length(body, head, nodes, brain=controller(**properties)) == 7


def test_a_parent_can_hand_itself_over_and_set_up_the_sensor():
    parent = "extends Node3D\n@onready var eyes = $Eyes\n"
    parent += "func _enter_tree():\n\t$Eyes.count = 6\nfunc _ready():\n\t$Brain.init(self)\n"
    nodes = [
        node('name="Brain" type="Node3D" parent="P"', script="<brain.gd>"),
        eyes(parent="P"),
    ]
    holder = node('name="P" type="Node3D" parent="."', script="<parent.gd>")
    body = "obs += _player.eyes.get_observation()"
    assert length(body, "", nodes, NO_ADDON | {"parent.gd": parent}, brain=holder) == 6


@pytest.mark.parametrize(
    "change", ["agent.eyes.count = 9", 'eyes.set("count", 9)', "eyes.rays.append(ray)"]
)
def test_a_value_that_other_code_changes_is_in_doubt(change):
    files = {"level.gd": f"extends Node\nfunc harder():\n\t{change}\n"}
    assert isinstance(length("obs += $Eyes.get_observation()", "", [eyes()], files), str)


def test_a_list_that_signals_fill_is_in_doubt():
    head = "var near = []\nfunc _on_entered(body):\n\tnear.append(body)\n"
    assert length("obs = [0]\nfor body in near:\n\tobs.append(1)", head) == "for body in near:"


def test_children_count_unless_a_script_adds_to_them():
    nodes = [node('name="Rack" type="Node" parent="."'), eyes("A", "Rack"), eyes("B", "Rack")]
    body = 'for sensor in $"../Rack".get_children():\n\tobs += sensor.get_observation()'
    assert length(body, "", nodes) == 6
    files = {"level.gd": "func more():\n\t$Rack.add_child(eye)\n"}
    assert length(body, "", nodes, files) == "obs += sensor.get_observation()"


@pytest.mark.parametrize(
    ("script", "properties", "expected"),
    [
        ("sensors_2d/RaycastSensor2D", {}, 16),
        ("sensors_3d/RaycastSensor3D", {"n_rays_width": 5.0, "class_sensor": "true"}, 60),
        ("sensors_2d/GridSensor2D", {"detection_mask": 0b1011}, 27),
        ("sensors_3d/GridSensor3D", {"detection_mask": 4, "grid_size_z": 7}, 21),
    ],
)
def test_without_the_addon_its_sensors_have_their_usual_sizes(script, properties, expected):
    sensor = eyes(script=f"{SENSORS}/{script}.gd", **properties)
    assert length("obs += $Eyes.get_observation()", "", [sensor], NO_ADDON) == expected


def test_the_projects_own_copy_of_a_sensor_is_what_counts():
    name = f"{SENSORS}/sensors_3d/RaycastSensor3D.gd"
    assert length("obs += $Eyes.get_observation()", "", [eyes(script=name)], {name: EYES}) == 3


@pytest.mark.parametrize(
    ("body", "shapes"),
    [
        ('return {"obs": [0, 0]}', [(2,)]),
        ('assert(false, "the get_obs method is not implemented")\n\treturn {"obs": [0]}', []),
    ],
)
def test_the_addons_controller_counts_once_its_placeholder_is_replaced(body, shapes):
    name = "addons/godot_rl_agents/controller/ai_controller_3d.gd"
    files = {name: f"{ADDON[name]}func get_obs():\n\t{body}\n"}
    (agent,) = agents("", files=files, brain=eyes("Brain", ".", name))
    assert [spec.shape for spec in agent.observation_specs or ()] == shapes
    assert agent.action_spec is None


def test_a_sensor_that_is_handed_to_a_spawned_controller_is_not_guessed():
    brain = f"class_name Brain\n{CONTROLLER}var eyes: Eyes\n"
    brain += 'func get_obs():\n\treturn {"obs": eyes.get_observation()}\n'
    spawner = "func _ready():\n\tvar c = Brain.new()\n\tc.eyes = $Eyes\n\tadd_child(c)\n"
    files = {"brain.gd": brain, "gym.gd": spawner, "eyes.gd": f"class_name Eyes\n{EYES}"}
    nodes = [eyes(parent=".", count=5)]
    line = length("", nodes=nodes, files=files, brain=" ", root="script = <gym.gd>\n")
    assert line == 'return {"obs": eyes.get_observation()}'


def test_a_csharp_controller_is_followed_too():
    source = """public partial class Brain : AIControllerSharp3D {
        [Export] public int Memory = 2;
        public override Dictionary get_obs() {
            var obs = new Array<float> { 1, 2 };
            for (int i = 0; i < Memory; i++) obs.Add(0);
            obs += (Array<float>)GetNode("Eyes").Call("get_observation");
            return new Dictionary { { "obs", obs } };
        } }"""
    brain = node('name="Brain" type="Node3D" parent="."', script="<Brain.cs>", Memory=4)
    assert length("", "", [eyes()], {"Brain.cs": source}, brain) == 9


def test_an_endless_function_is_named_in_its_own_part_of_a_partial_class():
    function = "public override Dictionary get_obs() { while (true) { } }"
    files = {
        "Brain.cs": "public partial class Brain : AIControllerSharp3D {\n}",
        "Senses.cs": f"public partial class Brain {{\n{function}\n}}",
    }
    brain = node('name="Brain" type="Node3D" parent="."', script="<Brain.cs>")
    assert length("", files=files, brain=brain) == function
