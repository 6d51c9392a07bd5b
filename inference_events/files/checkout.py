"""The two sides of a change: a merge base, and the working tree or what is staged."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import cast

import pygit2
from pygit2.enums import DiffOption, RepositoryOpenFlag

from inference_events.files import DISK, FileTree
from inference_events.files.commit import Commit, CommitTree
from inference_events.files.folders import is_project_name
from inference_events.files.git import Repository
from inference_events.files.git_program import hooks_index, is_sparse
from inference_events.files.left_out import outermost, parts_of_projects
from inference_events.files.objects import Node
from inference_events.files.staged import Entry, IndexObjects, read_entries
from inference_events.files.tree import AnyPath
from inference_events.files.working import BaseTree, Overlay
from inference_events.records.errors import InputError, Reason

_NO_ID = pygit2.Oid(raw=bytes(20))
_NO_TIME = datetime.fromtimestamp(0, UTC)


class Checkout(Repository):
    """A repository with a working tree. A partial clone fetches what it lacks, if it may."""

    # Most shallow clones also follow only one branch, and so lack the one to compare with.
    _UNSHALLOW = '`git remote set-branches origin "*"` and `git fetch --unshallow --tags`'

    def __init__(self, path: AnyPath, *, may_fetch: bool = True) -> None:
        super().__init__(path, may_fetch=may_fetch)
        if self._git.is_bare:
            problem = "is a bare repository, which has no working tree"
            raise InputError(Reason.INVALID_VALUE, problem, "Run this in a clone.").at(self.root)
        self._index_file = hooks_index(self.root)

    def whole_tree(self) -> FileTree:
        """The disk, with what a sparse checkout leaves out."""
        return self._from_index(outermost(self.root, self._borrowed))

    def base_tree(self, ref: str, *, staged: bool = False) -> BaseTree:
        """The files as they were at the merge base of `ref` and `HEAD`."""
        if staged:
            self._refuse_conflicts()
        is_first = ref == "HEAD" and self._git.head_is_unborn
        commit = None if is_first else self._merge_base(ref)
        unstaged, deltas = self._unstaged(), self._staged_since(commit) if commit else []
        self._fetch_ahead(deltas)
        head = self._staged_tree(unstaged) if staged else self.whole_tree()
        if commit is None:  # Before the first commit, all is new.
            empty = self._made_up(ref, Node("file", _NO_ID, self._objects))
            return BaseTree(empty, [self.root], str, head)
        return self._taken_back(commit, deltas if staged else [*unstaged, *deltas], head)

    def incoming_tree(self) -> tuple[BaseTree, str] | None:
        """During a merge: the change that the other branch brings, and its commit's id."""
        theirs = self._find("MERGE_HEAD")
        if theirs is None:
            return None
        head = self._taken_back(
            theirs, [*self._unstaged(), *self._staged_since(theirs)], self.whole_tree()
        )
        base = self.commit("HEAD")
        with suppress(InputError):  # Unrelated histories have none.
            base = self._merge_base(theirs.id)
        deltas = list(self._top_of(base).diff_to_tree(self._top_of(theirs)).deltas)
        return self._taken_back(base, deltas, head), theirs.id

    def _taken_back(
        self, commit: Commit, deltas: list[pygit2.DiffDelta], head: FileTree
    ) -> BaseTree:
        unwanted = self._left_out.difference(self._borrowed)
        changed = [self.root / name for name in _names(deltas) if name not in unwanted]
        return BaseTree(next(self.trees([commit])), changed, self._fold, head)

    def _staged_tree(self, unstaged: list[pygit2.DiffDelta]) -> FileTree:
        skipped = (e.name for e in self._entries if e.is_skipped and e.name not in self._left_out)
        changed = [self.root / name for name in (*_names(unstaged), *skipped)]
        return self._from_index([*changed, *outermost(self.root, self._borrowed)])

    def _from_index(self, paths: list[Path]) -> FileTree:
        if not paths:
            return DISK
        objects = IndexObjects(self._git, self._objects.promisor, self._entries)
        return Overlay(self._made_up("", objects.top), paths, self._fold, DISK)

    def _made_up(self, ref: str, top: Node) -> CommitTree:
        return CommitTree(Commit(ref, "", _NO_TIME), self.root, top, "git lfs fetch", None)

    @cached_property
    def _entries(self) -> list[Entry]:
        return read_entries(self.root, self._index_file)

    @cached_property
    def _left_out(self) -> set[str]:
        skipped = (e.name for e in self._entries if e.is_skipped) if is_sparse(self.root) else ()
        return {name for name in skipped if not os.path.lexists(os.path.join(self.root, name))}

    @cached_property
    def _borrowed(self) -> list[str]:
        """What is left out, and is read from git instead."""
        names = [item.name for item in self._entries] if self._left_out else []
        return parts_of_projects(self.root, names, sorted(self._left_out))

    @cached_property
    def _fold(self) -> Callable[[str], str]:
        config = self._git.config
        is_any_case = "core.ignorecase" in config and config.get_bool("core.ignorecase")
        return str.casefold if is_any_case else str

    def _refuse_conflicts(self) -> None:
        if name := next((item.name for item in self._entries if item.has_conflict), None):
            advice = "Resolve it, and run `git add` on the file."
            raise InputError(Reason.CONFLICT, "has a merge conflict", advice).at(self.root / name)

    def _fetch_ahead(self, deltas: Iterable[pygit2.DiffDelta]) -> None:
        """A scan reads thousands of small files, and each would be a request of its own."""
        if not self._objects.promisor.remote:
            return
        earlier = (item.old_file for item in deltas if item.status_char() != "A")
        ids = {item.id for item in earlier if is_project_name(os.fsdecode(item.raw_path))}
        if wanted := set(filter(is_project_name, self._borrowed)):
            ids |= {pygit2.Oid(hex=item.id) for item in self._entries if item.name in wanted}
        self._objects.promisor.fetch(ids)

    def _merge_base(self, ref: str) -> Commit:
        other = self._find(ref)
        if other is None:
            advice = "Fetch it with `git fetch`, and name a remote's branch as in origin/main."
            raise self._lacks("has no commit by that ref", ref, advice)
        with suppress(KeyError, pygit2.GitError):
            if base := self._git.merge_base(other.id, self.commit("HEAD").id):
                return self.commit(str(base))
        advice = "Give the branch that this one is to be merged into."
        raise self._lacks("has no commit that HEAD shares with that ref", ref, advice)

    @cached_property
    def _index(self) -> pygit2.Index:
        flags = RepositoryOpenFlag.NO_SEARCH | RepositoryOpenFlag.FROM_ENV
        try:
            git = pygit2.Repository(self.root, flags) if self._index_file else self._git
            return cast("pygit2.Index", git.index)
        except (pygit2.GitError, OSError) as failure:
            raise self._not_comparable(failure) from failure

    def _unstaged(self) -> list[pygit2.DiffDelta]:
        """Tracked or not. libgit2 takes what is left out for deleted."""
        try:
            deltas = self._index.diff_to_workdir(DiffOption.INCLUDE_UNTRACKED).deltas
            return [d for d in deltas if os.fsdecode(d.old_file.raw_path) not in self._left_out]
        except (pygit2.GitError, OSError, KeyError) as failure:
            raise self._not_comparable(failure) from failure

    def _staged_since(self, commit: Commit) -> list[pygit2.DiffDelta]:
        index = self._index
        try:
            return list(self._top_of(commit).diff_to_index(index).deltas)
        except (pygit2.GitError, OSError, KeyError) as failure:
            raise self._objects.missing().at(f"{self.root} at {commit.id}") from failure

    def _top_of(self, commit: Commit) -> pygit2.Tree:
        top = self._git[commit.id].peel(pygit2.Commit).tree_id
        self._objects.promisor.fetch([top])  # It comes with all folders below it.
        return self._git[top].peel(pygit2.Tree)

    def _not_comparable(self, failure: Exception) -> InputError:
        advice = "Run `git config core.splitIndex false` and `git update-index --no-split-index`."
        if "sdir" in str(failure):
            advice = "Run `git sparse-checkout reapply --no-sparse-index`."
        elif "link" not in str(failure):
            advice = "See what `git status` says."
        problem = "cannot be compared with its commit"
        return InputError(Reason.UNREADABLE, problem, advice, str(failure)).at(self.root)


def _names(deltas: Iterable[pygit2.DiffDelta]) -> list[str]:
    """Those that the older side has come last."""
    in_order = sorted(deltas, key=lambda delta: delta.status_char() not in "A?")
    return [os.fsdecode(delta.old_file.raw_path) for delta in in_order]
