import pytest

from inference_events import read_agent
from inference_events.records.errors import Reason
from tests.formats.support import refusal
from tests.projects.unity_project import (
    CAMERA,
    MATCH3_ACTUATOR,
    PARAMETERS,
    RAYS,
    ROOT,
    VECTOR,
    agent,
    component,
    game_object,
    guid,
    instance,
    scan,
    write,
)

ML_AGENTS = "com.unity.ml-agents"


def read(prefab, assets=None, packages=None):
    return read_agent(write({"P.prefab": prefab} | (assets or {}), packages) / "Assets/P.prefab")


def sensors(found):
    return [(spec.name, spec.shape) for spec in found.observation_specs]


def manifest(version, **others):
    others = {f"com.unity.{name}": value for name, value in others.items()}
    return {"manifest.json": {"dependencies": {ML_AGENTS: version} | others}}


def test_sensors_sort_by_their_final_name_whatever_its_letter_case():
    found = read(
        agent()
        + component(1, ROOT, VECTOR, "m_SensorName: Zeta", "m_ObservationSize: 1")
        + component(2, ROOT, RAYS, "m_SensorName: Aim", "m_ObservationStacks: 2")
        + component(3, ROOT, VECTOR, "m_SensorName: beta", "m_ObservationSize: 3")
    )
    assert sensors(found) == [
        ("beta", (3,)),
        ("StackingSensor_size2_Aim", (28,)),
        ("VectorSensor_size8", (8,)),
        ("Zeta", (1,)),
    ]


def test_a_camera_gives_its_type_compression_and_channels_first_shape():
    lines = "m_Width: 30", "m_Height: 20", "m_Grayscale: 1", "m_ObservationType: 1"
    assert read(agent() + component(1, ROOT, CAMERA, *lines)).observation_specs[0].model_dump() == {
        "name": "CameraSensor",
        "shape": (1, 20, 30),
        "sensor_type": "camera",
        "compression": "png",
        "observation_type": "goal_signal",
        "dimension_flags": (1, 2, 2),
    }


@pytest.mark.parametrize(("space_type", "continuous", "branches"), [(0, 0, (11,)), (1, 11, ())])
def test_older_field_names_are_read(space_type, continuous, branches):
    lines = ["vectorObservationSize: 4", "numStackedVectorObservations: 3"]
    lines += ["vectorActionSize: 0b000000", f"vectorActionSpaceType: {space_type}"]
    found = read(
        game_object(ROOT)
        + component(1, ROOT, PARAMETERS, "m_BrainParameters:", *(f"  {line}" for line in lines))
        + component(2, ROOT, RAYS, "sensorName: Old", "raysPerDirection: 0", "detectableTags: [a]")
    )
    assert sensors(found) == [("Old", (3,)), ("StackingSensor_size3_VectorSensor_size4", (12,))]
    assert found.behavior == "My Behavior"
    assert found.action_spec.num_continuous_actions == continuous
    assert found.action_spec.branch_sizes == branches


@pytest.mark.parametrize(
    "others",
    [{}, {"SensorComponent.cs": "public abstract class SensorComponent : MonoBehaviour {}"}],
    ids=["package elsewhere", "package embedded"],
)
def test_a_custom_sensor_is_found_through_its_bases_and_gets_no_shape(others):
    scripts = {"Nose.cs": "class Nose : Organ {}", "Organ.cs": "class Organ : SensorComponent {}"}
    found = read(agent() + component(1, ROOT, guid("Nose.cs")), scripts | others)
    assert sensors(found) == [(None, None), ("VectorSensor_size8", (8,))]
    assert found.may_have_more_sensors


def test_an_ordinary_script_adds_nothing_and_one_from_elsewhere_may():
    prefab = agent() + component(1, ROOT, guid("Mover.cs"))
    unresolved = read(prefab)
    ordinary = read(
        prefab, {"Mover.cs": "// class Mover : SensorComponent\nclass Mover : Agent {}"}
    )
    assert sensors(ordinary) == sensors(unresolved) == [("VectorSensor_size8", (8,))]
    assert (ordinary.may_have_more_sensors, unresolved.may_have_more_sensors) == (False, True)


