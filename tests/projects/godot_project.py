"""Small Godot projects, written in the editor's own text format."""

import re
from pathlib import Path

SYNC = "addons/godot_rl_agents/sync.gd"
ADDON = {
    SYNC: "extends Node\nenum ControlModes { HUMAN, TRAINING, ONNX_INFERENCE }\n"
    '@export var onnx_model_path := ""\nvar action_means_only\n',
    "addons/godot_rl_agents/controller/ai_controller_3d.gd": "extends Node3D\n"
    'class_name AIController3D\n@export var onnx_model_path := ""\nfunc get_action_space():\n'
    '\tassert(false, "the get_action_space method is not implemented")\n'
    '\treturn {"placeholder": {"size": 2, "action_type": "continuous"}}\n',
}
CONTROLLER = """extends AIController3D
@export var gears := 3

func get_action_space() -> Dictionary:
\treturn {
\t\t"turn": {"size": 1, "action_type": "continuous"},
\t\t"gear": {"size": gears, "action_type": "discrete"},
\t}
"""
_TYPES = {".gd": "Script", ".cs": "Script", ".tscn": "PackedScene", ".png": "Texture2D"}


def node(header, **properties):
    """A node's section. `<file>` anywhere in it stands for an external resource."""
    return f"\n[node {header}]\n" + "".join(f"{k} = {v}\n" for k, v in properties.items())


def sync(**properties):
    return node('name="Sync" type="Node" parent="."', script=f"<{SYNC}>", **properties)


def controller(name="Brain", **properties):
    return node(f'name="{name}" type="Node3D" parent="."', script="<brain.gd>", **properties)


def scene(*nodes, root='name="Root" type="Node3D"'):
    body = node(root) + "".join(nodes)
    text = "[gd_scene format=3]\n\n"
    for index, name in enumerate(dict.fromkeys(re.findall("<(.+?)>", body))):
        kind = _TYPES.get(Path(name).suffix, "Resource")
        where = f'uid="uid://b{index}" path="res://{name}"'
        text += f'[ext_resource type="{kind}" {where} id="{index}_x"]\n'
        body = body.replace(f"<{name}>", f'ExtResource("{index}_x")')
    return text + body


def write(files, root=Path("Game")):
    """None stands for a file that the project lacks."""
    usual = {"project.godot": "", "brain.gd": CONTROLLER, "onnx/a.onnx": "", "onnx/b.onnx": ""}
    for name, content in (ADDON | usual | files).items():
        if content is not None:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root
