"""One short comment for a pull request."""

from collections.abc import Iterator, Sequence

from inference_events.checks.findings import at_most
from inference_events.cli.check.report import Repeats, Report, problem
from inference_events.records.text import for_markdown
from inference_events.reports.display import clip

_MAX_ITEMS = 8
_MAX_PLACES = 2
_MAX_TEXT_LENGTH = 400


def comment(report: Report) -> str:
    findings = [_finding(report, group) for group in report.faults]
    parts = [
        f"### inference-events: {'failed' if report.has_failed else 'passed'}",
        _text(report.totals),
        *_section("", findings),
        *_section("Not compared", list(map(_text, report.gaps))),
        *_section("Models that changed", list(map(_change, report.changes))),
        *_section("Ignored", list(map(_text, [*report.ignored, *report.unused_ignores]))),
    ]
    return "\n\n".join(parts) + "\n"


def _section(heading: str, items: Sequence[str]) -> Iterator[str]:
    if items and heading:
        yield f"**{heading}**"
    if items:
        yield "\n".join(f"- {item}" for item in at_most(items, _MAX_ITEMS, "and "))


def _finding(report: Report, group: Repeats) -> str:
    result, finding = group[0]
    level = report.level(finding)
    lines = [
        f"**{level}** `{finding.code}`: {_text(problem(result, finding))}. {_text(finding.advice)}"
    ]
    for result, finding in group[:_MAX_PLACES]:
        file = report.in_repository(finding.file or result.subject).as_posix()
        place = _text(f"{file}:{finding.line}" if finding.line else file)
        named = f"{_text(result.behavior)} in " if result.behavior else ""
        lines.append(f"  - {named}{place}, fingerprint `{finding.fingerprint}`")
    if len(group) > _MAX_PLACES:
        lines.append(f"  - and {len(group) - _MAX_PLACES} more")
    return "\n".join(lines)


def _change(lines: Sequence[str]) -> str:
    return "\n  - ".join(map(_text, lines))


def _text(text: str) -> str:
    return for_markdown(clip(text, _MAX_TEXT_LENGTH))
