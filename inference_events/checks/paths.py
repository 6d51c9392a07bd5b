"""From whatever path a user names to results."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import get_args

from inference_events.checks.checker import CheckedModel, Checker
from inference_events.checks.findings import unreadable
from inference_events.checks.groups import results_of_project
from inference_events.checks.located import Outcome
from inference_events.checks.pointers import with_pointers_grouped
from inference_events.checks.results import CheckResult, Origin, shown
from inference_events.checks.subjects import Finder, Subject
from inference_events.records import Agent, Runtime, Verdict
from inference_events.records.errors import InputError, reading
from inference_events.records.privacy import bare_behavior


def check(
    path: str | PathLike[str],
    *,
    agent: Agent | None = None,
    behavior: str | None = None,
    runtime: Runtime | str | None = None,
    run: bool = False,
) -> list[CheckResult]:
    """Check a model, a scene or prefab, or every project and model in a folder. Worst first.

    With `agent`, each model at `path` is checked against it, and projects' own agents are not.
    `behavior` keeps only a project's agents of that name. A file that cannot be read gives an
    `unknown` result; a path with nothing to check raises `InputError`.
    """
    path = Path(path)
    finder = Finder(Checker.of(agent, runtime, run), behavior and bare_behavior(behavior))
    name = (agent and agent.behavior) or finder.behavior
    with reading(path):
        return in_order((r for item in finder.subjects(path) for r in results_of(item, name)), path)


def results_of(subject: Subject, behavior: str | None) -> Iterator[CheckResult]:
    """`behavior` is for a lone model."""
    if isinstance(subject, InputError):
        yield result_of_file(subject, Outcome((unreadable("file-unreadable", subject),)))
    elif isinstance(subject, CheckedModel):
        path = shown(subject.path)
        origin = Origin(path, None, (subject.name,))
        yield CheckResult.of(path, behavior, path, subject.outcome, (), origin)
    else:
        yield from results_of_project(subject)
        for error in subject.errors:
            yield from results_of(error, None)


def result_of_file(error: InputError, outcome: Outcome) -> CheckResult:
    return CheckResult.of(shown(Path(error.path or "")), None, None, outcome)


def in_order(results: Iterable[CheckResult], path: Path) -> list[CheckResult]:
    return worst_first(with_pointers_grouped(list(results), shown(path)))


def worst_first(results: Iterable[CheckResult]) -> list[CheckResult]:
    def rank(result: CheckResult) -> tuple[bool, int, bool]:
        verdict = get_args(Verdict).index(result.verdict)
        return not result.failures(), verdict, not result.failures(strict=True)

    return sorted(results, key=rank)
