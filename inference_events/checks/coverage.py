"""What was compared, so that a pass is not taken for more than it is."""

from collections.abc import Iterator, Sequence
from typing import Literal

from inference_events.checks.case import Case
from inference_events.checks.findings import info, listed, warning
from inference_events.checks.sensors import length
from inference_events.models.runtimes import RUNTIME_NAMES
from inference_events.records import Finding

Part = Literal["observations", "actions", "runtime"]


def compared(case: Case, findings: Sequence[Finding]) -> tuple[Part, ...]:
    """The parts of which both sides were known, whether or not they agree."""
    agent, codes = case.agent, {item.code for item in findings}
    parts: list[Part] = []
    if agent and _has_one_framework(case):
        is_stated = agent.observation_specs is not None and _states_inputs(case)
        if is_stated and not codes & {"observation-unknown", "observation-inputs"}:
            parts.append("observations")
        if agent.action_spec and _states_actions(case) and "action-unknown" not in codes:
            parts.append("actions")
    if case.runtime.name in RUNTIME_NAMES if case.runtime else case.framework == "godot-rl":
        parts.append("runtime")
    return tuple(parts)


def is_complete(parts: Sequence[Part]) -> bool:
    return "observations" in parts and "actions" in parts


def _has_one_framework(case: Case) -> bool:
    return case.framework != "generic" and case.follows(case.framework)


def _states_inputs(case: Case) -> bool:
    """An agent of ML-Agents may observe nothing at all."""
    sizes = list(map(length, case.model.interface.observation_specs))
    return None not in sizes if sizes else case.framework == "ml-agents"


def _states_actions(case: Case) -> bool:
    if case.framework == "godot-rl":
        return case.graph.output("output") is not None
    spec = case.model.interface.action_spec
    return None not in (spec.num_continuous_actions, spec.total_branch_size)


def check_coverage(case: Case) -> Iterator[Finding]:
    """Say what was left out, so that a pass is not taken for more than it is."""
    agent = case.agent
    if agent is None:
        problem = "No agent is known, so observations and actions were not compared"
        yield info("not-compared", problem, "Pass its prefab, script or spec file as --agent.")
    elif agent.framework != "godot-rl":
        parts = {"observations": agent.observation_specs, "actions": agent.action_spec}
        if unsaid := [name for name, value in parts.items() if value is None]:
            problem = f"The agent does not state its {listed(unsaid)}"
            yield info("not-compared", problem, "Add them to the spec to have them compared.")
    if agent and _has_one_framework(case):
        stated = {"inputs": _states_inputs(case), "actions": _states_actions(case)}
        stated["actions"] |= case.framework == "godot-rl"  # Its lack has a finding of its own.
        if unsaid := [name for name, is_stated in stated.items() if not is_stated]:
            problem = f"The model does not state the sizes of its {listed(unsaid)}"
            yield info("not-compared", problem, "Export it with only the batch axis free.")
    if case.runtime is None and case.framework != "godot-rl":
        problem = "No runtime is known, so operators were not checked"
        yield info("not-compared", problem, "Pass --runtime, such as sentis-2.1.0.")
    elif case.runtime and case.runtime.name not in RUNTIME_NAMES:
        problem = f"Nothing is known of the runtime {case.runtime}, so operators were not checked"
        yield warning("runtime-unlisted", problem, f"The known ones are {listed(RUNTIME_NAMES)}.")
