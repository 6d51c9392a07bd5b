"""Every check of one model."""

from collections.abc import Callable, Iterable

from inference_events.checks import coverage, general, weights
from inference_events.checks.case import Case
from inference_events.checks.findings import by_severity
from inference_events.checks.godot import actions as godot_actions
from inference_events.checks.godot import observations as godot_observations
from inference_events.checks.godot import runtime as godot_runtime
from inference_events.checks.godot import tensors as godot_tensors
from inference_events.checks.unity import actions as unity_actions
from inference_events.checks.unity import code as unity_code
from inference_events.checks.unity import observations as unity_observations
from inference_events.checks.unity import package as unity_package
from inference_events.checks.unity import runtime as unity_runtime
from inference_events.checks.unity import tensors as unity_tensors
from inference_events.models.builder import LoadedModel
from inference_events.records import Agent, Finding, Framework, Runtime

# Each check, with the framework that both model and agent must follow for it to apply, if any.
_CHECKS: dict[Callable[[Case], Iterable[Finding]], Framework | None] = {
    general.check_convention: None,
    weights.check_weights: None,
    unity_package.check_package: None,
    unity_package.check_api_version: "ml-agents",
    unity_package.check_device: None,
    unity_tensors.check_tensors: None,
    unity_tensors.check_outputs: "ml-agents",
    unity_tensors.check_deterministic: "ml-agents",
    unity_tensors.check_inputs: "ml-agents",
    unity_tensors.check_memory: "ml-agents",
    unity_observations.check_observations: "ml-agents",
    unity_code.check_count: "ml-agents",
    unity_code.check_reads: "ml-agents",
    unity_actions.check_action_outputs: "ml-agents",
    unity_actions.check_actions: "ml-agents",
    unity_actions.check_previous_action: "ml-agents",
    unity_runtime.check_extension: None,
    unity_runtime.check_runtime: None,
    godot_tensors.check_tensors: None,
    godot_tensors.check_inputs: "godot-rl",
    godot_tensors.check_types: "godot-rl",
    godot_actions.check_actions: None,
    godot_observations.check_observations: "godot-rl",
    godot_runtime.check_runtime: None,
    general.check_batch: None,
    coverage.check_coverage: None,
}


def check_model(
    model: LoadedModel,
    agent: Agent | None = None,
    *,
    runtime: Runtime | None = None,
    run: bool = False,
) -> list[Finding]:
    """Every finding, errors first. `runtime` wins over the agent's, and `run` steps the model."""
    return check_case(Case.of(model, agent, runtime), run=run)


def check_case(case: Case, *, run: bool = False) -> list[Finding]:
    checks = (check for check, needed in _CHECKS.items() if not needed or case.follows(needed))
    findings = [item for check in checks for item in check(case)]
    if run:
        from inference_events.checks.run import check_run  # Needs the optional extra.

        findings += check_run(case)
    return list(by_severity(findings))
