"""Which ML-Agents and which runtime a project has, from its package files."""

import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from inference_events.files import FileTree
from inference_events.files.folders import Project
from inference_events.files.limits import MIB
from inference_events.models.runtimes import UNITY_PACKAGES, is_empty_shell, runtime_of
from inference_events.projects.scan import Scan
from inference_events.records import Runtime
from inference_events.records.errors import InputError, Reason

_ML_AGENTS = "com.unity.ml-agents"
_RENAMED = "com.unity.ai.inference"
_VERSION = re.compile(r"(?:^|#v?)((?:[0-9]{1,9}\.){2}[0-9][-\w.]{0,40})$", re.ASCII)


class Packages(NamedTuple):
    ml_agents_version: str | None = None
    runtime: Runtime | None = None


def read_packages(project: Project, scan: Scan) -> Packages:
    """The lock file says what was resolved; without it, what ML-Agents asks for is taken."""
    files, folder = project.tree, project.root / "Packages"
    declared = _dependencies(_read(files, folder / "manifest.json", scan))
    locked = _dependencies(_read(files, folder / "packages-lock.json", scan))
    source = _field(locked.get(_ML_AGENTS), "version") or declared.get(_ML_AGENTS)
    package = _local_package(files, folder, source)
    version = _version(source) or _version(package.get("version"))
    wanted = _dependencies(locked.get(_ML_AGENTS)) or _dependencies(package)
    default = runtime_of(version or "")
    # A project may hold a second runtime for other uses. Agents run on ML-Agents' own.
    candidates = (
        [item for item in UNITY_PACKAGES if item in wanted]
        or [item for item, name in UNITY_PACKAGES.items() if default and name == default.name]
        or [item for item in UNITY_PACKAGES if item in locked or item in declared]
    )
    if not candidates:
        return Packages(version)
    chosen = candidates[0]
    stated = (_field(locked.get(chosen), "version"), declared.get(chosen), wanted.get(chosen))
    runtime_version = next(filter(None, map(_version, stated)), default and default.version)
    runtime = Runtime(name=UNITY_PACKAGES[chosen], version=runtime_version or None)
    if is_empty_shell(runtime) and (package or _is_local(source)):
        # A copy that can be edited has most likely been moved to the new namespace.
        renamed = _version(_field(locked.get(_RENAMED), "version")) or runtime.version
        runtime = Runtime(name=UNITY_PACKAGES[_RENAMED], version=renamed)
    return Packages(version, runtime)


def without_loose_folders(project: Project) -> Project:
    """Of `Packages`, Unity imports only the folders that have a `package.json`."""
    top, name = os.path.join(project.root, "Packages", ""), "package.json"
    manifests = (
        file for file in project.files if file.startswith(top) and os.path.basename(file) == name
    )
    packages = tuple(file.removesuffix(name) for file in manifests)
    kept = (f for f in project.files if not f.startswith(top) or f.startswith(packages))
    return replace(project, files=list(kept))


def _is_local(source: Any) -> bool:
    return isinstance(source, str) and source.startswith("file:")


def _local_package(files: FileTree, folder: Path, source: Any) -> dict[str, Any]:
    """The `package.json` of an embedded or `file:` package, which may be on another machine."""
    relative = source.removeprefix("file:").replace("\\", "/") if _is_local(source) else _ML_AGENTS
    if not relative.startswith("//"):  # Windows would connect to that host.
        with suppress(InputError, OSError, ValueError):
            return _parse(files, folder / relative / "package.json")
    return {}


def _read(files: FileTree, path: Path, scan: Scan) -> dict[str, Any]:
    if files.is_file(path):
        with scan.surviving(path):
            return _parse(files, path)
    return {}


def _parse(files: FileTree, path: Path) -> dict[str, Any]:
    text = files.read_text(path, 16 * MIB)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(Reason.INVALID_JSON, "is not valid JSON", "Correct it.") from error
    return content if isinstance(content, dict) else {}


def _field(entry: Any, name: str) -> Any:
    return entry.get(name) if isinstance(entry, dict) else None


def _dependencies(entry: Any) -> dict[str, Any]:
    found = _field(entry, "dependencies")
    return found if isinstance(found, dict) else {}


def _version(source: Any) -> str | None:
    match = _VERSION.search(source) if isinstance(source, str) else None
    return match[1] if match else None
