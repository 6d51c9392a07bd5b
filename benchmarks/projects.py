"""`ingest` of a Unity project with 200 MB of scenes, beside PyYAML's C loader on the same files."""

import sys
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from random import Random

from benchmarks.measure import PROGRAM, compare, judge
from sample_models.generate import ml_agents_model
from tests.projects import unity_project as unity

_SCENES, _SCENE_BYTES = 5, 40_000_000
_PROPS_PER_AGENT = 500

# Unity declares its tag once for the file, where YAML wants it for each document.
_PEER = """
import pathlib, re, sys, yaml
for path in pathlib.Path(sys.argv[1]).rglob("*.unity"):
    for document in re.split(rb"(?m)^--- .*", path.read_bytes())[1:]:
        yaml.load(document, yaml.CBaseLoader)
"""
_TRANSFORM = """\
  m_LocalRotation: {{x: 0, y: {0:.7f}, z: 0, w: {1:.7f}}}
  m_LocalPosition: {{x: {1:.4f}, y: 0.5, z: {0:.4f}}}
  m_LocalScale: {{x: 1, y: 1, z: 1}}
  m_Children: []
"""
_LOOKS = {
    (23, "MeshRenderer"): "m_CastShadows m_ReceiveShadows m_DynamicOccludee m_MotionVectors "
    "m_LightProbeUsage m_ReflectionProbeUsage m_RenderingLayerMask m_ScaleInLightmap m_ReceiveGI "
    "m_PreserveUVs m_StitchLightmapSeams m_MinimumChartSize m_SortingLayer m_SortingOrder",
    (33, "MeshFilter"): "m_ObjectHideFlags",
    (65, "BoxCollider"): "m_ObjectHideFlags m_IsTrigger m_Enabled serializedVersion",
}


def _objects(random: Random) -> Iterator[str]:
    """Props with a mesh and a collider, some with a script, and now and then an agent."""
    for number in count():
        file_id = 1000 + 10 * number
        if number % _PROPS_PER_AGENT == 0:
            yield unity.instance(file_id + 9, "Agent.prefab", (unity.BEHAVIOR, "m_Model", "B.onnx"))
        yield unity.game_object(file_id) + _TRANSFORM.format(random.random(), random.random())
        for offset, ((class_id, name), fields) in enumerate(_LOOKS.items(), 2):
            yield f"--- !u!{class_id} &{file_id + offset}\n{name}:\n"
            yield f"  m_GameObject: {{fileID: {file_id}}}\n  m_PrefabAsset: {{fileID: 0}}\n"
            yield "".join(f"  {field}: 1\n" for field in fields.split())
        if number % 5 == 0:
            yield unity.component(file_id + 8, file_id, unity.guid("Prop.cs"), f"speed: {number}")


def _scene(seed: int) -> str:
    parts, size, objects = [], 0, _objects(Random(seed))
    while size < _SCENE_BYTES or not parts[-1].startswith("--- !u!114"):
        parts.append(next(objects))
        size += len(parts[-1])
    return "".join(parts)


def main(folder: Path) -> None:
    assets = {"Agent.prefab": unity.agent(), "Prop.cs": "class Prop : MonoBehaviour { }"}
    assets |= {f"Level{seed}.unity": _scene(seed) for seed in range(_SCENES)}
    for seed, name in enumerate(["A.onnx", "B.onnx"]):
        assets[name] = ml_agents_model(branches=(3, 2), seed=seed).SerializeToString()
    game, fresh = unity.write(assets, root=folder / "Game"), (folder / f"{n}.db" for n in count())
    times = compare(
        {
            "ingest": lambda: [*PROGRAM, "ingest", game, "--db", next(fresh)],
            "PyYAML": lambda: [sys.executable, "-c", _PEER, game],
        }
    )
    judge("times as fast as PyYAML", times["PyYAML"].seconds / times["ingest"].seconds, at_least=10)
    judge("peak MB", times["ingest"].peak_bytes / 1e6, at_most=500)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
