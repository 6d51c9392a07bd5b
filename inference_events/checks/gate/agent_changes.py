"""Findings for an agent that changed while its model stayed."""

from collections.abc import Iterator, Sequence

from inference_events.checks.findings import error, warning
from inference_events.checks.gate.differences import Difference, Topic, said
from inference_events.checks.gate.step import Step
from inference_events.projects.scan import script_line
from inference_events.records import Finding, ScriptLine

_RETRAIN = "Undo that, or train again and commit the new model."
_MISMATCHES: dict[Topic, set[str]] = {
    "sensors": {"observation-shape", "observation-key"},
    "actions": {"action-size"},
}


def agent_changes(step: Step) -> Iterator[Finding]:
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
    is_lost = topic == "sensors" and was and not now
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
