"""The tensors that the plugin feeds and reads by name, after its `ONNXInference.cs`."""

from collections.abc import Iterator

from inference_events.checks.case import Case
from inference_events.checks.findings import error, info, listed, sizes
from inference_events.models.formats.graph import Graph
from inference_events.models.frameworks.godot_rl import observation_ports
from inference_events.records import Finding

_OUTPUTS = ("output", "state_outs")
_FLATTEN = "Export it with a flat input, and reshape inside the model."
_TO_FLOAT = (
    "Export it with float32 inputs and outputs: call float() on the model and its example "
    "inputs, or cast inside the model."
)


def check_tensors(case: Case) -> Iterator[Finding]:
    graph, file = case.graph, case.model.file
    if case.framework != "godot-rl" or not (names := missing(graph)):
        return
    if case.agent and (at := case.agent.plugin_line):
        problem = (
            f"The model lacks {listed(names)}, but this copy of the plugin was edited to use "
            "other names, so the actions were not compared"
        )
        yield info("action-unknown", problem, "Make sure that the names agree.", at=at)
        return
    advice = "Export it with the exporter of godot-rl, or add these tensors."
    if graph.input("state_outs"):
        advice = (
            "The exporter merged state_ins into state_outs. "
            "Export again with dynamo=False, or with an older PyTorch."
        )
    producer = " ".join(filter(None, (file.producer, file.producer_version))) or "an unnamed tool"
    yield error(
        "tensor-missing",
        f"The model lacks {listed(names)}, which the Godot plugin looks up by name; it was made "
        f"by {producer}, with the inputs {listed(port.name for port in graph.inputs)} "
        f"and the outputs {listed(port.name for port in graph.outputs)}",
        advice,
    )


def check_inputs(case: Case) -> Iterator[Finding]:
    ports = observation_ports(case.graph)
    for port in ports:
        is_flat, is_float = not port.shape or len(port.shape) == 2, port.dtype in (None, "float32")
        if not (is_flat and is_float):
            remedies = [] if is_flat else [_FLATTEN]
            remedies += [] if is_float else [_TO_FLOAT]
            yield error(
                "observation-shape",
                f"The model's {port.name} takes {port.dtype} {sizes(port.shape)}, but the plugin "
                "sends every observation as float32 [1, length]",
                " ".join(remedies),
            )
    others = [port.name for port in ports if port.name != "obs"]
    if others and case.agent and case.agent.has_old_addon:
        problem = f"The model takes {listed(others)}, but this copy of the addon feeds only obs"
        yield error("input-unexpected", problem, "Update the godot_rl_agents addon.")
    state = case.graph.input("state_ins")
    if state and state.shape and len(state.shape) != 1:
        problem = f"The model's state_ins takes {sizes(state.shape)}, but the plugin sends [1]"
        yield error("memory-size", problem, "The plugin keeps no memory. Train without it.")


def check_types(case: Case) -> Iterator[Finding]:
    ports = [case.graph.input("state_ins"), *map(case.graph.output, _OUTPUTS)]
    if wrong := [f"{p.name} is {p.dtype}" for p in ports if p and p.dtype not in (None, "float32")]:
        problem = f"The model's {listed(wrong)}, but the plugin sends and reads only float32"
        yield error("tensor-type", problem, _TO_FLOAT)


def missing(graph: Graph) -> list[str]:
    absent = [] if observation_ports(graph) else ["obs"]
    absent += [] if graph.input("state_ins") else ["state_ins"]
    return absent + [name for name in _OUTPUTS if not (graph.output(name) and graph.produces(name))]
