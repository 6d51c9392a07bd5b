import pytest
from onnx import TensorProto, helper

from inference_events.checks.results import verdict_of
from inference_events.records import Agent, ObservationSpec
from sample_models.generate import godot_model
from tests.checks.support import findings_of, godot_agent, renamed

SB3, RLLIB, OTHER = "action_net", "_logits._model.0", "head"


def exported(exporter, width):
    return renamed(godot_model(outputs=width), "action_net", exporter)


def with_input(name, shape, dtype=TensorProto.FLOAT):
    model = godot_model()
    model.graph.input.append(helper.make_tensor_value_info(name, dtype, shape))
    return model


@pytest.mark.parametrize(
    ("exporter", "width", "keys", "columns"),
    [
        (SB3, 3, "a:c2 b:c1", "0-1 a (means), 2 b (mean)."),
        (SB3, 5, "a:d3 b:d2", "0-2 a (logits), 3-4 b (logits)."),
        (RLLIB, 4, "a:c2", "0-1 a (means), 2-3 unused (log-stds)."),
        (RLLIB, 5, "a:c1 b:d3", "0 a (mean), 1 unused (log-std), 2-4 b (logits)."),
        (OTHER, 4, "a:c2", "0-1 a (means), 2-3 unused (log-stds)."),
    ],
)
def test_a_fitting_model_gets_a_table_of_its_columns(exporter, width, keys, columns):
    found = findings_of(exported(exporter, width), godot_agent(keys))
    assert (verdict_of(found), found.warnings) == ("fits", [])
    assert columns in found.message("action-columns")


@pytest.mark.parametrize(
    ("exporter", "width", "keys", "words"),
    [
        (SB3, 3, "a:c2", "outputs 3 values, but the agent takes 2 (or 4 with log-stds)"),
        (SB3, 6, "a:d3 b:d2", "outputs 6 values, but the agent takes 5"),
        (SB3, 4, "a:c2", "being from Stable Baselines3, no log-stds"),
        (RLLIB, 4, "a:c2 b:c2", "half of them RLlib's log-stds"),
        (SB3, 2, "a:d2 b:d2", "one float for each binary key"),
    ],
)
def test_a_model_that_the_plugin_would_misread_is_an_error(exporter, width, keys, words):
    found = findings_of(exported(exporter, width), godot_agent(keys))
    assert found.errors == ["action-size"]
    assert words in found.message("action-size")


@pytest.mark.parametrize(
    ("exporter", "width", "keys", "errors", "warnings"),
    [
        (SB3, 3, "a:c2 b:c1", [], []),
        (RLLIB, 4, "a:c2", [], []),
        (RLLIB, 4, "a:c1 b:c1", ["action-size"], []),
        (SB3, 3, "a:d3", ["action-size"], []),
        (SB3, 2, "a:d2 b:c1", ["action-size"], []),
        (SB3, 2, "a:c1 b:d2", [], ["action-size"]),
    ],
)
def test_an_old_addon_knows_nothing_of_logits_or_log_stds(exporter, width, keys, errors, warnings):
    found = findings_of(exported(exporter, width), godot_agent(keys, has_old_addon=True))
    assert (found.errors, found.warnings) == (errors, warnings)


def test_an_unread_action_space_gives_unknown():
    found = findings_of(godot_model(), Agent(framework="godot-rl"))
    assert verdict_of(found) == "unknown"
    assert "obs [8]" in found.message("observation-inputs")
    assert "outputs 2 values" in found.message("action-unknown")


@pytest.mark.parametrize(
    ("path", "keys"),
    [
        ("ScoreTheGoal/model.onnx", "accelerate:c1 steer:c1"),
        ("MultiAgentSimple/onnx/player_onnx/model.onnx", "movement:c2"),
        ("CrossTheRoad/Completed/model.onnx", "movement:d5"),
        ("JumperHard/JumperHard.onnx", "jump:c1 move:c1 turn:c1"),
    ],
)
def test_an_official_model_fits_its_own_keys_and_no_more(corpus, path, keys):
    model = corpus / "godot-examples" / path
    assert verdict_of(findings_of(model, godot_agent(keys))) == "fits"
    assert findings_of(model, godot_agent(f"{keys} zoom:c2")).errors == ["action-size"]


@pytest.mark.parametrize(
    ("shapes", "verdict"),
    [([[8]], "fits"), ([[5], [3]], "fits"), ([[9]], "mismatch"), ([[5], None], "unknown")],
)
def test_a_spec_files_observations_add_up_to_the_one_input(shapes, verdict):
    agent = godot_agent("a:c2", observation_specs=[ObservationSpec(shape=s) for s in shapes])
    assert verdict_of(findings_of(godot_model(), agent)) == verdict


@pytest.mark.parametrize(("name", "errors"), [("rays", []), ("ray", ["observation-shape"])])
def test_several_inputs_are_fed_by_name(name, errors):
    sensors = [ObservationSpec(name=name, shape=[3]), ObservationSpec(name="obs", shape=[8])]
    agent = godot_agent("a:c2", observation_specs=sensors)
    assert findings_of(with_input("rays", ["n", 3]), agent).errors == errors


def test_an_old_addon_feeds_only_obs():
    agent = godot_agent("a:c2", has_old_addon=True)
    assert findings_of(with_input("rays", ["n", 3]), agent).errors == ["input-unexpected"]


def test_the_plugin_feeds_only_flat_floats():
    assert findings_of(with_input("camera", ["n", 3, 8, 8])).errors == ["observation-shape"]
    assert findings_of(with_input("ids", ["n", 3], TensorProto.INT64)).errors == [
        "observation-shape"
    ]


def test_the_plugin_keeps_no_memory():
    model = godot_model()
    model.graph.input[-1].type.tensor_type.shape.dim.add().dim_value = 64
    assert findings_of(model).errors == ["memory-size"]


@pytest.mark.parametrize(
    ("width", "words"),
    [(5, "0-1 aim (means), 2-3 walk (means), 4 zap (value)."), (3, "wrote aim, walk, zap.")],
)
def test_no_column_is_named_that_the_model_lacks(width, words):
    agent = godot_agent("walk:c2 aim:c2 zap:d2", has_old_addon=True)
    assert words in findings_of(exported(SB3, width), agent).message("action-order")
