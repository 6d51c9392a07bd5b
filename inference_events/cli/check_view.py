"""The results of `check` for a person: what must be fixed, each model's verdict, and the totals."""

import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from inference_events.checks import CheckResult
from inference_events.checks.findings import counted, listed
from inference_events.checks.results import UNKNOWN_CODES, is_failure
from inference_events.cli.render import say
from inference_events.records import Finding
from inference_events.reports.display import NOT_COMPARED

_COLORS = {"mismatch": "red", "unknown": "yellow", "fits": "green"}
_COLORS |= {"error": "red", "warning": "yellow"}
_PARTS = ("observations", "actions")
_MAX_NAMED = 3
_INDENT = " " * 10

_Repeats = list[tuple[CheckResult, Finding]]


def print_results(results: Sequence[CheckResult], *, has_failed: bool) -> None:
    groups = _grouped(results)
    notes = [group for group in groups if _rank(group[0][1]) == 3]
    for group in groups[: len(groups) - len(notes)]:
        _print_finding(group[0][1], _problem(*group[0]))
        for line in dict.fromkeys(_where(result, finding) for result, finding in group):
            say(f"{_INDENT}{line}")
        say()
    for result in results:
        label = _label(result)
        say(f"{label:<{len(_INDENT)}}{_title(result)}{_details(result)}", color=_COLORS.get(label))
    for group in notes:
        finding = group[0][1]
        say()
        _print_finding(finding, finding.problem)
        if len(group) > _MAX_NAMED:
            say(f"{_INDENT}for {len(group)} of the models above")
        elif len(results) > 1:
            say(f"{_INDENT}for {'; '.join(_title(result) for result, _ in group)}")
    if results:
        say()
    say(_totals(results, has_failed), bold=True)


def incomplete(results: Sequence[CheckResult]) -> list[str]:
    """Why `--complete` fails."""
    if not results:
        return ["no agent here uses a model, so nothing was compared."]
    return [f"{_title(r)}: {_left_out(r)} not compared." for r in results if not r.is_complete]


def _grouped(results: Sequence[CheckResult]) -> list[_Repeats]:
    """Findings that say the same of several models are said once."""
    groups: dict[tuple[str, ...], _Repeats] = {}
    for result in results:
        for item in result.findings:
            key = item.code, item.severity, _problem(result, item), item.advice
            groups.setdefault(key, []).append((result, item))
    return sorted(groups.values(), key=lambda group: _rank(group[0][1]))


def _rank(finding: Finding) -> int:
    """Failures, other warnings, what kept something from being compared, and notes."""
    if is_failure(finding, strict=True):
        return 0 if is_failure(finding) else 1
    return 2 if finding.code in UNKNOWN_CODES else 3


def _problem(result: CheckResult, finding: Finding) -> str:
    return finding.problem.removesuffix(f": {result.model}")


def _print_finding(finding: Finding, problem: str) -> None:
    lines = [f"{finding.severity:<{len(_INDENT)}}{finding.code}: {problem}. {finding.advice}"]
    if sys.stdout.isatty():  # In a log, one line for each finding is easier to search.
        width = max(shutil.get_terminal_size().columns, 40)
        lines = textwrap.wrap(lines[0], width, subsequent_indent=_INDENT, break_on_hyphens=False)
    for line in lines:
        say(line, color=_COLORS.get(finding.severity), bold=is_failure(finding))


def _where(result: CheckResult, finding: Finding) -> str:
    place = f"{finding.file}:{finding.line}" if finding.line else str(finding.file)
    if finding.file == result.model or not result.behavior:
        return f"{place}  ({result.behavior})" if result.behavior else place
    return f"{place}  ({_title(result)})"


def _title(result: CheckResult) -> str:
    model = result.model
    if model and any(item.code == "model-missing" for item in result.findings):
        model = f"missing {model}"
    elif model and result.places:
        model = PurePath(model).name
    return ", ".join(filter(None, (result.behavior, model))) or result.subject


def _label(result: CheckResult) -> str:
    return NOT_COMPARED if result.verdict == "fits" and not result.is_complete else result.verdict


def _details(result: CheckResult) -> str:
    details = []
    if result.places and (count := result.places[0].agent_count) != 0:
        agents = "spawned agents" if count is None else counted(count, "agent")
        more = f" and {counted(len(result.places) - 1, 'more file')}" if result.places[1:] else ""
        details.append(f"{agents} in {result.places[0].location}{more}")
    if not result.is_complete:
        details.append(f"{_left_out(result)} not compared")
    if result.verdict == "unknown":
        causes = dict.fromkeys(item.code for item in result.findings if item.code in UNKNOWN_CODES)
        details.append(f"see {listed(causes)}")
    return f": {'; '.join(details)}" if details else ""


def _left_out(result: CheckResult) -> str:
    return listed(part for part in _PARTS if part not in result.compared)


def _totals(results: Sequence[CheckResult], has_failed: bool) -> str:
    if not results:
        return "Nothing to check: no agent here uses a model. To check a model, give its file."
    labels = Counter(map(_label, results))
    severities = Counter(item.severity for result in results for item in result.findings)
    partly = (
        f", {labels[NOT_COMPARED]} with no error in what was compared"
        if labels[NOT_COMPARED]
        else ""
    )
    outcome = "Failed" if has_failed else "Passed"
    if not has_failed and not any(result.is_complete for result in results):
        outcome += ", but no agent was compared in full"
    return (
        f"{outcome}: {labels['mismatch']} mismatch, "
        f"{labels['unknown']} unknown, {labels['fits']} fit{partly}; "
        f"{counted(severities['error'], 'error')}, {counted(severities['warning'], 'warning')}."
    )
