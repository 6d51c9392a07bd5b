"""Reading a whole file, within a limit."""

import re
import stat
from pathlib import Path

from inference_events.errors import InputError, Reason

MIB = 1 << 20
_LFS_START = b"version https://git-lfs"
_CONFLICT = re.compile(rb"^<{7}", re.MULTILINE)
LFS_PULL = "Run `git lfs pull`."
LFS_HEAD_BYTES = 1024  # No pointer is longer.


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    """Read a regular file. Call this inside `errors.reading`, which names the file."""
    if _size_of(path) > limit_bytes:
        raise too_large(limit_bytes)
    data = path.read_bytes()
    refuse_lfs_pointer(data)
    return data


def read_start(path: Path, limit_bytes: int) -> bytes:
    """As `read_bytes`, but what lies past the limit is left unread."""
    size = _size_of(path)
    with path.open("rb") as file:
        data = file.read(min(size, limit_bytes))
    refuse_lfs_pointer(data)
    return data


def _size_of(path: Path) -> int:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):  # Opening a pipe would wait forever.
        raise InputError(Reason.UNREADABLE, "is not a file", "Give a file; `ingest` takes folders.")
    return status.st_size


def read_text(path: Path, limit_bytes: int) -> str:
    return read_bytes(path, limit_bytes).decode("utf-8-sig").replace("\r\n", "\n")


def refuse_lfs_pointer(data: bytes) -> None:
    head = data[:LFS_HEAD_BYTES]
    # Git marks either the whole pointer or, more often, just the lines after its first.
    is_pointer = _LFS_START in head[:32] or (head.startswith(b"<" * 7) and _LFS_START in head)
    if is_pointer and _CONFLICT.search(head):
        raise InputError(
            Reason.LFS_POINTER,
            "is a Git LFS pointer with a merge conflict, not the file itself",
            "Keep one side with `git checkout --ours` or `--theirs`, then run `git lfs pull`.",
        )
    if is_pointer:
        raise InputError(Reason.LFS_POINTER, "is a Git LFS pointer, not the file itself", LFS_PULL)


def too_large(limit_bytes: int) -> InputError:
    return InputError(
        Reason.TOO_LARGE,
        f"is larger than the limit of {limit_bytes // MIB:,} MiB for its kind of file",
        "Check that it is the right file, or split it.",
    )
