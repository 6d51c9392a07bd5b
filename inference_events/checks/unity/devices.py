"""Unity saves an agent's device as a number, whose meaning differs between releases."""

from collections.abc import Iterator

from inference_events.checks.case import Case
from inference_events.checks.findings import error, warning
from inference_events.models.runtimes import device_from_number, device_to_number, ml_agents_major
from inference_events.records import Agent, Finding


def check_device(case: Case) -> Iterator[Finding]:
    if case.saved_agent and case.agent:
        yield from device_change(case.saved_agent, case.agent)


def saved_number(agent: Agent) -> int | None:
    major = ml_agents_major(agent.runtime, agent.ml_agents_version)
    return device_to_number(agent.device, major) if major else None


def device_change(before: Agent, after: Agent) -> Iterator[Finding]:
    """What the number that `before` has saved means under the ML-Agents of `after`."""
    number, major = saved_number(before), ml_agents_major(after.runtime, after.ml_agents_version)
    if number is None or major is None:
        return
    old, new = before.device, device_from_number(number, major)
    if old == new or {old, new} == {"gpu", "compute_shader"}:  # That one was only renamed.
        return
    problem = (
        f"The agent's Inference Device is saved as {number}, which is {old} in {_release(before)} "
        f"but {new or 'no device'} in {_release(after)}"
    )
    if {old, new} == {"cpu", "default"}:
        yield warning("device-changed", problem, "Default is Burst, which also runs on the CPU.")
    else:
        advice = "Set Inference Device to Burst in Behavior Parameters, which is the CPU in both."
        yield error("device-changed", problem, advice)


def _release(agent: Agent) -> str:
    return f"ML-Agents {agent.ml_agents_version or f'on {agent.runtime}'}"
