from functools import cache

import pytest

from inference_events import build_event, read_agent
from tests.projects import unity_project
from tests.projects.unity_project import located_agents

scan = cache(unity_project.scan)
EXAMPLES = "unity-examples/Assets/ML-Agents/Examples"
UNKNOWN = None

# Prefab, behavior, model, sensor shapes, and the continuous size and branches.
OFFICIAL_EXAMPLES = [
    ("3DBall/3DBall", "3DBall", "3DBall", [(8,)], (2, ())),
    ("3DBall/Visual3DBall", "Visual3DBall", "Visual3DBall", [(12, 84, 84)], (2, ())),
    ("3DBall/3DBallHard", "3DBallHard", "3DBallHard", [UNKNOWN], (2, ())),
    ("Basic/Basic", "Basic", None, [UNKNOWN], UNKNOWN),
    ("Crawler/Crawler", "Crawler", "Crawler", [(126,), (32,)], (20, ())),
    (
        "DungeonEscape/DungeonEscapeAgent",
        "DungeonEscape",
        "DungeonEscape",
        [(10,), (360,), (1,)],
        (0, (7,)),
    ),
    (
        "FoodCollector/FoodCollectorArea",
        "GridFoodCollector",
        "GridFoodCollector",
        [(5, 40, 40)],
        (3, (2,)),
    ),
    (
        "FoodCollector/VisualFoodCollectorArea",
        "VisualFoodCollector",
        "VisualFoodCollector",
        [(3, 84, 84), (1,)],
        (3, (2,)),
    ),
    ("GridWorld/Area", "GridWorld", None, [(3, 64, 84), (2,)], (0, (5,))),
    ("GridWorld/AreaColab", "GridWorld", "GridWorldColab", [(3, 64, 84)], (0, (5,))),
    ("Hallway/HallwayArea", "Hallway", "Hallway", [(105,), (3,)], (0, (5,))),
    ("Match3/Match3VectorObs", "Match3VectorObs", "Match3VectorObs", [UNKNOWN] * 2, UNKNOWN),
    ("Match3/Match3VisualObs", "Match3VisualObs", None, [UNKNOWN] * 2, UNKNOWN),
    ("PushBlock/PushBlockArea", "PushBlock", "PushBlock", [(105,), (105,)], (0, (7,))),
    (
        "PushBlock/PushBlockCollabAreaGrid",
        "PushBlockCollab",
        "PushBlockCollab",
        [(6, 20, 20), (10,)],
        (0, (7,)),
    ),
    (
        "PushBlockWithInput/PushBlockWithInputArea",
        "PushBlock",
        "PushBlock",
        [(105,)] * 2,
        (2, (2,)),
    ),
    ("Pyramids/AreaPB", "Pyramids", "Pyramids", [(56,), (56,), (56,), (4,)], (0, (5,))),
    ("Soccer/SoccerFieldTwos", "SoccerTwos", "SoccerTwos", [(264,), (72,)], (0, (3, 3, 3))),
    ("Soccer/StrikersVsGoalieField", "Goalie", "Goalie", [(738,)], (0, (3, 3, 3))),
    ("Soccer/StrikersVsGoalieField", "Striker", "Striker", [(231,), (63,)], (0, (3, 3, 3))),
    ("Sorter/Area", "Sorter", "Sorter", [(20, 23), (10,), (8,)], (0, (3, 3, 3))),
    ("Walker/Platform", "Walker", "Walker", [(243,)], (39, ())),
    (
        "WallJump/WallJumpArea",
        "SmallWallJump",
        "SmallWallJump",
        [(210,), (210,), (24,)],
        (0, (3, 3, 3, 2)),
    ),
    ("Worm/PlatformWorm", "Worm", "Worm", [(64,)], (9, ())),
]


@pytest.fixture
def examples(corpus):
    return scan(corpus / "unity-examples")


def shapes(holder):
    return [spec.shape for spec in holder.observation_specs]


def sizes(holder):
    return holder.action_spec.num_continuous_actions, holder.action_spec.branch_sizes


