"""Git's index, as the commit that it would make. No object is written for that."""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple

import pygit2

from inference_events.files.git_program import fields, run_git
from inference_events.files.limits import UNSPARSE
from inference_events.files.objects import KINDS, Node, Objects
from inference_events.files.partial import Promisor
from inference_events.records.errors import InputError, Reason

# `git add --intent-to-add` gives a file this id, and a commit leaves such a file out.
_EMPTY = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


class Entry(NamedTuple):
    # From the top of the repository.
    name: str
    mode: int
    id: str
    has_conflict: bool
    # Git does not look at the disk for it, as for what a sparse checkout leaves out.
    is_skipped: bool


def read_entries(top: Path, index_file: Path | None) -> list[Entry]:
    """libgit2 does not tell which entries are skipped."""
    output = run_git(top, "ls-files", "-z", "--stage", "-v", index_file=index_file)
    if output is None:
        advice = "Install git, and see that `git ls-files` works there."
        raise InputError(Reason.UNREADABLE, "has an index that cannot be read", advice).at(top)
    entries = []
    for head, _, name in (line.partition("\t") for line in fields(output)):
        tag, mode, id_, stage = head.split()
        entries.append(Entry(name, int(mode, 8), id_, stage != "0", tag in ("S", "s", "h")))
    return entries


class IndexObjects(Objects):
    """The repository's objects, and a made-up one for each folder of the index."""

    def __init__(
        self, repository: pygit2.Repository, promisor: Promisor, entries: Iterable[Entry]
    ) -> None:
        super().__init__(repository, promisor)
        folders: dict[str, dict[str, Node]] = defaultdict(dict)
        for entry in (item for item in entries if item.id != _EMPTY):
            path, node = entry.name, Node(KINDS.get(entry.mode, "file"), _oid(entry.id), self)
            while path:
                path, _, name = path.rpartition("/")
                is_known = path in folders
                folders[path][name] = node
                if is_known:
                    break
                node = Node("folder", _folder_id(path), self)
        self._folders = {_folder_id(path): nodes for path, nodes in folders.items()}
        self.top = Node("folder", _folder_id(""), self)

    def children(self, folder: pygit2.Oid) -> dict[str, Node]:
        return self._folders.get(folder, {})

    def missing(self) -> InputError:
        if not self.promisor.remote:
            return super().missing()
        problem = "is left out by the sparse checkout, and has not been fetched"
        return InputError(Reason.UNREADABLE, problem, UNSPARSE)


def _oid(text: str) -> pygit2.Oid:
    return pygit2.Oid(hex=text)


def _folder_id(path: str) -> pygit2.Oid:
    return _oid(sha1(ascii(path).encode(), usedforsecurity=False).hexdigest())
