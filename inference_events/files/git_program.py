"""The `git` program, for what libgit2 cannot do or is too slow to load for.

No command given here may read the working tree's content, since git would run filters on it.
"""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

_TIMEOUT_SECONDS = 600
_SETTINGS = (
    *("core.fsmonitor=", f"core.hooksPath={os.devnull}", f"core.attributesFile={os.devnull}"),
    *("core.splitIndex=false", "fetch.negotiationAlgorithm=noop"),
)
# Git sets these for a hook, where they would lead every question to the hook's repository.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


def run_git(
    folder: Path,
    *arguments: str,
    given: bytes = b"",
    index_file: Path | None = None,
    may_fetch: bool = False,
) -> bytes | None:
    """What git prints, or None if it fails or the machine has none."""
    program = _program(os.environ.get("PATH", os.defpath))
    if program is None:
        return None
    variables = {key: value for key, value in os.environ.items() if key not in _OF_A_HOOK}
    variables |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
    variables |= {} if may_fetch else {"GIT_ALLOW_PROTOCOL": ""}
    variables |= {"GIT_INDEX_FILE": str(index_file)} if index_file else {}
    command = [program, *(word for item in _SETTINGS for word in ("-c", item)), *arguments]
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=variables,
            input=given,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout


def fields(output: bytes | None) -> list[str]:
    """Of a command that was given `-z`."""
    return os.fsdecode(output or b"").split("\0")[:-1]


def top_of(folder: Path) -> Path | None:
    """The working tree that holds `folder`, found without a call to git."""
    return next((p for p in (folder, *folder.parents) if os.path.exists(p / ".git")), None)


def git_folder(top: Path) -> Path:
    """A worktree or a submodule has a file in its place, which names it."""
    try:
        return top / os.fsdecode((top / ".git").read_bytes()).removeprefix("gitdir:").strip()
    except OSError:
        return top / ".git"


def is_sparse(top: Path) -> bool:
    return os.path.isfile(git_folder(top) / "info" / "sparse-checkout")


def hooks_index(top: Path) -> Path | None:
    """For `git commit -a` or `git commit FILE`, a hook gets an index of its own."""
    path = Path(os.path.realpath(os.environ.get("GIT_INDEX_FILE") or os.devnull))
    return path if str(path.parent) == os.path.realpath(git_folder(top)) else None


@cache
def _program(search_path: str) -> str | None:
    """Windows would look in the current folder first, where a clone may have a git.exe."""
    name = "git.exe" if os.name == "nt" else "git"
    folders = filter(os.path.isabs, search_path.split(os.pathsep))
    return next(filter(None, (shutil.which(os.path.join(item, name)) for item in folders)), None)
