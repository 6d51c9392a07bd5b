"""The findings of one agent, given what it was at the merge base."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from inference_events.checks import replacement
from inference_events.checks.checker import Checker
from inference_events.checks.findings import error, finding, listed, softened, warning
from inference_events.checks.gate.base import Base
from inference_events.checks.gate.counts import with_count_change
from inference_events.checks.gate.differences import Difference, Topic, differences_of, said
from inference_events.checks.gate.pairs import Version
from inference_events.checks.located import USE_NAMESAKE, Outcome, with_pointer
from inference_events.checks.sensors import length
from inference_events.checks.unity.code import OF_THE_CODE
from inference_events.checks.unity.package import device_change, saved_number
from inference_events.files.limits import is_unfetched
from inference_events.models.builder import LoadedModel
from inference_events.projects.scan import script_line
from inference_events.records import Finding, ScriptLine
from inference_events.records.errors import InputError

_RETRAIN = "Undo that, or train again and commit the new model."
_MISMATCHES: dict[Topic, set[str]] = {
    "sensors": {"observation-shape", "observation-key"},
    "actions": {"action-size"},
}

# `diff` words the topics of a Godot model in its own way.
_PARTS = {"observations": "observations", "inputs": "observations"}
_PARTS |= {"actions": "actions", "outputs": "actions"}


@dataclass
class Step:
    """One agent's step from the merge base to the working tree."""

    old: Version
    new: Version
    base: Base
    checker: Checker
    # Whether a fault of this agent is one of the game, as far as the project shows.
    matters: bool

    @property
    def keeps_model(self) -> bool:
        return self.old.model_id == self.new.model_id

    @property
    def can_break(self) -> bool:
        """A model that was only a guess for the agent, and did not fit it, cannot."""
        return self.matters and not self.old.outcome.is_softened

    @cached_property
    def differences(self) -> list[Difference]:
        is_godot = self.new.located.agent.framework == "godot-rl"
        found = differences_of(self.old.layout, self.new.layout, is_ordered_by_code=is_godot)
        if is_godot and not any(item.is_breaking and item.topic == "sensors" for item in found):
            found += self._lengths()
        return found

    def _lengths(self) -> Iterator[Difference]:
        """Keys of `get_obs()` that the model has no input for are never sent."""
        model = self.new.checked.model
        ports = model.interface.observation_specs if isinstance(model, LoadedModel) else ()
        old, new = (
            {item.name: length(item) for item in side.located.agent.observation_specs or ()}
            for side in (self.old, self.new)
        )
        is_doubted = any(item.code == "engine-failed" for item in self.new.outcome.findings)
        for key in () if is_doubted else (port.name for port in ports):
            if None not in (old.get(key), new.get(key)) and old[key] != new[key]:
                text = f"the length of {key} went from {old[key]} to {new[key]}"
                yield Difference("sensors", text, True)


def judge(step: Step, earlier_users: Sequence[str]) -> Outcome:
    """`earlier_users` are the other behaviors that had the new model at the merge base."""
    is_unchanged = step.keeps_model and not any(d.is_breaking for d in step.differences)
    outcome = split(_checked(step), step.old.outcome.findings, is_unchanged=is_unchanged)
    found = [*_device_change(step), *(_lost_scripts(step) or _agent_changes(step))]
    found += _model_changes(step, outcome, earlier_users)
    if lost := _lost_model(step):
        found.append(lost)
        kept = (item for item in outcome.findings if item.code != "model-missing")
        outcome = outcome._replace(findings=tuple(kept))
    outcome = outcome._replace(findings=(*found, *outcome.findings))
    return with_count_change(outcome, step.old, step.new, can_break=step.can_break)


def _checked(step: Step) -> Outcome:
    """A model that fitted at the merge base was no wrong guess, so its errors count now."""
    located, model, outcome = step.new.checked
    is_doubted = outcome is None or outcome.is_softened
    had_fit = step.can_break and bool(step.old.outcome.compared)
    if is_doubted and had_fit and isinstance(model, LoadedModel):
        certain = replace(located, is_use=True, is_certain=True)
        outcome = step.checker.outcome(certain, model, run=step.checker.run)
    return outcome or Outcome()


def _lost_model(step: Step) -> Finding | None:
    old, new = step.old.located, step.new.located
    if new.model_path or new.model_line or not (old.model_path and new.is_use):
        return None
    if new.is_base and step.new.checked.outcome is None:
        return None  # What builds on it says so itself, unless it sets another model.
    if new.model_reference:
        problem, advice = "The agent's model has gone missing", "Restore it, or assign another."
    else:
        problem, advice = "The agent's model is no longer assigned", "Assign it again."
    advice = USE_NAMESAKE if new.namesakes else advice
    found_as = error if step.matters else warning
    return found_as("model-missing", problem, advice, with_pointer(old.model_reference, new))


