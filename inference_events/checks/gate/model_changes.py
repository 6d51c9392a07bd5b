"""Findings for a new model that no plain check can fault."""

import re
from collections.abc import Iterator, Sequence

from inference_events.checks import replacement
from inference_events.checks.findings import finding, listed, warning
from inference_events.checks.gate.differences import said
from inference_events.checks.gate.step import Step
from inference_events.checks.located import Outcome
from inference_events.models.builder import LoadedModel
from inference_events.records import Finding
from inference_events.records.errors import InputError

# `diff` words the topics of a Godot model in its own way.
_PARTS = {"observations": "observations", "inputs": "observations"}
_PARTS |= {"actions": "actions", "outputs": "actions"}


def model_changes(step: Step, outcome: Outcome, earlier_users: Sequence[str]) -> Iterator[Finding]:
    """`earlier_users` are the other behaviors that had the new model at the merge base."""
    old, new = step.old.checked.model, step.new.checked.model
    if step.keeps_model or not isinstance(new, LoadedModel):
        return
    if any(item.severity == "error" for item in outcome.findings):
        return
    if earlier_users:
        problem = f"The agent now has the model of {listed(earlier_users)}"
        yield warning("model-changed", problem, "Make sure that it is the right file.")
    if isinstance(old, InputError) and not outcome.is_complete:
        yield from filter(None, [step.base.not_fetched(old)])
    if not isinstance(old, LoadedModel):
        return
    if not any(item.is_breaking or item.digest for item in step.differences):
        yield from _other_sizes(step, old, new, outcome)
    elif "observations" not in outcome.compared:
        yield from _same_sizes(step, old, new)


def _same_sizes(step: Step, old: LoadedModel, new: LoadedModel) -> Iterator[Finding]:
    found = [item for item in step.differences if item.is_breaking and item.topic == "sensors"]
    if found and old.interface.observation_specs == new.interface.observation_specs:
        problem = f"The new model takes as many values as the last, although {said(found)}"
        yield warning("model-changed", problem, "Make sure that it was trained after that.")


def _other_sizes(
    step: Step, old: LoadedModel, new: LoadedModel, outcome: Outcome
) -> Iterator[Finding]:
    """Where an agent's sizes are not known, its last model stands for them."""
    faults = [
        re.sub(r"\bB\b", "the new model", item.message.partition(". ")[0])
        for item in replacement.objections(old, new)
        if item.answer == "no" and _PARTS.get(item.topic, "") not in (*outcome.compared, "")
    ]
    if faults and not any(item.severity == "error" for item in step.old.outcome.findings):
        is_sure = step.can_break and not step.new.has_edited_scripts(step.base)
        fault = faults[0].replace("The agent", "going by its last model, the agent", 1)
        problem = f"The agent's new model has other sizes, and the agent has not changed: {fault}"
        advice = "Restore the model, or commit the agent that it was trained with."
        yield finding("error" if is_sure else "warning", "model-changed", problem, advice)
