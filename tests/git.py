"""Repositories made by git itself, whatever the user's own settings are."""

import os
import re
import shlex
import subprocess
from hashlib import sha256
from itertools import zip_longest
from pathlib import Path

_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "file",
    **{f"GIT_{role}_NAME": "Tests" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "tests@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}


class Repo:
    def __init__(self, folder):
        self.path = Path(folder).resolve()

    @classmethod
    def create(cls, folder):
        Path(folder).mkdir(parents=True, exist_ok=True)
        repo = cls(folder)
        repo.git("init", "--initial-branch", "main")
        return repo

    def git(self, *arguments, **settings):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        done = subprocess.run(
            ["git", "-C", self.path, *map(str, arguments)],
            env=inherited | _SETTINGS | settings,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, tag=None, day="2026-01-01"):
        """Commit all that is there, and return the commit's id."""
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", "A change", GIT_COMMITTER_DATE=f"{day}T12:00:00Z")
        if tag:
            self.git("tag", tag)
        return self.git("rev-parse", "HEAD")

    def clone(self, folder, *options):
        self.git("clone", *options, self.path.as_uri(), Path(folder).resolve())
        return Repo(folder)

    def follow(self, advice, *arguments):
        """Run each git command that the advice has in backticks, with its share of `arguments`."""
        commands = re.findall("`git ([^`]*)`", advice)
        assert commands, advice
        for command, more in zip_longest(commands, arguments, fillvalue=()):
            self.git(*shlex.split(command), *more)

    def snapshot(self):
        files = (path for path in self.path.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}

    def pointer(self, content, *, is_fetched):
        """The text that Git LFS commits in place of `content`."""
        name = sha256(content).hexdigest()
        if is_fetched:
            path = self.path / ".git" / "lfs" / "objects" / name[:2] / name[2:4] / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        lines = "version https://git-lfs.github.com/spec/v1", f"oid sha256:{name}"
        return "".join(f"{line}\n" for line in (*lines, f"size {len(content)}")).encode()
