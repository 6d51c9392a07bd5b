"""One way to list and read files, whether they lie in a folder or in a git commit.

`files.git` is imported only by code that is given a ref, since it loads libgit2.
"""

from inference_events.files.disk import DISK
from inference_events.files.tree import Child, FileTree, is_pattern

__all__ = ["DISK", "Child", "FileTree", "is_pattern"]
