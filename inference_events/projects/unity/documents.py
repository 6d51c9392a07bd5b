"""A scene or prefab as its YAML documents.

Scenes reach tens of megabytes, nearly all of it about looks and physics. So documents are found
and linked by pattern, and only the few that describe an agent are parsed as YAML.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from inference_events.files import FileTree
from inference_events.files.limits import MIB
from inference_events.files.yaml_text import load_yaml
from inference_events.projects.scan import CONFLICT_MARK, merge_conflict
from inference_events.projects.unity.references import GUID
from inference_events.records.errors import InputError, Reason

MAX_ASSET_BYTES = 1024 * MIB

GAME_OBJECT, TRANSFORM, RECT_TRANSFORM, MONO_BEHAVIOUR, PREFAB_INSTANCE = 1, 4, 224, 114, 1001
RIGID_BODY, ARTICULATION_BODY = 54, 171741748
JOINTS = (59, 138, 144, 145, 153)
PHYSICS = (RIGID_BODY, ARTICULATION_BODY, *JOINTS)

_READ = (GAME_OBJECT, TRANSFORM, RECT_TRANSFORM, MONO_BEHAVIOUR, PREFAB_INSTANCE, *PHYSICS)
_HEADER = re.compile(
    rb"\n--- !u!(%b) &(-?\d{1,20})( stripped)?" % "|".join(map(str, _READ)).encode()
)


class Document(NamedTuple):
    class_id: int
    file_id: int
    is_stripped: bool
    body: bytes
    offset: int

    def link(self, field: bytes) -> int:
        """The file id that a reference field holds, or 0."""
        match = _link_pattern(field).search(self.body)
        return int(match[1]) if match else 0

    def guid(self, field: bytes) -> str:
        match = _link_pattern(field).search(self.body)
        return match[2].decode() if match and match[2] else ""


@dataclass(frozen=True, eq=False)
class Links:
    """What a file refers to. Equal only to itself, so that it can stand for the file's content."""

    guids: set[bytes]
    # Those that it instances.
    prefabs: list[str]

    @classmethod
    def of(cls, data: bytes) -> "Links":
        prefabs = (guid.decode() for _, guid in _link_pattern(b"m_SourcePrefab").findall(data))
        return cls(set(GUID.findall(data)), list(dict.fromkeys(prefabs)))


def read_asset(files: FileTree, path: Path) -> bytes:
    data = files.read_bytes(path, MAX_ASSET_BYTES).removeprefix(b"\xef\xbb\xbf")
    if not data[:256].lstrip().startswith(b"%YAML"):
        raise InputError(
            Reason.UNSUPPORTED_FORMAT,
            "is binary or empty, not Unity's text format",
            "Set Project Settings > Editor > Asset Serialization to Force Text.",
        )
    if CONFLICT_MARK.encode() in data:
        raise merge_conflict()
    return data.replace(b"\r\n", b"\n")


def split_documents(data: bytes) -> Iterator[Document]:
    """The documents that make up the hierarchy, its scripts and its bodies."""
    for header in _HEADER.finditer(data):
        end = data.find(b"\n--- ", header.end())
        body = data[header.end() : end if end >= 0 else None]
        yield Document(int(header[1]), int(header[2]), bool(header[3]), body, header.end())


@lru_cache(maxsize=4096)  # Scenes repeat the same few bodies many times.
def parse_body(body: bytes) -> dict[str, Any]:
    """The fields below a document's one top-level key. Do not change the result."""
    try:
        content = load_yaml(body, max_aliases=0)  # Unity writes none, and they can multiply.
    except InputError as error:
        error.line = None  # It counts from the start of the document, not of the file.
        raise
    fields = next(iter(content.values()), None) if isinstance(content, dict) else None
    return fields if isinstance(fields, dict) else {}


@lru_cache
def _link_pattern(field: bytes) -> re.Pattern[bytes]:
    return re.compile(field + rb": \{fileID: (-?\d{1,20})(?:,\s+guid: ([0-9a-f]{32}))?")
