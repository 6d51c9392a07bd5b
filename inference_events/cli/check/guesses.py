"""Models that no scene names, in a few lines. They are mostly checkpoints, and may be dozens."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import PurePath

from inference_events.checks.findings import at_most, listed, warning
from inference_events.checks.results import CheckResult

_MAX_APART = 2
_MAX_NAMED = 3


def with_guesses_grouped(results: Sequence[CheckResult]) -> list[CheckResult]:
    groups: dict[Hashable, list[CheckResult]] = defaultdict(list)
    for index, result in enumerate(results):
        groups[_kind(result) if result.is_guess and not result.failures() else index].append(result)
    return [
        result
        for group in groups.values()
        for result in (group if len(group) <= _MAX_APART else [_as_one(group)])
    ]


def _is_misfit(result: CheckResult) -> bool:
    return any(item.code == "model-unused" for item in result.findings)


def _kind(result: CheckResult) -> Hashable:
    faults = [(f.message, f.file, f.line) for f in result.findings if f.severity != "info"]
    alike = "misfit" if _is_misfit(result) else (result.verdict, *faults)
    return result.behavior, result.subject, result.compared, alike


def _as_one(group: list[CheckResult]) -> CheckResult:
    first = group[0]
    names = listed(at_most([PurePath(item.model or "").name for item in group], _MAX_NAMED))
    shared = set.intersection(*({item.message for item in result.findings} for result in group))
    findings = [item for item in first.findings if item.message in shared]
    if _is_misfit(first):
        problem = f"{len(group)} models that no scene names do not fit the agent"
        advice = "If the game runs one, name it in its scene. --format json has each one's faults."
        findings = [
            warning("model-unused", problem, advice).model_copy(update={"file": first.subject})
        ]
    ignored = tuple(item for result in group for item in result.ignored_findings)
    update = {"model": names, "findings": tuple(findings), "ignored_findings": ignored}
    return first.model_copy(update=update)
