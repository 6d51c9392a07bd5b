import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from inference_events import build_event
from sample_models.generate import barracuda_model, ml_agents_model
from tests.conftest import SAMPLES
from tests.formats.support import event_of, parse, save

BRANCHING = """
g (bool flag, float[N, 2] x) => (float[N, 2] y) <float[2] outer = {1, 2}> {
    y = If (flag) <
        then_branch = a () => (float[N, 2] up) <float[2] inner = {3, 4}> { up = Add (x, inner) },
        else_branch = b () => (float[N, 2] down) {
            k = Constant <value = float[2] {5, 6}> ()
            scaled = Mul (x, k)
            down = Sub (scaled, outer)
        }
    >
}
"""
SIMPLE = """
g (float[N, 2] x) => (float[N, 2] y) <float[2] w = {1, 2}, float[2] b = {3, 4}> {
    scaled = Mul (x, w)
    shifted = Sub (scaled, b)
    y = LeakyRelu <alpha = 0.1> (shifted)
}
"""


def hashes(content, name="model.onnx"):
    model = event_of(content, name).model
    return model.hash, model.architecture_hash


def network(**options):
    return ml_agents_model(continuous=2, branches=[2, 3], memory=8, **options)


def assert_other_checkpoint(first, second):
    assert first[0] != second[0]
    assert first[1] == second[1]


@pytest.mark.parametrize(
    ("name", "model_hash", "architecture_hash"),
    [
        (
            "Hybrid.onnx",
            "7dc6889d8647fc50a32fe33fd5ff35cb5e0b7fb60f3dfbc09a930b75ef0eba1b",
            "93503cb662651a68e11dc5612cd7c4fd27861aeaf438e3909ab4cbe00091a9dc",
        ),
        (
            "Recurrent.onnx",
            "3004b2b2b39dc6a48c654e3f2898f5428492d9135047746f622ff3e74e0e9b8d",
            "1a0d98bf1fa9122d10fa36ff55793b497e7208ffd45fe93a07d11318ba60ddd8",
        ),
        (
            "Godot.onnx",
            "65575b2a3abb93aafbdba8279cbfd2b18cdbf6c8ba00a2cc8c68f21b7cc91f47",
            "ce12247b0da056a012a001c39cdfa6a488d443670710e74ce6d33b46762ccc99",
        ),
        (
            "Barracuda.nn",
            "9830af32653e00417b84e6d181e843bb017219d189a8b6ea1eff56ab172c33e8",
            "f275f89c65468f387e0f7af38af09497f07a7ccf66d37025a8a971a2cf2ac67c",
        ),
    ],
)
def test_the_hashes_are_a_stored_format_and_never_change(name, model_hash, architecture_hash):
    model = build_event(SAMPLES / name).model
    assert (model.hash, model.architecture_hash) == (model_hash, architecture_hash)


def test_the_hashes_of_subgraphs_never_change():
    assert hashes(parse(BRANCHING)) == (
        "85570909a8d9b1bd1748378ef9731d4280401289b57d4fbc5df50c110c7c08bb",
        "5a9ca2c907251fcd0a4c882cc7556277c80251197d3341e795336df76a3fcb7b",
    )


@pytest.mark.parametrize("position", [0, -1])
def test_one_changed_value_in_any_tensor_changes_the_hash_alone(position):
    model = network()
    original = hashes(model)
    constants = [node.attribute[0].t for node in model.graph.node if node.op_type == "Constant"]
    for tensor in [*model.graph.initializer, *constants]:
        before = tensor.raw_data
        changed = bytearray(before)
        changed[position * 4] ^= 1
        tensor.raw_data = bytes(changed)
        assert_other_checkpoint(original, hashes(model))
        tensor.raw_data = before


def test_the_last_weight_of_a_barracuda_file_counts():
    content = barracuda_model()
    changed = content[:-4] + bytes([content[-4] ^ 1]) + content[-3:]
    assert_other_checkpoint(hashes(content, "a.nn"), hashes(changed, "a.nn"))


@pytest.mark.parametrize("values", ["{1, 2}", "{3, 4}", "{5, 6}"])
def test_a_weight_in_or_around_a_subgraph_counts(values):
    changed = BRANCHING.replace(values, "{7, 8}")
    assert_other_checkpoint(hashes(parse(BRANCHING)), hashes(parse(changed)))


def test_a_weight_that_no_node_uses_counts():
    with_spare = SIMPLE.replace("> {", ", float[1] spare = {5}> {")
    changed = with_spare.replace("{5}", "{6}")
    assert_other_checkpoint(hashes(parse(with_spare)), hashes(parse(changed)))


def test_swapped_weights_are_another_checkpoint():
    swapped = SIMPLE.replace("(x, w)", "(x, b)").replace("(scaled, b)", "(scaled, w)")
    assert_other_checkpoint(hashes(parse(SIMPLE)), hashes(parse(swapped)))


def test_a_checkpoint_whose_equal_weights_were_merged_keeps_its_architecture():
    merged = SIMPLE.replace(", float[2] b = {3, 4}> {", "> { b = Identity (w)")
    assert_other_checkpoint(hashes(parse(SIMPLE)), hashes(parse(merged)))


@pytest.mark.parametrize(
    ("graph", "old", "new"),
    [
        (SIMPLE, "Mul", "Div"),
        (SIMPLE, "0.1", "0.2"),
        (SIMPLE, "(scaled, b)", "(b, scaled)"),
        (SIMPLE, "float[N, 2] x", "float[1, 2] x"),
        (SIMPLE, "x", "observation"),
        (BRANCHING, "Add", "Max"),
    ],
    ids=["operator", "attribute", "wiring", "input shape", "input name", "operator in a subgraph"],
)
def test_another_structure_changes_both_hashes(graph, old, new):
    assert not set(hashes(parse(graph))) & set(hashes(parse(graph.replace(old, new))))


