"""The game as a Unity project in git, with a tag for each release and a branch that breaks it."""

import json
from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path

import pygit2

from inference_events.demo.networks import (
    ACTIONS,
    RAYS_PER_DIRECTION,
    TAGS,
    VECTOR_SIZE,
    model_file,
)
from inference_events.demo.story import GAME, RELEASES, Release

_HEADER = "%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n"
_SCENE = "Assets/Scenes/Track.unity"
_AGENT_COUNTS = {"Driver": 8, "Marshal": 1}
# The three scripts are ML-Agents' Behavior Parameters, ray sensor and Decision Requester.
_PREFAB = """\
--- !u!1 &1
GameObject:
  m_Name: {behavior}
  m_IsActive: 1
--- !u!4 &2
Transform:
  m_GameObject: {{fileID: 1}}
  m_Father: {{fileID: 0}}
--- !u!114 &3
MonoBehaviour:
  m_GameObject: {{fileID: 1}}
  m_Script: {{fileID: 11500000, guid: 5d1c4e0b1822b495aa52bc52839ecb30, type: 3}}
  m_BrainParameters:
    VectorObservationSize: {vector_size}
    m_ActionSpec:
      m_NumContinuousActions: {actions}
  m_Model: {{fileID: 11400000, guid: {model}, type: 3}}
  m_InferenceDevice: 2
  m_BehaviorType: 2
  m_BehaviorName: {behavior}
--- !u!114 &4
MonoBehaviour:
  m_GameObject: {{fileID: 1}}
  m_Script: {{fileID: 11500000, guid: 6bb6b867a41448888c1cd4f99643ad71, type: 3}}
  m_SensorName: Eyes
  m_DetectableTags: [{tags}]
  m_RaysPerDirection: {rays}
--- !u!114 &5
MonoBehaviour:
  m_GameObject: {{fileID: 1}}
  m_Script: {{fileID: 11500000, guid: 3a5c9d521e5ef4759a8246a07d52221e, type: 3}}
"""
_INSTANCE = """\
--- !u!1001 &{number}
PrefabInstance:
  m_Modification:
    m_TransformParent: {{fileID: 0}}
  m_SourcePrefab: {{fileID: 100100000, guid: {prefab}, type: 3}}
"""


def write(root: Path, first_day: datetime) -> None:
    git = pygit2.init_repository(root, initial_head="main")
    git.config["core.autocrlf"] = False
    parents: list[pygit2.Oid] = []

    def commit(branch: str, message: str, day: int, files: dict[str, bytes]) -> pygit2.Oid:
        index, time = pygit2.Index(), int((first_day + timedelta(days=day)).timestamp())
        for path, content in files.items():
            blob = git.create_blob(content)
            index.add(pygit2.IndexEntry(path, blob, pygit2.enums.FileMode.BLOB))
        author = pygit2.Signature("inference-events demo", "demo@example.com", time)
        tree = index.write_tree(git)
        return git.create_commit(f"refs/heads/{branch}", author, author, message, tree, parents)

    for name, release in RELEASES.items():
        parents = [commit("main", f"Release {name}", release.day, _files(release))]
        git.references.create(f"refs/tags/v{name}", parents[0])
    *_, latest = RELEASES.values()
    commit("more-rays", "Give the driver more rays", latest.day + 1, _files(latest, more_rays=1))
    git.reset(parents[0], pygit2.enums.ResetMode.HARD)


def _files(release: Release, more_rays: int = 0) -> dict[str, bytes]:
    assets, instances = {}, list[str]()
    for run in release.runs:
        behavior = run.behavior
        model, prefab = f"Assets/Models/{behavior}.onnx", f"Assets/Prefabs/{behavior}.prefab"
        assets[model] = model_file(run, run.last_step)
        assets[prefab] = _asset(
            _PREFAB.format(
                behavior=behavior,
                model=_guid(model),
                vector_size=VECTOR_SIZE,
                actions=ACTIONS,
                tags=", ".join(TAGS),
                rays=RAYS_PER_DIRECTION + (more_rays if behavior == "Driver" else 0),
            )
        )
        instances += [_guid(prefab)] * _AGENT_COUNTS[behavior]
    assets[_SCENE] = _asset(
        "".join(_INSTANCE.format(number=n, prefab=guid) for n, guid in enumerate(instances, 1))
    )
    scenes = f"  m_Scenes:\n  - enabled: 1\n    path: {_SCENE}\n    guid: {_guid(_SCENE)}\n"
    manifest = {"dependencies": {"com.unity.ml-agents": "3.0.0"}}
    return assets | {
        **{f"{at}.meta": f"fileFormatVersion: 2\nguid: {_guid(at)}\n".encode() for at in assets},
        "Packages/manifest.json": json.dumps(manifest).encode(),
        "ProjectSettings/ProjectSettings.asset": _asset(
            f"--- !u!129 &1\nPlayerSettings:\n  productName: {GAME}\n"
        ),
        "ProjectSettings/EditorBuildSettings.asset": _asset(
            f"--- !u!1045 &1\nEditorBuildSettings:\n{scenes}"
        ),
    }


def _asset(text: str) -> bytes:
    return (_HEADER + text).encode()


def _guid(path: str) -> str:
    return sha256(path.encode()).hexdigest()[:32]
