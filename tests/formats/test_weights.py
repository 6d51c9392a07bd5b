import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from inference_events.models import weights as model_weights
from inference_events.models.builder import load_model
from inference_events.records.weights import Weights, kinships
from sample_models.generate import barracuda_model, ml_agents_model
from tests.formats.networks import (
    GEMM,
    MATMUL,
    SHAPES,
    graph,
    halved,
    policy,
    quantized,
    recurrent,
    tensors,
    transposed,
)
from tests.formats.support import save

NORMALIZING = "s = Sub(x, mean)  o = Div(s, deviation)"
STATISTICS = {
    "mean": np.linspace(-1, 1, 30, dtype="f"),
    "deviation": np.geomspace(0.3, 3.1, 30, dtype="f"),
}
VALUE_NETWORK = list(tensors(99).values())


def weights(model):
    return load_model(save(model)).weights


def saved(values):
    return Weights.of_save(item.tobytes() for item in [*VALUE_NETWORK, *values.values()])


def kin(model, *sources):
    """The kinships of a model, by the places of its sources."""
    found = kinships([weights(model)], sources)
    return {sources.index(source): kinship for _, source, kinship in found}


def nudged(values, name, index=-2):
    """With the least change to one value, which no sample holds."""
    changed = values[name].copy()
    changed.flat[index] = np.nextafter(changed.flat[index], np.float32(9))
    return values | {name: changed}


FORMS = {
    "Gemm": policy,
    "MatMul": lambda values: policy(transposed(values), MATMUL),
    "Gemm without transB": lambda v: policy(transposed(v), "{y} = Gemm({x}, w{n}, b{n})"),
    "cast like the input": lambda values: policy(
        values, "k{n} = CastLike(w{n}, {x})  " + GEMM.replace("w{n}", "k{n}")
    ),
    "read by a branch": lambda values: policy(
        values, after="y = If(x) <then_branch = t () => (float z) { z = Squeeze(m) }>"
    ),
    "unfolded": lambda values: policy(
        values,
        "i{n} = Identity(w{n})  k{n} = Transpose(i{n})  " + MATMUL.replace("w{n}", "k{n}"),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_checkpoint_has_its_weights_and_not_its_neighbours(form):
    model = FORMS[form](tensors(updates=1))
    assert weights(model) == weights(policy(tensors(updates=1)))
    assert kin(model, *(saved(tensors(updates=n)) for n in range(3))) == {1: "weights"}


@pytest.mark.parametrize("form", ["Gemm", "MatMul"])
@pytest.mark.parametrize("name", SHAPES)
def test_one_changed_value_makes_other_weights(form, name):
    model = FORMS[form](nudged(tensors(), name, -1 if name == "b2" else -2))
    assert weights(model).id != weights(policy(tensors())).id
    assert kin(model, saved(tensors())) == {}


def test_a_model_with_a_checkpoints_last_bias_and_other_weights_is_not_that_checkpoint():
    assert kin(policy(tensors(1) | {"b2": tensors()["b2"]}), saved(tensors())) == {}


@pytest.mark.parametrize("shuffle", [np.transpose, np.flipud])
def test_a_shuffled_kernel_is_other_weights(shuffle):
    assert kin(policy(tensors() | {"w1": shuffle(tensors()["w1"])}), saved(tensors())) == {}


def test_swapped_kernels_are_other_weights():
    values = tensors(shapes={"a": (30, 30), "b": (30, 30)})
    ids = {
        weights(graph(f"h = Gemm(x, {a})  y = Gemm(h, {b})", values)).id for a, b in ("ab", "ba")
    }
    assert len(ids) == 2


def test_neither_the_order_of_nodes_nor_a_layer_that_no_output_needs_counts():
    model = policy(tensors() | {"v": tensors(1)["w2"]}, after="y = Relu(m)  z = Gemm(tb, v)")
    model.graph.node.reverse()
    assert weights(model) == weights(policy(tensors()))


@pytest.mark.parametrize("form", ["Gemm", "MatMul"])
@pytest.mark.parametrize("width", [40, 9000])  # A kernel above 1 MiB is streamed.
def test_external_data_has_the_same_weights(form, width):
    values = tensors(shapes=SHAPES | {"w0": (width, 30), "b0": (width,), "w1": (40, width)})
    onnx.save(FORMS[form](values), "outer.onnx", save_as_external_data=True, size_threshold=0)
    assert load_model(Path("outer.onnx")).weights == weights(policy(values))


def test_zeros_that_an_exporter_drops_do_not_count():
    values = tensors() | {f"b{n}": np.zeros(SHAPES[f"b{n}"], "f") for n in range(3)}
    without = policy(values, "{y} = Gemm<transB=1>({x}, w{n})")
    assert weights(without) == weights(policy(values))
    assert weights(policy(nudged(values, "b1"))).id != weights(without).id


def test_uniform_tensors_alone_prove_no_kinship():
    values = {name: np.ones(shape, "f") for name, shape in SHAPES.items()}
    assert kin(policy(values), saved(values)) == {}


def test_a_save_holds_a_shared_tensor_once():
    values = tensors()
    del values["b1"]
    assert kin(policy(values | {"b1": values["b0"]}), saved(values)) == {0: "weights"}


def test_tensors_within_one_storage_are_not_claimed():
    joined = np.concatenate([item.ravel() for item in tensors().values()])
    assert kin(policy(tensors()), saved({"all": joined})) == {}


@pytest.mark.parametrize("operator", ["LSTM", "GRU"])
def test_gates_are_put_back_in_pytorchs_order(operator):
    values, model = recurrent(operator)
    others = [saved(nudged(values, name)) for name in values]
    assert kin(model, saved(values), *others) == {0: "weights"}


def test_gates_that_the_graph_reorders_are_the_same_weights():
    values, model = recurrent("GRU")
    nodes = "".join(
        f"r{n}, z{n}, n{n} = Split({n})  o{n} = Concat<axis=0>(z{n}, r{n}, n{n})  " for n in values
    )
    nodes += "B = Concat<axis=0>(obi, obh)  y = GRU(x, oih, ohh, B)"
    assert weights(graph(nodes, values)) == weights(model)


@pytest.mark.parametrize("before", ["o = Identity(x)", "o = Gather(w3, x)", "o = Conv(x, w3)"])
def test_a_layer_norm_is_a_layer_however_it_is_spelled(before):
    values = tensors(shapes=SHAPES | {"gain": (30,), "shift": (30,), "w3": (5, 30)})
    before = before.replace("o =", "e =", 1)
    fused = policy(values, before=f"{before}  o = LayerNormalization(e, gain, shift)")
    spelled = """u = ReduceMean(e)  d = Sub(e, u)  q = Mul(d, d)  v = ReduceMean(q)  r = Sqrt(v)
        z = Div(d, r)  g = Mul(z, gain)  o = Add(g, shift)"""
    assert weights(policy(values, before=f"{before}  {spelled}")) == weights(fused)
    assert not weights(fused).has_normalizer
    needed = ["gain", "shift", "w3"][: 2 + ("w3" in before)]
    assert kin(fused, saved(values), *(saved(nudged(values, n)) for n in needed)) == {0: "weights"}


def test_a_normalizer_changes_the_id_but_need_not_be_in_the_save():
    values = tensors() | STATISTICS
    wider = values | {"deviation": values["deviation"] * np.float32(1.001)}
    models = [policy(v, before=NORMALIZING) for v in (values, nudged(values, "mean"), wider)]
    assert len({weights(model).id for model in [*models, policy(tensors())]}) == 4
    assert kin(models[0], saved(tensors())) == {0: "weights"}


def test_the_last_bit_of_a_deviation_is_the_exporters_own():
    values = tensors() | STATISTICS
    a, b = (weights(policy(v, before=NORMALIZING)) for v in (values, nudged(values, "deviation")))
    assert a.id == b.id


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ({"before": NORMALIZING}, True),
        ({"before": "r = Sqrt(deviation)  s = Div(x, r)  o = Clip(s)"}, True),
        ({"before": "o = BatchNormalization(x, deviation, mean, mean, deviation)"}, True),
        ({"before": "c = Constant<value=float {255}>()  o = Div(x, c)"}, False),
        ({"before": "c = Constant<value=float[1] {255}>()  o = Div(x, c)"}, False),
        ({"after": "y = Mul(m, deviation)"}, False),
        ({"after": "s = Mul(x, deviation)  y = Add(m, s)"}, False),
    ],
)
def test_a_normalizer_scales_each_feature_before_the_first_layer(nodes, expected):
    assert weights(policy(tensors() | STATISTICS, **nodes)).has_normalizer == expected


