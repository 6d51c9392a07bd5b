"""A working tree, and the same folder as it would be if a commit or the index were checked out.

Only the files that git calls changed are read from the commit. So a file that git ignores is on
both sides, an unchanged file needs no LFS object, and what rests on unchanged files is worked out
once.
"""

import os
from collections.abc import Callable, Hashable, Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import BinaryIO, TypeVar

from inference_events.files.commit import CommitTree
from inference_events.files.lfs import AbsentObjectError
from inference_events.files.memory import Memory, Question
from inference_events.files.tree import AnyPath, Child, FileTree

_T = TypeVar("_T")


class WorkingTree(FileTree):
    """The files to judge, with a note of the paths that each remembered result has asked about."""

    def __init__(self, files: FileTree) -> None:
        self._files = files
        self.memory = Memory(lambda _: False)

    def children(self, folder: AnyPath) -> list[Child]:
        return self._files.children(self._noted(folder))

    def is_file(self, path: AnyPath) -> bool:
        return self._files.is_file(self._noted(path, "kind"))

    def is_folder(self, path: AnyPath) -> bool:
        return self._files.is_folder(self._noted(path, "kind"))

    def real_path(self, path: AnyPath) -> str:
        return self._files.real_path(self._noted(path))

    def size_bytes(self, path: AnyPath) -> int:
        return self._files.size_bytes(self._noted(path))

    def open(self, path: AnyPath) -> BinaryIO:
        return self._files.open(self._noted(path))

    def remember(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        return self.memory.remember(key, compute)

    def _noted(self, path: AnyPath, about: str = "content") -> AnyPath:
        self.memory.note((about, os.fspath(path)))
        return path


class Overlay(FileTree):
    """The `changed` paths as a commit has them, and the rest as `under` has them.

    Of two spellings in `changed` that `fold` makes equal, the later is taken as the commit's.
    """

    def __init__(
        self,
        committed: CommitTree,
        changed: Iterable[Path],
        fold: Callable[[str], str],
        under: FileTree,
    ) -> None:
        self.committed, self._under = committed, under
        self._fold = fold
        self._changed = {fold(str(path)): str(path) for path in changed}
        self.changed = list(map(Path, self._changed.values()))
        parents = dict.fromkeys(str(parent) for path in self.changed for parent in path.parents)
        self._folders = {fold(path): path for path in parents if committed.is_folder(path)}
        new = (path for path in parents if Path(path).is_relative_to(committed.root))
        self._changed |= {fold(path): path for path in new if fold(path) not in self._folders}
        self._real = cache(os.path.realpath)
        self._in_commit: Callable[[str], str | None] = cache(self._find_in_commit)

    def differs(self, path: AnyPath) -> bool:
        """Whether the file, or anything in the folder, may be another in the working tree."""
        path = os.fspath(path)
        return bool(self._in_commit(path) or self._holding_changes(path))

    def children(self, folder: AnyPath) -> list[Child]:
        tree, place = self._source(folder)
        if tree is self.committed:
            return _below(folder, tree.children(place))
        above = self._holding_changes(place)
        if above is None:
            return self._under.children(place)
        below = self._under.children(place) if self._under.is_folder(place) else []
        kept = [child for child in below if not self._in_commit(child.path)]
        names = {self._fold(child.name) for child in kept}
        committed = self.committed.children(above)
        lost = (c for c in committed if self._fold(c.name) not in names and self.differs(c.path))
        return sorted([*kept, *_below(folder, lost)])

    def is_file(self, path: AnyPath) -> bool:
        tree, place = self._source(path)
        return tree.is_file(place)

    def is_folder(self, path: AnyPath) -> bool:
        tree, place = self._source(path)
        return tree.is_folder(place) or self._holding_changes(place) is not None

    def real_path(self, path: AnyPath) -> str:
        tree, place = self._source(path)
        return tree.real_path(place)

    def size_bytes(self, path: AnyPath) -> int:
        tree, place = self._source(path)
        return tree.size_bytes(place)

    def open(self, path: AnyPath) -> BinaryIO:
        tree, place = self._source(path)
        try:
            return tree.open(place)
        except AbsentObjectError as absent:
            # Without running the LFS filter, a file that was only touched looks changed.
            if self._under.is_file(path) and self._under.sha256(path) == absent.file_sha256:
                return self._under.open(path)
            raise

    def _source(self, path: AnyPath) -> tuple[FileTree, str]:
        path = os.fspath(path)
        place = self._in_commit(path)
        return (self.committed, place) if place else (self._under, path)

    def _holding_changes(self, folder: str) -> str | None:
        above, name = os.path.split(folder)
        is_linked = self._fold(folder) not in self._folders and os.path.islink(folder)
        is_linked |= name in (".", "..")
        real = self._real(folder) if is_linked else os.path.join(self._real(above), name)
        return self._folders.get(self._fold(real))

    def _find_in_commit(self, path: str) -> str | None:
        """Where the commit has a path that was changed, or that lies in a changed submodule."""
        folder, name = os.path.split(path)
        if not name:
            return None
        if above := self._in_commit(folder):
            return os.path.join(above, name)
        real = os.path.normpath(os.path.join(self._real(folder), name))
        if spelling := self._changed.get(self._fold(real)):
            return spelling
        is_followed = os.path.islink(real) and not os.path.islink(self._real(real))
        return self._in_commit(self._real(real)) if is_followed else None


class BaseTree(Overlay):
    """Takes absolute paths, and reuses what `working` has worked out from unchanged files."""

    @cached_property
    def working(self) -> WorkingTree:
        return WorkingTree(self._under)

    @cached_property
    def _memory(self) -> Memory:
        return Memory(self._has_other_answer, self.working.memory)

    def remember(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        return self._memory.remember(key, compute)

    def _has_other_answer(self, question: Question) -> bool:
        """A scan asks only whether a model is there, so new weights leave it as it was."""
        about, path = question
        if about == "kind" and (place := self._in_commit(path)):
            return not (self._under.is_file(path) and self.committed.is_file(place))
        return self.differs(path)


def _below(folder: AnyPath, children: Iterable[Child]) -> list[Child]:
    return [child._replace(path=os.path.join(folder, child.name)) for child in children]
