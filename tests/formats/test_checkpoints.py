"""A file reads the same whether or not a similar one was read before it."""

import random

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from inference_events import InputError
from inference_events.models.builder import load_model
from inference_events.models.formats import onnx_checkpoints
from sample_models.generate import ml_agents_model
from tests.formats.support import parse, save
from tests.formats.test_hashing import BRANCHING, SIMPLE


def outcome(content):
    try:
        return load_model(save(content))
    except InputError as error:
        return str(error)


def read_in_turn(first, second):
    """What `second` reads as after `first`, which must be what it reads as alone."""
    onnx_checkpoints._templates.clear()
    alone = outcome(second)
    onnx_checkpoints._templates.clear()
    earlier, later = outcome(first), outcome(second)
    assert later == alone
    return earlier, later


def with_weights(text, *weights):
    model = parse(text)
    for name, value in weights:
        model.graph.initializer.append(numpy_helper.from_array(np.float32([value, 0]), name))
    return model


def test_real_checkpoints_of_one_network_share_a_skeleton(corpus):
    first, *others = (path.read_bytes() for path in (corpus / "unity-volleyball").rglob("*.onnx"))
    for other in others:
        earlier, later = read_in_turn(first, other)
        assert later.file.skeleton is earlier.file.skeleton is not None
        assert later.interface is earlier.interface


def test_new_values_give_a_new_hash_and_a_file_keeps_its_own_path():
    text = BRANCHING.replace("<float[2] outer = {1, 2}>", "")
    earlier, later = read_in_turn(*(with_weights(text, ("outer", n)) for n in (1, 2)))
    assert later.file.skeleton is earlier.file.skeleton is not None
    assert later.record.hash != earlier.record.hash
    assert load_model(save(with_weights(text, ("outer", 3)), "b.onnx")).file.path.name == "b.onnx"


@pytest.mark.parametrize("names", [("p", "q"), ("p", "p"), ("w", "k"), ("k", "scaled")])
def test_weights_that_are_unused_or_share_a_name(names):
    text = SIMPLE.replace("scaled =", "k = Constant <value = float[2] {5, 6}> ()\nscaled =")
    for values in [(2, 1), (1, 3), (3, 2)]:
        first, second = (zip(names, pair, strict=True) for pair in [(1, 2), values])
        read_in_turn(with_weights(text, *first), with_weights(text, *second))


def test_a_constant_of_the_interface_may_be_an_initializer():
    text = "g (float[N, 2] obs_0) => (float[N, 2] y) { y = Relu (obs_0) }"
    earlier, later = read_in_turn(*(with_weights(text, ("version_number", n)) for n in (2, 3)))
    assert later.file.skeleton is earlier.file.skeleton is not None
    assert (earlier.record.api_version, later.record.api_version) == (2, 3)


def test_raw_data_that_holds_no_values_is_not_taken_for_them():
    models = [parse(SIMPLE), parse(SIMPLE)]
    for model, unread in zip(models, [b"a", b"b"], strict=True):
        model.graph.initializer[0].raw_data = b""
        model.graph.initializer.append(helper.make_tensor("s", TensorProto.STRING, [1], [b"text"]))
        model.graph.initializer[-1].raw_data = unread
    read_in_turn(*models)
    read_in_turn(models[0], models[0])


@pytest.mark.parametrize(
    "tail",
    [
        b"\xa3\x06\x08\x01\xa4\x06",  # An unknown group.
        b"\xa1\x06" + bytes(8) + b"\xa5\x06" + bytes(4),  # Unknown numbers of fixed size.
        b"\x3a\x0f\x2a\x0d\x08\x01\x10\x02\x42\x01u\x4a\x01X\x4a\x01Y",  # Repeated fields.
    ],
    ids=["group", "fixed", "repeated"],
)
def test_encodings_that_no_exporter_writes(tail):
    data = with_weights(SIMPLE, ("p", 1)).SerializeToString()
    for letter in (b"X", b"Y"):
        _, later = read_in_turn(data + tail, data + tail.replace(letter, b"Z"))
        assert later.record


def test_any_byte_may_change():
    data = ml_agents_model(continuous=2, branches=[2, 3], hidden=4).SerializeToString()
    chance = random.Random(0)
    for position in chance.sample(range(len(data)), 150):
        changed = bytearray(data)
        changed[position] ^= 1 << chance.randrange(8)
        read_in_turn(data, bytes(changed))


def test_few_templates_are_kept():
    for length in range(1, 40):
        outcome(with_weights(SIMPLE, ("p" * length, 1)))
    assert 0 < len(onnx_checkpoints._templates) <= 16
