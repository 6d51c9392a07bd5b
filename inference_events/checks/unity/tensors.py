"""The tensors that ML-Agents looks up by name, after its `SentisModelParamLoader.cs`."""

from collections.abc import Iterator

from inference_events.checks.case import Case
from inference_events.checks.findings import error, info, listed, warning
from inference_events.formats.graph import Graph
from inference_events.frameworks.ml_agents import (
    ACTION_OUTPUTS,
    OBSERVATION_NAME,
    bare,
    constant,
    has,
    spelled,
)
from inference_events.records import Finding

_OTHER_INPUTS = {"action_masks", "batch_size", "epsilon", "prev_action", "recurrent_in"}
_OTHER_INPUTS |= {"sequence_length"}
_EXPORT_AGAIN = "Export it with mlagents-learn, or add these tensors under exactly these names."


def check_tensors(case: Case) -> Iterator[Finding]:
    if case.framework != "ml-agents":
        return
    graph = case.graph
    if names := missing(case):
        problem = f"The model lacks {listed(names)}, which ML-Agents looks up by name"
        if case.model.interface.framework != "ml-agents":
            problem += (
                f"; it has the inputs {listed(port.name for port in graph.inputs)} "
                f"and the outputs {listed(port.name for port in graph.outputs)}"
            )
        yield error("tensor-missing", problem, _EXPORT_AGAIN)
    if dangling := [port.name for port in graph.outputs if not graph.produces(port.name)]:
        problem = f"Nothing in the model produces its declared {listed(dangling)}"
        advice = "Sentis drops such outputs and ONNX Runtime refuses the file. Export it again."
        yield warning("tensor-dangling", problem, advice)


def check_deterministic(case: Case) -> Iterator[Finding]:
    if case.follows("ml-agents") and case.agent and case.agent.deterministic:
        twins = [f"deterministic_{name}" for name in ACTION_OUTPUTS if has(case.graph, name)]
        if absent := [name for name in twins if not has(case.graph, name)]:
            problem = f"Deterministic Inference is on, but the model lacks {listed(absent)}"
            advice = "Turn it off, or export the model with the trainer of ML-Agents 2.2 or later."
            yield error("tensor-missing", problem, advice)


def check_inputs(case: Case) -> Iterator[Finding]:
    if not case.follows("ml-agents"):
        return
    expected = _OTHER_INPUTS | set(case.model.file.memories)
    names = (bare(port.name) for port in case.graph.inputs)
    if others := [n for n in names if n not in expected and not OBSERVATION_NAME.fullmatch(n)]:
        problem = f"The model takes {listed(others)}, which ML-Agents cannot feed"
        yield error("input-unexpected", problem, "Name each sensor's input obs_0, obs_1 and so on.")


def check_api_version(case: Case) -> Iterator[Finding]:
    api = case.model.interface.api_version
    if not case.follows("ml-agents") or api is None:
        return
    if api not in (2, 3):
        problem = f"The model has API version {api}, but ML-Agents reads versions 2 and 3"
        advice = "Train it with the mlagents release that matches the project's package."
        yield error("api-version", problem, advice)
    elif api == 3 and case.ml_agents_major == 1:
        version = (case.agent and case.agent.ml_agents_version) or f"1.x, as {case.runtime} implies"
        yield error(
            "api-version",
            f"The model has API version 3, but the project is on ML-Agents {version}, "
            "which reads only version 2",
            "Upgrade the package com.unity.ml-agents to 2.0 or later, "
            "or train with the mlagents release that matches it.",
        )
    elif api == 2 and case.ml_agents_major != 1 and (size := constant(case.graph, "memory_size")):
        yield error(
            "api-version",
            f"The model has API version 2 and a memory of {size}, "
            "which ML-Agents 2.0 and later refuse",
            "Train it again with a newer mlagents release, or run it on ML-Agents 1.x.",
        )


def check_memory(case: Case) -> Iterator[Finding]:
    if not case.follows("ml-agents"):
        return
    stated = case.graph.integers(spelled(case.graph, "memory_size"))
    state = case.graph.input(spelled(case.graph, "recurrent_in"))
    width = state.shape[-1] if state and state.shape else None
    advice = "Export the model again."
    if stated and stated[0] < 0:
        yield error("memory-size", f"The model's memory_size is {stated[0]}", advice)
    elif stated and width and stated[0] != width:
        problem = f"The model's memory_size is {stated[0]}, but recurrent_in takes {width} values"
        # One of Unity's own test models states 0, and Unity accepts it.
        yield (error if stated[0] else info)("memory-size", problem, advice)


def missing(case: Case) -> list[str]:
    """Every absent tensor. Unity stops at the first."""
    graph = case.graph
    constants = ["version_number", "memory_size"]
    tensors = _memory_tensors(case)
    kinds = _action_kinds(case)
    if has(graph, "action") and _is_old_style(case):
        constants += ["is_continuous_control", "action_output_shape"]
    else:
        tensors += [f"{kind}_actions" for kind in kinds]
        constants += [f"{kind}_action_output_shape" for kind in kinds]
    if "discrete" in kinds:
        tensors.append("action_masks")
    if case.model.interface.framework != "ml-agents":
        sensors = case.agent and case.agent.observation_specs
        tensors[:0] = [f"obs_{index}" for index in range(len(sensors or ()) or 1)]
    absent = [name for name in constants if not _is_declared(graph, name)]
    absent += [name for name in tensors if not has(graph, name)]
    return absent if kinds or has(graph, "action") else [*absent, " or ".join(ACTION_OUTPUTS)]


def _is_old_style(case: Case) -> bool:
    is_new = any(has(case.graph, name) for name in ACTION_OUTPUTS)
    return case.model.interface.framework == "ml-agents" and not is_new


def _action_kinds(case: Case) -> list[str]:
    """The kinds that the model outputs, or if it has none, those that the agent needs."""
    kinds = ("continuous", "discrete")
    if found := [kind for kind in kinds if has(case.graph, f"{kind}_actions")]:
        return found
    if has(case.graph, "action") and _is_old_style(case):
        return ["discrete"] if constant(case.graph, "is_continuous_control") == 0 else []
    spec = case.agent and case.agent.action_spec
    return [kind for kind in kinds if spec and any(item.kind == kind for item in spec.actions)]


def _memory_tensors(case: Case) -> list[str]:
    if not constant(case.graph, "memory_size"):
        return []
    if case.model.file.format_name == "onnx":
        return ["recurrent_in", "recurrent_out"]
    names = [port.name for port in case.graph.inputs]
    absent = (end for end in ("_c", "_h") if not any(name.endswith(end) for name in names))
    return [f"a memory input ending in {end}" for end in absent]


def _is_declared(graph: Graph, name: str) -> bool:
    """A dangling constant has a finding of its own."""
    return has(graph, name) or graph.output(name) is not None
