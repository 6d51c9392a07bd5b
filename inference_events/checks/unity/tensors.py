"""The tensors that ML-Agents looks up by name, after its `SentisModelParamLoader.cs`."""

import re
from collections.abc import Iterator

from inference_events.checks.case import Case
from inference_events.checks.findings import error, finding, info, listed, warning
from inference_events.checks.unity.package import names_its_own_tensors
from inference_events.models.formats.graph import Graph
from inference_events.models.frameworks.generic import state_inputs
from inference_events.models.frameworks.ml_agents import (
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
_STATE_NAME = re.compile(r"(?i)state_in|hidden|memory|recurrent")
_EXPORT_AGAIN = "Export it with mlagents-learn, or add these tensors under exactly these names."


def check_tensors(case: Case) -> Iterator[Finding]:
    if case.framework != "ml-agents" or names_its_own_tensors(case):
        return
    graph = case.graph
    if names := missing(case):
        problem = f"The model lacks {listed(names)}, which ML-Agents looks up by name"
        advice = _EXPORT_AGAIN
        if case.model.interface.framework != "ml-agents":
            problem += (
                f", so ML-Agents cannot drive it; it has the inputs "
                f"{listed(port.name for port in graph.inputs)} "
                f"and the outputs {listed(port.name for port in graph.outputs)}"
            )
            advice += " Otherwise, a script of your own must feed it and read its outputs."
        # A model that lies in a project and that no agent names may have such a script.
        is_spare = not case.agent and case.project_version and not case.follows("ml-agents")
        yield finding("warning" if is_spare else "error", "tensor-missing", problem, advice)
    if dangling := [port.name for port in graph.outputs if not graph.produces(port.name)]:
        problem = f"Nothing in the model produces its declared {listed(dangling)}"
        advice = "Sentis drops such outputs and ONNX Runtime refuses the file. Export it again."
        yield warning("tensor-dangling", problem, advice)


def check_outputs(case: Case) -> Iterator[Finding]:
    """ML-Agents can fetch only what the model declares, whatever else it computes."""
    graph, kind = case.graph, case.model.file.format
    if not kind.declares_outputs:
        return
    prefix = case.action_prefix
    names = [prefix + name for name in ACTION_OUTPUTS if has(graph, prefix + name)]
    if has(graph, "action") and not any(_is_output(graph, name) for name in names):
        names = ["action"] if not names or _is_output(graph, "action") else names
    if constant(graph, "memory_size") and not kind.splits_memory and has(graph, "recurrent_out"):
        names.append("recurrent_out")
    if hidden := [name for name in names if not _is_output(graph, name)]:
        problem = f"The model computes {listed(hidden)}, but does not list that among its outputs"
        yield error("tensor-missing", problem, "Export it again with that in output_names.")


def check_deterministic(case: Case) -> Iterator[Finding]:
    if case.agent and case.agent.deterministic:
        twins = [f"deterministic_{name}" for name in ACTION_OUTPUTS if has(case.graph, name)]
        advice = "Turn it off, or export the model with the trainer of ML-Agents 2.2 or later."
        if absent := [name for name in twins if not has(case.graph, name)]:
            problem = f"Deterministic Inference is on, but the model lacks {listed(absent)}"
            yield error("tensor-missing", problem, advice)
        elif not twins and has(case.graph, "action"):
            problem = "Deterministic Inference is on, but the model is too old to heed it"
            yield warning("tensor-missing", problem, advice)


def check_inputs(case: Case) -> Iterator[Finding]:
    if names_its_own_tensors(case):
        return
    expected = _OTHER_INPUTS | set(case.model.file.memories)
    others = [
        port.name
        for port in case.graph.inputs
        if bare(port.name) not in expected and not OBSERVATION_NAME.fullmatch(bare(port.name))
    ]
    if others:
        problem = f"The model takes {listed(map(bare, others))}, which ML-Agents cannot feed"
        states = {port.name for port in state_inputs(case.model.file)}
        remedies = dict.fromkeys(_remedy(case, name, name in states) for name in others)
        yield error("input-unexpected", problem, " ".join(remedies))


def _remedy(case: Case, name: str, is_state: bool) -> str:
    if is_state or _STATE_NAME.search(name):
        return (
            "ML-Agents carries one state, from recurrent_out to recurrent_in. Remove any other "
            "from the export, such as a critic's, or join it to that one."
        )
    if name not in case.graph.readers and not case.model.file.is_outline:
        return "Remove the inputs that the model never reads from the export."
    return "Name each sensor's input obs_0, obs_1 and so on."


def check_memory(case: Case) -> Iterator[Finding]:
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
    if _is_old_style(case):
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
    is_unity = case.model.interface.framework == "ml-agents"
    return is_unity and has(case.graph, "action") and not is_new


def _action_kinds(case: Case) -> list[str]:
    """The kinds that the model outputs, or if it has none, those that the agent needs."""
    kinds = ("continuous", "discrete")
    if found := [kind for kind in kinds if has(case.graph, f"{kind}_actions")]:
        return found
    if _is_old_style(case):
        return ["discrete"] if constant(case.graph, "is_continuous_control") == 0 else []
    spec = case.agent and case.agent.action_spec
    return [kind for kind in kinds if spec and any(item.kind == kind for item in spec.actions)]


def _memory_tensors(case: Case) -> list[str]:
    if not constant(case.graph, "memory_size"):
        return []
    if not case.model.file.format.splits_memory:
        return ["recurrent_in", "recurrent_out"]
    names = [port.name for port in case.graph.inputs]
    absent = (end for end in ("_c", "_h") if not any(name.endswith(end) for name in names))
    return [f"a memory input ending in {end}" for end in absent]


def _is_output(graph: Graph, name: str) -> bool:
    return graph.output(spelled(graph, name)) is not None


def _is_declared(graph: Graph, name: str) -> bool:
    """A dangling constant has a finding of its own."""
    return has(graph, name) or graph.output(name) is not None
