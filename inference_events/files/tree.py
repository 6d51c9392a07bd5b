"""What a reader may ask of the files around it."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar, cast

from inference_events.files.limits import refuse_lfs_pointer, too_large
from inference_events.records.errors import InputError, Reason

AnyPath = str | Path

_T = TypeVar("_T")


class Child(NamedTuple):
    name: str
    path: str
    is_folder: bool
    is_link: bool


class FileTree(ABC):
    """Links are followed. Read inside `errors.reading`, which names the file in what is raised."""

    @abstractmethod
    def children(self, folder: AnyPath) -> list[Child]:
        """In the order of their names."""

    @abstractmethod
    def is_file(self, path: AnyPath) -> bool: ...

    @abstractmethod
    def is_folder(self, path: AnyPath) -> bool: ...

    @abstractmethod
    def real_path(self, path: AnyPath) -> str:
        """The absolute path, without links."""

    @abstractmethod
    def size_bytes(self, path: AnyPath) -> int:
        """Raises for anything but a regular file."""

    @abstractmethod
    def open(self, path: AnyPath) -> BinaryIO: ...

    def name_of(self, path: AnyPath) -> str:
        """What a person calls the file."""
        return str(path)

    def explain(self, error: InputError) -> InputError:
        """A reader's error, as a person is told it."""
        return error

    def remember(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        """The result of `compute`, which may depend only on `key` and on files of this tree.

        A commit gives the result of the commit before it, if those files are the same. So do not
        change the result.
        """
        return compute()

    def read_bytes(self, path: AnyPath, limit_bytes: int) -> bytes:
        if (size_bytes := self.size_bytes(path)) > limit_bytes:
            raise too_large(limit_bytes)
        return self._read(path, size_bytes)

    def read_start(self, path: AnyPath, limit_bytes: int) -> bytes:
        """As `read_bytes`, but what lies past the limit is left unread."""
        return self._read(path, min(self.size_bytes(path), limit_bytes))

    def read_text(self, path: AnyPath, limit_bytes: int) -> str:
        return self.read_bytes(path, limit_bytes).decode("utf-8-sig").replace("\r\n", "\n")

    def sha256(self, path: AnyPath) -> str:
        self.size_bytes(path)  # Refuses a pipe.
        with self.open(path) as file:
            return hashlib.file_digest(cast("BufferedIOBase", file), "sha256").hexdigest()

    def _read(self, path: AnyPath, size_bytes: int) -> bytes:
        with self.open(path) as file:
            data = file.read(size_bytes)
        refuse_lfs_pointer(data)
        return data


def is_pattern(ref: str) -> bool:
    """Git allows none of these in a ref's name."""
    return any(character in ref for character in "*?[")


def not_a_file() -> InputError:
    return InputError(Reason.UNREADABLE, "is not a file", "Give a file; `ingest` takes folders.")