@pytest.mark.parametrize(
    "after",
    [
        "n = RandomNormalLike(m)  s = Mul(n, spread)  y = Add(m, s)",
        "p = Pow(m, m)  n = Neg(p)  d = Div(n, spread)  y = Sub(d, spread)",
    ],
)
def test_the_spread_of_actions_is_the_same_folded_or_not(after):
    logarithm = np.array([0.1, -0.3], "f")
    kept = policy(tensors() | {"log_std": logarithm}, after=f"spread = Exp(log_std)  {after}")
    folded = policy(tensors() | {"spread": np.exp(logarithm)}, after=after)
    assert weights(kept) == weights(folded)


def test_each_tensor_of_an_ml_agents_network_counts():
    model = ml_agents_model(observations=[[3, 20, 24], [4]], continuous=1, branches=[2], memory=8)
    ids = [weights(model).id]
    for item in model.graph.initializer:
        if "." in item.name:
            item.raw_data = bytes([item.raw_data[0] ^ 1]) + item.raw_data[1:]
            ids.append(weights(model).id)
    assert len(set(ids)) == len(ids) > 10


def neighbours(**options):
    values = [tensors(updates=n) | STATISTICS for n in range(3)]
    return [*map(saved, values), *(weights(policy(item, **options)) for item in values)]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_half_precision_copy_is_derived_from_its_checkpoint_alone(dtype):
    assert kin(halved(tensors(updates=1), dtype), *neighbours()) == {1: "derived", 4: "derived"}


