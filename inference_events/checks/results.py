"""What `check` answers."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self, get_args

from blake3 import blake3
from pydantic import Field

from inference_events.checks.coverage import Part, is_complete
from inference_events.checks.findings import UNKNOWN_CODES, UNREADABLE_CODES
from inference_events.checks.located import Outcome
from inference_events.models.builder import LoadedModel
from inference_events.records import Finding, IgnoredFinding, ModelChange, Record, Verdict
from inference_events.records.errors import InputError

# The rest are faults of the model's file, whichever agent runs it.
_OF_THE_AGENT: tuple[str, ...] = (
    "model-missing",
    "model-unused",
    "agent-",
    "observation-",
    "action-",
    "device-",
)
_OF_THE_AGENT += ("model-not-exported", "engine-")
# Their wording holds times, counts of agents or of files, which change with any edit.
_UNSTEADY = ("run-", "fixed-batch", *UNREADABLE_CODES)


class Location(Record):
    """A scene or prefab. `agent_count` is null where scripts spawn the agents."""

    location: str
    agent_count: int | None


class Origin(NamedTuple):
    """Where a result's findings point, unless they know better."""

    file: str
    line: int | None
    # What tells its model from others, and stays the same in every checkout.
    names: tuple[str | None, ...]


class CheckResult(Record):
    """One model, or all agents of a project that share a behavior, a model and their findings."""

    subject: str
    behavior: str | None
    model: str | None
    verdict: Verdict
    findings: tuple[Finding, ...]
    places: tuple[Location, ...] = ()
    compared: tuple[Part, ...] = ()
    # These count for the verdict, but fail nothing.
    old_findings: tuple[Finding, ...] = ()
    ignored_findings: tuple[IgnoredFinding, ...] = ()
    model_change: ModelChange | None = None
    # No scene names the model, and this is the agent that suits it best.
    is_guess: bool = Field(default=False, exclude=True)
    # A scene names the model, and runs it.
    is_use: bool = Field(default=False, exclude=True)
    # None unless its model was read.
    model_hash: str | None = Field(default=None, exclude=True)
    origin: Origin | None = Field(default=None, exclude=True, repr=False)

    @classmethod
    def of(
        cls,
        subject: str,
        behavior: str | None,
        model: str | None,
        outcome: Outcome,
        places: tuple[Location, ...] = (),
        origin: Origin | None = None,
    ) -> Self:
        """A result is for its owner's eyes, so its findings get their names back."""
        origin = origin or Origin(subject, None, (Path(subject).name,))
        new, old = (
            tuple(_completed(item, behavior, model, origin) for item in findings)
            for findings in (outcome.findings, outcome.old_findings)
        )
        return cls(
            subject=subject,
            behavior=behavior,
            model=model,
            verdict=verdict_of((*new, *old)) if model or new or old else "unknown",
            findings=new,
            places=places,
            compared=outcome.compared,
            old_findings=old,
            model_change=outcome.model_change,
            origin=origin,
        )

    def of_model(self, model: LoadedModel | InputError | None, *, is_use: bool = False) -> Self:
        if not isinstance(model, LoadedModel):
            return self
        return self.model_copy(update={"model_hash": model.record.hash, "is_use": is_use})

    def completed(self, item: Finding) -> Finding:
        """A further finding, with the place and the fingerprint that `of` would have given it."""
        assert self.origin, "`of` has made the result"
        return _completed(item, self.behavior, self.model, self.origin)

    @property
    def all_findings(self) -> tuple[Finding, ...]:
        return *self.findings, *self.old_findings, *self.ignored_findings

    @property
    def is_removed(self) -> bool:
        """Whether it only says that a behavior of the merge base is no longer there."""
        return self.model_change is not None and not (self.model or self.places)

    @property
    def is_complete(self) -> bool:
        """Whether both observations and actions were compared."""
        return is_complete(self.compared)

    def failures(self, *, strict: bool = False) -> list[Finding]:
        """The findings that should stop a build, such as a file that could not be checked."""
        return [item for item in self.findings if is_failure(item, strict=strict)]


def worst_first(results: Iterable[CheckResult]) -> list[CheckResult]:
    def rank(result: CheckResult) -> tuple[bool, int, bool]:
        verdict = get_args(Verdict).index(result.verdict)
        return not result.failures(), verdict, not result.failures(strict=True)

    return sorted(results, key=rank)


def is_failure(item: Finding, *, strict: bool = False) -> bool:
    severities = ("error", "warning") if strict else ("error",)
    return item.severity in severities or (
        item.code in UNREADABLE_CODES and item.severity != "info"
    )


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    findings = list(findings)
    if any(item.severity == "error" for item in findings):
        return "mismatch"
    return "unknown" if any(item.code in UNKNOWN_CODES for item in findings) else "fits"


def shown(path: Path) -> str:
    """From the working directory, if it is below it."""
    with suppress(ValueError):
        path = path.relative_to(Path.cwd())
    return str(path)


def _completed(item: Finding, behavior: str | None, model: str | None, origin: Origin) -> Finding:
    file, line = origin.file, origin.line
    if item.file:
        file, line = shown(Path(item.file)), item.line
    elif model and not item.code.startswith(_OF_THE_AGENT):
        file, line = model, None
    wording = "" if item.code.startswith(_UNSTEADY) else item.problem
    # A finding may bring more to tell it by than its wording.
    key = ascii((*origin.names, behavior, item.code, item.fingerprint or wording))
    update = {"file": file, "line": line, "fingerprint": blake3(key.encode()).hexdigest(8)}
    return item.with_names().model_copy(update=update)
