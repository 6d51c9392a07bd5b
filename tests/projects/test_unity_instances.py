import pytest

from inference_events.records.errors import Reason
from tests.projects.unity_project import (
    BEHAVIOR,
    HEADER,
    RAYS,
    ROOT,
    ROOT_TRANSFORM,
    VECTOR,
    agent,
    component,
    game_object,
    guid,
    instance,
    located_agents,
    reference,
    scan,
    stripped,
    write,
)

BRANCHES = "m_BrainParameters.m_ActionSpec.BranchSizes.Array"
CHILD, CHILD_SENSOR = 200, 202
AGENT_WITH_CHILD = (
    agent()
    + game_object(CHILD, parent=ROOT_TRANSFORM)
    + component(CHILD_SENSOR, CHILD, RAYS, "m_DetectableTags:", "- wall", "m_RaysPerDirection: 1")
)


def in_scene(scene, **prefabs):
    assets = {f"{name}.prefab": text for name, text in ({"Agent": agent()} | prefabs).items()}
    result = scan(write(assets | {"Main.unity": scene}))
    assert not result.errors
    return located_agents(result, "Main.unity")


def shapes(located):
    return [spec.shape for spec in located.agent.observation_specs]


def reasons(result):
    return {
        error.path.rpartition("Assets")[2][1:]: error.reason for error in result.errors.values()
    }


def test_equal_agents_are_counted_through_nested_prefabs():
    area = game_object(1) + "".join(instance(n, "Agent.prefab", parent=2) for n in (1000, 2000))
    scene = "".join(instance(n, "Area.prefab") for n in (5, 6, 7))
    (found,) = in_scene(scene, Area=area)
    assert (found.agent.behavior, found.agent_count) == ("Runner", 6)
    assert (found.model_reference, found.model_path.name) == ("Assets/A.onnx", "A.onnx")


def test_an_override_changes_only_its_own_instance():
    changes = [(BEHAVIOR, "m_Model", "B.onnx"), (BEHAVIOR, "m_BehaviorName", "No")]
    found = in_scene(instance(5, "Agent.prefab") + instance(6, "Agent.prefab", *changes))
    assert [(p.agent.behavior, p.model_path.name) for p in found] == [
        ("Runner", "A.onnx"),
        ("No", "B.onnx"),
    ]


@pytest.mark.parametrize("inner_id", [7000, -8834119273644710391])
def test_a_scene_reaches_through_a_variant_and_the_outermost_value_wins(inner_id):
    changes = [(BEHAVIOR, "m_Model", "B.onnx"), (BEHAVIOR, "m_BehaviorName", "Variant")]
    target = (inner_id ^ BEHAVIOR) & (2**63 - 1)
    scene = instance(5, "Variant.prefab", (target, "m_BehaviorName", "Scene"))
    (found,) = in_scene(scene, Variant=instance(inner_id, "Agent.prefab", *changes))
    assert (found.agent.behavior, found.model_path.name) == ("Scene", "B.onnx")


@pytest.mark.parametrize(
    ("changes", "branches"),
    [
        ({"data[1]": 10}, (3, 10)),
        ({"size": 1, "data[1]": 9}, (3,)),
        ({"size": 3, "data[2]": 5}, (3, 2, 5)),
    ],
)
def test_arrays_are_overridden_in_decimal_and_leftovers_are_ignored(changes, branches):
    overrides = [(BEHAVIOR, f"'{BRANCHES}.{path}'", value) for path, value in changes.items()]
    (found,) = in_scene(instance(5, "Agent.prefab", *overrides))
    assert found.agent.action_spec.branch_sizes == branches


def test_an_override_under_an_old_name_counts_unless_the_new_name_has_one():
    old = (BEHAVIOR, "m_BrainParameters.vectorObservationSize", 5)
    new = (BEHAVIOR, "m_BrainParameters.VectorObservationSize", 6)
    found = in_scene(instance(5, "Agent.prefab", old) + instance(6, "Agent.prefab", new, old))
    assert list(map(shapes, found)) == [[(5,)], [(6,)]]


