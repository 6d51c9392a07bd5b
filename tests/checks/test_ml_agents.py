import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper

from inference_events import read_agent
from inference_events.checks.fit import check_model
from inference_events.checks.results import verdict_of
from inference_events.models.builder import load_model
from inference_events.records import Action, ActionSpec, Agent, ObservationSpec
from sample_models.generate import barracuda_model, godot_model, ml_agents_model
from tests.checks.support import (
    findings_of,
    model_of,
    plain_model,
    renamed,
    stating,
    unity_agent,
    write,
)
from tests.conftest import SAMPLES
from tests.formats.support import save

BODY = ObservationSpec(name="Body", sensor_type="physics_body")
CUSTOM = ObservationSpec(sensor_type="unknown")
OBSERVABLES = ObservationSpec(sensor_type="reflection")


@pytest.mark.parametrize(
    "name",
    [
        "version_number",
        "memory_size",
        "continuous_action_output_shape",
        "discrete_action_output_shape",
        "action_masks",
        "recurrent_in",
        "recurrent_out",
    ],
)
def test_each_tensor_that_unity_looks_up_is_required(name):
    model = renamed(ml_agents_model(continuous=2, branches=[3], memory=4), name, "other")
    assert f"lacks {name}," in findings_of(model).message("tensor-missing")


def test_a_model_needs_some_action_output():
    found = findings_of(renamed(ml_agents_model(continuous=2), "continuous_actions", "other"))
    assert "continuous_actions or discrete_actions" in found.message("tensor-missing")


def test_the_old_action_output_needs_its_two_constants():
    model = renamed(ml_agents_model(continuous=2), "continuous_actions", "action")
    message = findings_of(model).message("tensor-missing")
    assert "lacks is_continuous_control and action_output_shape," in message


def test_deterministic_inference_needs_the_twin_output():
    model = renamed(ml_agents_model(continuous=2), "deterministic_", "other_")
    assert findings_of(model, unity_agent(continuous=2)).errors == []
    found = findings_of(model, unity_agent(continuous=2, deterministic=True))
    assert "deterministic_continuous_actions" in found.message("tensor-missing")


@pytest.mark.parametrize(
    ("constants", "code"),
    [
        ({"version_number": 4}, "api-version"),
        ({"memory_size": -1}, "memory-size"),
        ({"memory_size": 8}, "memory-size"),
        ({"continuous_action_output_shape": 0}, "action-size"),
    ],
)
def test_a_constant_that_cannot_be_right_is_an_error(constants, code):
    model = stating(ml_agents_model(continuous=2, memory=4), **constants)
    assert findings_of(model).errors == [code]


def test_an_input_that_no_sensor_feeds_is_an_error():
    model = ml_agents_model(continuous=2)
    model.graph.input.append(helper.make_tensor_value_info("goal", TensorProto.FLOAT, ["n", 2]))
    assert "takes goal," in findings_of(model).message("input-unexpected")


def test_every_problem_is_listed_at_once():
    model = ml_agents_model(observations=[[8], [4]], continuous=2, branches=[3])
    found = findings_of(model, unity_agent([[9], [5]], 1, [4]), "barracuda-1.0.4")
    assert found.errors == [
        "api-version",
        *["observation-shape"] * 2,
        *["action-size"] * 2,
        "operator-unsupported",
    ]


@pytest.mark.parametrize(
    ("sensors", "words"),
    [
        ([[4], [3, 20, 24]], "in another order"),
        ([[20, 24, 3], [4]], "channels first"),
        ([[1, 20, 24], [4]], "grayscale"),
        ([[3, 20, 24], [4], [1]], "lacks obs_2"),
    ],
)
def test_a_known_kind_of_slip_is_named(sensors, words):
    found = findings_of(SAMPLES / "Visual.onnx", unity_agent(sensors, branches=[5]))
    assert words in found.message("observation-shape")


@pytest.mark.parametrize(
    ("sensors", "is_open", "verdict"),
    [
        ([BODY, [6]], False, "unknown"),
        ([BODY, [7]], False, "mismatch"),
        ([[6], BODY], False, "mismatch"),
        ([BODY, [28], [6]], False, "mismatch"),
        ([[6]], False, "mismatch"),
        ([[6]], True, "unknown"),
        ([[6], CUSTOM], True, "unknown"),
        ([CUSTOM], True, "unknown"),
        ([CUSTOM, [7]], True, "mismatch"),
        ([[6], [28]], True, "mismatch"),
        ([[28], [6]], True, "fits"),
        ([OBSERVABLES, [28], [6]], True, "fits"),
    ],
)
def test_unread_sensors_give_unknown_only_if_they_could_explain_it(sensors, is_open, verdict):
    agent = unity_agent(sensors, 2, [2, 3], may_have_more_sensors=is_open)
    assert verdict_of(findings_of(SAMPLES / "Hybrid.onnx", agent)) == verdict


