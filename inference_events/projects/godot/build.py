"""What an exported Godot game can load: all that its main scene and autoloads lead to."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from glob import escape
from pathlib import Path

from inference_events.files.limits import MIB
from inference_events.projects.build import Leads, loaded_from, with_spares
from inference_events.projects.godot.export import Export
from inference_events.projects.godot.game import SCENE_SUFFIXES, Game
from inference_events.projects.scan import Scan
from inference_events.records.errors import InputError

_SCRIPTS = (".gd", ".cs")
_LEADING = (*SCENE_SUFFIXES, *_SCRIPTS, ".tres", ".json")
# Comments are matched too, so that what they hold is passed over.
_TEXT = re.compile(r""""((?:[^"\\\n]++|\\.)*+)"|'((?:[^'\\\n]++|\\.)*+)'|(?:#|//)[^\n]*""")
_GAP = re.compile(r"%[\d.+-]*[sd]|\{[^}]*\}")
_CLASS_NAME = re.compile(rb"\b[A-Z]\w+")


class Build:
    def __init__(self, game: Game) -> None:
        self._game, self._resources = game, game.resources
        self._export = Export(game)
        self._scenes_like = cache(self._find_scenes_like)
        # A file on the way that cannot be read may lead anywhere.
        self._is_open = False

    def place(self, scan: Scan) -> None:
        """Tell the scan's agents whether a build loads them, and what fails there."""
        resources, wanted = self._resources, scan.locations
        starts = self._files(resources.main_scenes.values())
        ticked = (name for preset in self._export.presets for name in preset.selected)
        roots = *starts, *self._files((*resources.autoloads.values(), *sorted(ticked)))
        built = loaded_from(roots, self._leads, wanted) if starts else set()
        built = set(filter(self._export.may_hold, built))
        otherwise = False if starts and not self._is_open else None
        scan.in_build = {path: path in built or otherwise for path in wanted}
        game = {path for path in wanted if scan.in_build[path] is not False}
        scan.located_agents = [
            replace(item, build_faults=self._export.faults(item, scan.in_build[item.location]))
            for item in with_spares(scan.located_agents, [game])
        ]

    def _leads(self, path: Path) -> Leads:
        scripts, suffix = self._game.scripts, path.suffix.lower()
        if scripts.is_in_addon(path):
            return Leads()
        if suffix in _SCRIPTS:
            return Leads(self._in_code(path, scripts.source(path)))
        if suffix == ".json":
            with suppress(InputError, OSError):
                return Leads(self._in_code(path, self._resources.tree.read_bytes(path, MIB)))
            return Leads()
        scene = self._game.read(path)
        if scene is None:
            self._is_open = True
            return Leads()
        code = (self._in_code(path, source.encode()) for source in scene.sources)
        named = self._named(path, scene.texts)
        loaded = (*self._files(scene.held), *named, *(item for items in code for item in items))
        return Leads(loaded, self._files(scene.instanced))

    def _in_code(self, path: Path, source: bytes) -> Iterator[Path]:
        texts = {a or b for a, b in _TEXT.findall(source.decode("utf-8", "replace"))}
        yield from self._named(path, texts)
        for name in set(_CLASS_NAME.findall(source)):
            yield from self._game.scripts.declared.get(name, ())

    def _named(self, user: Path, texts: set[str]) -> Iterator[Path]:
        """A path that a script completes stands for each scene that it could become."""
        for text in texts:
            if not (text.startswith(("res://", "uid://")) or text.lower().endswith(_LEADING)):
                continue
            found = self._files((text, self._resources.locate(user, text)))
            # On its own, the root is where a script's images and sounds start too.
            is_root = text == "res://" and ".tscn" not in texts
            yield from found or (() if is_root else self._scenes_like(text))

    def _find_scenes_like(self, text: str) -> list[Path]:
        parts = _GAP.split(text.lower())
        if not parts[0].startswith("res://"):
            if len(parts) == 1 and text.startswith("."):  # Only the suffix that is added.
                return []
            parts.insert(0, "")
        pattern = "*".join(escape(part) for part in (*parts, ""))
        files = self._resources.files.items()
        scenes = ((name, path) for name, path in files if name.lower().endswith(SCENE_SUFFIXES))
        return [path for name, path in scenes if fnmatchcase(f"res://{name.lower()}", pattern)]

    def _files(self, references: Iterable[str]) -> list[Path]:
        paths = filter(None, map(self._resources.resolve, references))
        return [path for path in paths if path.name.lower().endswith(_LEADING)]
