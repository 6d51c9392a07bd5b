"""Frozen TensorFlow graphs, laid out as the trainers of ML-Agents wrote them."""

from itertools import accumulate

import numpy as np
from tensorboardX.proto.graph_pb2 import GraphDef
from tensorboardX.proto.node_def_pb2 import NodeDef

FLOAT = 1
TYPES = {"float32": FLOAT, "float64": 2, "int32": 3, "float16": 19}


def graph(*nodes):
    return GraphDef(node=nodes).SerializeToString(deterministic=True)


def node(name, operator, *inputs):
    made = NodeDef(name=name, op=operator, input=inputs)
    made.attr["T"].type = FLOAT
    return made


def placeholder(name, *shape):
    made = NodeDef(name=name, op="Placeholder")
    made.attr["dtype"].type = FLOAT
    for size in shape:
        made.attr["shape"].shape.dim.add(size=size)
    return made


def filled(name, shape, values, dtype="float32"):
    """A constant in the short form, whose last value stands for the rest."""
    made = NodeDef(name=name, op="Const")
    tensor = made.attr["value"].tensor
    made.attr["dtype"].type = tensor.dtype = TYPES[dtype]
    for size in shape:
        tensor.tensor_shape.dim.add(size=size)
    (tensor.int_val if dtype == "int32" else tensor.float_val).extend(values)
    return made


def constant(name, values, dtype="float32"):
    array = np.asarray(values, dtype)
    made = filled(name, array.shape, [], dtype)
    made.attr["value"].tensor.tensor_content = array.tobytes()
    return made


def dense(name, source, kernel):
    return [
        constant(f"{name}/kernel", kernel),
        node(f"{name}/kernel/read", "Identity", f"{name}/kernel"),
        node(name, "MatMul", source, f"{name}/kernel/read"),
    ]


def ml_agents(*, continuous=0, branches=(), image=None, memory=0, version=2, masks=True, scale=1):
    """With `version` None it has no constants, as before ML-Agents 0.6."""
    width = continuous or sum(branches)
    nodes = [placeholder("vector_observation", -1, 8)]
    if image:
        nodes += [placeholder("visual_observation_0", -1, *image)]
    nodes += dense("hidden", "vector_observation", np.full((8, 4), 0.5 * scale))
    value = "hidden"
    if memory:
        nodes += [
            placeholder("recurrent_in", -1, memory),
            node("lstm/rnn/Enter", "Enter", value, "recurrent_in"),
            node("lstm/rnn/Switch", "Switch", "lstm/rnn/Enter"),
            node("recurrent_out", "Identity", "lstm/rnn/Switch:1"),
        ]
        value = "lstm/rnn/Switch"
    nodes += dense("head", value, np.full((4, width), 0.25))
    if continuous:
        nodes += [
            node("Shape", "Shape", "head"),
            node("noise", "RandomStandardNormal", "Shape"),
            node("result", "Add", "head", "noise"),
        ]
    elif masks:
        nodes += [placeholder("action_masks", -1, width), constant("step", [1, 1], "int32")]
        for size, end in zip(branches, accumulate(branches), strict=True):
            nodes += [
                constant(f"cut{end}/start", [0, end - size], "int32"),
                constant(f"cut{end}/end", [0, end], "int32"),
            ]
            bounds = f"cut{end}/start", f"cut{end}/end", "step"
            nodes += [node(f"cut{end}", "StridedSlice", "action_masks", *bounds)]
        cuts = (f"cut{end}" for end in accumulate(branches))
        nodes += [node("allowed", "ConcatV2", *cuts), node("result", "Mul", "head", "allowed")]
    else:
        nodes += [node("result", "Multinomial", "head")]
    nodes += [node("action", "Identity", "result")]
    if version:
        stated = {"version_number": version, "memory_size": memory, "action_output_shape": width}
        stated["is_continuous_control"] = int(bool(continuous))
        nodes += [filled(name, [], [value], "int32") for name, value in stated.items()]
    return graph(*nodes)


def unfrozen():
    return graph(filled("step/initial", [], [0]), node("step", "VariableV2"))


def with_function(content, weight):
    """Adds a library with one function, which multiplies its argument by `weight`."""

    def field(number, *parts):
        data = b"".join(parts)
        size = [len(data)] if len(data) < 128 else [len(data) % 128 + 128, len(data) // 128]
        return bytes([number * 8 + 2, *size]) + data

    nodes = constant("w", weight), node("y", "Mul", "x", "w:output:0")
    function = (
        field(1, field(1, b"body"), field(2, field(1, b"x"))),
        *(field(3, item.SerializeToString(deterministic=True)) for item in nodes),
        field(4, field(1, b"result"), field(2, b"y:z:0")),
    )
    return content + field(2, field(1, *function))
