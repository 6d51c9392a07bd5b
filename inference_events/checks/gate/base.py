"""The files of the merge base, and what became of each."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from inference_events.checks.findings import error
from inference_events.files import FileTree
from inference_events.files.lfs import FETCH_ADVICE, AbsentObjectError
from inference_events.files.working import BaseTree
from inference_events.records import Finding
from inference_events.records.errors import InputError, Reason


class Base:
    def __init__(self, tree: BaseTree) -> None:
        self.tree = tree

    def source_of(self, path: Path) -> Path | None:
        """The file that had the same content at the merge base: this one, or one that is gone."""
        if not self.tree.differs(path):
            return path
        content = content_of(self.tree.working, path)
        others = (path, *(item for item in self._gone if item.suffix == path.suffix))
        return next((p for p in others if content and content_of(self.tree, p) == content), None)

    def not_fetched(self, cause: InputError) -> Finding | None:
        """A clone that lacks a changed file must not pass for having nothing to compare."""
        is_absent = cause.advice == FETCH_ADVICE or cause.reason == Reason.UNREADABLE
        if not (is_absent and cause.path and self.tree.differs(cause.path)):
            return None
        problem = f"The change cannot be judged, since at the merge base the file {cause.problem}"
        return error("base-unreadable", problem, self.tree.committed.explain(cause).advice)

    @cached_property
    def _gone(self) -> list[Path]:
        return [path for path in self.tree.changed if not self.tree.working.is_file(path)]


def content_of(tree: FileTree, path: Path) -> str | None:
    """The file's SHA-256, which an LFS pointer also tells."""
    with suppress(InputError, OSError):
        try:
            return tree.sha256(path)
        except AbsentObjectError as absent:
            return absent.file_sha256
    return None
