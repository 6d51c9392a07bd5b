"""Walking a studio's folders, and noticing the projects in them."""

import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from inference_events.files import DISK, Child, FileTree
from inference_events.records.errors import InputError, reading

MODEL_SUFFIXES = (".onnx", ".nn")

# Hidden folders, and those that Unity hides with a trailing `~`, are skipped as well.
_SKIPPED = {"node_modules", "site-packages", "__pycache__", "$recycle.bin"}
_SKIPPED |= {"__macosx", "system volume information", "lost+found"}
_SKIPPED |= {"_recovery"}  # Unity 6 puts the scenes that it saved from a crash into `Assets`.
_SKIPPED_IN_UNITY = {"library", "temp", "obj"}
_UNITY_ASSETS = (".prefab", ".unity")
_UNITY_FOLDERS = ("assets", "packages")
# Textures and sounds change all day, and change no agent.
_UNITY_SUFFIXES = (".unity", ".prefab", ".asset", ".rendertexture", ".meta", ".json", ".demo")
_GODOT_SUFFIXES = (".gd", ".tscn", ".scn", ".tres", ".uid", ".onnx.import", ".godot", ".csproj")
# These have no agents, but may bring a scene or a prefab into a build.
_LEADING_SUFFIXES = (".cfg", ".res", ".dialogue", ".dtl", ".playable", ".controller")
_PROJECT_SUFFIXES = (*_UNITY_SUFFIXES, *_GODOT_SUFFIXES, ".cs", *_LEADING_SUFFIXES)

Engine = Literal["unity", "godot"]


@dataclass
class Project:
    """`files` holds what the engine would import: for Unity, `Assets` and `Packages` alone."""

    engine: Engine
    root: Path
    files: list[str] = field(default_factory=list)
    tree: FileTree = DISK

    def narrowed(self, is_model: Callable[[str], bool]) -> "Project":
        """With only the files that can make a difference to an agent."""
        kept = (n for n in self.files if is_project_name(n) or is_model(n))
        return replace(self, files=list(kept))


@dataclass
class Listing:
    """Paths are plain strings, which are several times cheaper than `Path` in a large tree."""

    files: list[str] = field(default_factory=list)
    projects: list[Project] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)


def is_model_name(path: str) -> bool:
    return path.lower().endswith(MODEL_SUFFIXES)


def is_project_name(path: str) -> bool:
    """Whether such a file, which is no model, can make a difference to an agent."""
    return path.lower().endswith(_PROJECT_SUFFIXES)


def walk(root: Path, tree: FileTree = DISK) -> Listing:
    """List every file below `root`. Links are followed last, and no folder is entered twice."""
    listing = Listing()
    visited: set[str] = set()
    pending: deque[tuple[str, Project | None]] = deque([(str(root), None)])
    while pending:
        folder, project = pending.pop()
        if (real := tree.real_path(folder)) in visited:
            continue
        visited.add(real)
        try:
            files, subfolders = _list(tree, folder)
        except InputError as error:
            listing.errors.append(error)
            continue
        in_unity = project is not None and project.engine == "unity"
        engine = None if in_unity else _engine_at(tree, folder, files, subfolders)
        if engine:
            project = Project(engine, Path(folder), tree=tree)
            listing.projects.append(project)
        listing.files += files
        if project and engine != "unity":
            project.files += files
        for entry in reversed(subfolders):
            name = entry.name.lower()
            if engine != "unity" or name not in _SKIPPED_IN_UNITY:
                is_outside = engine == "unity" and name not in _UNITY_FOLDERS
                add = pending.appendleft if entry.is_link else pending.append
                add((entry.path, None if is_outside else project))
    listing.projects += _bare_assets(tree, root, listing)
    return listing


def _bare_assets(tree: FileTree, root: Path, listing: Listing) -> list[Project]:
    """Some repositories hold only what is inside `Assets`. Its `.meta` files give it away."""
    known = {project.root for project in listing.projects}
    assets = (Path(file) for file in listing.files if file.endswith(_UNITY_ASSETS))
    loose = (path for path in assets if known.isdisjoint(path.parents))
    tops = {_top_of_assets(tree, path) for path in loose if tree.is_file(f"{path}.meta")}
    if not tops or project_root(os.path.abspath(root), tree):
        return []
    outermost = (top for top in tops if top.is_relative_to(root) and tops.isdisjoint(top.parents))
    found = {top: Project("unity", top, tree=tree) for top in sorted(outermost)}
    for file in listing.files:
        if known.isdisjoint(parents := Path(file).parents):
            for top in found.keys() & set(parents):
                found[top].files.append(file)
    return list(found.values())


def _top_of_assets(tree: FileTree, path: Path) -> Path:
    """Unity keeps a `.meta` file beside every folder below `Assets`."""
    folder = path.parent
    while folder.name and tree.is_file(f"{folder}.meta"):
        folder = folder.parent
    return folder


def project_root(folder: str, tree: FileTree = DISK) -> tuple[Engine, str] | None:
    """The nearest project whose folder is or holds `folder`, without listing its files."""
    for candidate in (Path(folder), *Path(folder).parents):
        if tree.is_file(candidate / "project.godot"):
            return "godot", str(candidate)
        if tree.is_folder(candidate / "Assets") and (
            tree.is_folder(candidate / "ProjectSettings") or _has_manifest(tree, candidate)
        ):
            return "unity", str(candidate)
    return None


def enclosing_project(path: Path, tree: FileTree = DISK) -> Project | None:
    """The project that holds `path`, if any."""
    for folder in path.parents:
        is_unity = path.relative_to(folder).parts[0] == "Assets" and any(
            tree.is_folder(folder / name) for name in ("Packages", "ProjectSettings")
        )
        if is_unity or tree.is_file(folder / "project.godot"):
            return next(iter(walk(folder, tree).projects), None)
    if any(tree.is_file(f"{item}.meta") for item in (path, path.parent)):
        top = _top_of_assets(tree, path)
        return next((item for item in walk(top, tree).projects if item.root == top), None)
    return None


def _list(tree: FileTree, folder: str) -> tuple[list[str], list[Child]]:
    with reading(folder):
        children = [child for child in tree.children(folder) if not child.name.startswith(".")]
    files = [child.path for child in children if not child.is_folder]
    folders = (child for child in children if child.is_folder and not child.name.endswith("~"))
    return files, [child for child in folders if child.name.lower() not in _SKIPPED]


def _has_manifest(tree: FileTree, folder: Path) -> bool:
    return tree.is_file(folder / "Packages" / "manifest.json")


def _engine_at(
    tree: FileTree, folder: str, files: list[str], subfolders: list[Child]
) -> Engine | None:
    if os.path.join(folder, "project.godot") in files:
        return "godot"
    names = {entry.name.lower(): entry.path for entry in subfolders}
    if "assets" not in names:
        return None
    if "projectsettings" in names or _has_manifest(tree, Path(folder)):
        return "unity"
    with suppress(InputError):  # The walk will come to it, and say so.
        if any(path.endswith(".meta") for path in _list(tree, names["assets"])[0]):
            return "unity"
    return None
