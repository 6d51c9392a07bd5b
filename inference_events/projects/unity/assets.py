"""A project's assets by GUID."""

import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from inference_events.files.folders import MODEL_SUFFIXES, Project
from inference_events.models.recognition import GRAPH_SUFFIXES
from inference_events.projects import demo
from inference_events.projects.scan import Scan
from inference_events.projects.unity.documents import read_asset
from inference_events.projects.unity.references import read_guid
from inference_events.projects.unity.scripts import Scripts
from inference_events.records import Agent
from inference_events.records.errors import InputError

_MODELS = (*MODEL_SUFFIXES, *GRAPH_SUFFIXES, ".sentis")
_INDEXED = (*_MODELS, ".unity", ".prefab", ".cs", ".rendertexture")
_META_SUFFIXES = tuple(f"{suffix}.meta" for suffix in _INDEXED)


class Assets:
    def __init__(self, project: Project, scan: Scan) -> None:
        self._scan, self._files = scan, project.tree
        # An asset is listed as long as its `.meta` exists, so that a missing one can be named.
        self.paths: dict[str, Path] = {}
        for file in project.files:
            if file.lower().endswith(_META_SUFFIXES):
                self._index(Path(file))
        self.scripts = Scripts(
            {guid: path for guid, path in self.paths.items() if path.suffix.lower() == ".cs"},
            project,
        )
        self._demos = [Path(file) for file in project.files if file.lower().endswith(".demo")]

    @cached_property
    def recordings(self) -> list[Agent]:
        """The agents in the project's demonstrations. One that cannot be read is of no help."""
        found = []
        for path in self._demos:
            with suppress(InputError, OSError):
                found.append(demo.read(path, self._files))
        return found

    def _index(self, meta: Path) -> None:
        with self._scan.surviving(meta):
            guid = self._files.remember(("guid", meta), lambda: read_guid(self._files, meta))
            if guid and not (guid in self.paths and self._files.is_file(self.paths[guid])):
                self.paths[guid] = meta.with_suffix("")

    def texture_size(self, guid: str) -> tuple[int, int] | None:
        """A render texture's height and width."""
        path = self.paths.get(guid)
        if path and path.suffix.lower() == ".rendertexture":
            with self._scan.surviving(path):
                text = read_asset(self._files, path)
                sizes = dict(re.findall(rb"m_(Height|Width): (\d{1,9})", text))
                if len(sizes) == 2:
                    return int(sizes[b"Height"]), int(sizes[b"Width"])
        return None
