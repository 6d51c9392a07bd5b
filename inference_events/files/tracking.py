"""What git does with a project's files: which it has, which it ignores, and what it converts."""

import os
import shutil
import unicodedata
import weakref
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from inference_events.files.git_program import fields, git_folder, hooks_index, run_git, top_of

_ATTRIBUTES = ("text", "eol", "filter")


class Rule(NamedTuple):
    """A line that makes git ignore a file."""

    file: Path
    line: str
    pattern: str


class Attributes(NamedTuple):
    text: str = "unspecified"
    eol: str = "unspecified"
    filter: str = "unspecified"


class Tracking:
    """Of the index, or of `commit`. Git lists the files while the caller does other work."""

    def __init__(self, root: Path, commit: str | None = None) -> None:
        self._root, self._commit = Path(os.path.realpath(root)), commit
        self._index = cache(_Index)
        self._locate = cache(self._find)
        if commit is None:  # A commit is asked about only where the index has shown a fault.
            self._index(self._root, commit)

    @property
    def names(self) -> set[str]:
        """From the project's root. Empty if it is outside git, or git cannot be asked."""
        return self._index(self._root, self._commit).names

    def has(self, path: Path) -> bool:
        index, name = self._locate(path)
        return name in index.names

    def spelling(self, path: Path) -> Path | None:
        """The path as git has it, which may be in another letter case."""
        index, name = self._locate(path)
        found = name if name in index.names else index.any_case.get(_folded(name))
        return index.folder / found if found else None

    def has_lfs(self, path: Path) -> bool:
        """Whether Git LFS was ever used in the file's repository."""
        return self._locate(path)[0].has_lfs

    def hides_case(self, path: Path) -> bool:
        return self._locate(path)[0].ask("config", "--bool", "core.ignorecase") == b"true\n"

    def ignoring(self, paths: Iterable[Path]) -> dict[Path, Rule]:
        """The paths need not exist. One that git has is not ignored."""
        found = {}
        for index, names in self._by_index(p for p in paths if not self.spelling(p)).items():
            for file, line, pattern, name in index.about(
                names, 4, "check-ignore", "--no-index", "-v"
            ):
                if index.top and not pattern.startswith("!"):
                    found[names[name]] = Rule(index.top / file, line, pattern)
        return found

    def attributes(self, paths: Iterable[Path]) -> dict[Path, Attributes]:
        """As a clone would get them, and so from the `.gitattributes` that git has."""
        found = dict.fromkeys(paths, Attributes())
        asked = (path for path in found if self._commit or _is_below_attributes(path))
        for index, names in self._by_index(asked).items():
            for name, key, value in index.about(names, 3, "check-attr", "--cached", *_ATTRIBUTES):
                found[names[name]] = found[names[name]]._replace(**{key: value})
        return found

    def stored_bytes(self, paths: Iterable[Path]) -> dict[Path, int]:
        """The sizes that git has."""
        found: dict[Path, int] = {}
        for index, names in self._by_index(filter(self.has, paths)).items():
            given = b"".join(os.fsencode(f":{name}\n") for name in names)
            sizes = index.ask("cat-file", "--batch-check=%(objectsize)", given=given) or b""
            pairs = zip(names.values(), sizes.splitlines(), strict=False)
            found |= {path: int(size) for path, size in pairs if size.isdigit()}
        return found

    @cached_property
    def absent_submodules(self) -> list[Path]:
        index = self._index(self._root, self._commit)
        has_any = index.top and os.path.isfile(index.top / ".gitmodules")
        lines = fields(index.ask("ls-files", "-z", "--stage")) if has_any else []
        folders = (self._root / x.partition("\t")[2] for x in lines if x.startswith("160000"))
        return [folder for folder in folders if not os.path.exists(folder / ".git")]

    def _find(self, path: Path) -> tuple["_Index", str]:
        """A submodule has an index of its own, and a link may lead out of the project."""
        real = Path(os.path.realpath(path.parent), path.name)
        top, own = top_of(real.parent), top_of(self._root)
        folder = (
            self._root if top == own and real.is_relative_to(self._root) else top or real.parent
        )
        index = self._index(folder, self._commit if top == own else None)
        return index, real.relative_to(folder).as_posix()

    def _by_index(self, paths: Iterable[Path]) -> dict["_Index", dict[str, Path]]:
        groups: dict[_Index, dict[str, Path]] = defaultdict(dict)
        for path in paths:
            index, name = self._locate(path)
            groups[index][f"./{name}"] = path  # Or a leading colon would be read as magic.
        return groups


class _Index:
    """The part of an index that lies below `folder`."""

    def __init__(self, folder: Path, commit: str | None) -> None:
        self.folder, self.top = folder, top_of(folder)
        self._file = self.top and hooks_index(self.top)
        self._away: tuple[str, ...] = ()
        self._start = folder
        if commit and self.top:
            scratch = mkdtemp()
            weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
            self._file = Path(scratch, "index")
            run_git(self.top, "read-tree", commit, index_file=self._file)
            if not folder.is_dir():  # The project has moved since, and git needs a folder to start.
                self._away = f"--git-dir={git_folder(self.top)}", f"--work-tree={scratch}/top"
                self._start = Path(scratch, "top", folder.relative_to(self.top))
                self._start.mkdir(parents=True)
        pool = ThreadPoolExecutor(1)
        self._listing = pool.submit(self.ask, "ls-files", "-z")
        pool.shutdown(wait=False)

    @cached_property
    def names(self) -> set[str]:
        return set(fields(self._listing.result()))

    @cached_property
    def any_case(self) -> dict[str, str]:
        return {_folded(name): name for name in sorted(self.names)}

    @property
    def has_lfs(self) -> bool:
        """A worktree's git folder is `worktrees/NAME` in the one that has the store."""
        own = self.top and git_folder(self.top)
        return bool(own and any(os.path.isdir(own / path) for path in ("lfs", "../../lfs")))

    def ask(self, *arguments: str, given: bytes = b"") -> bytes | None:
        if self.top is None:
            return None
        return run_git(self._start, *self._away, *arguments, given=given, index_file=self._file)

    def about(self, names: Iterable[str], width: int, *command: str) -> list[list[str]]:
        """The command's answers, each of `width` fields."""
        given = b"".join(os.fsencode(name) + b"\0" for name in names)
        found = fields(self.ask(command[0], "-z", "--stdin", *command[1:], given=given))
        return [found[start : start + width] for start in range(0, len(found), width)]


def _is_below_attributes(path: Path) -> bool:
    folders = Path(os.path.realpath(path)).parents
    return any(os.path.isfile(folder / ".gitattributes") for folder in folders)


def _folded(name: str) -> str:
    """On macOS, git and the disk may also spell an accent differently."""
    return unicodedata.normalize("NFC", name).casefold()
