"""What an exported Godot game can load: all that its main scene and autoloads lead to."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from glob import escape
from pathlib import Path

from inference_events.files.limits import MIB
from inference_events.projects.build import Leads, loaded_from, with_spares
from inference_events.projects.godot.export import Export
from inference_events.projects.godot.game import SCENE_SUFFIXES, Game
from inference_events.projects.scan import Scan
from inference_events.records.errors import InputError

_SCRIPTS = (".gd", ".cs")
_RESOURCES = (*SCENE_SUFFIXES, ".tres")
_DATA = (".json", ".cfg", ".res", ".dialogue", ".dtl")
_LEADING = (*_RESOURCES, *_SCRIPTS, *_DATA)
_SETTINGS = ("project.godot", "override.cfg")
# Comments are matched too, so that what they hold is passed over.
_TEXT = re.compile(r""""((?:[^"\\\n]++|\\.)*+)"|'((?:[^'\\\n]++|\\.)*+)'|(?:#|//)[^\n]*""")
_GAP = re.compile(r"%[\d.+-]*[sd]|\{[^}]*\}")
_WORD = re.compile(rb"\w+")
_IN_DATA = re.compile(rb"""res://[^"'\0\n]{1,500}?\.(?:t?scn|tres)|uid://\w+""")
# A script with all three may load a scene that no text in the project spells.
_MAY_LOAD_ANY = [
    re.compile(rb"""(?i)(?:\bload[\w<>]*|scene_?to_?file)\(\s*+(?!"[^"]*"\s*[,)]|\))"""),
    re.compile(rb"(?i)instantiate|PackedScene|change_?scene|level"),
    re.compile(rb'(?i)scene_?file_?path|path_?join|base_?dir|DirAccess|\.replace\(|"res://"'),
]


class Build:
    def __init__(self, game: Game) -> None:
        self._game, self._resources = game, game.resources
        self._export = Export(game)
        self._files_like = cache(self._find_files_like)
        # Whether something on the way may lead anywhere, as a scene that cannot be read does.
        self._is_open = False

    def place(self, scan: Scan) -> None:
        """Tell the scan's agents whether a build loads them, and what fails there."""
        resources, wanted = self._resources, scan.locations
        starts = self._files(resources.main_scenes.values())
        ticked = (name for preset in self._export.presets for name in preset.selected)
        others = self._files((*resources.autoloads.values(), *sorted(ticked)))
        roots = *starts, *others, *(resources.root / name for name in _SETTINGS)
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
        if suffix not in _RESOURCES:
            with suppress(InputError, OSError):  # What is larger is a mesh.
                data = self._resources.tree.read_bytes(path, MIB)
                exact = (item.decode("utf-8", "replace") for item in _IN_DATA.findall(data))
                return Leads(self._in_code(path, data) if suffix == ".json" else self._files(exact))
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
        self._is_open |= all(pattern.search(source) for pattern in _MAY_LOAD_ANY)
        texts = {a or b for a, b in _TEXT.findall(source.decode("utf-8", "replace"))}
        yield from self._named(path, texts)
        for name in set(_WORD.findall(source)):
            yield from self._game.scripts.declared.get(name, ())

    def _named(self, user: Path, texts: set[str]) -> Iterator[Path]:
        """A path that a script completes stands for each file that it could become."""
        for text in texts:
            if not (text.startswith(("res://", "uid://")) or text.lower().endswith(_LEADING)):
                continue
            spellings = text, self._resources.locate(user, text)
            if any(map(self._resources.resolve, spellings)):
                yield from self._files(spellings)
            elif text != "res://" or ".tscn" in texts:  # Images and sounds start there too.
                yield from self._files_like(text)

    def _find_files_like(self, text: str) -> list[Path]:
        parts = _GAP.split(text.lower())
        if not parts[0].startswith("res://"):
            if len(parts) == 1 and text.startswith("."):  # Only the suffix that is added.
                return []
            parts.insert(0, "")
        pattern = "*".join(escape(part) for part in (*parts, ""))
        return [path for name, path in self._loadable if fnmatchcase(name, pattern)]

    @cached_property
    def _loadable(self) -> list[tuple[str, Path]]:
        files = ((f"res://{name.lower()}", path) for name, path in self._resources.files.items())
        return [item for item in files if item[0].endswith((*_RESOURCES, ".json"))]

    def _files(self, references: Iterable[str]) -> list[Path]:
        paths = filter(None, map(self._resources.resolve, references))
        return [path for path in paths if path.name.lower().endswith(_LEADING)]
