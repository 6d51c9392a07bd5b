"""The files of a plain `check`, which loads libgit2 only in a sparse checkout."""

import os
from pathlib import Path

from inference_events.files import DISK, FileTree
from inference_events.files.git_program import is_sparse, top_of
from inference_events.records.errors import InputError


def whole_tree(path: Path) -> FileTree:
    """The disk, with what a sparse checkout leaves out. Nothing is fetched."""
    top = top_of(Path(os.path.realpath(path)))
    if not (top and is_sparse(top)):
        return DISK
    from inference_events.files.checkout import Checkout  # Loads libgit2.

    try:
        return Checkout(top, may_fetch=False).whole_tree()
    except InputError:  # The disk can be checked without git.
        return DISK
