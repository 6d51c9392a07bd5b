"""A project's files, by the `res://` paths and the uids that scenes and scripts name them with."""

import os
import posixpath
import re
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path, PureWindowsPath

from inference_events.files.folders import Project, is_model_name
from inference_events.files.limits import MIB
from inference_events.records.errors import InputError

_UID = re.compile(r"uid://\w+")
_MAIN_SCENE = re.compile(r'^run/main_scene\.?([\w.]*) *= *"([^"\n]+)"', re.MULTILINE)
_HEADER_BYTES = 512


class Resources:
    def __init__(self, project: Project) -> None:
        self.root, self.tree = project.root, project.tree
        self.files = {self.name_of(path): path for path in map(Path, project.files)}
        # Most games are made on Windows, where a path in another letter case works.
        self._any_case = {name.lower(): path for name, path in self.files.items()} | self.files

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def is_in_an_addon(self, path: Path) -> bool:
        return self.name_of(path).startswith("addons/")

    def resolve(self, reference: str) -> Path | None:
        """A path counts from the project's root, not from the scene."""
        if reference.startswith("uid://"):
            reference = self._uids.get(reference, "")
        name = posixpath.normpath(reference.removeprefix("res://").replace("\\", "/"))
        if not reference or name.startswith("//"):  # Windows would connect to that host.
            return None
        if PureWindowsPath(name).anchor or name.startswith("../"):
            outside = os.path.normpath(self.root / name)
            return Path(outside) if is_model_name(name) and self.tree.is_file(outside) else None
        return self._any_case.get(name) or self._any_case.get(name.lower())

    def locate(self, user: Path, reference: str, uid: str = "") -> str:
        """The `res://` path of what a scene or script loads. A uid finds a file that has moved."""
        if "://" not in reference:
            folder = posixpath.dirname(self.name_of(user))
            reference = f"res://{posixpath.normpath(posixpath.join(folder, reference))}"
        found = self.resolve(reference) or (uid and self.resolve(uid))
        return f"res://{self.name_of(found)}" if found and self.root in found.parents else reference

    def settings(self, name: str) -> str:
        """Empty if the project lacks the file, or it cannot be read."""
        with suppress(InputError, OSError, UnicodeDecodeError):
            return self.tree.read_text(self.root / name, 16 * MIB)
        return ""

    @cached_property
    def autoloads(self) -> dict[str, str]:
        """The script or scene behind each global name."""
        section = self.settings("project.godot").partition("[autoload]")[2].partition("\n[")[0]
        return dict(re.findall(r'^(\w+) *= *"\*?([^"\n]+)"', section, re.MULTILINE))

    @cached_property
    def autoloaded(self) -> set[Path | None]:
        return set(map(self.resolve, self.autoloads.values()))

    @cached_property
    def main_scenes(self) -> dict[str, str]:
        """By the feature tag under which each is started. The usual one has an empty tag."""
        return dict(_MAIN_SCENE.findall(self.settings("project.godot")))

    @cached_property
    def csharp_projects(self) -> list[str]:
        return [name for name in self.files if name.lower().endswith(".csproj") and "/" not in name]

    @cached_property
    def _uids(self) -> dict[str, str]:
        """A text resource states its own uid. That of any other file is in a file beside it."""
        found = {}
        for name, path in self.files.items():
            if name.endswith((".tscn", ".tres", ".uid", ".onnx.import")):
                uid = self.tree.remember(("uid", path), partial(self._stated_uid, path))
                if uid:
                    found[uid] = name.removesuffix(".uid").removesuffix(".import")
        return found

    def _stated_uid(self, path: Path) -> str | None:
        with suppress(InputError, OSError):
            head = self.tree.read_start(path, _HEADER_BYTES).decode("utf-8", "replace")
            if match := _UID.search(head.partition("[ext_resource")[0]):
                return match[0]
        return None
