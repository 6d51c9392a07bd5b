"""Write the synthetic sample models: `python -m sample_models.generate`.

The graphs are laid out as the real exporters lay them out. The weights are seeded noise, so
another `seed` gives another checkpoint of the same network.
"""

import struct
from collections.abc import Sequence
from itertools import accumulate
from math import prod
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

PRODUCER = "synthetic"


class _Network:
    """A graph under construction. Each method returns the name of the value that it adds."""

    def __init__(self, seed: int, batch: str = "batch") -> None:
        self._random = np.random.RandomState(seed)  # NumPy promises never to change this stream.
        self._batch = batch
        self._graph = onnx.GraphProto(name="main_graph")

    def input(self, name: str, *shape: int) -> str:
        port = helper.make_tensor_value_info(name, TensorProto.FLOAT, [self._batch, *shape])
        self._graph.input.append(port)
        return name

    def output(self, name: str, *shape: int, dtype: int = TensorProto.FLOAT) -> str:
        self._graph.output.append(helper.make_tensor_value_info(name, dtype, [self._batch, *shape]))
        return name

    def state(self, name: str, value: object) -> None:
        """ML-Agents states its specs in float constants that are outputs of the graph."""
        array = np.array(value, np.float32)
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        port = helper.make_tensor_value_info(name, TensorProto.FLOAT, array.shape)
        self._graph.output.append(port)

    def weight(self, name: str, *shape: int) -> str:
        values = self._random.uniform(-0.25, 0.25, shape).astype(np.float32)
        self._graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def node(self, operator: str, *inputs: str, to: str = "", **attributes: object) -> str:
        return self.nodes(operator, inputs, [to or str(len(self._graph.node))], **attributes)[0]

    def nodes(
        self, operator: str, inputs: Sequence[str], outputs: list[str], **attributes: object
    ) -> list[str]:
        name = f"{operator}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, inputs, outputs, name, **attributes))
        return outputs

    def constant(self, value: object, dtype: type = np.float32) -> str:
        return self.node("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def reshape(self, value: str, *shape: int) -> str:
        return self.node("Reshape", value, self.constant(shape, np.int64))

    def dense(self, name: str, value: str, width: int, size: int, to: str = "") -> str:
        weights = self.weight(f"{name}.weight", size, width), self.weight(f"{name}.bias", size)
        return self.node("Gemm", value, *weights, to=to, alpha=1.0, beta=1.0, transB=1)

    def model(self, *, ir_version: int, opset: int) -> onnx.ModelProto:
        return helper.make_model(
            self._graph,
            ir_version=ir_version,
            opset_imports=[helper.make_opsetid("", opset)],
            producer_name=PRODUCER,
            producer_version="1.0",
        )


def ml_agents_model(
    *,
    observations: Sequence[Sequence[int]] = ((8,),),
    continuous: int = 0,
    branches: Sequence[int] = (),
    memory: int = 0,
    hidden: int = 16,
    seed: int = 0,
) -> onnx.ModelProto:
    """A model of ML-Agents' API 3. Images are C, H, W, and `memory` is an even number."""
    net = _Network(seed)
    encoded = [_encode(net, index, shape) for index, shape in enumerate(observations)]
    masks = net.input("action_masks", sum(branches)) if branches else ""
    net.state("version_number", [3])
    net.state("memory_size", [memory])
    value = net.node("Concat", *(name for name, _ in encoded), axis=1)
    width = sum(size for _, size in encoded)
    for layer in (0, 2):
        value = net.dense(f"network_body._body_endoder.seq_layers.{layer}", value, width, hidden)
        value, width = net.node("Mul", value, net.node("Sigmoid", value)), hidden
    if memory:
        value, width = _remember(net, value, width, memory), memory // 2
    if continuous:
        _continuous_head(net, value, width, continuous)
    if branches:
        _discrete_head(net, value, width, masks, branches)
    if memory:
        net.output("recurrent_out", 1, memory)
    return net.model(ir_version=4, opset=9)


def _encode(net: _Network, index: int, shape: Sequence[int]) -> tuple[str, int]:
    value, size = net.input(f"obs_{index}", *shape), prod(shape)
    if len(shape) == 3:
        name = f"network_body.observation_encoder.processors.{index}.conv_layers.0"
        weights = net.weight(f"{name}.weight", 4, shape[0], 8, 8), net.weight(f"{name}.bias", 4)
        value = net.node("Conv", value, *weights, kernel_shape=[8, 8], strides=[4, 4])
        value = net.node("LeakyRelu", value, alpha=0.01)
        size = 4 * prod((side - 8) // 4 + 1 for side in shape[1:])
    return (net.reshape(value, -1, size) if len(shape) > 1 else value), size


def _remember(net: _Network, value: str, width: int, memory: int) -> str:
    half = memory // 2
    state = net.node("Transpose", net.input("recurrent_in", 1, memory), perm=[1, 0, 2])
    halves = [net.node("Slice", state, axes=[2], starts=[at], ends=[at + half]) for at in (0, half)]
    weights = [
        net.weight("lstm.W", 1, 4 * half, width),
        net.weight("lstm.R", 1, 4 * half, half),
        net.weight("lstm.B", 1, 8 * half),
    ]
    inputs = [net.reshape(value, 1, -1, width), *weights, "", *halves]
    value, *halves = net.nodes("LSTM", inputs, ["lstm_y", "lstm_h", "lstm_c"], hidden_size=half)
    net.node("Transpose", net.node("Concat", *halves, axis=2), to="recurrent_out", perm=[1, 0, 2])
    return net.reshape(value, -1, half)


def _continuous_head(net: _Network, value: str, width: int, size: int) -> None:
    name = "action_model._continuous_distribution"
    mean = net.dense(f"{name}.mu", value, width, size)
    sigma = net.node("Exp", net.weight(f"{name}.log_sigma", 1, size))
    sample = net.node("Add", mean, net.node("Mul", net.node("RandomNormalLike", mean), sigma))
    for output, action in (
        ("continuous_actions", sample),
        ("deterministic_continuous_actions", mean),
    ):
        clipped = net.node("Clip", action, min=-3.0, max=3.0)
        net.node("Div", clipped, net.constant(3), to=net.output(output, size))
    net.state("continuous_action_output_shape", [size])


def _discrete_head(
    net: _Network, value: str, width: int, masks: str, branches: Sequence[int]
) -> None:
    sampled, likeliest = [], []
    for index, (size, end) in enumerate(zip(branches, accumulate(branches), strict=True)):
        name = f"action_model._discrete_distribution.branches.{index}"
        allowed = net.node("Slice", masks, axes=[1], starts=[end - size], ends=[end])
        penalty = net.node("Mul", net.node("Sub", net.constant(1), allowed), net.constant(1e8))
        logits = net.node("Mul", net.dense(name, value, width, size), allowed)
        chances = net.node("Softmax", net.node("Sub", logits, penalty), axis=1)
        log_chances = net.node("Log", chances)
        sampled.append(net.node("Multinomial", log_chances, dtype=TensorProto.INT64, sample_size=1))
        likeliest.append(net.node("ArgMax", chances, axis=1, keepdims=1))
    for name, picks in (
        ("discrete_actions", sampled),
        ("deterministic_discrete_actions", likeliest),
    ):
        output = net.output(name, len(branches), dtype=TensorProto.INT64)
        net.node("Concat", *picks, to=output, axis=1)
    net.state("discrete_action_output_shape", [list(branches)])


def godot_model(*, observations: int = 8, outputs: int = 2, seed: int = 0) -> onnx.ModelProto:
    """A Stable Baselines 3 PPO policy as Godot RL Agents exports it."""
    net = _Network(seed, batch="batch_size")
    value, width = net.node("Flatten", net.input("obs", observations), axis=1), observations
    for layer in (0, 2):
        value = net.dense(f"mlp_extractor.policy_net.{layer}", value, width, 16)
        value, width = net.node("Tanh", value), 16
    net.dense("action_net", value, width, outputs, to=net.output("output", outputs))
    net.node("Identity", net.input("state_ins"), to=net.output("state_outs"))
    return net.model(ir_version=8, opset=17)


def barracuda_model(*, observations: int = 8, continuous: int = 2, seed: int = 0) -> bytes:
    """One dense layer in a `.nn` file of version 16, with the constants of ML-Agents' API 2."""
    random = np.random.RandomState(seed)
    stated = {"version_number": 2, "memory_size": 0, "is_continuous_control": 1}
    stated["action_output_shape"] = continuous
    constants = {name: np.full((1, 1, 1, 1), value) for name, value in stated.items()}
    dense = {
        "mu/kernel": random.uniform(-0.25, 0.25, (observations, 1, 1, continuous)),
        "mu/bias": random.uniform(-0.25, 0.25, (1, 1, 1, continuous)),
    }
    weights = bytearray()

    def layer(name: str, kind: int, inputs: list[str], arrays: dict[str, np.ndarray]) -> bytes:
        datasets = []
        for key, array in arrays.items():
            place = struct.pack("<qii", len(weights) // 4, 4, array.size)
            datasets.append(_string(key) + _ints(*array.shape) + place)
            weights.extend(array.astype("<f4").tobytes())
        settings = struct.pack("<ii", kind, 0) + _ints() * 5 + struct.pack("<iff", -1, 1, 0)
        return _string(name) + settings + _ints() + _list(*map(_string, inputs)) + _list(*datasets)

    layers = _list(
        layer("version_number", 255, [], constants),
        layer("action", 1, ["vector_observation"], dense),
    )
    inputs = _list(_string("vector_observation") + _ints(-1, 1, 1, observations))
    return struct.pack("<q", 16) + inputs + _list(_string("action")) + _list() + layers + weights


def _list(*items: bytes) -> bytes:
    return struct.pack("<i", len(items)) + b"".join(items)


def _ints(*values: int) -> bytes:
    return _list(*(struct.pack("<i", value) for value in values))


def _string(text: str) -> bytes:
    return struct.pack("<i", len(text)) + text.encode("ascii")


def samples() -> dict[str, bytes]:
    """The content of each sample, by file name."""
    models = {
        "Continuous.onnx": ml_agents_model(continuous=2),
        "MultiBranch.onnx": ml_agents_model(observations=[[12]], branches=[3, 3, 2]),
        "Hybrid.onnx": ml_agents_model(observations=[[28], [6]], continuous=2, branches=[2, 3]),
        "Visual.onnx": ml_agents_model(observations=[[3, 20, 24], [4]], branches=[5]),
        "Recurrent.onnx": ml_agents_model(observations=[[10]], branches=[4], memory=16),
        "Godot.onnx": godot_model(),
    }
    contents = {name: model.SerializeToString() for name, model in models.items()}
    return contents | {"Barracuda.nn": barracuda_model()}


if __name__ == "__main__":
    for name, content in samples().items():
        Path(__file__).with_name(name).write_bytes(content)
