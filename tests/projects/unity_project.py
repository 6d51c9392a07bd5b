"""Small Unity projects, written in the Editor's own text format."""

import hashlib
import json
from pathlib import Path

from inference_events.files.folders import walk
from inference_events.projects import scan_project

PARAMETERS = "5d1c4e0b1822b495aa52bc52839ecb30"
RAYS = "6bb6b867a41448888c1cd4f99643ad71"
CAMERA = "282f342c2ab144bf38be65d4d0c4e07d"
VECTOR = "38b7cc1f5819445aa85e9a9b054552dc"
MATCH3_ACTUATOR = "08e4b0da54cb4d56bfcbae22dd49ab8d"
HEADER = "%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n"

# The file ids in `agent()`.
ROOT, ROOT_TRANSFORM, BEHAVIOR = 100, 101, 102


def guid(name):
    return hashlib.sha256(name.encode()).hexdigest()[:32]


def reference(name):
    return f"{{fileID: 11400000, guid: {guid(name)},\n    type: 3}}"


def game_object(file_id, parent=0, active=1):
    """Its transform gets the next id. `parent` is a transform."""
    return (
        f"--- !u!1 &{file_id}\nGameObject:\n  m_Name: Object{file_id}\n  m_IsActive: {active}\n"
        f"--- !u!4 &{file_id + 1}\nTransform:\n  m_GameObject: {{fileID: {file_id}}}\n"
        f"  m_Father: {{fileID: {parent}}}\n"
    )


def component(file_id, owner, script, *lines):
    return (
        f"--- !u!114 &{file_id}\nMonoBehaviour:\n  m_GameObject: {{fileID: {owner}}}\n"
        f"  m_Script: {{fileID: 11500000, guid: {script}, type: 3}}\n"
    ) + "".join(f"  {line}\n" for line in lines)


def agent(*lines, name="Runner", model="A.onnx"):
    """8 observations and branches 3, 2. A later line wins over an earlier one."""
    return game_object(ROOT) + component(
        BEHAVIOR,
        ROOT,
        PARAMETERS,
        "m_BrainParameters:",
        "  VectorObservationSize: 8",
        "  m_ActionSpec:",
        "    m_NumContinuousActions: 0",
        "    BranchSizes: 0300000002000000",
        f"m_Model: {reference(model)}",
        f"m_BehaviorName: {name}",
        *lines,
    )


def instance(file_id, source, *overrides, parent=0, removed=""):
    """An override is a target, a property path and a value. A model's name is a reference."""
    text = f"--- !u!1001 &{file_id}\nPrefabInstance:\n  m_Modification:\n"
    text += f"    m_TransformParent: {{fileID: {parent}}}\n    m_Modifications:\n"
    for target, path, value in overrides:
        is_model = path == "m_Model"
        text += (
            f"    - target: {{fileID: {target}, guid: {guid(source)},\n        type: 3}}\n"
            f"      propertyPath: {path}\n      value: {'' if is_model else value}\n"
            f"      objectReference: "
            f"{reference(value).replace('    ', '        ') if is_model else '{fileID: 0}'}\n"
        )
    if removed:
        field, target = removed
        text += f"    {field}:\n    - {{fileID: {target}, guid: {guid(source)}, type: 3}}\n"
    return text + f"  m_SourcePrefab: {{fileID: 100100000, guid: {guid(source)}, type: 3}}\n"


def stripped(class_id, file_id, instance_id, source_id):
    return (
        f"--- !u!{class_id} &{file_id} stripped\nObject:\n"
        f"  m_CorrespondingSourceObject: {{fileID: {source_id}, guid: {'0' * 32}, type: 3}}\n"
        f"  m_PrefabInstance: {{fileID: {instance_id}}}\n"
    )


def write(assets, packages=None, root=Path("Game")):
    """Text for a prefab or scene gets Unity's header; bytes are written as they are."""
    for name, content in ({"A.onnx": b"", "B.onnx": b""} | assets).items():
        path = root / "Assets" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = (content if name.endswith(".cs") else HEADER + content).encode()
        path.write_bytes(content)
        Path(f"{path}.meta").write_bytes(f"fileFormatVersion: 2\nguid: {guid(name)}\n".encode())
    (root / "Packages").mkdir(exist_ok=True)
    manifest = {"dependencies": {"com.unity.ml-agents": "3.0.0"}}
    for name, content in ({"manifest.json": manifest} | (packages or {})).items():
        (root / "Packages" / name).write_bytes(json.dumps(content).encode())
    return root


def scan(root):
    (project,) = walk(root).projects
    return scan_project(project)


def located_agents(result, name):
    return [located for located in result.located_agents if located.location.name == name]
