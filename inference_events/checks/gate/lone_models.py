"""A model that no agent names, against the file that it was."""

from inference_events.checks.checker import CheckedModel, Checker
from inference_events.checks.findings import listed, warning
from inference_events.checks.gate.base import Base
from inference_events.checks.gate.judge import split
from inference_events.checks.gate.models import change_of, hash_of


def judged(head: CheckedModel, base: Base, checker: Checker) -> CheckedModel:
    source = base.source_of(head.path)
    if source is None and not base.tree.is_file(head.path):
        outcome = head.outcome._replace(model_change=change_of(None, None, head.model))
        return head._replace(outcome=outcome)
    old = checker.model(source or head.path, head.name, base.tree, head.ml_agents_version)
    hashes = {hash_of(old.model), hash_of(head.model)}
    is_same = len(hashes) == 1 and (source is not None or None not in hashes)
    outcome = split(head.outcome, old.outcome.findings, is_unchanged=is_same)
    if not is_same:
        change = change_of(old.model, old.path, head.model)
        outcome = outcome._replace(model_change=change)
        if change.can_replace is False:
            problem = f"The model cannot take the place of the last: {listed(change.differences)}"
            found = warning("model-changed", problem, "Make sure that its agent has changed too.")
            outcome = outcome._replace(findings=(*outcome.findings, found))
    return head._replace(outcome=outcome)