def test_an_override_whose_target_is_gone_is_ignored():
    (found,) = in_scene(instance(5, "Agent.prefab", (999, "m_BehaviorName", "Ghost")))
    assert found.agent.behavior == "Runner"


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        (instance(5, "P.prefab"), [(9,), (8,)]),
        (instance(5, "P.prefab", (CHILD_SENSOR, "m_DetectableTags.Array.size", 3)), [(15,), (8,)]),
        (instance(5, "P.prefab", (CHILD_SENSOR, "m_Enabled", 0)), [(9,), (8,)]),
        (instance(5, "P.prefab", (ROOT, "m_IsActive", 0)), [(9,), (8,)]),
        (instance(5, "P.prefab", (CHILD, "m_IsActive", 0)), [(8,)]),
        (instance(5, "P.prefab", (BEHAVIOR, "m_UseChildSensors", 0)), [(8,)]),
        (instance(5, "P.prefab", removed=("m_RemovedComponents", CHILD_SENSOR)), [(8,)]),
        (instance(5, "P.prefab", removed=("m_RemovedGameObjects", CHILD)), [(8,)]),
    ],
    ids=[
        "as it is",
        "more tags",
        "disabled sensor",
        "inactive agent",
        "inactive child",
        "children unused",
        "removed sensor",
        "removed child",
    ],
)
def test_a_child_sensor_follows_the_instances_changes(scene, expected):
    (found,) = in_scene(scene, P=AGENT_WITH_CHILD)
    assert shapes(found) == expected


def test_a_removed_or_heuristic_agent_uses_no_model():
    removed = instance(5, "Agent.prefab", removed=("m_RemovedComponents", BEHAVIOR))
    assert in_scene(removed + instance(6, "Agent.prefab", (BEHAVIOR, "m_BehaviorType", 1))) == []


def test_components_and_children_added_to_an_instance_join_its_agent():
    scene = (
        instance(5, "Agent.prefab")
        + stripped(1, 50, 5, ROOT)
        + stripped(4, 51, 5, ROOT_TRANSFORM)
        + stripped(114, 52, 5, BEHAVIOR)
        + component(60, 50, VECTOR, "m_SensorName: a", "m_ObservationSize: 1")
        + instance(6, "Eye.prefab", parent=51)
    )
    eye = game_object(1) + component(3, 1, VECTOR, "m_SensorName: b", "m_ObservationSize: 2")
    (found,) = in_scene(scene, Eye=eye)
    assert (found.agent_count, shapes(found)) == (1, [(1,), (2,), (8,)])


def test_an_agent_added_to_a_mesh_is_found():
    added = agent().replace(game_object(ROOT), stripped(1, ROOT, 5, 919132149155446097))
    (found,) = in_scene(instance(5, "Robot.fbx") + added)
    assert found.agent.behavior == "Runner"


def test_only_a_scene_needs_its_model_and_an_instanced_prefab_is_a_base():
    assets = {"P.prefab": agent("m_BehaviorType: 2"), "S.unity": instance(5, "P.prefab")}
    found = scan(write(assets)).located_agents
    assert [(p.is_base, p.needs_model) for p in found] == [(True, False), (False, True)]


def test_a_missing_model_is_named_by_its_path_or_else_its_guid():
    root = write({"1.prefab": agent(), "2.prefab": agent(model="Gone.onnx")})
    (root / "Assets/A.onnx").unlink()
    assert [(p.model_reference, p.model_path) for p in scan(root).located_agents] == [
        ("Assets/A.onnx", None),
        (f"GUID {guid('Gone.onnx')}", None),
    ]


def test_a_model_that_only_an_asset_or_a_script_names_is_referenced():
    assets = {
        "Brains.asset": component(1, 0, guid("Brains.cs"), f"hard: {reference('B.onnx')}"),
        "Resources/Loaded.onnx": b"",
        "Resources/Unused.onnx": b"",
        "Loader.cs": 'Resources.Load<ModelAsset>("Loaded");',
    }
    assert {path.name for path in scan(write(assets)).referenced_models} == {
        "B.onnx",
        "Loaded.onnx",
    }


