"""What hangs on the version of the ML-Agents package. Where that is not known, none is assumed."""

from collections.abc import Iterator

from inference_events.checks.case import Case
from inference_events.checks.findings import error, finding, warning
from inference_events.models.frameworks.ml_agents import constant, has
from inference_events.models.runtimes import (
    is_empty_shell,
    is_listed_release,
    ml_agents_major,
    runtime_of,
    version_key,
)
from inference_events.records import Finding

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
