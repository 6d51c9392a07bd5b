"""What `check` answers."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from inference_events.checks.findings import Code
from inference_events.records import Finding, Record

Verdict = Literal["mismatch", "unknown", "fits"]

_UNREADABLE: set[Code] = {"model-unreadable", "file-unreadable"}
_UNKNOWN: set[Code] = {"model-missing", "model-unused", "observation-unknown", "action-unknown"}


class Location(Record):
    """A scene or prefab. `agent_count` is null where scripts spawn the agents."""

    location: str
    agent_count: int | None


class CheckResult(Record):
    """One model, or all agents of a project that share a behavior, a model and their findings."""

    subject: str
    behavior: str | None
    model: str | None
    verdict: Verdict
    findings: tuple[Finding, ...]
    places: tuple[Location, ...] = ()

    @classmethod
    def of(
        cls,
        subject: str,
        behavior: str | None,
        model: str | None,
        findings: Iterable[Finding],
        places: tuple[Location, ...] = (),
    ) -> Self:
        """A result is for its owner's eyes, so its findings get their names back."""
        named = tuple(item.with_names() for item in findings)
        return cls(
            subject=subject,
            behavior=behavior,
            model=model,
            verdict=verdict_of(named),
            findings=named,
            places=places,
        )

    def failures(self, *, strict: bool = False) -> list[Finding]:
        """The findings that should stop a build, such as a file that could not be checked."""
        severities = ("error", "warning") if strict else ("error",)
        return [f for f in self.findings if f.severity in severities or f.code in _UNREADABLE]


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    findings = list(findings)
    if any(item.severity == "error" for item in findings):
        return "mismatch"
    return "unknown" if any(item.code in _UNKNOWN | _UNREADABLE for item in findings) else "fits"


def shown(path: Path) -> str:
    """From the working directory, if it is below it."""
    with suppress(ValueError):
        path = path.relative_to(Path.cwd())
    return str(path)
