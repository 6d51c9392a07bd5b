"""What was compared, so that a pass is not taken for more than it is."""

from collections.abc import Iterator

from inference_events.checks.case import Case
from inference_events.checks.findings import info, listed, warning
from inference_events.records import Finding
from inference_events.runtimes import RUNTIME_NAMES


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
    if case.runtime is None and case.framework != "godot-rl":
        problem = "No runtime is known, so operators were not checked"
        yield info("not-compared", problem, "Pass --runtime, such as sentis-2.1.0.")
    elif case.runtime and case.runtime.name not in RUNTIME_NAMES:
        problem = f"Nothing is known of the runtime {case.runtime}, so operators were not checked"
        yield warning("runtime-unlisted", problem, f"The known ones are {listed(RUNTIME_NAMES)}.")
