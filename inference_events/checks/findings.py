"""The codes, and the wording that all findings share: the problem, then what to change."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Literal

from inference_events.records import Finding, ScriptLine, Severity
from inference_events.records.errors import InputError

Code = Literal[
    "model-missing",
    "model-unreadable",
    "model-unused",
    "model-in-code",
    "model-not-exported",
    "model-stopped",
    "ignored-by-git",
    "engine-failed",
    "file-unreadable",
    "not-compared",
    "base-unreadable",
    "agent-ambiguous",
    "agent-changed",
    "agent-missing",
    "model-changed",
    "observation-changed",
    "device-changed",
    "device-unsupported",
    "weights-not-finite",
    "weights-unsupported",
    "tensor-type",
    "tensor-missing",
    "tensor-dangling",
    "input-unexpected",
    "api-version",
    "memory-size",
    "fixed-batch",
    "observation-shape",
    "observation-count",
    "observation-key",
    "observation-inputs",
    "observation-unknown",
    "observation-demo",
    "action-size",
    "action-unreachable",
    "action-order",
    "action-columns",
    "action-unknown",
    "format-unsupported",
    "external-weights",
    "operator-unsupported",
    "operator-form",
    "opset-version",
    "ir-version",
    "runtime-unsupported",
    "runtime-unlisted",
    "training-worse",
    "normalizer-missing",
    "run-failed",
    "run-skipped",
    "run-nan",
    "run-range",
    "run-time",
]

UNREADABLE_CODES: set[Code] = {"model-unreadable", "file-unreadable", "engine-failed"}
# With one of these and no error, the verdict is `unknown`.
UNKNOWN_CODES: set[Code] = {"model-missing", "model-unused", "model-in-code", "agent-ambiguous"}
UNKNOWN_CODES |= {"observation-unknown", "action-unknown", *UNREADABLE_CODES}

_SEVERITIES = ("error", "warning", "info")
# A damaged model can have any number of names, and a stored message has a limit.
_MAX_LISTED = 40
_MAX_PART_LENGTH = 2000


def finding(
    severity: Severity,
    code: Code,
    problem: str,
    advice: str,
    culprit: str = "",
    *,
    at: ScriptLine | None = None,
) -> Finding:
    """`problem` and `advice` may be stored, so a behavior name or a path goes into `culprit`."""
    advice = advice[:_MAX_PART_LENGTH]
    message = f"{problem[:_MAX_PART_LENGTH]}. {advice}"
    made = Finding(code=code, severity=severity, message=message, advice=advice, culprit=culprit)
    return placed(made, at)


def placed(item: Finding, at: ScriptLine | None) -> Finding:
    return item.model_copy(update=dict(at)) if at else item


def softened(item: Finding) -> Finding:
    """An error as a warning, for where it rests on something that is not certain."""
    return item.model_copy(update={"severity": "warning"}) if item.severity == "error" else item


def by_severity(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda item: _SEVERITIES.index(item.severity)))


error = partial(finding, "error")
warning = partial(finding, "warning")
info = partial(finding, "info")


def unreadable(code: Code, cause: InputError) -> Finding:
    made = warning(code, f"The file {cause.problem}", cause.advice, cause.culprit)
    return made.model_copy(update={"file": cause.path, "line": cause.line})


def listed(items: Iterable[object]) -> str:
    """`a`, `a and b`, or `a, b and c`."""
    words = at_most(list(map(str, items)), _MAX_LISTED)
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]])) or "none"


def at_most(items: Sequence[str], limit: int, lead: str = "") -> list[str]:
    """The first items, and then one such as `3 more` for the rest."""
    rest = len(items) - limit
    return [*items[:limit], f"{lead}{rest} more"] if rest > 0 else list(items)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def sizes(values: Iterable[int | None] | None) -> str:
    """`[3, 84, 84]`, with `?` for what is not known."""
    if values is None:
        return "[?]"
    return f"[{', '.join('?' if value is None else str(value) for value in values)}]"