@pytest.mark.parametrize("layers", ["Gemm", "MatMul"])
@pytest.mark.parametrize("form", ["dynamic", "QDQ", "QOperator"])
@pytest.mark.parametrize(("per_channel", "signed"), [(False, False), (True, True)])
def test_an_int8_copy_is_derived_from_its_checkpoint_alone(layers, form, per_channel, signed):
    model = FORMS[layers](tensors(updates=1))
    model = quantized(model, form, per_channel=per_channel, signed=signed)
    assert not weights(model).has_normalizer
    assert kin(model, *neighbours()) == {1: "derived", 4: "derived"}


@pytest.mark.parametrize("per_channel", [False, True])
def test_an_int8_lstm_is_derived_from_its_checkpoint(per_channel):
    values, model = recurrent()
    other = saved(values | {"hh": recurrent(seed=1)[0]["hh"]})
    model = quantized(model, "dynamic", per_channel=per_channel)
    assert kin(model, saved(values), other) == {0: "derived"}


def test_a_copy_needs_all_its_kernels_to_agree():
    model = quantized(policy(tensors() | {"w1": tensors()["w1"].T}), "dynamic")
    assert kin(model, *neighbours()) == {}


def test_a_copy_is_derived_only_from_a_model_with_its_normalizer():
    values = tensors() | STATISTICS
    own, later = (policy(v, before=NORMALIZING) for v in (values, nudged(values, "mean")))
    sources = saved(tensors()), weights(own), weights(later), weights(policy(values))
    assert kin(quantized(own, "dynamic"), *sources) == {0: "derived", 1: "derived"}
    assert kin(halved(tensors()), *sources) == {0: "derived", 3: "derived"}


def test_a_float32_model_is_never_derived():
    values = {name: item.astype(np.float16).astype("f") for name, item in tensors().items()}
    assert kin(policy(values), *neighbours()) == {}


@pytest.mark.parametrize("scale", [0, -1, np.nan, np.inf, 3e38, [1, 2, 3]])
def test_a_senseless_scale_gives_no_weights(scale):
    values = {"q": np.full((2, 30), 99, np.int8), "scale": np.array(scale, "f")}
    assert weights(graph("w = DequantizeLinear(q, scale)  y = Gemm(x, w)", values)) is None


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Relu(x)",
        "h = Gemm(y, w0)  y = Relu(h)",
        "a = Identity(b)  b = Identity(a)  y = Gemm(x, a)",
        "y = Gemm(x, w0)  y = Gemm(x, w1)",
        "y = LSTM(x, b2, b2, b2)",
        "y = MatMulInteger(x, q)",
        "w = DequantizeLinear(q)  y = Gemm(x, w)",
        "h = Gemm(x, w0)  y = Unheard(h, q)",
        "h = Gemm(x, w0)  y = If(x) <then_branch = t () => (float z) { z = Gemm(h, w1) }>",
    ],
)
def test_a_graph_whose_weights_cannot_be_told_has_none(nodes):
    assert weights(graph(nodes, tensors() | {"q": np.ones((30, 2), np.int8)})) is None


def test_a_graph_beyond_any_policy_is_not_walked():
    nodes = "  ".join(f"h{n + 1} = Gemm(h{n}, w1)" for n in range(11_000))
    assert weights(graph(f"h0 = Relu(x)  {nodes}  y = Relu(h11000)", tensors())) is None


def test_other_formats_have_no_weights():
    assert load_model(save(barracuda_model(), "a.nn")).weights is None


def test_a_diverged_model_has_no_kin():
    values = tensors() | {"b2": np.full(2, np.nan, "f")}
    assert kin(policy(values), saved(values)) == kin(halved(values), saved(values)) == {}


def test_a_vast_network_has_an_id_and_claims_nothing():
    values = tensors(shapes={f"w{n}": (4, 4) for n in range(300)})
    nodes = "  ".join(f"h{n + 1} = Gemm<transB=1>(h{n}, w{n})" for n in range(300))
    model = graph(f"h0 = Relu(x)  {nodes}  y = Relu(h300)", values)
    assert (weights(model).tensors, len(saved(values).tensors)) == ("", 16_384)
    assert kin(model, saved(values)) == {}


def test_checkpoints_are_read_once_and_share_the_walk_of_their_graph(monkeypatch):
    first = weights(policy(tensors()))
    monkeypatch.delattr(model_weights, "find_layers")
    model = load_model(path := save(policy(tensors(1))))
    path.unlink()
    assert model.weights.id != first.id


@pytest.mark.parametrize("content", [b"", FORMS["MatMul"](tensors(1))], ids=["empty", "other"])
def test_a_file_that_changed_before_its_kernels_were_turned_has_no_weights(content):
    model = load_model(save(FORMS["MatMul"](tensors())))
    save(content)
    assert model.weights is None


def test_reading_weights_imports_no_numpy():
    code = f"""import pathlib, sys; from inference_events.models.builder import load_model
assert load_model(pathlib.Path("{save(halved(tensors()))}")).weights and "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
