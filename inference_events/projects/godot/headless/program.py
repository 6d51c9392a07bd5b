"""The Godot program: started with no window, away from the user's files, and for a limited time."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from inference_events.records.errors import InputError, Reason

_VERSION_SECONDS = 30
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|^INFERENCE_EVENTS_", re.IGNORECASE)
# Where Godot keeps `user://`, the editor's settings and its caches.
_HOMES = ["APPDATA", "LOCALAPPDATA", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"]
_HOMES += ["HOME"] if sys.platform == "darwin" else []


@dataclass(frozen=True)
class Godot:
    path: str

    @classmethod
    def at(cls, program: str | PathLike[str]) -> Self:
        """A path or a command's name. Raises `InputError` unless it answers as Godot 4."""
        advice = "Give the program of Godot 4, which on macOS is Godot.app/Contents/MacOS/Godot."
        found = shutil.which(program)
        if not found:
            raise InputError(Reason.UNREADABLE, "is not a program", advice).at(os.fspath(program))
        godot = cls(os.path.abspath(found))
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            log = Path(folder, "log")
            godot.run("--version", log=log, limit_seconds=_VERSION_SECONDS)
            with log.open("rb") as file:
                is_known = re.search(rb"^4\.\d+\.\w", file.read(4096), re.MULTILINE)
        if not is_known:
            raise InputError(Reason.INVALID_VALUE, "is not Godot 4", advice).at(found)
        return godot

    def run(self, *arguments: str | Path, log: Path, limit_seconds: float) -> int | None:
        """The exit status, or None if the time ran out. The log's folder is its home."""
        environment = {k: v for k, v in os.environ.items() if not _SECRET.search(k)}
        environment |= dict.fromkeys(_HOMES, str(log.parent))
        # A file, since a program that the game has started would keep a pipe open.
        with log.open("wb") as output:
            try:
                process = subprocess.Popen(
                    [self.path, "--headless", *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    cwd=log.parent,
                    env=environment,
                    start_new_session=True,
                )
            except OSError as error:
                problem, advice = f"cannot be started ({error.strerror})", "Give Godot's program."
                raise InputError(Reason.UNREADABLE, problem, advice).at(self.path) from error
        try:
            return process.wait(limit_seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            _stop(process)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """On Windows, Godot's console program takes the others with it."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
