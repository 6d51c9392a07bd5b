"""The machine's own folders."""

import os
import stat
from typing import BinaryIO

from inference_events.files.tree import AnyPath, Child, FileTree, not_a_file


class Disk(FileTree):
    def children(self, folder: AnyPath) -> list[Child]:
        with os.scandir(folder) as entries:
            return sorted(Child(e.name, e.path, _is_folder(e), e.is_symlink()) for e in entries)

    def is_file(self, path: AnyPath) -> bool:
        return os.path.isfile(path)

    def is_folder(self, path: AnyPath) -> bool:
        return os.path.isdir(path)

    def real_path(self, path: AnyPath) -> str:
        return os.path.realpath(path)

    def size_bytes(self, path: AnyPath) -> int:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe would wait forever.
            raise not_a_file()
        return status.st_size

    def open(self, path: AnyPath) -> BinaryIO:
        return open(path, "rb")


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself.
        return False


DISK: FileTree = Disk()
