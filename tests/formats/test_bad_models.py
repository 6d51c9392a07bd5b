import pickle
import struct
from pathlib import Path

import onnx
import pytest

from inference_events.models import formats
from inference_events.records.errors import Reason
from sample_models.generate import barracuda_model, ml_agents_model
from tests.formats.support import event_of, parse, refusal, save

MODEL = ml_agents_model(continuous=2).SerializeToString()
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
CONFLICT = b"<<<<<<< HEAD\n%b=======\n%b>>>>>>> other\n"
FIRST_LINE, REST = LFS_POINTER.split(b"\n", 1)
UNSUPPORTED = Reason.UNSUPPORTED_FORMAT


@pytest.mark.parametrize(
    ("name", "content", "reason", "words"),
    [
        ("a.onnx", LFS_POINTER, Reason.LFS_POINTER, "git lfs pull"),
        ("a.nn", LFS_POINTER.replace(b"\n", b"\r\n"), Reason.LFS_POINTER, "git lfs pull"),
        ("a.onnx", b"", Reason.EMPTY, "is empty"),
        ("a.onnx", MODEL[:2000], Reason.CORRUPT, "cut short"),
        ("a.onnx", b"\n\n<!DOCTYPE html><html></html>", UNSUPPORTED, "HTML page"),
        ("a.onnx", CONFLICT % (LFS_POINTER, LFS_POINTER), Reason.LFS_POINTER, "merge conflict"),
        ("a.nn", FIRST_LINE + b"\n" + CONFLICT % (REST, REST), Reason.LFS_POINTER, "--theirs"),
        ("saved_model.pb", b"\x08\x01\x12\x02\x0a\x00", UNSUPPORTED, "--saved-model"),
        ("graph.pb", b'node {\n  name: "x"\n}', UNSUPPORTED, "as_text=False"),
        ("level.bytes", b"\x07" * 100, UNSUPPORTED, "or the frozen TensorFlow graph"),
        ("checkpoint.pt", b"PK\x03\x04" + bytes(64), UNSUPPORTED, "torch.onnx.export"),
        ("a.onnx", pickle.dumps({"weight": 1}, 2), UNSUPPORTED, "torch.onnx.export"),
        ("a.safetensors", struct.pack("<q", 8) + b'{"w":{}}', UNSUPPORTED, "safetensors file"),
        ("a.sentis", b"\x54\x03\0\0\x10\0\0\0STU1", UNSUPPORTED, "Record the ONNX file"),
        ("a.sentis", b"\x08\x03\0\0\x10\0\0\0STU1", UNSUPPORTED, "Record the ONNX file"),
        ("a.nn", struct.pack("<qi", 16, 2**31 - 1), Reason.CORRUPT, "counts exceed its size"),
        ("a.nn", struct.pack("<qi", 16, -1), Reason.CORRUPT, "counts exceed its size"),
        ("a.nn", struct.pack("<qi", 15, 0), UNSUPPORTED, "version 15"),
        ("a.onnx", bytes(100), UNSUPPORTED, "neither an ONNX nor a Barracuda"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_file_that_is_no_model_is_refused_with_its_cause(name, content, reason, words):
    error = refusal(save(content, name))
    assert error.reason == reason
    assert words in str(error)
    assert error.advice


@pytest.mark.parametrize("content", [MODEL, barracuda_model()], ids=["onnx", "nn"])
def test_a_model_cut_anywhere_is_refused(content):
    for size in [*range(1, 40), *range(40, len(content), 13), *range(-12, 0)]:
        assert refusal(save(content[:size])).reason in (Reason.CORRUPT, UNSUPPORTED)


def test_a_missing_file_and_a_folder_are_refused():
    Path("folder.onnx").mkdir()
    assert refusal("absent.onnx").reason == refusal("folder.onnx").reason == Reason.UNREADABLE


def test_a_tensor_that_does_not_fill_its_shape_is_refused():
    model = ml_agents_model(continuous=2)
    model.graph.initializer[-1].dims[:] = [2**40, 2**40]
    assert refusal(save(model)).reason == Reason.CORRUPT


def test_onnx_named_nn_is_recorded_with_a_warning(caplog):
    assert event_of(MODEL, "Ball.nn").model.source == "ONNX"
    assert "Rename it to .onnx" in caplog.text


def test_a_barracuda_file_is_known_by_its_content():
    assert event_of(barracuda_model(), "Ball.bytes").model.source == "NN"


def with_external_weights(location):
    """Saves the weights as `models/weights.bin`, and a model that looks for them at `location`."""
    model = ml_agents_model(continuous=2)
    tensor = model.graph.initializer[2]
    save(tensor.raw_data, "models/weights.bin")
    onnx.external_data_helper.set_external_data(tensor, location)
    tensor.ClearField("raw_data")
    return save(model, "models/a.onnx")


@pytest.mark.parametrize(
    ("content", "words"), [(None, "is missing"), (b"1234", "cut short"), (LFS_POINTER, "lfs pull")]
)
def test_unusable_external_weights_are_named_to_the_user_but_not_to_the_store(content, words):
    if content:
        save(content, "models/Secret.data")
    error = refusal(with_external_weights("Secret.data"))
    assert error.reason == Reason.EXTERNAL_WEIGHTS
    assert words in str(error)
    assert "Secret.data" in str(error)
    assert "Secret" not in error.detail(with_names=False)


@pytest.mark.parametrize("location", ["../w.bin", "..\\w.bin", "C:\\w.bin", "{}/w.bin"])
def test_external_weights_outside_the_folder_are_refused(tmp_path, location):
    save(bytes(4096), "w.bin")
    assert "outside the model's folder" in str(
        refusal(with_external_weights(location.format(tmp_path)))
    )


def test_a_link_does_not_lead_external_weights_out_of_the_folder(tmp_path):
    path = with_external_weights("link.bin")
    Path("models/link.bin").symlink_to(tmp_path / save(bytes(4096), "w.bin"))
    assert "outside the model's folder" in str(refusal(path))


@pytest.mark.parametrize("limit", ["MAX_MODEL_BYTES", "onnx.MAX_NODES"])
def test_a_model_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(f"{formats.__name__}.{limit}", 3)
    assert refusal(save(MODEL)).reason == Reason.TOO_LARGE


def test_a_model_with_too_many_inputs_is_refused():
    inputs = ", ".join(f"float[N, 1] x{index}" for index in range(1001))
    model = parse(f"g ({inputs}) => (float[N, 1] y) {{ y = Relu (x0) }}")
    assert refusal(save(model)).reason == Reason.TOO_LARGE


def test_text_that_no_database_takes_is_made_storable():
    content = MODEL.replace(b"synthetic", b"syn\0the\xffc")
    assert event_of(content).model.producer == "syn\ufffdthe\ufffdc"
