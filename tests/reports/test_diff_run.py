"""`diff --run`."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
from google.protobuf.internal.encoder import _VarintBytes
from onnx import helper, numpy_helper
from PIL import Image

from inference_events import InputError, diff
from inference_events.checks.run.recordings import recorded_steps
from sample_models.generate import godot_model, ml_agents_model
from tests.checks.support import model_of, with_external_weights, write
from tests.conftest import SAMPLES
from tests.formats.support import save


def sized(content):
    return _VarintBytes(len(content)) + bytes(content)


def field(number, content):
    return _VarintBytes(number << 3 | 2) + sized(content)


def floats(values, shape=None):
    packed = struct.pack(f"<{len(values)}f", *values)
    return field(1, shape or [len(values)]) + field(4, field(1, packed))


def step(*observations, masked=(), done=False):
    info = b"".join(field(13, item) for item in observations) + field(11, masked)
    return sized(field(1, info + (b"\x40\x01" if done else b"")))


def demo(*steps):
    """With the stray metadata that real files end in."""
    metadata = b"\x18" + _VarintBytes(len(steps))
    parameters = sized(field(7, b"Seeker") + field(9, b"\x08\x02"))
    return save(
        sized(metadata).ljust(33, b"\0") + parameters + b"".join(steps) + metadata, "a.demo"
    )


def changed(model, name, change):
    (tensor,) = [item for item in model.graph.initializer if name in item.name]
    values = change(numpy_helper.to_array(tensor)).astype(np.float32)
    tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return model


def run(a, b, agent=None):
    return diff(save(a, "a.onnx"), save(b, "b.onnx"), run=True, agent=agent)["run"]


def shares(result):
    return [item["share_differing"] for item in result["branches"]]


def assert_zero(path, agent=None):
    result = diff(path, path, run=True, agent=agent)["run"]
    assert result["branches"] or result["continuous"]
    assert not any(shares(result))
    assert result["continuous"] is None or result["continuous"]["max_distance"] == 0
    assert result["time_ratio"] == result["b_seconds"] / result["a_seconds"]
    return result


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.onnx")), ids=lambda path: path.name)
def test_a_model_against_itself_gives_zero(path):
    result = assert_zero(path)
    assert (result["observations"], result["decisions"]) == ("noise", 1000)


@pytest.mark.parametrize(
    ("model", "name", "steps"),
    [("Hallway", "ExpertHallway", 4395), ("3DBallHard", "Expert3DBallHard", 276)],
)
def test_so_does_a_real_one_on_its_demonstration(corpus, model, name, steps):
    model, agent = (next(corpus.rglob(file)) for file in (f"{model}.onnx", f"{name}.demo"))
    result = assert_zero(model, agent)
    assert (result["observations"], result["decisions"]) == ("demo", steps)


def test_only_the_branch_that_changed_differs():
    def model():
        return ml_agents_model(continuous=2, branches=[3, 2], memory=8)

    other = changed(
        changed(model(), "branches.1.weight", np.negative), "branches.1.bias", np.negative
    )
    result = run(model(), other)
    assert shares(result) == [0, 1]
    assert result["continuous"] == {"count": 2, "mean_distance": 0, "max_distance": 0}


def test_a_wider_spread_is_no_other_decision():
    wider = changed(ml_agents_model(continuous=2), "log_sigma", lambda values: values + 1)
    assert run(ml_agents_model(continuous=2), wider)["continuous"]["max_distance"] < 1e-9


def adder(gain):
    """Its action is the sum of all that it has observed, which only its memory can know."""
    nodes = [
        helper.make_node("Mul", ["recurrent_in", "gain"], ["kept"]),
        helper.make_node("Add", ["obs_0", "kept"], ["recurrent_out"]),
        helper.make_node("Identity", ["recurrent_out"], ["continuous_actions"]),
    ]
    inputs = {"obs_0": ["batch", 2], "recurrent_in": ["batch", 2]}
    outputs = {"continuous_actions": ["batch", 2], "recurrent_out": ["batch", 2]}
    return model_of(nodes, inputs, outputs, {"gain": np.array([gain], np.float32)})


def test_each_model_keeps_its_own_memory_until_the_episode_ends():
    seen = floats([3, 4])
    agent = demo(step(seen), step(seen), step(seen, done=True), step(seen))
    distances = run(adder(1), adder(0), agent)["continuous"]
    assert distances == {"count": 2, "mean_distance": (0 + 5 + 10 + 0) / 4, "max_distance": 10}


def test_a_demos_masks_are_kept():
    a, b = (ml_agents_model(branches=[3], seed=seed) for seed in (0, 0))
    b = changed(changed(b, "branches.0.weight", np.negative), "branches.0.bias", np.negative)
    seen = floats([0.5] * 8)
    assert shares(run(a, b, demo(step(seen), step(seen, masked=[1, 0, 1])))) == [0.5]


def test_a_joined_input_gets_the_same_values_as_separate_ones():
    weights = {"w": np.arange(6, dtype=np.float32).reshape(3, 2)}
    outputs = {"continuous_actions": ["batch", 2]}
    product = helper.make_node("MatMul", ["vector_observation", "w"], ["continuous_actions"])
    joining = helper.make_node("Concat", ["obs_0", "obs_1"], ["vector_observation"], axis=1)
    joined = model_of([product], {"vector_observation": ["batch", 3]}, outputs, weights)
    inputs = {"obs_1": ["batch", 2], "obs_0": ["batch", 1]}
    apart = model_of([joining, product], inputs, outputs, weights)
    assert run(joined, apart)["continuous"]["max_distance"] == 0


def png(*color):
    Image.new("RGB", (3, 2), color).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


@pytest.mark.parametrize(
    ("channels", "images", "mapping", "expected"),
    [
        (3, png(51, 102, 255), [], [0.2, 0.4, 1]),
        (1, png(0, 51, 255), [], [0.4]),
        (4, png(0, 51, 102) + png(255, 0, 0), [], [0, 0.2, 0.4, 1]),
        (2, png(51, 51, 51) + png(0, 0, 255), [0, 0, 0, 1, 1, 1], [0.2, 1 / 3]),
    ],
)
def test_a_demos_images_are_decoded_with_their_channels_first(channels, images, mapping, expected):
    observation = field(1, [2, 3, channels]) + field(3, images) + field(5, mapping)
    (((image,), _, _),) = recorded_steps(demo(step(observation)))
    assert image.shape == (channels, 2, 3)
    assert image[:, 1, 2].tolist() == pytest.approx(expected)


def test_a_godot_controller_names_the_branches(cli):
    a, b = (save(godot_model(outputs=5, seed=seed), f"{seed}.onnx") for seed in (0, 1))
    keys = {"move": 3, "jump": 2}
    space = {name: {"size": size, "action_type": "discrete"} for name, size in keys.items()}
    script = write(
        "brain.gd", f"extends AIController3D\nfunc get_action_space():\n\treturn {space}\n"
    )
    result = cli("diff", a, b, "--run", "--agent", script, "--format", "json").json["run"]
    assert [item["name"] for item in result["branches"]] == ["move", "jump"]
    assert (result["continuous"], result["observations"]) == (None, "noise")
    assert max(shares(result)) > 0
    assert "give a controller as --agent" in cli("diff", a, b, "--run").out


def test_a_model_in_git_runs_with_the_weights_that_it_had(repo, cli, monkeypatch):
    monkeypatch.chdir("repo")
    with_external_weights(ml_agents_model(continuous=2), "m.onnx")
    repo.commit()
    Path("weights.data").unlink()
    with_external_weights(ml_agents_model(continuous=2, seed=1), "m.onnx")
    out = cli("diff", "HEAD:m.onnx", "m.onnx", "--run").out
    assert "1,000 decisions on seeded noise" in out
    assert "distance 0." in out


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (ml_agents_model(observations=[[9]], continuous=2), r"A takes \[8\], and B \[9\]"),
        (ml_agents_model(continuous=3), "other actions"),
        (changed(ml_agents_model(continuous=2), "mu.bias", lambda v: v * np.nan), "b.onnx.*NaN"),
        ((SAMPLES / "Barracuda.nn").read_bytes(), "ONNX Runtime cannot run"),
    ],
    ids=["observations", "actions", "nan", "format"],
)
def test_what_cannot_be_compared_is_refused(other, cause):
    with pytest.raises(InputError, match=cause):
        run(ml_agents_model(continuous=2), other)


def test_a_demo_of_another_agent_or_a_damaged_one_is_refused(cli):
    model = SAMPLES / "Continuous.onnx"

    def refusal(agent):
        return cli("diff", model, model, "--run", "--agent", agent, status=1).err

    assert "a.demo: holds [2], but the models take [8]" in refusal(demo(step(floats([1, 2]))))
    assert "its own shape" in refusal(demo(step(floats([1, 2], shape=[8]))))
    whole = demo(*[step(floats([0] * 8))] * 2)
    assert "cut short" in refusal(save(whole.read_bytes()[:-9], "a.demo"))
    cli("diff", model, model, "--agent", whole, status=2)


def test_a_stored_model_cannot_be_run(cli):
    model = SAMPLES / "Continuous.onnx"
    prefix = cli("record", model, "--format", "json").json["model"]["hash"][:8]
    assert "holds no weights" in cli("diff", prefix, model, "--run", status=1).err
