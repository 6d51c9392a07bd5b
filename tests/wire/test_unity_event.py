import json

import pytest

from benchmarks.data import unity_event
from inference_events import Privacy
from inference_events.wire.decoder import Decoder


def read(engine="Barracuda", version="3.0.0", privacy=None, **fields):
    base = {key.replace("Barracuda", engine): value for key, value in unity_event().items()}
    text = json.dumps(base | {f"{engine}PackageVersion": version} | fields)
    return Decoder(privacy or Privacy(), {}).read(text.encode())[0].content.event


def camera(sizes, flags):
    dimensions = [{"Size": size, "Flags": flag} for size, flag in zip(sizes, flags, strict=True)]
    return [{"CompressionType": "PNG", "BuiltInSensorType": 5, "DimensionInfos": dimensions}]


def test_unitys_fields_become_ours():
    event = read()
    assert (event.origin, event.spec_origin, str(event.runtime)) == (
        "log",
        "agent",
        "barracuda-3.0.0",
    )
    assert event.model.hash == f"unity:{unity_event()['ModelHash']}"
    assert (event.model.producer, event.model.producer_version) == ("pytorch", "1.11.0")
    assert (event.action_spec.num_continuous_actions, event.action_spec.branch_sizes) == (2, (3, 2))
    assert [(item.sensor_type, item.shape) for item in event.observation_specs] == [
        ("ray_perception", (35,)),
        ("vector", (8,)),
    ]
    assert [item.actuator_type for item in event.actuators] == ["agent_vector"]


@pytest.mark.parametrize(
    ("engine", "version", "devices"),
    [
        ("Barracuda", "1.3.1-preview", ["cpu", "gpu", "burst", None]),
        ("Barracuda", "2.0.0", ["default", "gpu", "burst", "cpu"]),
        ("Sentis", "2.1.0", ["default", "compute_shader", "burst", "pixel_shader"]),
    ],
)
def test_a_device_number_is_read_by_its_version(engine, version, devices):
    assert [read(engine, version, InferenceDevice=n).inference_device for n in range(4)] == devices


@pytest.mark.parametrize(
    ("engine", "version", "size_bytes", "count"),
    [
        ("Barracuda", "3.0.0", 400, 100),
        ("Sentis", "1.2.0-exp.2", 400, 100),
        ("Sentis", "2.1.0", 100, None),
        ("Sentis", None, None, None),
    ],
)
def test_older_weight_sizes_count_elements(engine, version, size_bytes, count):
    model = read(engine, version, TotalWeightSizeBytes=100).model
    assert (model.weight_size_bytes, model.weight_count) == (size_bytes, count)


@pytest.mark.parametrize(
    ("engine", "sizes", "flags"),
    [
        ("Barracuda", (64, 84, 3), (2, 2, 1)),
        ("Barracuda", (64, 84, 3), (0, 0, 0)),
        ("Sentis", (3, 64, 84), (1, 2, 2)),
    ],
)
def test_images_become_channels_first(engine, sizes, flags):
    [spec] = read(engine, "2.0.0", ObservationSpecs=camera(sizes, flags)).observation_specs
    assert (spec.shape, spec.compression) == ((3, 64, 84), "png")
    assert spec.dimension_flags == ((1, 2, 2) if any(flags) else None)


def test_the_nn_label_that_sentis_gives_every_model_is_not_believed():
    stated = {"SentisModelSource": "NN", "SentisModelProducer": "tensorflow_to_barracuda.py"}
    event = read("Sentis", "2.2.1", SentisModelVersion=3, **stated)
    assert (event.model.source, event.model.producer, event.model.api_version) == ("ONNX", None, 3)
    assert event.runtime.name == "inference-engine"


@pytest.mark.parametrize("privacy", [Privacy(), Privacy("pepper")])
def test_a_clear_name_gets_the_hash_that_unity_would_have_sent(privacy):
    names = ["3DBall?team=0", Privacy().hash("3DBall"), Privacy().hash("3DBall").upper()]
    hashes = {read(privacy=privacy, BehaviorName=name).behavior_hash for name in names}
    assert hashes == {privacy.hash("3DBall")}


def test_an_old_short_hash_is_kept():
    assert read(BehaviorName="ab" * 16).behavior_hash == "ab" * 16
