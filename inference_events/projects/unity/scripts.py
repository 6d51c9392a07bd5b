"""What a script is to an agent: one of ML-Agents' own, a custom sensor, or of no concern."""

import re
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from inference_events.files.folders import Project
from inference_events.projects.scripts.library import Library
from inference_events.projects.scripts.syntax import Class

BEHAVIOR_PARAMETERS = "5d1c4e0b1822b495aa52bc52839ecb30"
BUILT_IN = {
    BEHAVIOR_PARAMETERS: "BehaviorParameters",
    "6bb6b867a41448888c1cd4f99643ad71": "RaySensor",
    "f67c7e722ba14acd9153bb4488bff6e4": "RaySensor",
    "282f342c2ab144bf38be65d4d0c4e07d": "CameraSensor",
    "132e1194facb64429b007ea1edf562d0": "RenderTextureSensor",
    "dd8012d5925524537b27131fef517017": "BufferSensor",
    "38b7cc1f5819445aa85e9a9b054552dc": "VectorSensor",
    "2a501962d056745d1a30e99146ee39fe": "GridSensor",
    "530d2f105aa145bd8a00e021bdd925fd": "Match3Sensor",
    "df0f8be9a37d6486498061e2cbc4cd94": "RigidBodySensor",
    "e57a788acd5e049c6aa9642b450ca318": "ArticulationBodySensor",
    "08e4b0da54cb4d56bfcbae22dd49ab8d": "Match3Actuator",
    "33005b124d7f841a191249baf2bacb2a": "InputActuator",
    "88b6042bc9a5d4aa58d931eae49442e5": "Agent",
    "3a5c9d521e5ef4759a8246a07d52221e": "DecisionRequester",
    "f2902496c0120472b90269f94a0aec7e": "DemonstrationRecorder",
}

# "unknown" may or may not be a sensor or an actuator.
Role = Literal["sensor", "actuator", "other", "unknown"]

_COMPONENT_KIND = re.compile(r"(Sensor|Actuator)Component")
# The built-in component behind each class that a script can extend.
_KINDS = {f"{kind}Component": kind for kind in BUILT_IN.values()}
_KINDS |= {f"RayPerceptionSensorComponent{end}": "RaySensor" for end in ("2D", "3D", "Base")}
_KINDS |= {"Agent": "Agent", "AbstractBoard": "Board"}
# A project may hold ML-Agents' own sources, but these are understood without them.
_ENGINE_TYPES = {*_KINDS, "SensorComponent", "ActuatorComponent", "MonoBehaviour", "ISensor"}
_ENGINE_TYPES |= {"IActuator", "ActionSpec", "ObservationSpec", "BoardSize", "Match3Actuator"}
_ENGINE_TYPES |= {"VectorSensor", "StackingSensor", "BufferSensor", "CameraSensor", "Mathf"}
_ENGINE_TYPES |= {"GridSensorBase", "OneHotGridSensor", "CountingGridSensor", "VectorActuator"}
_ML_AGENTS_NAMESPACE = re.compile(r"(Unity\.)?MLAgents(\.|$)")


class Scripts(Library):
    """A project's C# files, less those that only the Editor runs."""

    def __init__(self, paths: dict[str, Path], project: Project) -> None:
        start = len(project.root.parts)
        own = (path for path in paths.values() if not {"Editor", "Tests"} & {*path.parts[start:]})
        super().__init__(own, project.tree)
        self._by_guid = paths
        self.of, self.kind, self.role = cache(self._of), cache(self._kind), cache(self._role)

    def _of(self, guid: str) -> Class | None:
        path = self._by_guid.get(guid)
        return self.main_class(path) if path and guid not in BUILT_IN else None

    def find(self, name: str, user: Class) -> Class | None:
        if name not in _ENGINE_TYPES:
            return super().find(name, user)
        may_be_own = name in self.by_stem and not name.endswith("Component")
        found = super().find(name, user) if may_be_own else None
        return None if found is None or self.is_ml_agents(found) else found

    def is_ml_agents(self, script: Class) -> bool:
        if script.namespace:
            return _ML_AGENTS_NAMESPACE.match(script.namespace) is not None
        return script.path.parent == self._old_sdk_folder

    def _kind(self, guid: str) -> str:
        """The built-in component that a script is or extends, if any."""
        script = self.of(guid)
        return _KINDS.get(self.engine_base(script), "") if script else BUILT_IN.get(guid, "")

    def _role(self, guid: str) -> Role:
        if guid in BUILT_IN:
            return "other"
        if guid not in self._by_guid:
            return "unknown"
        script = self.of(guid)
        if script is None and self.tree.is_file(self._by_guid[guid]):
            return "unknown"
        # Of the first class that has no source here, only the name can be judged.
        root = self.engine_base(script) if script else self._by_guid[guid].stem
        if match := _COMPONENT_KIND.search(root):
            return "sensor" if match[1] == "Sensor" else "actuator"
        return "unknown" if re.search("Sensor|Actuator", root) else "other"

    @cached_property
    def has_old_sdk(self) -> bool:
        """Before 1.0, ML-Agents was a folder of scripts, in the namespace `MLAgents` or in none."""
        academies = filter(None, map(self.main_class, self.by_stem.get("Academy", ())))
        is_old = any(item.namespace in ("", "MLAgents") for item in academies)
        return is_old and "Agent" in self.by_stem

    @cached_property
    def _old_sdk_folder(self) -> Path | None:
        return self.by_stem["Academy"][0].parent if self.has_old_sdk else None
