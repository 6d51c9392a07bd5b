"""Findings as the workflow commands that GitHub Actions shows beside a pull request's lines."""

from inference_events.cli.check.report import Report, sentence
from inference_events.records.text import for_terminal

_IN_MESSAGE = str.maketrans({"%": "%25"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def print_annotations(report: Report) -> None:
    """Every line is a command, since the runner also looks for one inside any other line."""
    for result, item in report.to_annotate():
        file = report.in_repository(item.file or result.subject).as_posix()
        message = f"{sentence(result, item)} (fingerprint {item.fingerprint})"
        level = report.level(item).replace("info", "notice")
        _command(level, message, file=file, line=item.line, title=item.code)
    for level, title, texts in (
        ("error", "--complete", report.gaps),
        ("warning", "Unused ignore", report.unused_ignores),
        ("notice", "Model change", report.change_lines),
        ("notice", "inference-events", [report.totals]),
    ):
        for text in texts:
            _command(level, text, title=title)


def print_warning(text: str) -> None:
    _command("warning", text, title="inference-events")


def _command(level: str, message: str, **properties: str | int | None) -> None:
    values = {key: for_terminal(str(value)) for key, value in properties.items() if value}
    given = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in values.items())
    print(f"::{level} {given}::{for_terminal(message).translate(_IN_MESSAGE)}")
