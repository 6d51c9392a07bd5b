"""Findings as SARIF 2.1.0, for code scanning."""

import json
import os
import re
from contextlib import suppress
from itertools import islice
from typing import Any
from urllib.parse import quote

from inference_events import __version__
from inference_events.checks.findings import Code
from inference_events.checks.results import CheckResult
from inference_events.cli.check.report import Report, sentence
from inference_events.cli.check.rules import RULES
from inference_events.records import Finding
from inference_events.records.text import for_terminal

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_HELP = (
    "The alert's message says what to change. To let it pass, add an [[ignore]] with its code, "
    "its path and a reason to inference-events.toml."
)


def print_sarif(report: Report) -> None:
    results = [_result(report, *item) for item in report.to_annotate()]
    codes = sorted({item["ruleId"] for item in results})
    rules = list(map(_rule, codes))
    notes = [{"level": "warning", "message": _message(text)} for text in report.unused_ignores]
    notes += ({"level": "error", "message": _message(text)} for text in report.gaps)
    notes += ({"level": "note", "message": _message(text)} for text in report.change_lines)
    run = {
        "tool": {"driver": {"name": "inference-events", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "columnKind": "utf16CodeUnits",
        "results": results,
    }
    print(json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2))


def _rule(code: Code) -> dict[str, Any]:
    return {
        "id": code,
        "shortDescription": {"text": RULES[code].summary.removesuffix(".")},
        "fullDescription": {"text": RULES[code].text},
        "help": {"text": f"{RULES[code].text} {_HELP}"},
    }


def _result(report: Report, result: CheckResult, finding: Finding) -> dict[str, Any]:
    file = os.path.realpath(finding.file or result.subject)  # GitHub shows nothing on a link.
    path, line = report.in_repository(file), finding.line or 1
    end = _width(file, line) + 1 if finding.line else 1
    artifact = {"uri": quote(os.fsencode(path.as_posix())), "uriBaseId": "%SRCROOT%"}
    place = {
        "artifactLocation": {"uri": path.as_uri()} if path.is_absolute() else artifact,
        "region": {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": end},
    }
    return {
        "ruleId": finding.code,
        "level": report.level(finding).replace("info", "note"),
        "message": _message(sentence(result, finding)),
        "locations": [{"physicalLocation": place}],
        # GitHub reads no other key. A hash of the line would make one alert of two models' faults.
        "partialFingerprints": {"primaryLocationLineHash": finding.fingerprint},
    }


def _width(file: str, line: int) -> int:
    """In UTF-16 code units, which are SARIF's columns."""
    with suppress(OSError), open(file, encoding="utf-8-sig", errors="replace") as lines:
        return len(next(islice(lines, line - 1, None), "").rstrip("\n").encode("utf-16-le")) // 2
    return 0


def _message(text: str) -> dict[str, str]:
    """Even plain text in SARIF has links, as `[text](target)`, and placeholders, as `{0}`."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": re.sub("[{}]", r"\g<0>\g<0>", for_terminal(text))}
