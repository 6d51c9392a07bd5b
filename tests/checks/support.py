"""Small models, agents and projects, and a way to read findings that holds the manual to them."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from inference_events.checks.fit import check_model
from inference_events.cli.check.rules import RULES
from inference_events.models.builder import load_model
from inference_events.records import Action, ActionSpec, Agent, ObservationSpec, Runtime
from tests.formats.support import save

MODEL_GUID = "a1" * 16


class Findings(list):
    def __init__(self, findings):
        super().__init__(findings)
        for item in self:
            assert item.severity in RULES[item.code].severities, f"rules.toml lacks {item}"

    def codes(self, severity):
        return [item.code for item in self if item.severity == severity]

    @property
    def errors(self):
        return self.codes("error")

    @property
    def warnings(self):
        return self.codes("warning")

    def message(self, code):
        (message,) = [item.message for item in self if item.code == code]
        return message


def findings_of(model, agent=None, runtime=None, run=False):
    loaded = load_model(model if isinstance(model, Path) else save(model))
    runtime = runtime and Runtime.parse(runtime)
    return Findings(check_model(loaded, agent, runtime=runtime, run=run))


def unity_agent(sensors=([8],), continuous=0, branches=(), **fields):
    specs = [s if isinstance(s, ObservationSpec) else ObservationSpec(shape=s) for s in sensors]
    return Agent(
        framework="ml-agents",
        observation_specs=specs,
        action_spec=ActionSpec.of_sizes(continuous, branches),
        **fields,
    )


def godot_agent(keys, **fields):
    """`keys` reads like `move:c2 jump:d2`, for continuous and discrete keys with their sizes."""
    actions = [
        Action(name=name, kind={"c": "continuous", "d": "discrete"}[kind], size=int(size))
        for name, kind, size in re.findall(r"(\w+):([cd])(\d+)", keys)
    ]
    return Agent(framework="godot-rl", action_spec=ActionSpec.of(actions), **fields)


def graph_of(nodes, inputs, outputs, weights=None):
    def ports(shapes):
        return [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()]

    initializers = [numpy_helper.from_array(v, name) for name, v in (weights or {}).items()]
    return helper.make_graph(nodes, "graph", ports(inputs), ports(outputs), initializers)


def model_of(nodes, inputs, outputs, weights=None, *, opset=9):
    return helper.make_model(
        graph_of(nodes, inputs, outputs, weights),
        ir_version=7,
        opset_imports=[helper.make_opsetid("", opset)],
        producer_name="pytorch",
        producer_version="2.1.0",
    )


def plain_model(*operators, opset=9, batch="batch"):
    """A network as `torch.onnx.export` names it, with a node for each operator."""
    names = ["input", *(f"t{index}" for index in range(len(operators) - 1)), "output"]
    nodes = [helper.make_node(op, [names[i]], [names[i + 1]]) for i, op in enumerate(operators)]
    return model_of(nodes, {"input": [batch, 8]}, {"output": [batch, 8]}, opset=opset)


def stating(model, **constants):
    for tensor in model.graph.initializer:
        if tensor.name in constants:
            value = np.array([constants[tensor.name]], np.float32)
            tensor.CopyFrom(numpy_helper.from_array(value, tensor.name))
    return model


def renamed(model, old, new):
    """Rename every value whose name starts with `old`."""
    graph = model.graph
    for item in (*graph.input, *graph.output, *graph.initializer):
        item.name = re.sub(f"^{old}", new, item.name)
    for names in (side for node in graph.node for side in (node.input, node.output)):
        names[:] = [re.sub(f"^{old}", new, name) for name in names]
    return model


def with_external_weights(model, path="external.onnx"):
    onnx.save(model, path, save_as_external_data=True, location="weights.data", size_threshold=64)
    return Path(path)


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def unity_project(model, *, ml_agents="3.0.0", root="game"):
    write(
        f"{root}/Packages/manifest.json",
        json.dumps({"dependencies": {"com.unity.ml-agents": ml_agents}}),
    )
    write(f"{root}/Assets/Secret.onnx.meta", f"fileFormatVersion: 2\nguid: {MODEL_GUID}\n")
    if model:
        save(model, f"{root}/Assets/Secret.onnx")
    return Path(root)


def unity_scene(path, *, count=1, size=8, stacks=1, behavior="Secret", is_inference_only=False):
    """`count` agents that take two continuous actions from the project's model."""
    agents = (
        f"""--- !u!1 &{index}1
GameObject:
  m_Component:
  - component: {{fileID: {index}2}}
  - component: {{fileID: {index}3}}
  m_Name: Agent
--- !u!4 &{index}2
Transform:
  m_GameObject: {{fileID: {index}1}}
  m_Father: {{fileID: 0}}
--- !u!114 &{index}3
MonoBehaviour:
  m_GameObject: {{fileID: {index}1}}
  m_Script: {{fileID: 11500000, guid: 5d1c4e0b1822b495aa52bc52839ecb30, type: 3}}
  m_BrainParameters:
    VectorObservationSize: {size}
    NumStackedVectorObservations: {stacks}
    m_ActionSpec:
      m_NumContinuousActions: 2
  m_Model: {{fileID: 11400000, guid: {MODEL_GUID}, type: 3}}
  m_BehaviorType: {2 if is_inference_only else 0}
  m_BehaviorName: '{behavior}'
"""
        for index in range(1, count + 1)
    )
    return write(path, "%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n" + "".join(agents))


def godot_project(model, keys="move:c2", *, pin=None, mode=2, reference="res://model.onnx"):
    space = {
        action.name: {"size": action.size, "action_type": action.kind}
        for action in godot_agent(keys).action_spec.actions
    }
    write("game/project.godot", "config_version=5\n")
    write(
        "game/addons/godot_rl_agents/sync.gd",
        "extends Node\nenum ControlModes {HUMAN, TRAINING, ONNX}\nvar action_means_only\n",
    )
    write(
        "game/player.gd",
        f"extends AIController3D\n\nfunc get_action_space():\n\treturn {json.dumps(space)}\n",
    )
    write(
        "game/main.tscn",
        f"""[gd_scene format=3]
[ext_resource type="Script" path="res://addons/godot_rl_agents/sync.gd" id="1"]
[ext_resource type="Script" path="res://player.gd" id="2"]
[node name="Main" type="Node3D"]
[node name="Sync" type="Node" parent="."]
script = ExtResource("1")
control_mode = {mode}
onnx_model_path = {json.dumps(reference)}
[node name="Player" type="Node3D" parent="."]
script = ExtResource("2")
""",
    )
    if pin:
        package = f'<PackageReference Include="Microsoft.ML.OnnxRuntime" Version="{pin}" />'
        write("game/Game.csproj", package)
    save(model, "game/model.onnx")
    return Path("game")
