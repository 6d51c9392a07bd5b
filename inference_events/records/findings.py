"""What a check has to say."""

from typing import Literal

from pydantic import Field

from inference_events.records.base import Key, Record, Text

Severity = Literal["error", "warning", "info"]


class Finding(Record):
    """A message may be stored, so a behavior name or a path goes into `culprit` instead."""

    code: Key
    severity: Severity
    message: Text
    culprit: str = Field(default="", exclude=True)

    def with_names(self) -> "Finding":
        """The finding as its owner may see it."""
        if not self.culprit:
            return self
        problem, _, advice = self.message.partition(". ")
        message = f"{problem}: {self.culprit}. {advice}"
        return self.model_copy(update={"message": message, "culprit": ""})
