import struct

import numpy as np
import pytest

from sample_models.generate import barracuda_model
from tests.formats.support import event_of

VERSION_16 = barracuda_model(observations=8, continuous=2)
WEIGHT_COUNT = 4 + 8 * 2 + 2


def as_version(version, dtype="<f4"):
    """From version 19 padding comes before the weights, and from 20 their type before that."""
    start = len(VERSION_16) - 4 * WEIGHT_COUNT
    head = struct.pack("<q", version) + VERSION_16[8:start]
    head += struct.pack("<i", dtype == "<f2") if version >= 20 else b""
    head += bytes(16 - len(head) % 16) if version >= 19 else b""
    return head + np.frombuffer(VERSION_16[start:], "<f4").astype(dtype).tobytes()


def string(text):
    return struct.pack("<i", len(text)) + text.encode()


@pytest.mark.parametrize("version", [17, 18, 19, 20])
def test_every_version_of_the_format_gives_the_same_model(version):
    assert event_of(as_version(version), "a.nn").model.hash == event_of(VERSION_16).model.hash


def test_half_precision_weights_take_two_bytes():
    event = event_of(as_version(20, "<f2"), "a.nn")
    assert (event.model.weight_count, event.model.weight_size_bytes) == (22, 44)
    assert event.action_spec.num_continuous_actions == 2


def test_a_file_without_a_trailer_is_labelled_as_unity_labels_it():
    model = event_of(VERSION_16, "a.nn").model
    assert (model.source, model.producer) == ("NN", "tensorflow_to_barracuda.py")


def test_the_trailer_names_the_source_and_producer():
    trailer = string("ONNX") + string("6") + string("pytörch v1.7")
    model = event_of(VERSION_16 + trailer, "a.nn").model
    assert (model.source, model.source_version) == ("ONNX", "6")
    assert (model.producer, model.producer_version) == ("pytörch", "1.7")
