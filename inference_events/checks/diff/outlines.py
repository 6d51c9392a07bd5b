"""A stored model in the form that checks take. It has inputs, outputs and specs, but no file."""

import struct
from dataclasses import replace
from pathlib import Path

from inference_events.models.builder import LoadedModel
from inference_events.models.formats.graph import Graph, ModelFile, Node, Tensor
from inference_events.models.formats.kinds import Format, format_of
from inference_events.models.frameworks import read_interface
from inference_events.models.frameworks.interface import Interface, size_per_agent
from inference_events.models.frameworks.ml_agents import ACTION_OUTPUTS, bare
from inference_events.records import Action, ActionSpec, Model, ObservationSpec, Port

# The store does not say whether a model has these, so they are not held against it.
_UNSEEN = (
    "is_continuous_control",
    "action_output_shape",
    "continuous_action_output_shape",
    "discrete_action_output_shape",
)


def outline(model: Model, sensors: tuple[ObservationSpec, ...], actions: ActionSpec) -> LoadedModel:
    kind = format_of(model)
    graph = _graph(model, kind, len(sensors))
    states = (port.name for port in graph.inputs if port.name.endswith(("_c", "_h")))
    file = ModelFile(
        path=Path(),
        sha256=model.file_sha256 or "",
        size_bytes=model.file_size_bytes or 0,
        source=model.source or "",
        source_version=model.source_version if _is_number(model.source_version) else None,
        producer=model.producer,
        producer_version=model.producer_version,
        graph=graph,
        memories=dict.fromkeys(states, "") if kind.splits_memory else {},
        format=kind,
        is_outline=True,
    )
    if model.inputs is not None:
        sensors = read_interface(file).observation_specs
    else:
        sensors = tuple(s.model_copy(update={"name": f"obs_{i}"}) for i, s in enumerate(sensors))
    interface = Interface(
        framework=model.framework or "generic",
        observation_specs=sensors,
        action_spec=actions,
        memory_size=model.memory_size,
        fixed_batch_size=model.fixed_batch_size,
        api_version=model.api_version,
    )
    return LoadedModel(file, interface, model)


def actions_by_ports(model: Model) -> ActionSpec:
    """What its inputs and outputs show: for ML-Agents, all but the sizes of single branches."""
    if model.framework != "ml-agents":
        return ActionSpec()
    inputs, outputs = ports_by_name(model.inputs), ports_by_name(model.outputs)
    masks, continuous = inputs.get("action_masks"), outputs.get("continuous_actions")
    size = size_per_agent(continuous) if continuous else None
    return ActionSpec(
        actions=(Action(kind="continuous", size=size),) if continuous else (),
        total_branch_size=size_per_agent(masks) if masks else None,
    )


def ports_by_name(ports: tuple[Port, ...] | None) -> dict[str, Port]:
    return {bare(port.name): port for port in ports or ()}


def _graph(model: Model, kind: Format, sensor_count: int) -> Graph:
    """One node stands for all that the model computes."""
    inputs, outputs = model.inputs or (), model.outputs or ()
    if model.framework == "ml-agents" and model.inputs is None:
        # Unity's event lists no tensors, but Unity ran the model, so it has what Unity needs.
        names = [f"obs_{index}" for index in range(sensor_count)] + ["action_masks"]
        inputs = tuple(Port(name=name) for name in names)
        outputs = tuple(Port(name=name) for name in (*ACTION_OUTPUTS, "version_number"))
    graph = Graph(inputs, outputs, (), {})
    computed = [port.name for port in outputs]
    weights = {}
    if model.framework == "ml-agents":
        computed += [*_UNSEEN, "memory_size"]
        # A model that states no memory may still have an input for one, whose width is stored.
        has_state = kind.splits_memory or graph.output("recurrent_out")
        stated = {
            "version_number": model.api_version,
            "memory_size": model.memory_size if has_state else None,
        }
        weights = {name: _constant(value) for name, value in stated.items() if value}
    return replace(graph, nodes=(Node("", (), tuple(computed), {}),), weights=weights)


def _constant(value: int) -> Tensor:
    return Tensor.of("float64", (1,), struct.pack("<d", value))


def _is_number(text: str | None) -> bool:
    return text is not None and len(text) < 10 and text.isdecimal()
