"""`check --against`: what a change breaks that worked at its merge base. See docs/gate.md.

The working tree and its merge base are checked alike, and what is new is kept apart.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from inference_events.checks.checker import CheckedModel, Checker
from inference_events.checks.findings import unreadable
from inference_events.checks.gate.base import Base
from inference_events.checks.gate.merges import without_incoming
from inference_events.checks.gate.models import judge_alone
from inference_events.checks.gate.projects import Comparison
from inference_events.checks.located import Outcome
from inference_events.checks.paths import in_order, result_of_file, results_of
from inference_events.checks.results import CheckResult
from inference_events.checks.subjects import CheckedProject, Finder, NothingToCheckError, Subject
from inference_events.files.checkout import Checkout
from inference_events.files.folders import Project, project_root, walk
from inference_events.files.limits import is_unfetched
from inference_events.files.working import BaseTree
from inference_events.records import Runtime
from inference_events.records.errors import InputError, reading
from inference_events.records.privacy import bare_behavior

if TYPE_CHECKING:
    from inference_events.event_store import EventStore


def check_against(
    path: str | PathLike[str],
    ref: str,
    *,
    behavior: str | None = None,
    runtime: Runtime | str | None = None,
    run: bool = False,
    engine: str | PathLike[str] | None = None,
    staged: bool = False,
    store: "EventStore | None" = None,
    scores: Mapping[str, str] | None = None,
) -> list[CheckResult]:
    """As `check`, but `findings` holds only what is new since the merge base of `ref` and HEAD.

    The rest is in `old_findings`. Raises `InputError` if there is no such merge base.
    With `staged`, git's index is judged in the place of the working tree.
    """
    path, behavior = Path(path), behavior and bare_behavior(behavior)
    # The file itself may be a link, whose target is not what the commit has there.
    place = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    checker = Checker.of(None, runtime, run, engine)
    checkout = Checkout(place)

    def judged(tree: BaseTree, commit: str | None = None) -> list[CheckResult]:
        finder = Finder(checker, behavior, tree.working, with_layouts=True, commit=commit)
        try:
            subjects = list(finder.subjects(place))
        except NothingToCheckError:
            if staged:  # A repository's first commits may hold no project yet.
                return []
            raise
        review = _Review(Base(tree), checker, behavior)
        results = in_order((result for item in subjects for result in review.results(item)), place)
        if store is None:
            return results
        from inference_events.checks.training.results import with_training

        return with_training(results, checker.models, store, scores, is_gate=True)

    with reading(path):
        results = judged(checkout.base_tree(ref, staged=staged))
        incoming = staged and any(item.findings for item in results) and checkout.incoming_tree()
        return without_incoming(results, judged(*incoming)) if incoming else results


class _Review:
    def __init__(self, base: Base, checker: Checker, behavior: str | None) -> None:
        self._base, self._checker, self._behavior = base, checker, behavior
        commit = base.tree.committed.commit.id
        self._finder = Finder(checker, None, base.tree, with_layouts=True, commit=commit)

    def results(self, subject: Subject) -> Iterator[CheckResult]:
        if isinstance(subject, CheckedProject):
            yield from self._project(subject)
        elif isinstance(subject, CheckedModel):
            yield from results_of(judge_alone(subject, self._base, self._checker), self._behavior)
        else:
            yield from results_of(subject, None)

    def _project(self, head: CheckedProject) -> Iterator[CheckResult]:
        earlier = self._earlier(head.project)
        old = self._finder.project(earlier) if earlier else None
        if old and head.cloning:
            head = head._replace(cloning=replace(head.cloning, earlier=old.cloning))
        yield from Comparison(head, old, self._base, self._checker).results(self._behavior)
        old_errors = old.errors if old else []
        for error in head.errors:
            found = (unreadable("file-unreadable", error),)
            is_old = self._is_old(error, old_errors)
            yield result_of_file(error, Outcome(old_findings=found) if is_old else Outcome(found))
        for error in old_errors:
            if finding := self._base.not_fetched(error):
                yield result_of_file(error, Outcome((finding,)))

    def _is_old(self, error: InputError, old_errors: list[InputError]) -> bool:
        """An edit to a file that cannot be read may hide anything, and so may a missing pull."""
        source = self._base.source_of(Path(error.path or ""))
        was_unread = any(str(source) == item.path for item in old_errors)
        return was_unread and not is_unfetched(error.advice)

    def _earlier(self, project: Project) -> Project | None:
        """The same project at the merge base, where it may have lain in another folder."""
        tree = self._base.tree
        if not tree.differs(project.root):
            return replace(project, tree=tree)
        here = walk(project.root, tree).projects if tree.is_folder(project.root) else []
        if same := next((item for item in here if item.root == project.root), None):
            return same
        names = _names(project)
        shared = ((len(names & _names(item)), item) for item in self._moved_projects)
        count, likest = max(shared, key=lambda pair: pair[0], default=(0, None))
        return likest if count * 2 > len(names) else None

    @cached_property
    def _moved_projects(self) -> list[Project]:
        projects = walk(self._base.tree.committed.root, self._base.tree).projects
        now = self._base.tree.working
        return [p for p in projects if project_root(str(p.root), now) != (p.engine, str(p.root))]


def _names(project: Project) -> set[str]:
    return {os.path.relpath(file, project.root) for file in project.files}
