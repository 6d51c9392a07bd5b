"""What `ingest` says on stderr while it runs."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from inference_events.cli.render import tell
from inference_events.ingest import Observer
from inference_events.records.errors import InputError
from inference_events.records.text import for_terminal

if TYPE_CHECKING:
    from rich.progress import Progress

_SHOWN_PER_FILE = 50


@contextmanager
def watching() -> Iterator["_Messages"]:
    """A terminal gets a progress bar, and anything else only the problems."""
    if not sys.stderr.isatty():
        yield _Messages()
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        yield _Bar(progress)


class _Messages(Observer):
    def __init__(self) -> None:
        self._counts: Counter[str | None] = Counter()
        self.kept: Counter[str] = Counter()

    def stored(self, what: str) -> None:
        self.kept[what] += 1

    def rejected(self, error: InputError) -> None:
        self._counts[error.path] += 1
        if self._counts[error.path] <= _SHOWN_PER_FILE:
            self._tell(f"rejected: {error}")
        elif self._counts[error.path] == _SHOWN_PER_FILE + 1:
            self._tell(f"rejected: {error.path}: more lines; `report problems` has them all.")

    def waiting(self, path: str) -> None:
        self._tell(f"waiting: {path}: is still being written. A later run will take it up.")

    def mismatched(self, message: str) -> None:
        self._tell(f"mismatch: {message}")

    def warned(self, message: str) -> None:
        self._tell(f"warning: {message}")

    def _tell(self, message: str) -> None:
        tell(message)


class _Bar(_Messages):
    def __init__(self, progress: "Progress") -> None:
        super().__init__()
        self._progress = progress
        self._task = progress.add_task("Looking", total=None)

    def started(self, total_bytes: int) -> None:
        self._progress.update(self._task, description="Reading", total=total_bytes)

    def advanced(self, size_bytes: int) -> None:
        self._progress.advance(self._task, size_bytes)

    def _tell(self, message: str) -> None:
        self._progress.console.out(for_terminal(message), highlight=False)
