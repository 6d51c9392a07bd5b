"""What can be wrong with a file of any kind: it is too large, or only a Git LFS pointer."""

import re

from inference_events.files.lfs import FETCH_ADVICE
from inference_events.records.errors import InputError, Reason

MIB = 1 << 20
_LFS_START = b"version https://git-lfs"
_CONFLICT = re.compile(rb"^<{7}", re.MULTILINE)
LFS_PULL = "Run `git lfs pull`."
UNSPARSE = "Run `git sparse-checkout add` on its folder, or `git sparse-checkout disable`."
LFS_HEAD_BYTES = 1024  # No pointer is longer.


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


def is_unfetched(advice: str) -> bool:
    """Whether the file is only not in this checkout, so that nothing is known of it."""
    return advice.endswith((LFS_PULL, UNSPARSE, FETCH_ADVICE))


def too_large(limit_bytes: int) -> InputError:
    return InputError(
        Reason.TOO_LARGE,
        f"is larger than the limit of {limit_bytes // MIB:,} MiB for its kind of file",
        "Check that it is the right file, or split it.",
    )
