"""Every check of one model."""

from collections.abc import Callable, Iterable

from inference_events.checks import coverage, general, weights
from inference_events.checks.case import Case
from inference_events.checks.godot import actions as godot_actions
from inference_events.checks.godot import observations as godot_observations
from inference_events.checks.godot import runtime as godot_runtime
from inference_events.checks.godot import tensors as godot_tensors
from inference_events.checks.unity import actions as unity_actions
from inference_events.checks.unity import devices as unity_devices
from inference_events.checks.unity import observations as unity_observations
from inference_events.checks.unity import package as unity_package
from inference_events.checks.unity import runtime as unity_runtime
from inference_events.checks.unity import tensors as unity_tensors
from inference_events.models.builder import LoadedModel
from inference_events.records import Agent, Finding, Runtime

_CHECKS: list[Callable[[Case], Iterable[Finding]]] = [
    general.check_convention,
    weights.check_weights,
    unity_package.check_package,
    unity_package.check_api_version,
    unity_devices.check_device,
    unity_tensors.check_tensors,
    unity_tensors.check_outputs,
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
    godot_tensors.check_types,
    godot_actions.check_actions,
    godot_observations.check_observations,
    godot_runtime.check_runtime,
    general.check_batch,
    coverage.check_coverage,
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
    return check_case(Case.of(model, agent, runtime), run=run)


def check_case(case: Case, *, run: bool = False) -> list[Finding]:
    findings = [item for check in _CHECKS for item in check(case)]
    if run:
        from inference_events.checks.run import check_run  # Needs the optional extra.

        findings += check_run(case)
    return sorted(findings, key=lambda item: _SEVERITIES.index(item.severity))
