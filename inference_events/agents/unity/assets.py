"""A project's assets by GUID."""

import re
from pathlib import Path

from inference_events.agents.scan import Scan
from inference_events.agents.unity.documents import GUID, read_asset
from inference_events.agents.unity.scripts import Scripts
from inference_events.files import MIB, read_bytes
from inference_events.folders import MODEL_SUFFIXES

_INDEXED = (*MODEL_SUFFIXES, ".sentis", ".prefab", ".cs", ".rendertexture")
_META_SUFFIXES = tuple(f"{suffix}.meta" for suffix in _INDEXED)


class Assets:
    def __init__(self, files: list[str], scan: Scan) -> None:
        self._scan = scan
        # An asset is listed as long as its `.meta` exists, so that a missing one can be named.
        self.paths: dict[str, Path] = {}
        for file in files:
            if file.lower().endswith(_META_SUFFIXES):
                self._index(Path(file))
        self.scripts = Scripts(
            {guid: path for guid, path in self.paths.items() if path.suffix.lower() == ".cs"}
        )

    def _index(self, meta: Path) -> None:
        with self._scan.surviving(meta):
            if match := GUID.search(read_bytes(meta, 16 * MIB)):
                guid = match[1].decode()
                if guid not in self.paths or not self.paths[guid].exists():
                    self.paths[guid] = meta.with_suffix("")

    def texture_size(self, guid: str) -> tuple[int, int] | None:
        """A render texture's height and width."""
        path = self.paths.get(guid)
        if path and path.suffix.lower() == ".rendertexture":
            with self._scan.surviving(path):
                sizes = dict(re.findall(rb"m_(Height|Width): (\d{1,9})", read_asset(path)))
                if len(sizes) == 2:
                    return int(sizes[b"Height"]), int(sizes[b"Width"])
        return None
