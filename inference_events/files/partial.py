"""A partial clone, which has left objects with its remote until something needs them."""

import os
from collections.abc import Iterable
from pathlib import Path

import pygit2

from inference_events.files.git_program import run_git

REFETCH = (
    "Run `git fetch --refetch --no-filter`. In GitHub Actions, leave out `filter` and "
    "`sparse-checkout`, or keep the checkout's credentials."
)

# What git itself runs when it misses an object. libgit2 cannot.
_FETCH = ("fetch", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no")


class Promisor:
    def __init__(self, repository: pygit2.Repository, *, may_fetch: bool) -> None:
        self._repository, config = repository, repository.config
        remotes = ((name, f"remote.{name}.promisor") for name in repository.remotes.names())
        promising = (name for name, key in remotes if key in config and config.get_bool(key))
        self.remote = next(promising, None)
        self._may_fetch = may_fetch and os.environ.get("GIT_NO_LAZY_FETCH", "0") in ("0", "false")

    def fetch(self, ids: Iterable[pygit2.Oid]) -> None:
        """Those that are missing, in one request. After a failure, nothing more is tried."""
        if not (self.remote and self._may_fetch):
            return
        if given := "".join(f"{item}\n" for item in ids if item not in self._repository).encode():
            command = *_FETCH, "--filter=blob:none", "--stdin", "--", self.remote
            done = run_git(Path(self._repository.path), *command, given=given, may_fetch=True)
            self._may_fetch = done is not None
