"""What hangs on the version of the ML-Agents package. Where that is not known, none is assumed."""

from collections.abc import Iterator

from inference_events.checks.case import Case
from inference_events.checks.findings import error, finding, warning
from inference_events.models.frameworks.ml_agents import constant, has
from inference_events.models.runtimes import (
    device_from_number,
    device_to_number,
    is_empty_shell,
    is_listed_release,
    ml_agents_major,
    runtime_of,
    version_key,
)
from inference_events.records import Agent, Finding

_TRAIN_AGAIN = "Train it with the mlagents release that matches the project's package."


def check_api_version(case: Case) -> Iterator[Finding]:
    api, major = case.model.interface.api_version, _major(case)
    if api is None:
        return
    if api > 3:
        problem = f"The model has API version {api}, but no ML-Agents reads more than version 3"
        yield error("api-version", problem, _TRAIN_AGAIN)
    elif api < 2 and major != 0:
        problem = f"The model has API version {api}, which ML-Agents 1.0 and later refuse"
        yield finding("error" if major else "warning", "api-version", problem, _TRAIN_AGAIN)
    elif api == 3 and major in (0, 1):
        version = case.ml_agents_version or f"1.x, as {case.runtime} implies"
        yield error(
            "api-version",
            f"The model has API version 3, but the project is on ML-Agents {version}, "
            "which reads only version 2",
            "Upgrade the package com.unity.ml-agents to 2.0 or later, "
            "or train with the mlagents release that matches it.",
        )
    elif api == 2 and major not in (0, 1) and (size := constant(case.graph, "memory_size")):
        yield finding(
            "error" if major else "warning",
            "api-version",
            f"The model has API version 2 and a memory of {size}, "
            "which ML-Agents 2.0 and later refuse",
            "Train it again with a newer mlagents release, or run it on ML-Agents 1.x.",
        )


def check_package(case: Case) -> Iterator[Finding]:
    """Whether ML-Agents compiles against the runtime, without which no model runs."""
    version, runtime = case.ml_agents_version, case.runtime
    asked = runtime_of(version or "")
    if not (version and runtime and runtime.version and asked and asked.name == runtime.name):
        return
    if is_empty_shell(runtime):
        yield error(
            "runtime-unsupported",
            f"ML-Agents {version} does not compile against {runtime}: from 2.2 on, Sentis is "
            "the package com.unity.ai.inference, with another namespace",
            "Upgrade com.unity.ml-agents to 4.0 or later, or pin com.unity.sentis to "
            f"{asked.version} in Packages/manifest.json.",
        )
    elif (
        is_listed_release(version)
        and version_key(runtime.version)[0] < version_key(asked.version)[0]
    ):
        problem = f"ML-Agents {version} asks for {asked}, and may not compile against {runtime}"
        yield warning("runtime-unsupported", problem, f"Move to {asked}.")


def names_its_own_tensors(case: Case) -> bool:
    """Up to ML-Agents 0.5, the Inspector was told a graph's names, and no constant was read."""
    is_early = case.model.file.format.may_predate_constants and not _major(case)
    return is_early and not has(case.graph, "version_number")


def _major(case: Case) -> int | None:
    """0 stands for the releases before 1.0."""
    version, runtime = case.ml_agents_version, case.runtime
    if version and version.startswith("0."):
        return 0
    if not version and runtime and runtime.name == "barracuda" and not runtime.version:
        return None  # Every release up to 2.3 ran on Barracuda.
    return ml_agents_major(runtime, version)


def check_device(case: Case) -> Iterator[Finding]:
    if case.saved_agent and case.agent:
        yield from device_change(case.saved_agent, case.agent)


def saved_number(agent: Agent) -> int | None:
    """Unity saves an agent's device as a number, whose meaning differs between releases."""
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