@pytest.mark.parametrize(
    ("member", "types"), [("[Observable] int a;", ["reflection", "vector"]), ("", ["vector"])]
)
def test_observable_members_are_sensors(member, types):
    prefab = agent("m_ObservableAttributeHandling: 1") + component(1, ROOT, guid("My.cs"))
    found = read(prefab, {"My.cs": f"class My : Agent {{ {member} }}"})
    assert [spec.sensor_type for spec in found.observation_specs] == types


def test_actuators_sort_by_name_and_an_unknown_size_is_null():
    found = read(agent() + component(1, ROOT, MATCH3_ACTUATOR))
    assert [actuator.actuator_type for actuator in found.actuators] == ["match3", "agent_vector"]
    assert [action.size for action in found.action_spec.actions] == [None, 3, 2]
    assert (found.action_spec.num_discrete_actions, found.action_spec.branch_sizes) == (3, None)


@pytest.mark.parametrize(
    ("packages", "number", "runtime", "device"),
    [
        (manifest("1.0.8"), 0, "barracuda", "cpu"),
        (manifest("2.0.1"), 3, "barracuda", "cpu"),
        (manifest("3.0.0"), 3, "sentis", "pixel_shader"),
        (manifest("2.0.1", sentis="2.1.0"), 1, "barracuda", "gpu"),
        (manifest("file:../elsewhere", sentis="2.1.0"), 1, "sentis", "compute_shader"),
        (manifest("file:../elsewhere"), 3, None, None),
        (manifest("file:../elsewhere", sentis="1" * 5000 + ".0.0"), 2, "sentis", "burst"),
    ],
)
def test_the_device_number_is_read_by_the_packages_version(packages, number, runtime, device):
    found = read(agent(f"m_InferenceDevice: {number}"), packages=packages)
    assert (found.runtime and found.runtime.name, found.device) == (runtime, device)


def test_the_lock_file_gives_the_version_that_was_resolved():
    locked = {
        ML_AGENTS: {"version": "3.0.0", "dependencies": {"com.unity.sentis": "2.1.0"}},
        "com.unity.sentis": {"version": "2.1.3"},
    }
    found = read(agent(), packages={"packages-lock.json": {"dependencies": locked}})
    assert (str(found.runtime), found.ml_agents_version) == ("sentis-2.1.3", "3.0.0")


def test_a_damaged_manifest_is_reported_and_the_agents_are_still_read():
    root = write({"P.prefab": agent()})
    (root / "Packages/manifest.json").write_bytes(b"{")
    result = scan(root)
    assert [error.reason for error in result.errors.values()] == [Reason.INVALID_JSON]
    assert result.located_agents[0].agent.runtime is None


def test_a_prefab_copied_out_of_its_project_is_still_an_agent():
    path = (write({"P.prefab": agent()}) / "Assets/P.prefab").rename("Alone.PREFAB")
    assert sensors(read_agent(path)) == [("VectorSensor_size8", (8,))]


def test_one_of_several_agents_is_picked_by_its_behavior_or_model():
    assets = {"1.prefab": agent(name="Cat"), "2.prefab": agent(name="Dog", model="B.onnx")}
    folder = (
        write(assets | {"S.unity": instance(5, "1.prefab") + instance(6, "2.prefab")}) / "Assets"
    )
    assert read_agent(folder / "S.unity", behavior="Cat?team=1").behavior == "Cat"
    assert read_agent(folder / "S.unity", model=folder / "B.onnx").behavior == "Dog"
    assert "Cat, Dog" in str(refusal(folder / "S.unity", read_agent))


@pytest.mark.parametrize(
    ("content", "words"), [(game_object(1), "holds no agent"), (b"\0\0\0", "Force Text")]
)
def test_a_prefab_that_gives_no_agent_is_refused(content, words):
    assert words in str(refusal(write({"P.prefab": content}) / "Assets/P.prefab", read_agent))
