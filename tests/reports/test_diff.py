from pathlib import Path

import onnx
import pytest
from onnx import TensorProto, helper

from sample_models.generate import barracuda_model, godot_model, ml_agents_model
from tests.conftest import SAMPLES
from tests.formats.support import save

HYBRID = {"observations": [[28], [6]], "continuous": 2, "branches": [2, 3]}


@pytest.fixture
def diff(cli):
    def run(a, b):
        return cli("diff", save(a, "a.onnx"), save(b, "b.onnx"), "--format", "json").json

    return run


def answer(result):
    topics = [item["topic"] for item in result["objections"] if item["answer"] != "note"]
    return result["can_replace"], topics


def rename(model, names):
    for item in (*model.graph.initializer, *model.graph.input, *model.graph.output):
        item.name = names.get(item.name, item.name)
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    return model


def numbered(model, start):
    weights = [item.name for item in model.graph.initializer]
    return rename(model, {name: f"onnx::Gemm_{n}" for n, name in enumerate(weights, start)})


def generic(inputs, outputs, operator="Relu", dtype=TensorProto.FLOAT):
    def ports(shapes):
        return [helper.make_tensor_value_info(name, dtype, shape) for name, shape in shapes.items()]

    nodes = [helper.make_node(operator, [next(iter(inputs))], [name]) for name in outputs]
    return helper.make_model(helper.make_graph(nodes, "g", ports(inputs), ports(outputs)))


def test_another_producer_is_the_same_model_and_no_database_is_made(diff):
    other = ml_agents_model(**HYBRID)
    other.producer_name = "pytorch"
    result = diff(ml_agents_model(**HYBRID), other)
    assert (result["verdict"], result["can_replace"]) == ("same-model", True)
    assert {"field": "producer", "a": "synthetic", "b": "pytorch"} in result["differences"]
    assert result["operators"] == result["tensors"]["changes"] == []
    assert sorted(path.name for path in Path().iterdir()) == ["a.onnx", "b.onnx"]


def test_a_checkpoint_is_retrained_and_lists_the_one_tensor_that_changed(diff):
    other = godot_model()
    other.graph.initializer[-1].raw_data = bytes(8)
    result = diff(godot_model(), other)
    assert (result["verdict"], result["can_replace"]) == ("retrained", True)
    bias = {"name": "action_net.bias", "dtype": "float32", "shape": [2]}
    assert result["tensors"] == {
        "unchanged": 5,
        "changes": [{"change": "values", "a": bias, "b": bias}],
    }


@pytest.mark.parametrize(("outputs", "change"), [(2, "values"), (3, "shape")])
def test_tensors_are_matched_by_place_when_exporters_number_them_differently(diff, outputs, change):
    other = numbered(godot_model(outputs=outputs), 11)
    other.graph.initializer[-1].raw_data = bytes(4 * outputs)
    tensors = diff(numbered(godot_model(), 10), other)["tensors"]
    changes = {(c["a"]["name"], c["b"]["name"], c["change"]) for c in tensors["changes"]}
    assert ("onnx::Gemm_15", "onnx::Gemm_16", change) in changes
    assert (len(changes), tensors["unchanged"]) == ((1, 5) if outputs == 2 else (2, 4))


def test_a_new_layer_shows_as_added_tensors_and_operators(diff):
    result = diff(ml_agents_model(continuous=2), ml_agents_model(continuous=2, memory=32))
    added = {c["b"]["name"] for c in result["tensors"]["changes"] if c["change"] == "added"}
    assert added >= {"lstm.W", "lstm.R", "lstm.B"}
    assert {"operator": "LSTM", "a": 0, "b": 1} in result["operators"]
    assert {"field": "memory_size", "a": 0, "b": 32} in result["differences"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"hidden": 32}, (True, [])),
        ({"memory": 16}, (True, [])),
        ({"observations": [[6], [28]]}, (False, ["observations"])),
        ({"observations": [[34]]}, (False, ["observations"])),
        ({"continuous": 3}, (False, ["actions"])),
        ({"branches": [3, 2]}, (False, ["actions"])),
        ({"branches": []}, (False, ["actions"])),
    ],
)
def test_an_ml_agents_model_replaces_another_of_the_same_specs(diff, change, expected):
    result = diff(ml_agents_model(**HYBRID), ml_agents_model(**HYBRID | change))
    assert (result["verdict"], answer(result)) == ("another-network", expected)


