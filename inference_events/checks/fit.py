"""Every check of one model, alone or as a project places it."""

from collections.abc import Callable, Iterable
from pathlib import PureWindowsPath

from inference_events.agents import LocatedAgent
from inference_events.builder import LoadedModel
from inference_events.checks import general
from inference_events.checks.case import Case
from inference_events.checks.findings import error, info, warning
from inference_events.checks.godot import actions as godot_actions
from inference_events.checks.godot import runtime as godot_runtime
from inference_events.checks.godot import tensors as godot_tensors
from inference_events.checks.unity import actions as unity_actions
from inference_events.checks.unity import observations as unity_observations
from inference_events.checks.unity import runtime as unity_runtime
from inference_events.checks.unity import tensors as unity_tensors
from inference_events.records import Agent, Finding, Runtime

_CHECKS: list[Callable[[Case], Iterable[Finding]]] = [
    general.check_convention,
    unity_tensors.check_api_version,
    unity_tensors.check_tensors,
    unity_tensors.check_deterministic,
    unity_tensors.check_inputs,
    unity_tensors.check_memory,
    unity_observations.check_observations,
    unity_actions.check_action_outputs,
    unity_actions.check_actions,
    unity_actions.check_previous_action,
    unity_runtime.check_extension,
    unity_runtime.check_runtime,
    godot_tensors.check_tensors,
    godot_tensors.check_inputs,
    godot_actions.check_actions,
    godot_tensors.check_observations,
    godot_runtime.check_runtime,
    general.check_batch,
    general.check_coverage,
]
_SEVERITIES = ("error", "warning", "info")


def check_model(
    model: LoadedModel,
    agent: Agent | None = None,
    *,
    runtime: Runtime | None = None,
    run: bool = False,
) -> list[Finding]:
    """Every finding, errors first. `runtime` wins over the agent's, and `run` steps the model."""
    return _check(Case(model, agent, runtime or (agent.runtime if agent else None)), run)


def check_agent(
    located: LocatedAgent,
    model: LoadedModel | None,
    *,
    runtime: Runtime | None = None,
    run: bool = False,
) -> list[Finding]:
    """The findings of one agent of a project. `model` is None if it is missing or unreadable.

    No message holds a behavior name or a path; `Finding.with_names` adds those for display.
    """
    if model is None:
        return [_no_model(located)]
    agent = located.agent
    findings = _check(Case(model, agent, runtime or agent.runtime, located.agent_count), run)
    if located.is_use or all(item.severity != "error" for item in findings):
        return findings
    # A scene that trains a changed agent often still names the last model, and that is no fault.
    problem = "The scene names this model but does not run it, so its errors count as warnings"
    return [
        *(
            f.model_copy(update={"severity": "warning"}) if f.severity == "error" else f
            for f in findings
        ),
        info("model-unused", problem, "Replace the model before switching to ONNX inference."),
    ]


def _check(case: Case, run: bool) -> list[Finding]:
    findings = [item for check in _CHECKS for item in check(case)]
    if run:
        from inference_events.checks.run import check_run  # Needs the optional extra.

        findings += check_run(case)
    return sorted(findings, key=lambda item: _SEVERITIES.index(item.severity))


def _no_model(located: LocatedAgent) -> Finding:
    reference = located.model_reference
    if located.model_path:
        advice = "Run `check` on the file to see why."
        return warning("model-unreadable", "The model's file cannot be read", advice, reference)
    problem = "The agent's model is not in the project" if reference else "The agent has no model"
    remedy = "Restore the file, or assign another model." if reference else "Assign one."
    if PureWindowsPath(reference).anchor:
        remedy = "Name the model by a res:// path, which works on every machine."
    if located.needs_model:
        return error("model-missing", problem, f"It cannot run without it. {remedy}", reference)
    if located.is_base:
        advice = "This is harmless where the scenes and prefabs built on this one set their own."
    elif located.agent.framework == "ml-agents":
        advice = f"Unless a script sets one, Unity falls back to the heuristic. {remedy}"
    else:
        advice = f"The scene is not saved in ONNX mode, so it still starts. {remedy}"
    return warning("model-missing", problem, advice, reference)