def test_a_scene_as_windows_saves_it_gives_the_same_agents():
    scene = instance(5, "Agent.prefab", (BEHAVIOR, "m_Model", "B.onnx"))
    saved = [(HEADER + text).replace("\n", "\r\n").encode("utf-8-sig") for text in (scene, agent())]
    assert in_scene(saved[0], Agent=saved[1]) == in_scene(scene) != []


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"\0\0\x01\x8c\0\0\x2a2019.4.1f1", Reason.UNSUPPORTED_FORMAT),
        (b"version https://git-lfs.github.com/spec/v1\n", Reason.LFS_POINTER),
        (agent() + "<<<<<<< HEAD\n", Reason.CORRUPT),
        (agent("m_BehaviorName: [unclosed"), Reason.CORRUPT),
        (agent("m_InferenceDevice: gpu"), Reason.INVALID_VALUE),
        (agent().replace("0300000002000000", "03000"), Reason.INVALID_VALUE),
        (agent().replace("0300000002000000", "ffffffff"), Reason.INVALID_VALUE),
        (agent("deep: " + "[" * 33 + "]" * 33), Reason.TOO_LARGE),
        (agent("a: &a [1]", "b: *a"), Reason.TOO_LARGE),
        (instance(5, "P.prefab", (BEHAVIOR, f"{BRANCHES}.size", 10**9)), Reason.INVALID_VALUE),
        ("".join(game_object(n, n - 1) for n in range(2, 4000, 2)), Reason.TOO_LARGE),
    ],
    ids=lambda value: value if isinstance(value, Reason) else "",
)
def test_a_bad_scene_is_reported_by_name_and_the_rest_is_read(content, reason):
    result = scan(write({"Bad.unity": content, "P.prefab": agent()}))
    assert reasons(result) == {"Bad.unity": reason}
    assert [path.name for path in result.unread] == ["Bad.unity"]
    assert [located.location.name for located in result.located_agents] == ["P.prefab"]


def test_a_cycle_is_reported_by_its_names_and_the_rest_is_read():
    assets = {"X.prefab": instance(5, "Y.prefab"), "Y.prefab": instance(5, "X.prefab")}
    result = scan(write(assets | {"Main.unity": agent() + instance(5, "X.prefab")}))
    (error,) = result.errors.values()
    assert (error.reason, error.culprit) == (Reason.CYCLE, "X.prefab > Y.prefab > X.prefab")
    assert len(located_agents(result, "Main.unity")) == 1
    assert {path.name for path in result.unread} == {"X.prefab", "Y.prefab", "Main.unity"}


def test_prefabs_nested_past_the_limit_are_refused():
    assets = {f"{n:02}.prefab": instance(5, f"{n + 1:02}.prefab") for n in range(70)}
    assert Reason.TOO_LARGE in reasons(scan(write(assets))).values()


@pytest.mark.parametrize("limit", ["hierarchy.MAX_OBJECTS", "tree.MAX_OBJECTS"])
def test_prefabs_that_multiply_past_the_limit_are_refused(monkeypatch, limit):
    monkeypatch.setattr(f"inference_events.projects.unity.{limit}", 500)
    assets = {
        f"{n}.prefab": instance(4 << n * 2, f"{n + 1}.prefab")
        + instance(8 << n * 2, f"{n + 1}.prefab")
        for n in range(9)
    }
    assets["Main.unity"] = agent() + instance(5, "0.prefab", parent=ROOT_TRANSFORM)
    assert set(reasons(scan(write(assets))).values()) == {Reason.TOO_LARGE}


def test_a_scene_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr("inference_events.projects.unity.documents.MAX_ASSET_BYTES", 100)
    assert reasons(scan(write({"Main.unity": agent()}))) == {"Main.unity": Reason.TOO_LARGE}
