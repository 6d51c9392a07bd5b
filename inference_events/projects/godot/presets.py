"""`export_presets.cfg`: which files each exported game gets."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, Self

from inference_events.projects.godot.scenes import STRING, unquote
from inference_events.records import ScriptLine

_PRESET = re.compile(r"^\[preset\.\d+\]\s*?\n(?:(?!\[).*\n?)*", re.MULTILINE)
_SETTING = re.compile(r"^(\w+) *= *(.*)", re.MULTILINE)


class Preset(NamedTuple):
    name: str
    platform: str
    # The folder that the game is written to, from the project's.
    folder: str | None
    features: frozenset[str]
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    # The files that are ticked, in a preset that exports only those or all but those.
    selected: frozenset[str]
    deselected: frozenset[str]
    at: ScriptLine

    @classmethod
    def all_in(cls, path: Path, text: str) -> Iterator[Self]:
        for match in _PRESET.finditer(text):
            values = dict(_SETTING.findall(match[0]))
            name, platform, mode, features, include, exclude = (
                unquote(values.get(key, ""))
                for key in (
                    *("name", "platform", "export_filter"),
                    *("custom_features", "include_filter", "exclude_filter"),
                )
            )
            target = unquote(values.get("export_path", ""))
            ticked = re.findall(STRING, values.get("export_files", ""))
            files = frozenset(unquote(item).removeprefix("res://") for item in ticked)
            offset = match.start() + max(match[0].find("include_filter"), 0)
            yield cls(
                name,
                platform,
                posixpath.dirname(target) if target else None,
                frozenset(_items(features)),
                _items(include),
                _items(exclude),
                files if mode in ("scenes", "resources") else frozenset(),
                files if mode == "exclude" else frozenset(),
                ScriptLine(file=str(path), line=text.count("\n", 0, offset) + 1),
            )

    def excludes(self, name: str) -> bool:
        return _matches(self.exclude, name)

    def includes(self, name: str) -> bool:
        """For a file that is no resource to Godot, as a model is not."""
        return _matches(self.include, name)

    def may_export(self, scene: str) -> bool:
        return not (self.excludes(scene) or scene in self.deselected)


def _items(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def _matches(filters: tuple[str, ...], name: str) -> bool:
    """As Godot's `matchn`, which knows only `*` and `?`, and whose `*` crosses folders."""
    patterns = (item.lower().replace("[", "[[]").replace("?", "[!.]") for item in filters)
    names = name.lower(), f"res://{name.lower()}"
    return any(fnmatchcase(item, pattern) for pattern in patterns for item in names)
