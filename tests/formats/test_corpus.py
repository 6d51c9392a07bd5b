import json
import subprocess
import sys
from functools import reduce

from inference_events import InferenceEvent, build_event
from tests.conftest import ROOT


def value_at(event, path):
    if path == "observations":
        return {spec["name"]: spec["shape"] for spec in event["observation_specs"]}
    return reduce(dict.get, path.split("."), event)


def test_every_real_model_agrees_with_the_separate_readers(corpus):
    expected = json.loads((corpus / "expected.json").read_text("utf-8"))
    assert len(expected) == 58
    found = {}
    for name, values in expected.items():
        event = build_event(corpus / name)
        assert InferenceEvent.model_validate_json(event.model_dump_json()) == event
        dumped = event.model_dump(mode="json")
        found[name] = {path: value_at(dumped, path) for path in values}
    assert found == expected


def test_real_checkpoints_of_one_network_share_their_architecture(corpus):
    paths = (corpus / "unity-volleyball").rglob("*.onnx")
    models = [build_event(path).model for path in paths]
    assert len({model.hash for model in models}) == 3
    assert len({model.architecture_hash for model in models}) == 1


def test_reading_a_model_does_not_import_onnx_or_numpy(corpus):
    code = (
        "import sys, inference_events; inference_events.build_event(sys.argv[1]);"
        "sys.exit(bool({'onnx', 'numpy'} & sys.modules.keys()))"
    )
    model = corpus / "godot-examples/FlyBy/FlyBy.onnx"
    assert subprocess.run([sys.executable, "-c", code, model], cwd=ROOT).returncode == 0
