"""Models that trained well and then failed in the engine, as people have reported them."""

import numpy as np
from onnx import helper

from inference_events import read_agent
from inference_events.checks.paths import check
from sample_models.generate import godot_model, ml_agents_model
from tests.checks.support import (
    Findings,
    findings_of,
    godot_project,
    model_of,
    plain_model,
    renamed,
    unity_agent,
    unity_project,
    unity_scene,
    write,
)


def only_result(project):
    (result,) = check(project)
    return Findings(result.findings)


def test_a_wider_agent_is_told_both_widths_and_the_sum_per_sensor_and_stack():
    project = unity_project(ml_agents_model(continuous=2))
    unity_scene(project / "Assets/Main.unity", size=5, stacks=2)
    assert (
        only_result(project)
        .message("observation-shape")
        .startswith(
            "The agent gives 10 values (5 x 2 stacks from VectorSensor_size5), "
            "but the model's obs_0 takes 8."
        )
    )


def test_sensors_that_share_one_input_are_each_in_the_sum(corpus):
    sensors = "[{name: rays, shape: [4]}, {name: speed, shape: [3], stacks: 2}]"
    agent = read_agent(write("agent.yaml", f"observations: {sensors}"))
    message = findings_of(corpus / "barracuda-nn/3DBall.nn", agent).message("observation-shape")
    assert "10 values (4 from rays + 3 x 2 stacks from speed)" in message
    assert "takes 8" in message


def test_a_transposed_camera_is_named_as_such():
    model = ml_agents_model(observations=[[3, 320, 180]], continuous=2, hidden=2)
    message = findings_of(model, unity_agent([[3, 180, 320]], 2)).message("observation-shape")
    for words in ("[3, 180, 320]", "[3, 320, 180]", "transposed", "height to 320"):
        assert words in message


def test_a_model_too_new_for_the_package_names_both_versions_and_what_to_upgrade():
    project = unity_project(ml_agents_model(continuous=2), ml_agents="1.0.7")
    unity_scene(project / "Assets/Main.unity")
    found = only_result(project)
    assert found.errors == ["api-version"]
    for words in ("API version 3", "ML-Agents 1.0.7", "Upgrade the package com.unity.ml-agents"):
        assert words in found.message("api-version")


def test_a_plain_export_is_told_every_missing_tensor_at_once():
    found = findings_of(plain_model("Relu"), unity_agent([[8], [4]], 2, [3]))
    assert found.errors == ["tensor-missing"]
    assert (
        "lacks version_number, memory_size, continuous_action_output_shape, "
        "discrete_action_output_shape, obs_0, obs_1, continuous_actions, discrete_actions "
        "and action_masks,"
    ) in found.message("tensor-missing")


def test_unsupported_operators_are_all_named_with_a_version_that_has_them():
    found = findings_of(plain_model("ScatterND", "Relu", "Erf"), runtime="barracuda-2.0.0")
    assert found.errors == ["operator-unsupported"]
    assert "uses Erf and ScatterND," in found.message("operator-unsupported")
    assert "barracuda-3.0.0" in found.message("operator-unsupported")


def test_unsqueeze_with_axes_as_an_input_names_the_form_and_opset_9():
    nodes = [helper.make_node("Unsqueeze", ["x", "axes"], ["y"])]
    model = model_of(nodes, {"x": ["n", 8]}, {"y": None}, {"axes": np.array([1])}, opset=13)
    found = findings_of(model, runtime="barracuda-2.0.0")
    assert found.errors == ["operator-form"]
    assert "Unsqueeze with its axes as an input" in found.message("operator-form")
    assert "opset 9" in found.message("operator-form")
    assert findings_of(model, runtime="barracuda-3.0.0").errors == []


def test_ir_version_10_in_a_godot_project_names_the_plugins_limit():
    model = godot_model()
    model.ir_version = 10
    found = only_result(godot_project(model))
    assert found.errors == ["ir-version"]
    for words in ("IR version 10", "1.15.1", "at most 9", "OnnxRuntime 1.18.0"):
        assert words in found.message("ir-version")


def test_a_recurrent_model_with_a_batch_of_8_names_it_and_how_to_export_again():
    model = ml_agents_model(branches=[4], memory=16)
    (state,) = (port for port in model.graph.input if port.name == "recurrent_in")
    state.type.tensor_type.shape.dim[0].dim_value = 8
    found = findings_of(model, unity_agent(branches=[4]))
    assert found.errors == ["fixed-batch"]
    assert "fixed batch of 8" in found.message("fixed-batch")
    assert "dynamic_axes" in found.message("fixed-batch")


def test_godot_keys_out_of_alphabetical_order_show_both_layouts():
    found = only_result(godot_project(godot_model(outputs=5), "move:d3 jump:d2"))
    assert (found.errors, found.warnings) == ([], ["action-order"])
    assert "0-2 move (logits), 3-4 jump (logits)" in found.message("action-order")
    assert "0-1 jump (logits), 2-4 move (logits)" in found.message("action-order")


def test_a_godot_model_without_state_ins_names_it_and_the_producers_version():
    model = godot_model()
    del model.graph.node[-1]
    model.producer_name, model.producer_version = "pytorch", "2.9.0"
    found = only_result(godot_project(renamed(model, "state_ins", "state_outs")))
    assert found.errors == ["tensor-missing"]
    assert "lacks state_ins," in found.message("tensor-missing")
    assert "pytorch 2.9.0" in found.message("tensor-missing")


def test_one_float_per_binary_key_is_said_to_be_misread():
    found = only_result(godot_project(godot_model(outputs=4), "brake:d2 jump:d2 turn:c2"))
    assert found.errors == ["action-size"]
    assert "one float for each binary key" in found.message("action-size")
    assert "misread" in found.message("action-size")
