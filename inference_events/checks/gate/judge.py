"""The findings of one agent, given what it was at the merge base."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from inference_events.checks.checker import Checker
from inference_events.checks.findings import error, listed
from inference_events.checks.gate.agent_changes import agent_changes
from inference_events.checks.gate.findings import split
from inference_events.checks.gate.model_changes import model_changes
from inference_events.checks.gate.step import Step
from inference_events.checks.located import Outcome
from inference_events.checks.unity.package import device_change, saved_number
from inference_events.files import DISK
from inference_events.models.builder import LoadedModel
from inference_events.records import Finding


def judge(step: Step, checker: Checker, earlier_users: Sequence[str]) -> Outcome:
    is_unchanged = step.keeps_model and not any(d.is_breaking for d in step.differences)
    outcome = split(_checked(step, checker), step.old.outcome.findings, is_unchanged=is_unchanged)
    found = [*_device_change(step, checker), *(_lost_scripts(step) or agent_changes(step))]
    found += model_changes(step, outcome, earlier_users)
    if lost := _lost_model(step):
        found.append(lost)
        kept = (item for item in outcome.findings if item.code != "model-missing")
        outcome = outcome._replace(findings=tuple(kept))
    return outcome._replace(findings=(*found, *outcome.findings))


def _checked(step: Step, checker: Checker) -> Outcome:
    """A model that fitted at the merge base was no wrong guess, so its errors count now."""
    located, model, outcome = step.new.checked
    is_doubted = outcome is None or outcome.is_softened
    had_fit = step.can_break and bool(step.old.outcome.compared)
    if is_doubted and had_fit and isinstance(model, LoadedModel):
        certain = replace(located, is_use=True, is_certain=True)
        outcome = checker.outcome(certain, model, run=checker.run)
    return outcome or Outcome()


def _lost_model(step: Step) -> Finding | None:
    old, new = step.old.located, step.new.located
    if new.model_path or new.model_line or not (old.model_path and step.matters):
        return None
    if new.is_base and step.new.checked.outcome is None:
        return None  # What builds on it says so itself, unless it sets another model.
    if new.model_reference:
        problem, advice = "The agent's model has gone missing", "Restore it, or assign another."
    else:
        problem, advice = "The agent's model is no longer assigned", "Assign it again."
    return error("model-missing", problem, advice, old.model_reference)


def _lost_scripts(step: Step) -> list[Finding]:
    old, new = step.old.layout, step.new.layout
    missing = {item.reference for item in new.scripts if item.path is None}
    if old.script and not new.script:  # Without it, the node is not even seen as an agent.
        missing |= {item.reference for item in old.scripts if not DISK.is_file(item.path or "")}
    lost = (item for item in old.scripts if item.reference in missing)
    names = sorted({item.path.name for item in lost if item.path and item.is_needed})
    if not (names and step.new.located.model_path and step.can_break):
        return []
    problem = f"A script of the agent has gone missing: {listed(names)}"
    return [error("agent-missing", problem, "Restore it, with its .meta or .uid file.")]


def _device_change(step: Step, checker: Checker) -> Iterator[Finding]:
    old, new = step.old.located.agent, step.new.located.agent
    if step.new.model_id and saved_number(old) == saved_number(new) and not checker.runtime:
        yield from device_change(old, new)