@pytest.mark.parametrize(
    ("sensors", "verdict"),
    [([[5], [3]], "fits"), ([BODY, [5]], "unknown"), ([BODY, [9]], "mismatch")],
)
def test_an_unread_sensor_can_add_to_the_flat_input_but_not_take_away(sensors, verdict):
    assert verdict_of(findings_of(SAMPLES / "Barracuda.nn", unity_agent(sensors, 2))) == verdict


@pytest.mark.parametrize(
    ("continuous", "branches", "is_open", "verdict"),
    [
        (2, [2, 3], True, "fits"),
        (0, [3], True, "unknown"),
        (2, [2, None], False, "unknown"),
        (2, [4, None], False, "mismatch"),
        (3, [2, 3], True, "mismatch"),
        (2, [4], True, "mismatch"),
    ],
)
def test_unread_actuators_give_unknown_only_if_they_could_explain_it(
    continuous, branches, is_open, verdict
):
    agent = unity_agent([[28], [6]], continuous, branches, may_have_more_actions=is_open)
    assert verdict_of(findings_of(SAMPLES / "Hybrid.onnx", agent)) == verdict


@pytest.fixture(scope="module")
def hybrid():
    return load_model(SAMPLES / "Hybrid.onnx")


@given(
    sensors=st.lists(st.sampled_from([[28], [6], [6, 1]]), max_size=3),
    continuous=st.integers(1, 3),
    branches=st.lists(st.integers(2, 3), max_size=3),
)
def test_a_fully_known_agent_fits_only_if_it_is_equal(hybrid, sensors, continuous, branches):
    found = check_model(hybrid, unity_agent(sensors, continuous, branches))
    is_equal = (sensors, continuous, branches) == ([[28], [6]], 2, [2, 3])
    assert verdict_of(found) == ("fits" if is_equal else "mismatch")


def test_the_sample_spec_fits_its_model_with_nothing_to_say():
    assert findings_of(SAMPLES / "Hybrid.onnx", read_agent(SAMPLES / "Hybrid.yaml")) == []


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("runtime: sentis-2.1.0", ["version_number"]),
        ("ml_agents_version: 3.0.0", ["version_number"]),
        ("device: burst", ["version_number"]),
        ("runtime: onnxruntime-1.15.1", ["state_ins"]),
        ("behavior: Any", ["version_number", "state_ins"]),
    ],
)
def test_a_spec_files_framework_is_told_from_what_it_does_say(line, names):
    found = findings_of(plain_model("Relu"), read_agent(write("agent.yaml", line)))
    message = found.message("tensor-missing")
    assert [name for name in ("version_number", "state_ins") if name in message] == names


def test_a_godot_model_does_not_fit_a_unity_agent():
    assert findings_of(godot_model(), unity_agent(continuous=2)).errors == ["tensor-missing"]


def test_a_generic_model_alone_is_not_held_to_any_framework():
    assert verdict_of(findings_of(plain_model("Relu"), runtime="sentis-2.1.0")) == "fits"


def test_what_a_spec_leaves_out_is_said_not_to_be_compared():
    agent = Agent(action_spec=ActionSpec.of([Action(kind="continuous", size=2)]))
    found = findings_of(save(barracuda_model(), "old.nn"), agent, "barracuda-3.0.0")
    assert verdict_of(found) == "fits"
    assert "does not state its observations" in found.message("not-compared")


def test_a_fixed_batch_is_only_a_warning_without_an_agent():
    assert findings_of(plain_model("Relu", batch=8)).warnings == ["fixed-batch"]
    assert findings_of(plain_model("Relu", batch=1)).warnings == []


def test_a_batch_baked_into_a_first_state_is_found():
    nodes = [helper.make_node("GRU", ["x", "w", "r", "", "", "h"], ["y"], hidden_size=2)]
    shapes = {"w": (1, 6, 4), "r": (1, 6, 2), "h": (1, 8, 2)}
    weights = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    found = findings_of(model_of(nodes, {"x": ["t", "n", 4]}, {"y": None}, weights))
    assert "fixed batch of 8" in found.message("fixed-batch")


def test_a_model_with_very_many_long_names_still_gives_a_finding():
    inputs = {f"{index}" + "x" * 500: ["n", 1] for index in range(200)}
    found = findings_of(model_of([], inputs, {"y": None}), unity_agent(continuous=2))
    assert found.errors == ["tensor-missing"]
