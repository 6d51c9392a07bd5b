"""Findings as SARIF 2.1.0, for code scanning."""

import json
import os
import re
from typing import Any
from urllib.parse import quote

from inference_events import __version__
from inference_events.checks.results import CheckResult
from inference_events.cli.check.report import Report, sentence
from inference_events.records import Finding
from inference_events.records.text import for_terminal

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def print_sarif(report: Report) -> None:
    results = [_result(report, *item) for item in report.to_annotate()]
    codes = sorted({item["ruleId"] for item in results})
    rules = [{"id": code, "shortDescription": {"text": code}} for code in codes]
    notes = [{"level": "warning", "message": _message(text)} for text in report.unused_ignores]
    notes += ({"level": "error", "message": _message(text)} for text in report.gaps)
    notes += ({"level": "note", "message": _message(text)} for text in report.changes)
    run = {
        "tool": {"driver": {"name": "inference-events", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": results,
    }
    print(json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2))


def _result(report: Report, result: CheckResult, finding: Finding) -> dict[str, Any]:
    path = report.in_repository(finding.file or result.subject)
    artifact = {"uri": quote(os.fsencode(path.as_posix())), "uriBaseId": "%SRCROOT%"}
    place = {
        "artifactLocation": {"uri": path.as_uri()} if path.is_absolute() else artifact,
        "region": {"startLine": finding.line or 1},
    }
    return {
        "ruleId": finding.code,
        "level": report.level(finding).replace("info", "note"),
        "message": _message(sentence(result, finding)),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"inferenceEvents/v1": finding.fingerprint},
    }


def _message(text: str) -> dict[str, str]:
    """Even plain text in SARIF has links, as `[text](target)`, and placeholders, as `{0}`."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": re.sub("[{}]", r"\g<0>\g<0>", for_terminal(text))}
