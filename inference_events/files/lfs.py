"""Git LFS: a commit holds a pointer, and the file lies in the repository's local store."""

import re
from pathlib import Path
from typing import NamedTuple

from inference_events.records.errors import InputError, Reason

FETCH_ADVICE = "Run `git lfs fetch` for that ref."

_POINTER = re.compile(
    rb"version https://git-lfs\S+\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\s*"
)


class AbsentObjectError(InputError):
    """The pointer still tells which file it is."""

    file_sha256: str


class Pointer(NamedTuple):
    file_sha256: str
    size_bytes: int

    @classmethod
    def parse(cls, data: bytes) -> "Pointer | None":
        match = _POINTER.fullmatch(data)
        return cls(match[1].decode(), int(match[2])) if match else None

    def file_in(self, store: Path) -> Path:
        name = self.file_sha256
        path = store / "objects" / name[:2] / name[2:4] / name
        if path.is_file() and path.stat().st_size == self.size_bytes:
            return path
        problem = "is in Git LFS, and its object has not been fetched"
        error = AbsentObjectError(Reason.LFS_POINTER, problem, FETCH_ADVICE)
        error.file_sha256 = name
        raise error