def _lost_scripts(step: Step) -> list[Finding]:
    old, new = step.old.layout, step.new.layout
    missing = {item.reference for item in new.scripts if item.path is None}
    if old.script and not new.script:  # Without it, the node is not even seen as an agent.
        is_file = step.base.tree.working.is_file
        missing |= {item.reference for item in old.scripts if not is_file(item.path or "")}
    lost = (item for item in old.scripts if item.reference in missing)
    names = sorted({item.path.name for item in lost if item.path and item.is_needed})
    if not (names and step.new.located.model_path and step.can_break):
        return []
    problem = f"A script of the agent has gone missing: {listed(names)}"
    return [error("agent-missing", problem, "Restore it, with its .meta or .uid file.")]


def _device_change(step: Step) -> Iterator[Finding]:
    old, new = step.old.located.agent, step.new.located.agent
    if step.new.model_id and saved_number(old) == saved_number(new) and not step.checker.runtime:
        found = device_change(old, new)
        yield from found if step.new.located.is_in_game else map(softened, found)


def split(outcome: Outcome, earlier: Sequence[Finding], *, is_unchanged: bool) -> Outcome:
    """Set apart the findings that were there before.

    `is_unchanged` says that the model is the same, and that the agent gives the same values.
    A fault then stays the same fault, even where a new name or version changes its wording.
    """

    def is_old(item: Finding) -> bool:
        if item.code == "engine-failed":  # Whenever that began, this change was not compared.
            return False
        if item.code == "model-unreadable":  # Nothing is known of such a file, or of a change.
            return is_unchanged and not is_unfetched(item.advice)
        return any(
            other.code == item.code
            and (other.severity == "error" or item.severity != "error")
            and ((is_unchanged and item.code not in OF_THE_CODE) or other.problem == item.problem)
            for other in earlier
        )

    return outcome._replace(
        findings=tuple(item for item in outcome.findings if not is_old(item)),
        old_findings=tuple(filter(is_old, outcome.findings)),
    )


def _agent_changes(step: Step) -> Iterator[Finding]:
    """For an agent that changed while its model stayed."""
    if not (step.keeps_model and step.new.located.model_path):
        return
    for topic in _MISMATCHES:
        found = [item for item in step.differences if item.topic == topic]
        found = found or _new_doubt(step, topic)
        if not found or _is_mended(step, topic):
            continue
        if breaking := [item for item in found if item.is_breaking]:
            problem = f"The agent's {topic} changed, but its model did not: {said(breaking)}"
            found_as = error if step.can_break else warning
            made = found_as("agent-changed", problem, _RETRAIN, at=_at(step, breaking))
        else:
            problem = f"The agent's observations may mean something else now: {said(found)}"
            advice = "Its model is the same. If the values differ, train again."
            made = warning("observation-changed", problem, advice, at=_at(step, found))
        # So that to ignore one edit is not to ignore the next.
        whole = ascii([(item.text, item.digest) for item in breaking or found])
        yield made.model_copy(update={"fingerprint": whole})


def _new_doubt(step: Step, topic: Topic) -> list[Difference]:
    was, now = ("observations" in side.outcome.compared for side in (step.old, step.new))
    is_lost = topic == "sensors" and was and not (now or step.new.located.trial)
    return [Difference(topic, "their size can no longer be worked out", False)] if is_lost else []


def _is_mended(step: Step, topic: Topic) -> bool:
    """A change that makes an agent fit its model again must get through."""
    had, has = (
        any(item.code in _MISMATCHES[topic] for item in side.outcome.findings)
        for side in (step.old, step.new)
    )
    part = "observations" if topic == "sensors" else "actions"
    return had and not has and part in step.new.outcome.compared


def _at(step: Step, found: Sequence[Difference]) -> ScriptLine | None:
    """The line in a changed file, where a reviewer is looking."""
    lines = (line for item in found for line in reversed(item.lines))
    if line := next((line for line in lines if step.base.tree.differs(line.path)), None):
        return script_line(line)
    agent = step.new.located.agent
    stated = agent.actions_line if found[0].topic == "actions" else agent.observations_line
    return stated if stated and step.base.tree.differs(stated.file) else None


def _model_changes(step: Step, outcome: Outcome, earlier_users: Sequence[str]) -> Iterator[Finding]:
    """For a new model that no plain check can fault."""
    old, new = step.old.checked.model, step.new.checked.model
    if step.keeps_model or outcome.has_errors or not isinstance(new, LoadedModel):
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
    if faults and not step.old.outcome.has_errors:
        is_sure = step.can_break and not step.new.has_edited_scripts(step.base)
        fault = faults[0].replace("The agent", "going by its last model, the agent", 1)
        problem = f"The agent's new model has other sizes, and the agent has not changed: {fault}"
        advice = "Restore the model, or commit the agent that it was trained with."
        yield finding("error" if is_sure else "warning", "model-changed", problem, advice)
