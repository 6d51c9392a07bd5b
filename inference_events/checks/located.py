"""One agent as its project places it: with a model, with a missing one, or with none."""

from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import NamedTuple

from inference_events.checks.build import finding_of
from inference_events.checks.case import Case
from inference_events.checks.coverage import Part, compared, is_complete
from inference_events.checks.findings import (
    at_most,
    by_severity,
    error,
    info,
    listed,
    softened,
    warning,
)
from inference_events.checks.fit import check_case
from inference_events.checks.godot.trials import with_trial
from inference_events.models.builder import LoadedModel
from inference_events.projects import LocatedAgent
from inference_events.records import Finding, ModelChange, Runtime

USE_NAMESAKE = "Assign the file of that name which the project has."
_NO_BUILD = "No build loads this file"
_MAX_NAMESAKES = 3


class Outcome(NamedTuple):
    findings: tuple[Finding, ...] = ()
    compared: tuple[Part, ...] = ()
    # Only a comparison with a git ref has these.
    old_findings: tuple[Finding, ...] = ()
    model_change: ModelChange | None = None

    @classmethod
    def of(cls, case: Case, *, run: bool) -> "Outcome":
        findings = check_case(case, run=run)
        return cls(tuple(findings), compared(case, findings))

    def with_findings(self, findings: Iterable[Finding]) -> "Outcome":
        return self._replace(findings=by_severity(findings))

    @property
    def is_complete(self) -> bool:
        return is_complete(self.compared)

    @property
    def has_errors(self) -> bool:
        return any(item.severity == "error" for item in self.findings)

    @property
    def is_softened(self) -> bool:
        """Whether it has errors that count as warnings."""
        return any(item.code == "model-unused" for item in (*self.findings, *self.old_findings))


def outcome_of(
    located: LocatedAgent, model: LoadedModel | None, runtime: Runtime | None, *, run: bool
) -> Outcome | None:
    """None where there is nothing to check, as for an agent that has no model on purpose.

    No message holds a behavior name or a path; `Finding.with_names` adds those for display.
    """
    agent = located.agent
    if model is None:
        missing = _no_model(located)
        return _after_trial(located, Outcome((missing,))) if missing else None
    is_other_network = model.interface.framework != agent.framework
    if located.is_swapped_in and not located.is_certain and is_other_network:
        return None
    outcome = Outcome.of(Case.of(model, agent, runtime, located.agent_count), run=run)
    outcome = _after_trial(located, outcome)
    outcome = outcome.with_findings((*map(finding_of, located.build_faults), *outcome.findings))
    findings = outcome.findings
    if not is_run(located) and outcome.has_errors:
        findings = (*map(softened, findings), _not_run(located))
    if located.is_ambiguous:
        problem = "The object has several Behavior Parameters, and Unity uses only the first"
        findings = (warning("agent-ambiguous", problem, "Remove all but one."), *findings)
    return outcome.with_findings(findings)


def _after_trial(located: LocatedAgent, outcome: Outcome) -> Outcome:
    findings = with_trial(located, outcome.findings)
    outcome = outcome._replace(findings=findings)
    # What was read can still show a mismatch, but without the engine's word it is no pass.
    if outcome.has_errors or all(item.code != "engine-failed" for item in findings):
        return outcome
    return outcome._replace(compared=tuple(part for part in outcome.compared if part == "runtime"))


def is_run(located: LocatedAgent) -> bool:
    """Whether the game is certain to run the agent's model, so that a fault is an error."""
    return located.is_in_game and located.is_certain


def _not_run(located: LocatedAgent) -> Finding:
    """A scene that trains a changed agent often still names the last model, which is no fault."""
    if not located.is_use:
        cause = "The scene names this model but does not run it"
        advice = "Replace the model before switching to ONNX inference."
    elif located.is_spare:
        cause, advice = _NO_BUILD, "Correct them before a build does."
    else:
        cause, advice = "Nothing shows that this agent runs this model", "If it does, correct them."
    return info("model-unused", f"{cause}, so its errors count as warnings", advice)


def with_pointer(reference: str, located: LocatedAgent) -> str:
    """A missing model's path, and the files of its name. Only a culprit may hold those."""
    namesakes = listed(at_most(located.namesakes, _MAX_NAMESAKES))
    return f"{reference} (the project has {namesakes})" if located.namesakes else reference


def _no_model(located: LocatedAgent) -> Finding | None:
    reference = with_pointer(located.model_reference, located)
    if located.model_line:
        problem = "A script chooses the agent's model here, and its path is not known"
        advice = "A model can be checked against the controller's script, given as --agent."
        return info("model-in-code", problem, advice, at=located.model_line)
    problem = "The agent's model is not in the project" if reference else "The agent has no model"
    remedy = "Restore the file, or assign another model." if reference else "Assign one."
    if PureWindowsPath(reference).anchor:
        remedy = "Name the model by a res:// path, which works on every machine."
        remedy += " The project has a file of that name." if located.namesakes else ""
    elif located.namesakes:
        remedy = USE_NAMESAKE
    if located.is_for_sync:
        lack = "its model is missing" if reference else "has no path"
        problem = f"Sync is in ONNX mode, but {lack}"
        consequence = "Sync loads its own model even if each controller has one."
    elif located.is_base and (
        located.location.suffix.lower() == ".prefab" or not located.needs_model
    ):
        return None  # What builds on a base reports the model itself, unless it sets another.
    elif located.needs_model:
        consequence = "It cannot run without it."
    elif not reference:
        return None
    elif located.is_swapped_in:
        consequence = "A script swaps it in."
    elif located.agent.framework == "ml-agents":
        consequence = "Unless a script sets one, Unity falls back to the heuristic."
    else:
        consequence = "The scene may load it." if located.is_use else "The scene does not run it."
    if located.is_use and located.is_spare:
        consequence = f"{_NO_BUILD}."
    found_as = error if located.needs_model and located.is_in_game else warning
    return found_as("model-missing", problem, f"{consequence} {remedy}", reference)
