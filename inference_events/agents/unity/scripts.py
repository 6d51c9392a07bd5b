"""What a script is to an agent: one of ML-Agents' own, a custom sensor, or of no concern."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal

BUILT_IN = {
    "5d1c4e0b1822b495aa52bc52839ecb30": "BehaviorParameters",
    "6bb6b867a41448888c1cd4f99643ad71": "RaySensor",
    "f67c7e722ba14acd9153bb4488bff6e4": "RaySensor",
    "282f342c2ab144bf38be65d4d0c4e07d": "CameraSensor",
    "132e1194facb64429b007ea1edf562d0": "RenderTextureSensor",
    "dd8012d5925524537b27131fef517017": "BufferSensor",
    "38b7cc1f5819445aa85e9a9b054552dc": "VectorSensor",
    "2a501962d056745d1a30e99146ee39fe": "GridSensor",
    "530d2f105aa145bd8a00e021bdd925fd": "Match3Sensor",
    "df0f8be9a37d6486498061e2cbc4cd94": "PhysicsBodySensor",
    "e57a788acd5e049c6aa9642b450ca318": "PhysicsBodySensor",
    "08e4b0da54cb4d56bfcbae22dd49ab8d": "Match3Actuator",
    "33005b124d7f841a191249baf2bacb2a": "InputActuator",
    "88b6042bc9a5d4aa58d931eae49442e5": "Agent",
    "3a5c9d521e5ef4759a8246a07d52221e": "DecisionRequester",
    "f2902496c0120472b90269f94a0aec7e": "DemonstrationRecorder",
}

# "unknown" may or may not be a sensor or an actuator.
Role = Literal["sensor", "actuator", "other", "unknown"]

# Fields that give away scripts of Unity's own packages, whose source is not in a project:
# UI, TextMesh Pro, the render pipelines, the Input System and Cinemachine.
_HARMLESS_FIELDS = re.compile(
    rb"\n  m_(?:RaycastTarget|UiScaleMode|IgnoreReversedGraphics|Navigation|ChildAlignment"
    rb"|RenderShadows|UsePipelineSettings|NotificationBehavior|StreamingVersion):"
)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_COMPONENT_KIND = re.compile(r"(Sensor|Actuator)Component")
_ML_AGENTS_BASES = ("SensorComponent", "ActuatorComponent", "Agent")
_MAX_INHERITANCE = 32


def is_harmless(body: bytes) -> bool:
    return _HARMLESS_FIELDS.search(body) is not None


class Scripts:
    """A project's C# files. They are searched as text, never compiled or run."""

    def __init__(self, paths: dict[str, Path]) -> None:
        self._paths = paths
        self._by_class = {path.stem: path for path in paths.values()}
        self._source = cache(_read_source)
        self._lineage = cache(self._read_lineage)

    def role(self, guid: str) -> Role:
        if guid in BUILT_IN:
            return "other"
        if guid not in self._paths:
            return "unknown"
        # Of the first class that has no source here, only the name can be judged.
        root, _ = self._lineage(guid)
        if match := _COMPONENT_KIND.search(root):
            return "sensor" if match[1] == "Sensor" else "actuator"
        return "unknown" if re.search("Sensor|Actuator", root) else "other"

    def may_have_observables(self, guid: str) -> bool:
        if guid in BUILT_IN:
            return False
        sources = self._lineage(guid)[1] if guid in self._paths else []
        return not sources or any(re.search(r"\bObservable(Attribute)?\b", s) for s in sources)

    def mention(self, text: str) -> bool:
        return any(text in self._source(path) for path in self._paths.values())

    def _read_lineage(self, guid: str) -> tuple[str, list[str]]:
        """The sources of a script and its bases, and the name of the class where they end."""
        path: Path | None = self._paths[guid]
        name = self._paths[guid].stem
        sources: list[str] = []
        while path and len(sources) < _MAX_INHERITANCE and (source := self._source(path)):
            sources.append(_COMMENT.sub("", source))
            declaration = rf"\bclass\s+{re.escape(name)}\b\s*(?:<[^:{{]*)?:\s*([\w.]+)"
            base = re.search(declaration, sources[-1])
            name = base[1].rpartition(".")[2] if base else ""
            if name in _ML_AGENTS_BASES:  # An embedded package has their sources too.
                break
            # A base class without a file of its own is usually declared beside its heir.
            is_beside = name and re.search(rf"\bclass\s+{re.escape(name)}\b", sources[-1])
            path = path if is_beside else self._by_class.get(name)
        return name, sources


def _read_source(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            return path.read_text("utf-8-sig", errors="replace")
    return ""
