"""Sizes that a Unity project's scripts, bodies and boards settle."""

import pytest

from inference_events.projects.scripts import csharp
from tests.projects.test_unity_agents import manifest, read, sensors
from tests.projects.unity_project import (
    CAMERA,
    MATCH3_ACTUATOR,
    ROOT,
    ROOT_TRANSFORM,
    agent,
    component,
    game_object,
    guid,
    instance,
    located_agents,
    reference,
    scan,
    write,
)

OWN = ("VectorSensor_size8", (8,))
RIGID, ARTICULATION = "df0f8be9a37d6486498061e2cbc4cd94", "e57a788acd5e049c6aa9642b450ca318"
MATCH3_SENSOR = "530d2f105aa145bd8a00e021bdd925fd"
NOSE = """[HelpURL("https://example.org")] // class Nose : MonoBehaviour
public class Nose : global::Unity.MLAgents.Sensors.SensorComponent {{
    [SerializeField] int m_Size = 2;
    public string[] smells;
    const int k_Extra = 3;
    public override ISensor[] CreateSensors() {{ {create} }}
    {more}
}}
class Smell : ISensor {{
    readonly ObservationSpec m_Spec;
    public Smell(int size) {{ m_Spec = {spec}; }}
    public ObservationSpec GetObservationSpec() => m_Spec;
    public string GetName() {{ return nameof(Smell); }}
}}"""


def with_script(source, *lines, others=None, agent_lines=(), version="3.0.0"):
    prefab = agent(*agent_lines) + component(1, ROOT, guid("Nose.cs"), *lines)
    return read(prefab, {"Nose.cs": source} | (others or {}), manifest(version))


def nose(
    create="return new[] { new Smell(m_Size) };", spec="ObservationSpec.Vector(size)", more=""
):
    return NOSE.format(create=create, spec=spec, more=more)


@pytest.mark.parametrize(
    ("create", "expected"),
    [
        ("return new ISensor[] { new Smell(20) };", [("Smell", (20,))]),
        ("return new[] { new Smell(m_Size * smells.Length + k_Extra) };", [("Smell", (13,))]),
        ('return new[] { new VectorSensor(m_Size, "A") };', [("A", (5,))]),
        ('return new[] { new BufferSensor(4, obsSize: 6, name: "B") };', [("B", (4, 6))]),
        (
            "return new[] { new StackingSensor(new Smell(2), 3) };",
            [("StackingSensor_size3_Smell", (6,))],
        ),
        (
            "var all = new List<ISensor>(); for (var i = 0; i < 2; i++) "
            'all.Add(new VectorSensor(i + 1, $"S{i}")); return all.ToArray();',
            [("S0", (1,)), ("S1", (2,))],
        ),
    ],
)
def test_a_custom_sensor_is_sized_by_literals_and_saved_fields(create, expected):
    found = with_script(nose(create), "m_Size: 5", "smells: [a, b]")
    assert (sensors(found), found.may_have_more_sensors) == ([*expected, OWN], False)


@pytest.mark.parametrize(("version", "shape"), [("3.0.0", (2, 8, 4)), ("2.0.1", (4, 2, 8))])
def test_a_custom_image_is_stated_in_the_order_of_its_version(version, shape):
    found = with_script(nose(spec="ObservationSpec.Visual(size, 8, 4)"), version=version)
    assert sensors(found)[0] == ("Smell", shape)


@pytest.mark.parametrize("frame", ["namespace A.B;\n{}", "#if AI\nnamespace A {{ {} }}\n#endif"])
def test_a_class_is_found_in_any_form_of_namespace(frame):
    assert sensors(with_script(frame.format(nose())))[0] == ("Smell", (2,))


def test_an_instance_can_override_a_custom_sensors_field():
    assets = {"P.prefab": agent() + component(1, ROOT, guid("Nose.cs"), "m_Size: 5")}
    assets |= {"Nose.cs": nose(), "S.unity": instance(7, "P.prefab", (1, "m_Size", 9))}
    (found,) = located_agents(scan(write(assets)), "S.unity")
    assert sensors(found.agent)[0] == ("Smell", (9,))


@pytest.mark.parametrize(
    ("source", "line"),
    [
        (nose("return new[] { new Smell(FindObjectsOfType<Food>().Length) };"), 6),
        (nose(more="void Awake() { m_Size = Level.Width; }"), 7),
    ],
)
def test_a_size_that_only_the_game_knows_names_its_line(source, line):
    found = with_script(source, "m_Size: 5")
    assert (sensors(found), found.observations_line.line) == ([(None, None), OWN], line)


def test_a_subclass_of_a_built_in_sensor_is_sized_like_it():
    source = "class Nose : RayPerceptionSensorComponent3D { void OnDrawGizmos() {} }"
    found = with_script(source, "m_RaysPerDirection: 2", "m_DetectableTags: [a]")
    assert sensors(found) == [("RayPerceptionSensor", (15,)), OWN]


