"""Unity ML-Agents models of API 2 and 3, after `TensorNames.cs` of ML-Agents 1.0 to 3.0."""

import re
from itertools import pairwise

from inference_events.models.formats.graph import Graph, ModelFile, Node
from inference_events.models.frameworks.interface import (
    Interface,
    fixed_batch_size,
    natural_order,
    observation,
    size_per_agent,
)
from inference_events.records import ActionSpec, Port

OBSERVATION_NAME = re.compile(r"vector_observation|visual_observation_\d+|obs_\d+")
ACTION_OUTPUTS = ("continuous_actions", "discrete_actions")
_CONSTANTS = (
    "version_number",
    "is_continuous_control",
    "continuous_action_output_shape",
    "discrete_action_output_shape",
)


def spelled(graph: Graph, name: str) -> str:
    """A tensor's name in this graph: files from tf2onnx end every name in `:0`."""
    return f"{name}:0" if graph.produces(f"{name}:0") else name


def bare(name: str) -> str:
    return name.removesuffix(":0")


def has(graph: Graph, name: str) -> bool:
    return graph.produces(spelled(graph, name))


def constant(graph: Graph, name: str) -> int | None:
    """A constant's value, or the sum of its values. None if it is absent or no count."""
    values = graph.integers(spelled(graph, name))
    return sum(values) if values and min(values) >= 0 else None


def matches(file: ModelFile) -> bool:
    graph = file.graph
    return any(has(graph, name) for name in _CONSTANTS) or (
        has_observations(graph) and any(has(graph, name) for name in ACTION_OUTPUTS)
    )


def has_observations(graph: Graph) -> bool:
    return any(OBSERVATION_NAME.fullmatch(bare(port.name)) for port in graph.inputs)


def read(file: ModelFile) -> Interface:
    graph = file.graph
    api_version = constant(graph, "version_number")
    ports = [port for port in graph.inputs if OBSERVATION_NAME.fullmatch(bare(port.name))]
    ports.sort(key=lambda port: natural_order(port.name))
    recurrent = graph.input(spelled(graph, "recurrent_in"))
    memory_size = constant(graph, "memory_size") or (size_per_agent(recurrent) if recurrent else 0)
    return Interface(
        framework="ml-agents",
        observation_specs=tuple(
            observation(
                port.model_copy(update={"name": bare(port.name)}), channels_last=file.channels_last
            )
            for port in ports
        ),
        action_spec=_action_spec(graph, api_version),
        memory_size=memory_size,
        fixed_batch_size=fixed_batch_size(_batched_inputs(file, ports)),
        api_version=api_version,
    )


def _batched_inputs(file: ModelFile, observations: list[Port]) -> list[Port]:
    if not file.format.fixes_batch:
        return []
    others = (port for port in file.graph.inputs if port.name in ("recurrent_in", "action_masks"))
    return [*observations, *others]


def _action_spec(graph: Graph, api_version: int | None) -> ActionSpec:
    # Files keep the old `action` trio beside the new outputs, where it can be wrong.
    if any(has(graph, name) for name in ACTION_OUTPUTS):
        continuous: int | None = 0
        if has(graph, "continuous_actions"):
            continuous = constant(graph, "continuous_action_output_shape")
        if not has(graph, "discrete_actions"):
            return ActionSpec.of_sizes(continuous)
        stated = graph.integers(spelled(graph, "discrete_action_output_shape"))
        if api_version != 2 and stated and min(stated) > 0:
            return ActionSpec.of_sizes(continuous, stated)
        return from_total(graph, continuous, constant(graph, "discrete_action_output_shape"))
    size = constant(graph, "action_output_shape")
    match constant(graph, "is_continuous_control"):
        case None:
            return ActionSpec()
        case 0:
            return from_total(graph, 0, size)
    return ActionSpec.of_sizes(size)


def from_total(graph: Graph, continuous: int | None, total: int | None) -> ActionSpec:
    """API 2 states only the sum of the branches, but each branch slices the mask for itself."""
    masks = graph.input(spelled(graph, "action_masks"))
    if total is None and masks:
        total = size_per_agent(masks)
    if total == 0:
        return ActionSpec.of_sizes(continuous)
    if masks and total:
        readers = (node for node in graph.nodes if node.inputs[:1] == (masks.name,))
        cuts = {cut for node in readers if (cut := _sliced_columns(graph, node, total))}
        edges = sorted({edge for cut in cuts for edge in cut})
        if cuts and set(pairwise(edges)) == cuts and (edges[0], edges[-1]) == (0, total):
            return ActionSpec.of_sizes(continuous, [end - start for start, end in pairwise(edges)])
    unknown = {"num_discrete_actions": None, "branch_sizes": None, "total_branch_size": total}
    return ActionSpec.model_validate(ActionSpec.of_sizes(continuous).model_dump() | unknown)


def _sliced_columns(graph: Graph, node: Node, width: int) -> tuple[int, int] | None:
    if node.operator not in ("Slice", "StridedSlice"):
        return None
    bounds = [node.attributes.get("starts"), node.attributes.get("ends")]
    if len(node.inputs) >= 3:  # From opset 10, and in TensorFlow, the bounds are inputs.
        bounds = [graph.integers(name) for name in node.inputs[1:3]]
    match bounds:
        case [(*_, int(start)), (*_, int(end))]:
            return start, min(end, width)
    return None
