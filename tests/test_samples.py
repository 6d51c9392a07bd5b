import numpy as np
import onnx
import onnxruntime
import pytest

from inference_events import build_event, read_agent
from sample_models.generate import ml_agents_model, samples
from tests.conftest import SAMPLES

ONNX_SAMPLES = sorted(SAMPLES.glob("*.onnx"))


@pytest.mark.parametrize("path", ONNX_SAMPLES, ids=lambda path: path.name)
def test_a_sample_runs_on_a_batch_and_gives_the_shapes_it_declares(path):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    feeds = {port.name: np.ones([3, *port.shape[1:]], np.float32) for port in session.get_inputs()}
    for port, values in zip(session.get_outputs(), session.run(None, feeds), strict=True):
        assert list(values.shape) == [3 if isinstance(n, str) else n for n in port.shape]
        assert np.isfinite(values).all()


def test_a_masked_action_is_never_chosen():
    session = onnxruntime.InferenceSession(ml_agents_model(branches=[3, 2]).SerializeToString())
    feeds = {"obs_0": np.ones((1, 8), "f"), "action_masks": np.array([[0, 0, 1, 1, 0]], "f")}
    assert session.run(["discrete_actions"], feeds)[0].tolist() == [[2, 0]]


def test_the_committed_samples_are_those_that_the_script_writes(tmp_path):
    written = samples()
    assert set(written) == {path.name for path in [*ONNX_SAMPLES, *SAMPLES.glob("*.nn")]}
    for name, content in written.items():
        (tmp_path / name).write_bytes(content)
        assert build_event(tmp_path / name).model.hash == build_event(SAMPLES / name).model.hash


@pytest.mark.parametrize(
    ("name", "framework", "shapes", "continuous", "branches", "memory"),
    [
        ("Continuous.onnx", "ml-agents", [(8,)], 2, (), 0),
        ("MultiBranch.onnx", "ml-agents", [(12,)], 0, (3, 3, 2), 0),
        ("Hybrid.onnx", "ml-agents", [(28,), (6,)], 2, (2, 3), 0),
        ("Visual.onnx", "ml-agents", [(3, 20, 24), (4,)], 0, (5,), 0),
        ("Recurrent.onnx", "ml-agents", [(10,)], 0, (4,), 16),
        ("Godot.onnx", "godot-rl", [(8,)], None, None, 0),
        ("Barracuda.nn", "ml-agents", [(8,)], 2, (), 0),
    ],
)
def test_a_sample_is_what_its_readme_says(name, framework, shapes, continuous, branches, memory):
    event = build_event(SAMPLES / name)
    assert (event.model.framework, event.model.memory_size) == (framework, memory)
    assert [spec.shape for spec in event.observation_specs] == shapes
    assert event.action_spec.num_continuous_actions == continuous
    assert event.action_spec.branch_sizes == branches


def test_the_sample_spec_file_fits_its_model():
    agent, event = read_agent(SAMPLES / "Hybrid.yaml"), build_event(SAMPLES / "Hybrid.onnx")
    assert [s.shape for s in agent.observation_specs] == [s.shape for s in event.observation_specs]
    assert [(action.kind, action.size) for action in agent.action_spec.actions] == [
        (action.kind, action.size) for action in event.action_spec.actions
    ]