def rename_everything_inside(model):
    ports = {port.name for port in [*model.graph.input, *model.graph.output]} | {""}
    for index, node in enumerate(model.graph.node):
        node.name = f"renamed{index}"
        for names in (node.input, node.output):
            names[:] = [name if name in ports else name[::-1] + "~" for name in names]
    for tensor in model.graph.initializer:
        tensor.name = tensor.name if tensor.name in ports else tensor.name[::-1] + "~"


def add_metadata(model):
    helper.set_model_props(model, {"trained by": "the nightly job"})
    model.producer_name, model.doc_string, model.graph.name = "other", "words", "other"
    model.model_version, model.ir_version = 7, 8


def store_as_typed_values(model):
    for tensor in model.graph.initializer:
        tensor.float_data[:] = numpy_helper.to_array(tensor).ravel()
        tensor.ClearField("raw_data")


def list_weights_as_inputs(model):
    model.graph.input.extend(
        helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        for tensor in model.graph.initializer
    )


def store_as_constant_nodes(model):
    for tensor in model.graph.initializer:
        model.graph.node.append(helper.make_node("Constant", [], [tensor.name], value=tensor))
    model.graph.ClearField("initializer")


def reverse_the_lists(model):
    model.graph.node.reverse()
    model.graph.initializer.reverse()


def infer_inner_shapes(model):
    model.graph.value_info.extend(onnx.shape_inference.infer_shapes(model).graph.value_info)


@pytest.mark.parametrize(
    "rewrite",
    [
        rename_everything_inside,
        add_metadata,
        store_as_typed_values,
        list_weights_as_inputs,
        store_as_constant_nodes,
        reverse_the_lists,
        infer_inner_shapes,
    ],
)
def test_another_spelling_of_a_model_changes_only_the_hash_of_its_file(rewrite):
    model = network()
    before = event_of(model).model
    rewrite(model)
    after = event_of(model, "other.onnx").model
    assert after.file_sha256 != before.file_sha256
    for field in ("hash", "architecture_hash", "weight_size_bytes", "weight_count", "inputs"):
        assert getattr(after, field) == getattr(before, field)


def test_names_inside_a_subgraph_do_not_count():
    renamed = BRANCHING.replace("inner", "i").replace("down", "d").replace("outer", "o")
    assert hashes(parse(renamed)) == hashes(parse(BRANCHING))


@pytest.mark.parametrize("one_file", [True, False])
def test_external_weights_give_the_same_event(one_file):
    model = network(hidden=600)  # One tensor is then larger than a chunk of the reader.
    inside = event_of(model)
    options = {"all_tensors_to_one_file": one_file, "size_threshold": 0}
    onnx.save(model, "outside.onnx", save_as_external_data=True, **options)
    outside = build_event("outside.onnx")
    assert outside.model.file_size_bytes < 20_000
    of_the_file = {"file_sha256", "file_size_bytes"}
    assert outside.model.model_dump(exclude=of_the_file) == inside.model.model_dump(
        exclude=of_the_file
    )
    assert outside.action_spec == inside.action_spec


def test_the_last_external_weight_counts():
    onnx.save(network(), "a.onnx", save_as_external_data=True, location="a.data", size_threshold=64)
    before = build_event("a.onnx").model
    with open("a.data", "r+b") as file:
        file.seek(-1, 2)
        file.write(b"\x01")
    after = build_event("a.onnx").model
    assert (after.file_sha256, after.architecture_hash) == (
        before.file_sha256,
        before.architecture_hash,
    )
    assert after.hash != before.hash


@pytest.mark.parametrize(
    "name",
    [
        "FLOAT",
        "DOUBLE",
        "FLOAT16",
        "BFLOAT16",
        "BOOL",
        "COMPLEX64",
        "INT4",
        "INT8",
        "INT16",
        "INT32",
        "INT64",
        "UINT8",
        "UINT16",
        "UINT32",
        "UINT64",
    ],
)
def test_typed_and_raw_tensors_of_every_type_hash_alike(name):
    data_type = getattr(TensorProto, name)
    values = np.array([-3, 0, 7]).astype(helper.tensor_dtype_to_np_dtype(data_type))
    typed = helper.make_tensor("w", data_type, [3], values)
    assert not typed.raw_data
    found = set()
    for tensor in (typed, numpy_helper.from_array(values, "w")):
        model = parse("g (float[1] x) => (float[3] y) { y = Cast <to = 1> (w) }")
        model.graph.initializer.append(tensor)
        found.add(hashes(model))
    assert len(found) == 1


def test_a_weight_in_a_local_function_counts():
    def with_function(value):
        return parse(
            "g (float[2] x) => (float[2] y) { y = local.Shift (x) }"
            '<domain: "local", opset_import: ["" : 17]>'
            f"Shift (a) => (b) {{ k = Constant <value_float = {value}> () b = Add (a, k) }}"
        )

    assert_other_checkpoint(hashes(with_function(1.5)), hashes(with_function(2.5)))


def test_weights_in_subgraphs_and_constants_are_counted():
    model = build_event(save(parse(BRANCHING))).model
    assert (model.weight_count, model.weight_size_bytes) == (6, 24)
    assert model.operators == {"Add": 1, "Constant": 1, "If": 1, "Mul": 1, "Sub": 1}
