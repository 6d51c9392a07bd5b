"""Files that instance other files: Unity's prefabs and Godot's scenes."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from inference_events.projects.scan import MAX_NESTING, Scan, too_deep
from inference_events.records.errors import InputError, Reason

_T = TypeVar("_T")


class Expansions(Generic[_T]):
    """Expands each file once. `expand` calls `get` for the files that it instances."""

    def __init__(self, scan: Scan, expand: Callable[[Path], _T]) -> None:
        self._scan = scan
        self._expand = expand
        self._done: dict[Path, _T | None] = {}
        self._open: list[Path] = []
        self.instanced: set[Path] = set()

    def get(self, path: Path) -> _T | None:
        """None if the file cannot be read, which the scan then has on record."""
        if self._open:
            self.instanced.add(path)
        if path in self._open:
            cycle = [*self._open[self._open.index(path) :], path]
            advice = "Remove one of those instances."
            names = " > ".join(item.name for item in cycle)
            raise InputError(Reason.CYCLE, "is part of a cycle of instances", advice, names)
        if path not in self._done:
            if len(self._open) >= MAX_NESTING:
                raise too_deep()
            self._done[path] = None
            self._open.append(path)
            with self._scan.surviving(path):
                self._done[path] = self._expand(path)
            self._open.pop()
        if path in self._scan.unread:
            self._scan.unread.update(self._open)
        return self._done[path]

    def forget(self, path: Path) -> None:
        """Free a file that nothing will instance."""
        self._done.pop(path, None)


def depth_first(root: _T, children_of: Callable[[_T], Sequence[_T]]) -> Iterator[_T]:
    """Instances share their nodes, so a small file can give billions. The caller sets a limit."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(children_of(node))
