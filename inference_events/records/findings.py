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