def test_a_grid_component_can_make_sensors_of_its_own_depth():
    source = """class Nose : GridSensorComponent {
        protected override GridSensorBase[] GetGridSensors() =>
            new GridSensorBase[] { new Heat(SensorName, CellScale, GridSize, DetectableTags) }; }
    class Heat : GridSensorBase {
        public Heat(string n, Vector3 c, Vector3Int g, string[] t) : base(n, c, g, t, 0) {}
        protected override int GetCellObservationSize() { return 4; } }"""
    found = with_script(source, "m_SensorName: Heat", "m_GridSize: {x: 9, y: 1, z: 7}")
    assert sensors(found)[0] == ("Heat", (4, 9, 7))


def test_a_custom_actuator_adds_its_branches_in_the_order_of_names():
    source = """class Nose : ActuatorComponent {
        public int[] sizes;
        public override IActuator[] CreateActuators() => new IActuator[] { new Arm(sizes) }; }
    class Arm : IActuator {
        public Arm(int[] sizes) { ActionSpec = ActionSpec.MakeDiscrete(sizes); }
        public ActionSpec ActionSpec { get; }
        public string Name => "Arm"; }"""
    found = with_script(source, "sizes: 0500000004000000")
    assert (found.action_spec.branch_sizes, found.may_have_more_actions) == ((5, 4, 3, 2), False)


@pytest.mark.parametrize(
    ("handling", "inherited"), [(1, []), (2, [("ObservableAttribute:Base.speed", (1,))])]
)
def test_observable_members_are_sized_by_their_types(handling, inherited):
    base = "class Base : Agent { [Observable] protected float speed; [Observable] int hidden; }"
    source = """partial class Nose : Base {
        [Observable(numStackedObservations: 2)] Vector3 Aim => transform.forward;
        [ObservableAttribute("Mood")] public Mood mood;
        [Observable] string label; [Observable] static int total; [Observable] int Sink { set {} }
    }"""
    others = {"Base.cs": base, "Kinds.cs": "enum Mood { Calm, Angry = 5, Sad }"}
    others["More.cs"] = "partial class Nose { [Observable] Quaternion turn; }"
    setting = [f"m_ObservableAttributeHandling: {handling}"]
    assert sensors(with_script(source, others=others, agent_lines=setting)) == [
        ("Mood", (3,)),
        *inherited,
        ("ObservableAttribute:Nose.turn", (4,)),
        ("StackingSensor_size2_ObservableAttribute:Nose.Aim", (6,)),
        OWN,
    ]


@pytest.mark.parametrize(
    "member", ["[Observable] KeyCode key;", "#if X\n[Observable] int a;\n#endif"]
)
def test_an_observable_that_cannot_be_sized_is_in_doubt(member):
    source = f"class Nose : Agent {{\n{member}\n}}"
    found = with_script(source, agent_lines=["m_ObservableAttributeHandling: 1"])
    assert (sensors(found), found.may_have_more_sensors) == ([(None, None), OWN], True)


@pytest.mark.parametrize(
    ("statement", "resized"),
    [
        (
            "GetComponent<BehaviorParameters>().BrainParameters.VectorObservationSize = n",
            "observations",
        ),
        ("GetComponent<RayPerceptionSensorComponent3D>().DetectableTags.Add(tag)", "observations"),
        ("gameObject.AddComponent<CameraSensorComponent>()", "observations"),
        ("gameObject.AddComponent(typeof(CameraSensorComponent))", "observations"),
        ("gameObject.AddComponent<Ear>()", "observations"),
        ("all.ForEach(p => p.BrainParameters.VectorObservationSize = 9)", "observations"),
        ("try { p.BrainParameters.VectorObservationSize = 9; } catch {}", "observations"),
        ("parameters.BrainParameters.ActionSpec = ActionSpec.MakeDiscrete(n)", "actions"),
        ("n = parameters.BrainParameters.VectorObservationSize", None),
    ],
)
def test_a_script_that_changes_the_saved_sizes_is_noticed(statement, resized):
    source = f"class Nose : Agent {{ void Awake() {{ {statement}; }} }}"
    found = with_script(source, others={"Ear.cs": "class Ear : SensorComponent {}"})
    assert found.resized == tuple(filter(None, [resized]))


def physics(class_id, file_id, owner, *lines):
    body = f"--- !u!{class_id} &{file_id}\nBody:\n  m_GameObject: {{fileID: {owner}}}\n"
    return body + "".join(f"  {line}\n" for line in lines)


def limb(file_id, class_id, *lines, active=1):
    return game_object(file_id, ROOT_TRANSFORM, active) + physics(
        class_id, file_id + 2, file_id, *lines
    )


