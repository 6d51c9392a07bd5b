import sys

import numpy as np
import pytest
from onnx import helper

from inference_events import InferenceEventsError
from inference_events.checks.paths import check
from sample_models.generate import godot_model, ml_agents_model
from tests.checks.support import (
    Findings,
    findings_of,
    godot_agent,
    model_of,
    plain_model,
    unity_agent,
    with_external_weights,
)
from tests.conftest import SAMPLES


def unity_model(nodes, kind, sizes, *, memory=0, **weights):
    """A model of API 3 with the input `obs_0` of width 2, whose `nodes` write the actions."""
    stated = {"version_number": [3], "memory_size": [memory], f"{kind}_action_output_shape": sizes}
    inputs = {"obs_0": ["n", 2]}
    outputs = dict.fromkeys([*stated, f"{kind}_actions"])
    if kind == "discrete":
        inputs["action_masks"] = ["n", sum(sizes)]
    if memory:
        inputs["recurrent_in"], outputs["recurrent_out"] = ["n", 1, memory], None
    arrays = {name: np.array(value, np.float32) for name, value in stated.items()} | weights
    return model_of([helper.make_node(*node) for node in nodes], inputs, outputs, arrays)


def test_every_real_model_that_runs_in_its_engine_runs_without_an_error(corpus):
    paths = [*(corpus / "godot-examples").rglob("*.onnx"), *corpus.glob("unity-*/**/*.onnx")]
    assert len(paths) > 40
    for path in paths:
        found = findings_of(path, run=True)
        assert (found.errors, found.warnings) == ([], []), path
        assert "for 8 agents" in found.message("run-time")


def test_a_model_with_dangling_outputs_runs_as_unity_would_run_it(corpus):
    found = findings_of(corpus / "ml-agents-tests/deterDiscrete1obs3action_v2_0.onnx", run=True)
    assert "The first was discrete [" in found.message("run-time")


def test_external_weights_are_found_beside_the_model():
    path = with_external_weights(ml_agents_model(continuous=2))
    assert "for 1 agent" in findings_of(path, run=True).message("run-time")


def test_godot_columns_are_decoded_into_named_actions():
    model = godot_model(outputs=5)
    bias = np.array([0, 0, 100, 100, 0], np.float32)
    model.graph.initializer[-1].raw_data = bias.tobytes()
    found = findings_of(model, godot_agent("go:d3 jump:d2"), run=True)
    assert found.message("run-time").endswith("The first was go [2] and jump [0].")


@pytest.mark.parametrize(
    ("keys", "bias", "warnings"),
    [
        ("a:c2", 150, ["run-range"]),
        (None, -150, ["run-range"]),
        ("a:c2", 12, []),
        ("a:d2", 150, []),
    ],
)
def test_a_godot_models_means_far_out_of_range_are_a_warning(keys, bias, warnings):
    model = godot_model()
    model.graph.initializer[-1].raw_data = np.array([0, bias], np.float32).tobytes()
    assert findings_of(model, keys and godot_agent(keys), run=True).warnings == warnings


def test_an_agent_that_samples_is_told_so_and_how_to_stop():
    drawn = ("RandomNormalLike", ["obs_0"], ["noise"]), ("Tanh", ["noise"], ["continuous_actions"])
    model = unity_model(drawn, "continuous", [2])

    def said(**fields):
        return findings_of(model, unity_agent([[2]], 2, **fields), run=True).message("run-time")

    assert "samples its actions" in said()
    assert "export it with the trainer" in said()
    twin = "deterministic_continuous_actions"
    model.graph.node.append(helper.make_node("Tanh", ["obs_0"], [twin]))
    model.graph.output.append(helper.make_tensor_value_info(twin, 1, None))
    assert "To turn that off, tick Deterministic Inference" in said()
    assert "samples" not in said(deterministic=True)


def test_nan_is_an_error():
    model = unity_model([("Sqrt", ["obs_0"], ["continuous_actions"])], "continuous", [2])
    found = findings_of(model, run=True)
    assert found.errors == ["run-nan"]
    assert "in continuous_actions" in found.message("run-nan")


def test_memory_is_carried_from_step_to_step():
    # The state goes 0, 1, e, 15, 4e6 and then overflows, which no single step would show.
    nodes = [
        ("Tanh", ["obs_0"], ["continuous_actions"]),
        ("Exp", ["recurrent_in"], ["recurrent_out"]),
    ]
    found = findings_of(unity_model(nodes, "continuous", [2], memory=4), run=True)
    assert "in recurrent_out" in found.message("run-nan")


def test_a_generic_models_state_is_carried_too():
    nodes = [helper.make_node("Relu", ["x"], ["y"]), helper.make_node("Exp", ["h_in"], ["h_out"])]
    model = model_of(nodes, {"x": ["n", 2], "h_in": ["n", 4]}, {"y": None, "h_out": ["n", 4]})
    assert "in h_out" in findings_of(model, run=True).message("run-nan")


def test_continuous_actions_out_of_range_are_a_warning():
    model = unity_model([("Exp", ["obs_0"], ["continuous_actions"])], "continuous", [2])
    assert findings_of(model, run=True).warnings == ["run-range"]


@pytest.mark.parametrize(
    ("source", "words"), [("obs_0", "but the branches are [3, 3]"), ("action_masks", "6 values")]
)
def test_discrete_actions_that_are_no_choices_are_an_error(source, words):
    model = unity_model([("Identity", [source], ["discrete_actions"])], "discrete", [3, 3])
    found = findings_of(model, run=True)
    assert found.errors == ["run-range"]
    assert words in found.message("run-range")


@pytest.mark.parametrize(
    ("shape", "errors", "warnings"),
    [
        ([1, 2], [], ["fixed-batch"]),
        ([1, -1], [], ["fixed-batch"]),
        ([8, 2], ["fixed-batch"], []),
        ([3, 5], ["run-failed"], []),
    ],
)
def test_a_batch_baked_into_the_graph_is_found_by_running(shape, errors, warnings):
    nodes = [("Reshape", ["obs_0", "shape"], ["continuous_actions"])]
    found = findings_of(unity_model(nodes, "continuous", [2], shape=np.array(shape)), run=True)
    assert (found.errors, found.warnings) == (errors, warnings)
    assert not any(".cc" in item.message or ".h:" in item.message for item in found)


def test_a_declared_batch_is_reported_once():
    assert findings_of(plain_model("Relu", batch=4), run=True).warnings == ["fixed-batch"]


def test_a_model_that_onnx_runtime_refuses_is_only_a_warning_for_unity():
    assert findings_of(plain_model("MirrorPad"), run=True).errors == ["run-failed"]
    found = findings_of(plain_model("MirrorPad"), runtime="barracuda-3.0.0", run=True)
    assert (found.errors, found.warnings) == ([], ["run-failed"])


def test_inputs_past_the_limit_are_not_allocated():
    model = model_of([helper.make_node("Relu", ["x"], ["y"])], {"x": ["n", 10**11]}, {"y": None})
    assert findings_of(model, run=True).warnings == ["run-skipped"]


def test_a_nn_file_is_said_not_to_be_run():
    (result,) = check(SAMPLES / "Barracuda.nn", run=True)
    assert "run-skipped" in Findings(result.findings).codes("info")


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InferenceEventsError, match=r"inference-events\[run\]"):
        check(SAMPLES / "Hybrid.onnx", run=True)
