"""The results of `check` for a person: what must be fixed, each model's verdict, and the totals."""

import shutil
import sys
import textwrap
from dataclasses import replace

from inference_events.checks.findings import UNKNOWN_CODES, UNREADABLE_CODES, counted, listed
from inference_events.checks.results import CheckResult, is_failure
from inference_events.cli.check.guesses import with_guesses_grouped
from inference_events.cli.check.report import Report, label, left_out, problem, rank, title
from inference_events.cli.render import say
from inference_events.records import Finding

_COLORS = {"mismatch": "red", "unknown": "yellow", "fits": "green"}
_COLORS |= {"error": "red", "warning": "yellow"}
_MAX_NAMED = 3
_INDENT = " " * 10


def print_table(report: Report) -> None:
    if report.ref is None:  # With a ref, each finding is shown with its own fingerprint.
        report = replace(report, results=with_guesses_grouped(report.results))
    for group in report.faults:
        _print_finding(group[0][1], problem(*group[0]))
        for line in dict.fromkeys(_where(report, *item) for item in group):
            say(f"{_INDENT}{line}")
        say()
    if report.ref is None:
        _print_verdicts(report)
    ignored = [(line,) for line in report.ignored]
    for name, items in (("model", report.changes), ("ignored", ignored)):
        for first, *rest in items:
            say(f"{name:<{len(_INDENT)}}{first}")
            for line in rest:
                say(f"{_INDENT}{line}")
        if items:
            say()
    say(report.totals, bold=True)


def _print_verdicts(report: Report) -> None:
    unread = list(filter(_is_unread_file, report.results))
    if unread:
        files = counted(sum(len(result.places) or 1 for result in unread), "file")
        say(f"{'unknown':<{len(_INDENT)}}{files} that cannot be read", color=_COLORS["unknown"])
    for result in (item for item in report.results if not _is_unread_file(item)):
        name = label(result)
        say(f"{name:<{len(_INDENT)}}{title(result)}{_details(result)}", color=_COLORS.get(name))
    for group in (group for group in report.groups if rank(group[0][1]) == 3):
        finding = group[0][1]
        say()
        _print_finding(finding, finding.problem)
        if len(group) > _MAX_NAMED:
            say(f"{_INDENT}for {len(group)} of the models above")
        elif len(report.results) > 1:
            say(f"{_INDENT}for {'; '.join(title(result) for result, _ in group)}")
    if report.results:
        say()


def _is_unread_file(result: CheckResult) -> bool:
    """Its finding has named it, and there is no agent to say more of."""
    return not result.behavior and any(item.code in UNREADABLE_CODES for item in result.findings)


def _print_finding(finding: Finding, problem: str) -> None:
    lines = [f"{finding.severity:<{len(_INDENT)}}{finding.code}: {problem}. {finding.advice}"]
    if sys.stdout.isatty():  # In a log, one line for each finding is easier to search.
        width = max(shutil.get_terminal_size().columns, 40)
        lines = textwrap.wrap(lines[0], width, subsequent_indent=_INDENT, break_on_hyphens=False)
    for line in lines:
        say(line, color=_COLORS.get(finding.severity), bold=is_failure(finding))


def _where(report: Report, result: CheckResult, finding: Finding) -> str:
    place = f"{finding.file}:{finding.line}" if finding.line else str(finding.file)
    if result.behavior:
        place += f"  ({result.behavior if finding.file == result.model else title(result)})"
    return f"{place}  fingerprint {finding.fingerprint}" if report.ref else place


def _details(result: CheckResult) -> str:
    details = []
    if result.places and (count := result.places[0].agent_count) != 0:
        agents = "spawned agents" if count is None else counted(count, "agent")
        more = f" and {counted(len(result.places) - 1, 'more file')}" if result.places[1:] else ""
        details.append(f"{agents} in {result.places[0].location}{more}")
    if not result.is_complete:
        details.append(f"{left_out(result)} not compared")
    causes = dict.fromkeys(item.code for item in result.findings if item.code in UNKNOWN_CODES)
    if result.verdict == "unknown" and causes:
        details.append(f"see {listed(causes)}")
    if result.ignored_findings:
        details.append(f"{counted(len(result.ignored_findings), 'finding')} ignored")
    return f": {'; '.join(details)}" if details else ""
