"""A git repository and its refs. Nothing is checked out."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path

import pygit2
from pygit2.enums import RepositoryOpenFlag

from inference_events.files.commit import Commit, CommitTree
from inference_events.files.objects import Node, Objects
from inference_events.files.partial import Promisor
from inference_events.files.tree import AnyPath, is_pattern
from inference_events.records.errors import InputError, Reason
from inference_events.records.times import LATEST_SECONDS

_log = logging.getLogger(__name__)
_TAGS = "refs/tags/"
# A ref may hold characters that a shell would act on, and advice gets pasted into one.
_PLAIN = re.compile(r"\w[\w./+-]*", re.ASCII)


class Repository:
    """The one that holds `path`, which need not exist in its working tree. Raises `InputError`."""

    _UNSHALLOW = "`git fetch --unshallow --tags`"

    def __init__(self, path: AnyPath, *, may_fetch: bool = False) -> None:
        self._git = _open(Path(os.path.realpath(path)))
        self._objects = Objects(self._git, Promisor(self._git, may_fetch=may_fetch))
        self._git_folder = Path(os.path.realpath(self._git.path))
        # A clone of a bare repository would have this name.
        clone = self._git_folder.parent / self._git_folder.name.removesuffix(".git")
        self.root = Path(os.path.realpath(self._git.workdir or clone))

    def place_of(self, path: AnyPath) -> Path:
        """Where a commit's tree has `path`. In a bare repository, `game.git/Client` is a folder."""
        real = Path(os.path.realpath(path))
        is_inner = real.is_relative_to(self._git_folder)
        return self.root / real.relative_to(self._git_folder) if is_inner else real

    def commit(self, ref: str) -> Commit:
        if commit := self._find(ref):
            return commit
        raise self._lacks("has no commit by that ref", ref)

    def commits(self, ref: str) -> list[Commit]:
        """A pattern matches tags."""
        if not is_pattern(ref):
            return [self.commit(ref)]
        tags = (name for name in self._git.references if name.startswith(_TAGS))
        pattern = _TAGS + ref.removeprefix(_TAGS)
        matching = (tag for tag in tags if fnmatchcase(tag, pattern))
        if found := list(filter(None, map(self._find, matching))):
            return found
        raise self._lacks("has no tag that matches", ref)

    def trees(self, commits: Iterable[Commit]) -> Iterator[CommitTree]:
        """Each takes over what the one before it has worked out."""
        tree = None
        for commit in commits:
            top = self._git[commit.id].peel(pygit2.Commit).tree_id
            node, fetch = Node("folder", top, self._objects), self._lfs_fetch(commit)
            yield (tree := CommitTree(commit, self.root, node, fetch, tree))

    def tree(self, ref: str) -> CommitTree:
        return next(self.trees([self.commit(ref)]))

    def _find(self, ref: str) -> Commit | None:
        with suppress(KeyError, ValueError, pygit2.GitError):
            commit = self._git.revparse_single(ref).peel(pygit2.Commit)
            time = datetime.fromtimestamp(min(max(commit.commit_time, 0), LATEST_SECONDS), UTC)
            return Commit(re.sub("^refs/(tags|heads)/", "", ref), str(commit.id), time)
        return None

    def _lacks(self, problem: str, ref: str, advice: str = "") -> InputError:
        advice = advice or "`git tag` lists its tags, and `git fetch --tags` gets new ones."
        if self._git.is_shallow:
            problem = f"is a shallow clone, and {problem}"
            advice = f"Run {self._UNSHALLOW}. In GitHub Actions, set `fetch-depth: 0`."
        return InputError(Reason.INVALID_VALUE, problem, advice, ref).at(self.root)

    def _lfs_fetch(self, commit: Commit) -> str:
        """The advice is stored, so it names no remote but the usual one."""
        remotes = list(self._git.remotes.names())
        if remotes and "origin" not in remotes:
            return "git lfs fetch --all"
        return f"git lfs fetch origin {commit.ref if _PLAIN.fullmatch(commit.ref) else commit.id}"


def checked_out(folder: AnyPath) -> Commit | None:
    """The commit that a folder was checked out from, if any."""
    try:
        tree = Repository(folder).tree("HEAD")
    except InputError as error:
        if error.reason == Reason.UNREADABLE:
            _log.warning(
                "%s: %s (%s), so its commit is not known.", folder, error.problem, error.culprit
            )
        return None
    return tree.commit if tree.is_folder(os.path.realpath(folder)) else None


def _open(path: Path) -> pygit2.Repository:
    nearest = next((folder for folder in (path, *path.parents) if os.path.isdir(folder)), path)
    try:
        if found := pygit2.discover_repository(nearest, True):
            return pygit2.Repository(found, RepositoryOpenFlag.NO_SEARCH)
        error = InputError(
            Reason.INVALID_VALUE, "is not in a git repository", "Give a path inside a clone."
        )
    except (pygit2.GitError, OSError, ValueError) as failure:
        advice = "Check the ref out, and give its files instead."
        if "not owned" in str(failure):
            advice = (
                "If you trust it, run `git config --global --add safe.directory` with its path."
            )
        problem = "is in a git repository that cannot be opened"
        error = InputError(Reason.UNREADABLE, problem, advice, str(failure))
    raise error.at(path)