@pytest.mark.parametrize(
    ("prefab", "behavior", "model", "sensors", "actions"),
    OFFICIAL_EXAMPLES,
    ids=[f"{row[0]}:{row[1]}" for row in OFFICIAL_EXAMPLES],
)
def test_an_official_example_is_read_and_agrees_with_its_model(
    examples, prefab, behavior, model, sensors, actions
):
    folder, name = prefab.split("/")
    found = next(
        located
        for located in located_agents(examples, f"{name}.prefab")
        if folder in located.location.parts and located.agent.behavior == behavior
    )
    assert shapes(found.agent) == sensors
    assert sizes(found.agent) == (actions or (None, None))
    assert (found.model_path and found.model_path.stem) == model
    if model:
        assert folder in found.model_path.parts
        event = build_event(found.model_path)
        assert actions in (UNKNOWN, sizes(event))
        if event.model.api_version == 3:  # API 2 joins the vectors into one input.
            pairs = zip(sensors, shapes(event), strict=True)
            assert all(sensor in (UNKNOWN, shape) for sensor, shape in pairs)


@pytest.mark.parametrize(
    ("prefab", "scene", "count"),
    [
        ("WalkerRagdoll", "Walker", 10),
        ("Basic", "Basic", 1),
        ("Worm", "Worm", 10),
        ("PushBlockAgentGridCollab", "PushBlockCollab", 12),
    ],
)
def test_a_scene_gets_its_model_through_an_override(examples, prefab, scene, count):
    (base,) = located_agents(examples, f"{prefab}.prefab")
    (placed,) = located_agents(examples, f"{scene}.unity")
    assert (base.model_path, base.is_base) == (None, True)
    assert (placed.model_path.name, placed.agent_count) == (f"{scene}.onnx", count)


def test_a_model_that_only_a_scripts_field_holds_is_referenced_and_swapped_in(examples):
    assert "BigWallJump.onnx" in {path.name for path in examples.referenced_models}
    found = located_agents(examples, "WallJump.unity")
    assert [(p.model_path.stem, p.is_swapped_in) for p in found] == [
        ("SmallWallJump", False),
        ("BigWallJump", True),
    ]


def test_a_rigid_body_sensor_is_named_after_its_root_body(examples):
    (found,) = located_agents(examples, "Crawler.unity")
    assert found.agent.observation_specs[0].name == "PhysicsBodySensor:Body"


def test_a_render_texture_sensor_takes_its_size_from_the_asset(examples):
    specs = [p.agent.observation_specs[0] for p in located_agents(examples, "GridWorldColab.unity")]
    assert {(spec.sensor_type, spec.shape) for spec in specs} == {
        ("camera", (3, 64, 84)),
        ("render_texture", (3, 64, 84)),
    }


def test_the_examples_are_read_whole_and_run_on_sentis(examples):
    assert not examples.errors
    assert {str(p.agent.runtime) for p in examples.located_agents} == {"sentis-1.3.0-pre.3"}


def test_volleyball_runs_on_barracuda(corpus):
    (found,) = located_agents(scan(corpus / "unity-volleyball"), "Volleyball.unity")
    assert (found.agent.runtime.name, found.agent_count) == ("barracuda", 16)
    assert (shapes(found.agent), sizes(found.agent)) == ([(11,)], (0, (3, 3, 3, 2)))


def test_two_teams_that_differ_only_in_sensor_names_are_one_agent(corpus):
    agent = read_agent(corpus / EXAMPLES / "Soccer/Prefabs/SoccerFieldTwos.prefab")
    assert [(s.name, s.shape) for s in agent.observation_specs] == [(None, (264,)), (None, (72,))]


@pytest.mark.parametrize(
    ("name", "behavior", "sensors", "actions"),
    [
        ("Expert3DBall", "3DBallLearning", [(8,)], (2, ())),
        ("Expert3DBallHard", "3DBallHardLearning", [(45,)], (2, ())),
        ("ExpertBasic", "BasicLearning", [(20,)], (0, (3,))),
        ("ExpertHallway", "Hallway", [(105,), (3,)], (0, (5,))),
    ],
)
def test_a_real_demo_shows_even_custom_sensors(corpus, name, behavior, sensors, actions):
    agent = read_agent(next((corpus / EXAMPLES).rglob(f"{name}.demo")))
    assert (agent.behavior, shapes(agent), sizes(agent)) == (behavior, sensors, actions)
