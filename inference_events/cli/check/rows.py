"""Results as JSON or CSV, for scripts."""

from collections.abc import Iterator

from inference_events.checks.results import CheckResult
from inference_events.cli.check.report import Report
from inference_events.cli.render import Cells, Format, print_rows

_CSV_COLUMNS = (
    *("subject", "behavior", "model", "verdict", "code", "severity", "message"),
    *("file", "line", "advice", "fingerprint", "compared"),
)


def print_results(report: Report, output: Format, *, has_ignores: bool) -> None:
    """The fields of an option are there only where it is in use."""
    if output is Format.CSV:
        columns = (*_CSV_COLUMNS, *(["model_change"] if report.ref else []))
        print_rows(columns, _row_per_finding(report, columns), output)
        return
    unused = {name for name, field in CheckResult.model_fields.items() if field.exclude}
    unused |= set() if report.ref else {"old_findings", "model_change"}
    unused |= set() if has_ignores else {"ignored_findings"}
    rows = (list(item.model_dump(mode="json", exclude=unused).values()) for item in report.results)
    print_rows([name for name in CheckResult.model_fields if name not in unused], rows, output)


def _row_per_finding(report: Report, columns: tuple[str, ...]) -> Iterator[Cells]:
    for result in report.results:
        shared = result.model_dump(exclude={"findings"}) | {"compared": " ".join(result.compared)}
        shared["model_change"] = result.model_change.kind if result.model_change else ""
        for finding in [item.model_dump() for item in result.findings] or [{}]:
            yield [(shared | finding).get(column, "") for column in columns]
