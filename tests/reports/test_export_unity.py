import json
from pathlib import Path

import pytest

from inference_events.records.privacy import Privacy
from tests.conftest import SAMPLES


def unity_line(engine, package, device, image, provenance=("ONNX", "6", "pytorch v1.7")):
    def sensor(name, compression, kind, dimensions):
        return {
            "SensorName": name,
            "CompressionType": compression,
            "BuiltInSensorType": kind,
            "ObservationType": 0,
            "DimensionInfos": [{"Size": size, "Flags": flags} for size, flags in dimensions],
        }

    counts = {"NumContinuousActions": 2, "NumDiscreteActions": 2}
    return {
        "event_id": "0b0e7f3c-52a1-4b8e-9d55-3f1f6c1d2a90",
        "occurred_at": "2026-03-01T09:30:00Z",
        "BehaviorName": Privacy().hash("Hallway"),
        f"{engine}ModelSource": provenance[0],
        f"{engine}ModelVersion": provenance[1],
        f"{engine}ModelProducer": provenance[2],
        f"{engine}PackageVersion": package,
        "InferenceDevice": device,
        "ObservationSpecs": [sensor("eye", "PNG", 5, image), sensor("ray", "None", 3, [(105, 1)])],
        "ActionSpec": counts | {"BranchSizes": [3, 2]},
        "ActuatorInfos": [{"BuiltInActuatorType": 1, **counts}],
        "MemorySize": 128,
        "TotalWeightSizeBytes": 17963,
        "ModelHash": "5f" * 16,
    }


HWC, CHW = [(20, 2), (24, 2), (3, 1)], [(3, 1), (20, 2), (24, 2)]
CONVERTER = "tensorflow_to_barracuda.py"


@pytest.mark.parametrize(
    "line",
    [
        unity_line("Barracuda", "1.3.0-preview", 0, [(20, 0), (24, 0), (3, 0)]),
        unity_line("Barracuda", "2.0.0", 3, HWC, ("NN", "NA", CONVERTER)),
        unity_line("Barracuda", "3.0.0", 1, HWC),
        unity_line("Sentis", "1.2.0-exp.2", 1, CHW, ("ONNX", 4, "pytorch v1.11.0")),
        unity_line("Sentis", "2.1.0", 3, CHW, ("NN", 3, CONVERTER)),
        unity_line("Sentis", "2.2.1", 2, CHW, ("NN", -1, CONVERTER)),
    ],
)
def test_a_unity_line_comes_out_as_it_went_in(cli, line):
    Path("unity.jsonl").write_text(json.dumps(line) + "\n", "utf-8")
    cli("ingest", "unity.jsonl")
    assert list(cli("export", "-", "--unity").json.items()) == list(line.items())


@pytest.mark.parametrize(
    ("agent", "engine", "device", "image", "weights"),
    [
        ("runtime: barracuda-1.2.1\ndevice: cpu", "Barracuda", 0, [20, 24, 3], "weight_count"),
        ("runtime: barracuda-3.0.0\ndevice: cpu", "Barracuda", 3, [20, 24, 3], "weight_count"),
        ("runtime: sentis-1.2.0\ndevice: pixel_shader", "Sentis", 3, [3, 20, 24], "weight_count"),
        ("runtime: sentis-2.1.0\ndevice: cpu", "Sentis", None, [3, 20, 24], "weight_size_bytes"),
        ("device: gpu", "Barracuda", 1, [20, 24, 3], "weight_count"),
        ("device: burst", "Sentis", 2, [3, 20, 24], "weight_size_bytes"),
    ],
)
def test_the_runtime_decides_the_spelling(cli, agent, engine, device, image, weights):
    Path("agent.yaml").write_text(agent, "utf-8")
    event = cli("record", SAMPLES / "Visual.onnx", "--agent", "agent.yaml", "--format", "json").json
    line = cli("export", "-", "--unity").json
    assert line[f"{engine}ModelVersion"] == {"Barracuda": "4", "Sentis": 4}[engine]
    assert line["InferenceDevice"] == device
    assert [item["Size"] for item in line["ObservationSpecs"][0]["DimensionInfos"]] == image
    assert line["TotalWeightSizeBytes"] == event["model"][weights]


def test_what_is_not_known_is_null(cli):
    cli("record", SAMPLES / "Godot.onnx", "--keep-names")
    line = cli("export", "-", "--unity", "--keep-names").json
    assert set(line["ActionSpec"].values()) == {None}
    assert line["SentisPackageVersion"] is line["InferenceDevice"] is line["ActuatorInfos"] is None
    assert "Godot" not in json.dumps(line)


def test_under_a_secret_key_an_exported_name_is_not_hashed_again(cli, monkeypatch):
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", "secret")
    cli("record", SAMPLES / "Hybrid.onnx")
    cli("export", "unity.jsonl", "--unity")
    cli("ingest", "unity.jsonl", "--db", "other.db")
    line = cli("export", "-", "--unity", "--db", "other.db").json
    assert line["BehaviorName"] == Privacy("secret").hash("Hybrid")
