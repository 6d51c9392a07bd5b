"""A commit's files, under the paths that they would have in a checkout."""

import os
from collections.abc import Callable, Hashable
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

from inference_events.files.lfs import FETCH_ADVICE
from inference_events.files.lookup import Found, Lookup
from inference_events.files.memory import Memory
from inference_events.files.objects import Node
from inference_events.files.tree import AnyPath, Child, FileTree, not_a_file
from inference_events.records.errors import InputError, Reason

_T = TypeVar("_T")


class Commit(NamedTuple):
    # As the user knows it: a tag's name, or what they typed.
    ref: str
    id: str
    time: datetime


class CommitTree(FileTree):
    """`earlier` hands over what it has remembered, and can still be read."""

    def __init__(
        self, commit: Commit, root: Path, top: Node, fetch: str, earlier: "CommitTree | None"
    ) -> None:
        self.commit, self.root = commit, root
        self._fetch = fetch
        self._lookup: Lookup = Lookup(Found(str(root), top))
        self._memory: Memory = Memory(self._lookup.answer, earlier._memory if earlier else None)
        if earlier:  # A remembered model keeps its tree alive.
            earlier._memory.forget()
            earlier._lookup.forget()

    def children(self, folder: AnyPath) -> list[Child]:
        children = []
        for name, node in sorted(self._lookup.nodes_in(self._existing(folder, "content")).items()):
            path, is_link = os.path.join(folder, name), node.kind == "link"
            is_folder = self.is_folder(path) if is_link else node.kind != "file"
            children.append(Child(name, path, is_folder, is_link))
        return children

    def is_file(self, path: AnyPath) -> bool:
        found = self._ask(path, "place")
        return found is not None and found.node.kind == "file"

    def is_folder(self, path: AnyPath) -> bool:
        found = self._ask(path, "place")
        return found is not None and found.node.kind != "file"

    def real_path(self, path: AnyPath) -> str:
        found = self._ask(path, "place")
        return found.path if found else os.path.abspath(path)

    def size_bytes(self, path: AnyPath) -> int:
        node = self._file(path)
        return node.objects.size_bytes(node.id)

    def open(self, path: AnyPath) -> BinaryIO:
        node = self._file(path)
        return node.objects.open(node.id)

    def remember(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        return self._memory.remember(key, compute)

    def name_of(self, path: AnyPath) -> str:
        """As git spells it: `REF:PATH`."""
        inner = Path(os.path.relpath(path, self.root)).as_posix()
        return self.commit.ref if inner == "." else f"{self.commit.ref}:{inner}"

    def explain(self, error: InputError) -> InputError:
        """A reader's error, with the ref in its path and in its advice."""
        advice = f"Run `{self._fetch}`." if error.advice == FETCH_ADVICE else error.advice
        explained = InputError(error.reason, error.problem, advice, error.culprit)
        return explained.at(self.name_of(error.path or self.root), error.line)

    def _file(self, path: AnyPath) -> Node:
        node = self._existing(path, "content")
        if node.kind != "file":
            raise not_a_file()
        return node

    def _existing(self, path: AnyPath, about: str) -> Node:
        if found := self._ask(path, about):
            return found.node
        advice = "Check the path. It counts from the top of the repository."
        raise InputError(Reason.UNREADABLE, "is not in that commit", advice)

    def _ask(self, path: AnyPath, about: str) -> Found | None:
        self._memory.note((about, os.fspath(path)))
        return self._lookup.find(os.fspath(path))
