"""One agent as its project places it: with a model, with a missing one, or with none."""

from pathlib import PureWindowsPath

from inference_events.agents import LocatedAgent
from inference_events.builder import LoadedModel
from inference_events.checks.case import Case
from inference_events.checks.findings import error, info, warning
from inference_events.checks.fit import check_case
from inference_events.records import Finding, Runtime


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
    findings = check_case(
        Case(model, agent, runtime or agent.runtime, located.agent_count), run=run
    )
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