@pytest.mark.parametrize(
    ("lines", "size"),
    [
        ([], 14),
        (["VirtualRoot: {fileID: 100}"], 21),
        (["Settings: {UseLocalSpaceLinearVelocity: 1, UseJointForces: 1}"], 26),
    ],
)
def test_a_rigid_body_sensor_counts_the_active_bodies(lines, size):
    bodies = physics(54, 9, ROOT) + limb(10, 54) + limb(20, 54) + limb(30, 54, active=0)
    sensor = component(1, ROOT, RIGID, "RootBody: {fileID: 9}", *lines)
    found = read(agent() + bodies + physics(59, 13, 10) + sensor)
    assert sensors(found)[0] == ("PhysicsBodySensor:Object100", (size,))


def test_an_articulation_sensor_adds_each_joints_freedom_and_sorts_by_its_own_name():
    kinds = [["m_ArticulationJointType: " + str(kind), "m_Twist: 0"] for kind in range(4)]
    limbs = "".join(limb(10 * n, 171741748, *lines) for n, lines in enumerate(kinds, 1))
    settings = "Settings: {UseJointPositionsAndAngles: 1, UseJointForces: 1}"
    sensor = component(1, ROOT, ARTICULATION, "RootBody: {fileID: 9}", settings)
    found = read(
        agent() + physics(171741748, 9, ROOT) + limbs + sensor + component(2, ROOT, CAMERA)
    )
    assert sensors(found)[:2] == [
        ("ArticulationBodySensor:Object100", (5 * 7 + 0 + 2 + 3 + 6,)),
        ("CameraSensor", (3, 84, 84)),
    ]


@pytest.mark.parametrize(
    ("form", "special", "shapes"), [(0, 2, [(432,), (216,)]), (1, 0, [(6, 9, 8)])]
)
def test_match_3_takes_its_sizes_from_the_board(form, special, shapes):
    board = """class Board : AbstractBoard { public int rows, special;
        public override BoardSize GetMaxBoardSize() => new BoardSize {
            Rows = rows, Columns = 8, NumCellTypes = 6, NumSpecialTypes = special }; }"""
    parts = component(1, ROOT, guid("Board.cs"), "rows: 9", f"special: {special}")
    parts += component(2, ROOT, MATCH3_SENSOR, f"m_ObservationType: {form}")
    found = read(agent() + parts + component(3, ROOT, MATCH3_ACTUATOR), {"Board.cs": board})
    assert [shape for _, shape in sensors(found)] == [*shapes, (8,)]
    assert found.action_spec.branch_sizes == (127, 3, 2)


@pytest.mark.parametrize(
    ("call", "line", "expected"),
    [
        ("SetModel(name, hard)", f"hard: {reference('B.onnx')}", [("Hard", True)]),
        ("SetModel(Pick(), all[i])", f"all:\n  - {reference('B.onnx')}", [("Runner", True)]),
        ("rival.SetModel(name, hard)", f"hard: {reference('B.onnx')}", [("Hard", False)]),
        ("SetModel(name, all[0])", f"hard: {reference('B.onnx')}", [("Runner", False)]),
        (
            "switch (k) { case 1: SetModel(name, hard); break; }",
            f"hard: {reference('B.onnx')}",
            [("Hard", True)],
        ),
        ("ModelLoader.Load(hard)", f"hard: {reference('B.onnx')}", []),
    ],
)
def test_a_model_in_a_field_counts_if_the_script_swaps_it_in(call, line, expected):
    source = f"""class Nose : Agent {{ public ModelAsset hard; public ModelAsset[] all;
        string name = "Hard"; void Harder() {{ {call}; }} }}"""
    prefab = agent() + component(1, ROOT, guid("Nose.cs"), line)
    _, *swapped = scan(write({"P.prefab": prefab, "Nose.cs": source})).located_agents
    assert [(p.agent.behavior, p.is_certain) for p in swapped] == expected
    assert {p.model_path.name for p in swapped} <= {"B.onnx"}


def test_a_script_that_the_parser_cannot_finish_counts_as_absent(monkeypatch):
    source = nose()
    assert sensors(with_script(source))[0] == ("Smell", (2,))
    monkeypatch.setattr("inference_events.projects.scripts.parsing._SECONDS_PER_SCRIPT", -1)
    assert with_script(source).may_have_more_sensors


def test_only_the_scripts_that_an_agent_needs_are_parsed(monkeypatch):
    parsed, parse = [], csharp.read
    monkeypatch.setattr(
        csharp, "read", lambda text, path: parsed.append(path.name) or parse(text, path)
    )
    others = {f"Prop{n}.cs": f"class Prop{n} : MonoBehaviour {{ int size; }}" for n in range(5)}
    assert sensors(with_script(nose(), others=others))[0] == ("Smell", (2,))
    assert parsed == ["Nose.cs"]
