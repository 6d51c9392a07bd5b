"""Checks that hold under any engine."""

from collections.abc import Iterator

from inference_events.checks.case import Case
from inference_events.checks.findings import error, finding, listed, warning
from inference_events.checks.godot import tensors as godot_tensors
from inference_events.checks.unity import tensors as unity_tensors
from inference_events.checks.unity.package import names_its_own_tensors
from inference_events.records import Finding

FREE_THE_BATCH = (
    "Export again with a batch of 1, and name the batch axis of every input and output, "
    "recurrent state included, in dynamic_axes."
)


def check_convention(case: Case) -> Iterator[Finding]:
    """Nothing says which engine the agent is in, but the model would work in neither."""
    if case.agent and case.framework == "generic" and not names_its_own_tensors(case):
        yield error(
            "tensor-missing",
            f"The model fits neither framework: for ML-Agents it lacks "
            f"{listed(unity_tensors.missing(case))}, and for Godot RL Agents it lacks "
            f"{listed(godot_tensors.missing(case.graph))}",
            "Export it with the framework's own exporter, or add these tensors.",
        )


def check_batch(case: Case) -> Iterator[Finding]:
    size = case.model.interface.fixed_batch_size or _batch_of_initial_state(case)
    if size and size > 1:
        given = "one agent alone gives a batch of 1"
        problem = f"The model was exported with a fixed batch of {size}, but {given}"
        yield finding("error" if case.agent else "warning", "fixed-batch", problem, FREE_THE_BATCH)
    elif size == 1 and case.ml_agents_major == 3 and (case.agent_count or 1) > 1:
        problem = (
            f"The model has a fixed batch of 1, but ML-Agents runs up to {case.agent_count} "
            "of these agents in one batch"
        )
        yield warning("fixed-batch", problem, FREE_THE_BATCH)


def _batch_of_initial_state(case: Case) -> int | None:
    """Tracing bakes a recurrent layer's first state in, even where the inputs' batch is free."""
    graph = case.graph
    for node in graph.nodes:
        if node.operator in ("LSTM", "GRU", "RNN") and case.model.file.format.is_onnx:
            state = graph.weight(node.inputs[5]) if len(node.inputs) > 5 else None
            if state and len(state.shape) == 3:
                return state.shape[0 if node.attributes.get("layout") else 1]
    return None
