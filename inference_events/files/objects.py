"""One repository's objects: folders, files with their LFS objects, and submodules."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import pygit2
from pygit2.enums import FileMode, RepositoryOpenFlag

from inference_events.files.lfs import Pointer
from inference_events.files.limits import LFS_HEAD_BYTES
from inference_events.files.partial import REFETCH, Promisor
from inference_events.records.errors import InputError, Reason

Kind = Literal["file", "folder", "link", "submodule"]

KINDS: dict[int, Kind] = {
    FileMode.TREE: "folder",
    FileMode.LINK: "link",
    FileMode.COMMIT: "submodule",
}


class Node(NamedTuple):
    kind: Kind
    id: pygit2.Oid
    objects: "Objects"


class Objects:
    def __init__(self, repository: pygit2.Repository, promisor: Promisor | None = None) -> None:
        self.repository = repository
        self.promisor = promisor or Promisor(repository, may_fetch=False)

    def children(self, folder: pygit2.Oid) -> dict[str, Node]:
        with self._present(folder):
            return {
                item.raw_name.decode("utf-8", "surrogateescape"): Node(
                    KINDS.get(item.filemode, "file"), item.id, self
                )
                for item in self.repository[folder].peel(pygit2.Tree)
                if item.raw_name
            }

    def size_bytes(self, file: pygit2.Oid) -> int:
        pointer = self._pointer(file)
        return pointer.size_bytes if pointer else self._stored_bytes(file)

    def open(self, file: pygit2.Oid) -> BinaryIO:
        if pointer := self._pointer(file):
            return pointer.file_in(self._lfs_store).open("rb")
        return io.BytesIO(self.read(file))

    def read(self, file: pygit2.Oid) -> bytes:
        with self._present(file):
            return self.repository.odb.read(file)[1]

    def submodule(self, commit: pygit2.Oid) -> Node:
        """The top folder of a submodule, from whichever clone of one has its commit."""
        for objects in self._submodules:
            if commit in objects.repository:
                with objects._present(commit):
                    tree = objects.repository[commit].peel(pygit2.Tree)
                return Node("folder", tree.id, objects)
        problem = "is a submodule whose commit has not been fetched"
        advice = "Run `git submodule update --init --recursive`, and `git fetch` in the submodule."
        raise InputError(Reason.UNREADABLE, problem, advice)

    def missing(self) -> InputError:
        if self.promisor.remote:
            problem = "has not been fetched into this partial clone"
            return InputError(Reason.UNREADABLE, problem, REFETCH)
        problem = "is missing from the repository's objects, or damaged there"
        return InputError(Reason.UNREADABLE, problem, "Run `git fsck`, or clone it again.")

    @contextmanager
    def _present(self, wanted: pygit2.Oid) -> Iterator[None]:
        self.promisor.fetch([wanted])
        try:
            yield
        except (KeyError, ValueError, pygit2.GitError) as error:
            raise self.missing() from error

    def _stored_bytes(self, file: pygit2.Oid) -> int:
        with self._present(file):
            return self.repository.odb.read_header(file)[1]

    def _pointer(self, file: pygit2.Oid) -> Pointer | None:
        is_small = self._stored_bytes(file) <= LFS_HEAD_BYTES
        return Pointer.parse(self.read(file)) if is_small else None

    @cached_property
    def _shared_folder(self) -> Path:
        """A worktree's own git folder names the one that all worktrees share."""
        own = Path(self.repository.path)
        link = own / "commondir"
        return own / link.read_text("utf-8").strip() if link.is_file() else own

    @cached_property
    def _lfs_store(self) -> Path:
        config = self.repository.config
        return self._shared_folder / (("lfs.storage" in config and config["lfs.storage"]) or "lfs")

    @cached_property
    def _submodules(self) -> list["Objects"]:
        # Found by their commits and not by their paths, which change from release to release.
        homes = {Path(self.repository.path, "modules"), self._shared_folder / "modules"}
        folders = [folder for home in homes for folder in _git_folders(home)]
        if self.repository.workdir:
            with suppress(pygit2.GitError):
                paths = self.repository.listall_submodules()
                folders += (Path(self.repository.workdir, path) for path in paths)
        found = []
        for folder in folders:
            with suppress(pygit2.GitError):
                found.append(Objects(pygit2.Repository(folder, RepositoryOpenFlag.NO_SEARCH)))
        return found


def _git_folders(folder: Path) -> Iterator[Path]:
    if (folder / "HEAD").is_file():
        yield folder
    elif folder.is_dir():
        for child in folder.iterdir():
            yield from _git_folders(child)
