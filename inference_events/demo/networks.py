"""Models with the inputs and outputs of ML-Agents, and seeded noise for weights."""

from functools import cache
from zlib import crc32

import numpy as np
import onnx.parser
from onnx import numpy_helper

from inference_events.demo.story import Run

RAYS_PER_DIRECTION, TAGS, VECTOR_SIZE, ACTIONS = 3, ("wall", "kart"), 4, 2

_RAY_SIZE = (len(TAGS) + 2) * (2 * RAYS_PER_DIRECTION + 1)
_GRAPH = f"""
<ir_version: 4, opset_import: ["": 9], producer_name: "synthetic", producer_version: "1.0">
policy (float[batch, {_RAY_SIZE}] obs_0, float[batch, {VECTOR_SIZE}] obs_1) => (
    float[1] version_number,
    float[1] memory_size,
    float[batch, {ACTIONS}] continuous_actions,
    float[1] continuous_action_output_shape,
    float[batch, {ACTIONS}] deterministic_continuous_actions
) {{
    observed = Concat <axis = 1> (obs_0, obs_1)
    summed = Gemm(observed, body_weight, body_bias)
    hidden = Relu(summed)
    mean = Gemm(hidden, head_weight, head_bias)
    continuous_actions = Tanh(mean)
    deterministic_continuous_actions = Tanh(mean)
}}"""
_STATED = {"version_number": [3], "memory_size": [0], "continuous_action_output_shape": [ACTIONS]}


@cache
def model_file(run: Run, step: int) -> bytes:
    # NumPy promises never to change this generator, so the manual's hashes hold.
    noise = np.random.RandomState(crc32(f"{run.name} {step}".encode()))
    shapes = {
        "body_weight": (_RAY_SIZE + VECTOR_SIZE, run.hidden_units),
        "body_bias": (run.hidden_units,),
        "head_weight": (run.hidden_units, ACTIONS),
        "head_bias": (ACTIONS,),
    }
    weights = {name: noise.uniform(-0.2, 0.2, shape) for name, shape in shapes.items()}
    model = onnx.parser.parse_model(_GRAPH)
    for name, values in (weights | _STATED).items():
        model.graph.initializer.append(numpy_helper.from_array(np.array(values, np.float32), name))
    return model.SerializeToString()
