"""What a check has to say."""

from typing import Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from inference_events.records.base import Key, Record, Text
from inference_events.records.decisions import ModelRun
from inference_events.records.evidence import Compared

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
    kind: Literal[
        "added", "removed", "same-weights", "derived", "retrained", "another-network", "unknown"
    ]
    old_model: str | None = None
    old_hash: str | None = None
    new_hash: str | None = None
    can_replace: bool | None = None
    # Such as `memory_size from 0 to 128`.
    differences: tuple[str, ...] = ()
    # For `derived`: the one that the other is a copy of.
    original: Literal["old", "new"] | None = None
    # With a store.
    training: Compared | None = None
    # With `run`.
    run: ModelRun | None = None

    @model_serializer(mode="wrap")
    def _without_unused(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        unused = {name for name in ("original", "training", "run") if getattr(self, name) is None}
        return {name: value for name, value in serialize(self).items() if name not in unused}