def test_api_2_takes_the_sensors_of_api_3_joined_but_does_not_say_how_they_split(diff):
    old, new = barracuda_model(), ml_agents_model(observations=[[5], [3]], continuous=2)
    assert answer(diff(old, new)) == (None, ["observations"])
    assert answer(diff(new, old)) == (None, ["outputs"])  # Only deterministic inference is open.
    assert answer(diff(barracuda_model(observations=9), new)) == (False, ["observations"])


def test_a_fixed_batch_leaves_the_answer_open(diff):
    fixed = ml_agents_model(continuous=2)
    fixed.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    assert answer(diff(ml_agents_model(continuous=2), fixed)) == (None, ["batch"])
    assert answer(diff(fixed, ml_agents_model(continuous=2))) == (True, [])


def test_a_model_of_another_framework_cannot_replace(diff):
    assert answer(diff(ml_agents_model(continuous=2), godot_model())) == (False, ["framework"])


def test_a_godot_model_is_judged_by_its_inputs_and_outputs(diff):
    assert answer(diff(godot_model(), godot_model(observations=9))) == (False, ["inputs"])
    assert answer(diff(godot_model(), godot_model(outputs=3))) == (False, ["outputs"])
    assert answer(diff(godot_model(), rename(godot_model(), {"obs": "x"}))) == (False, ["inputs"])


@pytest.mark.parametrize(("outputs", "expected"), [(2, True), (3, False)])
def test_an_output_width_that_the_file_leaves_unstated_is_inferred(diff, outputs, expected):
    vague = godot_model(outputs=outputs)
    vague.graph.output[0].type.tensor_type.shape.dim[1].dim_param = "width"
    assert diff(godot_model(), vague)["can_replace"] is expected


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (generic({"x": ["n", 4]}, {"y": ["n", 4]}, "Tanh"), True),
        (generic({"x": ["n", 4]}, {"y": ["n", 4], "value": ["n", 4]}), True),
        (generic({"x": ["n", 4]}, {"z": ["n", 4]}), False),
        (generic({"x": ["n", 4], "mask": ["n", 4]}, {"y": ["n", 4]}), False),
        (generic({"x": ["n", 4]}, {"y": ["n", 4]}, dtype=TensorProto.DOUBLE), False),
        (generic({"x": ["n", 1, 4]}, {"y": ["n", 1, 4]}), False),
        (generic({"x": [1, 4]}, {"y": [1, 4]}), None),
        (generic({"x": ["n", "width"]}, {"y": ["n", "width"]}), None),
    ],
)
def test_a_generic_model_must_take_and_give_what_the_other_did(diff, other, expected):
    assert diff(generic({"x": ["n", 4]}, {"y": ["n", 4]}), other)["can_replace"] is expected


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (
            "continuous2vis8vec2action_deprecated_v1_0.nn",
            "continuous2vis8vec2action_v1_0.onnx",
            True,
        ),
        (
            "continuous2vis8vec2action_v1_0.onnx",
            "continuous2vis8vec2action_deprecated_v1_0.nn",
            True,
        ),
        # The .nn file states 5 where the other has the branches 2 and 3.
        (
            "discrete1vis0vec_2_3action_recurr_deprecated_v1_0.nn",
            "discrete1vis0vec_2_3action_v1_0.onnx",
            None,
        ),
        # ML-Agents 2.0 and later refuse API 2 with a memory.
        (
            "discrete1vis0vec_2_3action_v1_0.onnx",
            "discrete1vis0vec_2_3action_obsolete_recurr_v1_0.onnx",
            None,
        ),
        ("hybrid0vis53vec_3c_2daction_v1_0.onnx", "hybrid0vis8vec_2c_2_3d_v2_0.onnx", False),
    ],
)
def test_real_models_of_several_formats_and_apis(cli, corpus, a, b, expected):
    folder = corpus / "ml-agents-tests"
    result = cli("diff", folder / a, folder / b, "--format", "json").json
    assert (result["verdict"], result["can_replace"]) == ("another-network", expected)


def test_the_terminal_form_leads_with_the_verdict_and_escapes_names(cli):
    other = rename(onnx.load(SAMPLES / "Godot.onnx"), {"obs": "\x1b[2J"})
    out = cli("diff", SAMPLES / "Godot.onnx", save(other, "b.onnx")).out
    relation, answer, objection = out.splitlines()[:3]
    assert relation == "Same weights: B has A's weights, in a graph that is written differently."
    assert answer == "B cannot replace A without changing the agent."
    assert objection.startswith("  no: ")
    assert r"\x1b[2J" in objection
    assert "\x1b" not in out


def test_a_missing_file_is_named(cli):
    assert "gone.onnx: cannot be read" in cli("diff", "gone.onnx", "gone.onnx", status=1).err
