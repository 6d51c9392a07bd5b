"""Whether a model draws its actions, so that one observation gives other actions each time."""

from inference_events.checks.case import Case
from inference_events.checks.run.decisions import action_outputs
from inference_events.checks.run.feeds import Tensors
from inference_events.models.formats.graph import Graph
from inference_events.models.formats.onnx_sampling import is_random


def sampling_advice(case: Case, outputs: Tensors) -> str | None:
    """How to turn sampling off, or None if the outputs that the engine reads have none."""
    names = action_outputs(case, outputs)
    if not _draws(case.graph, names or list(outputs)[:1]):
        return None
    if case.model.interface.framework != "ml-agents":
        return "To turn that off, export the policy's mean or likeliest action."
    setting = "tick Deterministic Inference in Behavior Parameters"
    if all(f"deterministic_{name}" in outputs for name in names):
        return f"To turn that off, {setting}."
    return f"To turn that off, export it with the trainer of ML-Agents 2.2 or later, and {setting}."


def _draws(graph: Graph, outputs: list[str]) -> bool:
    pending, seen = list(outputs), set(outputs)
    while pending:
        if node := graph.producers.get(pending.pop()):
            inner = (
                _draws(item, [port.name for port in item.outputs]) for item in node.subgraphs()
            )
            if is_random(node.operator) or any(inner):
                return True
            pending += set(node.inputs) - seen
            seen.update(node.inputs)
    return False
