from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from sample_models.generate import barracuda_model, ml_agents_model
from tests.checks.support import findings_of, model_of, with_external_weights
from tests.formats import frozen_graphs as tf
from tests.formats.support import save

NAN, INF = np.nan, np.inf


def reading(operator, inputs, values, dtype=np.float32):
    nodes = [helper.make_node(operator, inputs.split(), ["y"])]
    return model_of(nodes, {"x": ["n", 2]}, {"y": None}, {"w": np.array(values, dtype)})


@pytest.mark.parametrize(
    ("operator", "inputs", "values", "is_fault"),
    [
        ("MatMul", "x w", [[1, NAN], [0, 0]], True),
        ("MatMul", "x w", [[1, -INF], [0, 0]], True),
        ("Gemm", "x x w", [INF, 0], True),
        ("Add", "x w", [NAN], True),
        ("Gather", "w x", [NAN, 1], True),
        ("MatMul", "x w", [[1, -3.4e38], [3.4e38, 0]], False),
        ("Gemm", "x x w", [-INF, 0], False),
        ("Where", "x x w", -INF, False),
        ("Where", "x x w", NAN, False),
        ("Mul", "x w", -INF, False),
        ("Add", "x w", [[0, -INF], [0, 0]], False),
        ("Min", "x w", [INF, 1], False),
        ("Relu", "x", [NAN, NAN], False),
    ],
)
def test_learned_weights_must_be_finite_but_masks_and_bounds_need_not(
    operator, inputs, values, is_fault
):
    assert (
        findings_of(reading(operator, inputs, values)).errors == ["weights-not-finite"] * is_fault
    )


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("is_external", [False, True])
def test_one_nan_is_found_at_the_end_of_a_large_tensor(dtype, is_external):
    values = np.full((2, 300_000), 60_000, dtype)
    for last, errors in ((1, []), (NAN, ["weights-not-finite"])):
        values[-1, -1] = last
        model = reading("MatMul", "x w", values, dtype)
        Path("weights.data").unlink(missing_ok=True)
        path = with_external_weights(model) if is_external else save(model)
        assert findings_of(path).errors == errors


def test_a_weight_is_followed_through_a_transpose_in_any_storage():
    nodes = [helper.make_node("Transpose", ["w"], ["t"]), helper.make_node("MatMul", "xt", ["y"])]
    model = model_of(nodes, {"x": ["n", 2]}, {"y": None})
    model.graph.initializer.append(helper.make_tensor("w", TensorProto.FLOAT, [1, 2], [INF, 0]))
    assert "has infinity in 1 weight tensor" in findings_of(model).message("weights-not-finite")


def test_a_diverged_checkpoint_is_found_after_a_sound_one_of_its_network():
    model = ml_agents_model(continuous=2)
    assert findings_of(model).errors == []
    bias = model.graph.initializer[3]
    bias.CopyFrom(numpy_helper.from_array(np.full(16, NAN, np.float32), bias.name))
    (finding,) = (item for item in findings_of(model) if item.severity == "error")
    assert (finding.culprit, bias.name in finding.message) == (bias.name, False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.nn", barracuda_model()[:-4] + np.float32(NAN).tobytes()),
        ("a.pb", tf.ml_agents(continuous=2, scale=NAN)),
    ],
    ids=["nn", "pb"],
)
def test_the_other_formats_are_searched_too(name, content):
    assert findings_of(save(content, name)).errors == ["weights-not-finite"]
