"""`check --runtime ml-agents-X`, before the project has moved to it."""

from pathlib import Path

import pytest

from inference_events import InputError, check
from inference_events.records import ObservationSpec
from sample_models.generate import ml_agents_model
from tests.checks.support import findings_of, unity_agent, unity_project, unity_scene
from tests.conftest import SAMPLES
from tests.gate.support import edit


def project(version, device):
    unity_project(ml_agents_model(continuous=2), ml_agents=version)
    scene = unity_scene("game/Assets/A.unity")
    edit(scene, "  m_BehaviorName", f"  m_InferenceDevice: {device}\n\\g<0>")


@pytest.mark.parametrize(
    ("version", "device", "target", "expected"),
    [
        ("2.0.1", 3, "4.0.0", ["error"]),
        ("2.3.0-exp.3", 3, "3.0.0", ["error"]),
        ("3.0.0", 3, "2.0.1", ["error"]),
        ("3.0.0", 3, "4.0.0", []),
        ("2.0.1", 0, "4.0.0", []),
        ("2.0.1", 1, "4.0.0", []),
        ("2.0.1", 2, "4.0.0", []),
        ("1.0.8", 0, "4.0.0", ["warning"]),
    ],
)
def test_a_saved_device_can_come_to_mean_another(version, device, target, expected):
    project(version, device)
    (result,) = check("game", runtime=f"ml-agents-{target}")
    assert [item.severity for item in result.findings if item.code == "device-changed"] == expected


def test_the_command_names_both_devices_at_the_agent(cli):
    project("2.0.1", 3)
    cli("check", "game")
    out = cli("check", "game", "--runtime", "ml-agents-4.0.0", status=1).out
    assert "saved as 3, which is cpu in ML-Agents 2.0.1 but pixel_shader in ML-Agents 4.0.0" in out
    assert f"{Path('game/Assets/A.unity')}:13" in out


def test_the_release_brings_its_runtime_and_its_api():
    found = findings_of(SAMPLES / "Barracuda.nn", runtime="ml-agents-4.0.0")
    assert "inference-engine-2.2.1 cannot import" in found.message("format-unsupported")
    assert findings_of(SAMPLES / "Barracuda.nn", runtime="ml-agents-2.0.1").errors == []
    assert (
        findings_of(SAMPLES / "Hybrid.onnx", runtime="ml-agents-1.0.8").errors[0] == "api-version"
    )


@pytest.mark.parametrize(("kind", "errors"), [("unknown", ["observation-shape"]), ("camera", [])])
def test_a_custom_image_sensor_must_put_its_channels_first(kind, errors):
    sensor = ObservationSpec(shape=(3, 20, 24), sensor_type=kind)
    agent = unity_agent([sensor], continuous=2, ml_agents_version="2.0.1")
    model = ml_agents_model(observations=[(3, 20, 24)], continuous=2)
    assert findings_of(model, agent).errors == []
    assert findings_of(model, agent, "ml-agents-4.0.0").errors == errors


def test_a_release_needs_its_version(cli):
    cli("check", SAMPLES, "--runtime", "ml-agents", status=2)
    with pytest.raises(InputError, match="Add its version"):
        check(SAMPLES, runtime="ml-agents")
