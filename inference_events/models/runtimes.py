"""Facts about the runtimes that games run models with. The figures are in `runtimes.toml`."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from inference_events.records import Device, Runtime

UNITY_PACKAGES = {
    "com.unity.ai.inference": "inference-engine",
    "com.unity.sentis": "sentis",
    "com.unity.barracuda": "barracuda",
}
GODOT_RUNTIME = "onnxruntime"
# As a runtime, it stands for a release of that package with the runtime which it asks for.
ML_AGENTS = "ml-agents"
RUNTIME_NAMES = (*reversed(UNITY_PACKAGES.values()), GODOT_RUNTIME)

_RELEASE = re.compile(r"[0-9]+\.[0-9]+(\.[0-9]+)?(-.*)?")

# Unity's `InferenceDevice` by number, for each major version of ML-Agents. 3's are taken for 4.
_DEVICES: dict[int, tuple[Device, ...]] = {
    1: ("cpu", "gpu", "burst"),
    2: ("default", "gpu", "burst", "cpu"),
    3: ("default", "compute_shader", "burst", "pixel_shader"),
}


@dataclass(frozen=True)
class UnityImporter:
    """What some releases of one of Unity's runtimes can import."""

    name: str
    versions: list[str]
    operators: frozenset[str]
    formats: list[str]
    weight_types: list[str]
    reads_external_weights: bool
    ignores_offsets: bool
    reads_sparse_weights: bool
    trims_names: bool
    keeps_integers: bool
    needs_constants_as_outputs: bool
    converts: tuple[str, ...] = ()
    opsets: tuple[int, int] | None = None
    attribute_only: tuple[str, ...] = ()
    needs_axes: tuple[str, ...] = ()
    legacy_importer_lacks: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}-{self.versions[0]}"


@dataclass(frozen=True)
class Converter:
    """A script that turns a format which a runtime cannot import into one that it can."""

    script: str
    last_in: str
    operators: list[str]
    replaced_scope: str
    only_before: dict[str, list[str]]


@dataclass(frozen=True)
class GodotLimits:
    version: str
    max_ir_version: int
    max_opset: int


@cache
def _facts() -> dict[str, Any]:
    return tomllib.loads(
        files("inference_events.models").joinpath("runtimes.toml").read_text("utf-8")
    )


@cache
def unity_importers() -> list[UnityImporter]:
    """Oldest first."""
    importers = []
    operators: frozenset[str] = frozenset()
    lasting: dict[str, Any] = {}
    for entry in map(dict, _facts()["unity"]):
        operators = operators.union(entry.pop("adds")).difference(entry.pop("drops", ()))
        lasting |= {k: v for k, v in entry.items() if isinstance(v, bool) or k == "weight_types"}
        importers.append(UnityImporter(operators=operators, **lasting | entry))
    return importers


def converter_for(importer: UnityImporter, format_name: str) -> Converter | None:
    is_converted = format_name in importer.converts
    return Converter(**_facts()["converters"][format_name]) if is_converted else None


def is_empty_shell(runtime: Runtime) -> bool:
    """Whether this version of the package has been renamed, and holds no code of its own."""
    since = _facts()["renamed_from"].get(runtime.name)
    return since is not None and version_key(runtime.version) >= version_key(since)


def godot_limits() -> list[GodotLimits]:
    """Oldest first, and the oldest is the one that the plugin pins."""
    return [GodotLimits(**entry) for entry in _facts()["godot"]]


def nearest_importer(runtime: Runtime) -> tuple[UnityImporter, str] | None:
    """The importer and the listed version nearest to a Unity runtime. None for any other."""
    if runtime.name not in UNITY_PACKAGES.values():
        return None
    # Sentis was renamed Inference Engine and back again, and its versions ran on.
    is_barracuda = runtime.name == "barracuda"
    importers = {
        version: importer
        for importer in unity_importers()
        for version in importer.versions
        if (importer.name == "barracuda") == is_barracuda
    }
    version = nearest_version(runtime.version, importers)
    return importers[version], version


def nearest_version(version: str | None, listed: Iterable[str]) -> str:
    """The listed version that differs least, or the newest if `version` is None."""
    wanted = version_key(version)

    def distance(other: str) -> int:
        numbers = zip(version_key(other), wanted, (10_000, 100, 1), strict=True)
        return abs(sum((a - b) * weight for a, b, weight in numbers))

    return min(listed, key=distance) if version else max(listed, key=version_key)


def is_listed(runtime: Runtime, listed_version: str) -> bool:
    """Whether the runtime is that very version. `2.1` is `2.1.0`, but `2.1.0-pre.3` is not."""
    version = runtime.version or ""
    same_suffix = version.partition("-")[2] == listed_version.partition("-")[2]
    return same_suffix and version_key(version) == version_key(listed_version)


def highest_opset(runtime: Runtime) -> int | None:
    """The manual's highest opset, for versions past those whose importer is listed."""
    for start, opset in _facts()["highest_opset_from"].items():
        since = Runtime.parse(start)
        is_later = version_key(since.version) <= version_key(runtime.version)
        if is_later and runtime.name in (since.name, "sentis"):
            return int(opset)
    return None


def runtime_of(ml_agents_version: str) -> Runtime | None:
    """The runtime that a release of ML-Agents asks for, or that its nearest listed one does."""
    known = _releases()
    runtime = known.get(ml_agents_version) or known.get(f"{ml_agents_version}-preview")
    if not runtime and _RELEASE.fullmatch(ml_agents_version):
        # Of equally near ones, a pre-release takes a pre-release, and else the older wins.
        order = sorted(known, key=lambda other: ("-" in other) != ("-" in ml_agents_version))
        runtime = known[nearest_version(ml_agents_version, order)]
    return Runtime.parse(runtime) if runtime else None


def is_listed_release(ml_agents_version: str) -> bool:
    """Whether `runtime_of` gives that release's own runtime."""
    return bool(_releases().keys() & {ml_agents_version, f"{ml_agents_version}-preview"})


def _releases() -> dict[str, str]:
    return {version: runtime for version, runtime in _facts()["ml_agents"].items() if runtime}


def version_key(version: str | None) -> tuple[int, ...]:
    """Major, minor and patch as numbers. A pre-release counts as its release."""
    numbers = re.findall(r"\d{1,9}", (version or "").partition("-")[0], re.ASCII)
    return (*map(int, numbers), 0, 0, 0)[:3]


def ml_agents_major(runtime: Runtime | None, ml_agents_version: str | None = None) -> int | None:
    """1, 2 or 3, where 3 stands for all later versions too. The runtime tells if nothing else."""
    if ml_agents_version:
        return min(max(version_key(ml_agents_version)[0], 1), 3)
    if runtime is None or runtime.name not in UNITY_PACKAGES.values():
        return None
    if runtime.name != "barracuda":
        return 3
    return 1 if runtime.version and version_key(runtime.version) < (1, 4) else 2


def device_from_number(number: int, major: int | None) -> Device | None:
    """None for a number that this version lacks, or whose meaning hangs on an unknown version."""
    tables = [_DEVICES[major]] if major else list(_DEVICES.values())
    meanings = {table[number] if 0 <= number < len(table) else None for table in tables}
    return meanings.pop() if len(meanings) == 1 else None


def device_to_number(device: Device | None, major: int) -> int | None:
    return _DEVICES[major].index(device) if device in _DEVICES[major] else None
