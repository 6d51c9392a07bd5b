"""What a check has to say."""

from typing import Literal

from pydantic import Field

from inference_events.records.base import Key, Record, Text

Severity = Literal["error", "warning", "info"]
# The worst first.
Verdict = Literal["mismatch", "unknown", "fits"]


class Finding(Record):
    """A message may be stored, so a behavior name or a path goes into `culprit` instead."""

    code: Key
    severity: Severity
    # The problem, and then the advice.
    message: Text
    file: str | None = None
    line: int | None = None
    advice: Text = ""
    fingerprint: str | None = None
    culprit: str = Field(default="", exclude=True)

    @property
    def problem(self) -> str:
        if not self.advice:
            return self.message.partition(". ")[0]
        return self.message.removesuffix(f". {self.advice}")

    def with_names(self) -> "Finding":
        """The finding as its owner may see it."""
        if not self.culprit:
            return self
        message = f"{self.problem}: {self.culprit}{self.message.removeprefix(self.problem)}"
        return self.model_copy(update={"message": message, "culprit": ""})


class IgnoredFinding(Finding):
    reason: str


class ModelChange(Record):
    """How a behavior's model differs from the one that it had at the merge base."""

    # `unknown` is for a file that cannot be read.
    kind: Literal["added", "removed", "retrained", "another-network", "unknown"]
    old_model: str | None = None
    old_hash: str | None = None
    new_hash: str | None = None
    can_replace: bool | None = None
    # Such as `memory_size from 0 to 128`.
    differences: tuple[str, ...] = ()
