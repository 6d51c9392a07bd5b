"""How a model stores and types its tensors, against what a Unity runtime makes of that."""

from collections.abc import Iterator

from inference_events.checks.case import Case
from inference_events.checks.findings import counted, error, listed, softened
from inference_events.models.formats.graph import Graph, ModelFile
from inference_events.models.frameworks.ml_agents import ACTION_OUTPUTS, bare, has, spelled
from inference_events.models.runtimes import UnityImporter
from inference_events.records import Finding

ONE_FILE = "Export it as one file: in PyTorch, with external_data=False."
_CONSTANTS = ("version_number", "memory_size")
_OLD_CONSTANTS = ("is_continuous_control", "action_output_shape")


def finds_weights(file: ModelFile, importer: UnityImporter) -> bool:
    return importer.reads_external_weights or not file.external_files


def check_weights(case: Case, importer: UnityImporter, name: str) -> Iterator[Finding]:
    file = case.model.file
    if finds_weights(file, importer) and not file.external_in_order and importer.ignores_offsets:
        problem = (
            f"The model's external weights are not packed in the order that it lists them, and "
            f"{name} reads them one after another, so it would load the wrong values"
        )
        yield error("external-weights", problem, ONE_FILE)
    graph = file.graph
    sparse = [key for key, item in graph.weights.items() if item.is_sparse and key in graph.readers]
    if sparse and not importer.reads_sparse_weights:
        problem = f"The model has {counted(len(sparse), 'sparse weight')}, which {name} cannot read"
        advice = "Export it with dense weights: in PyTorch, call to_dense() on them first."
        yield error("weights-unsupported", problem, advice)
    types = {item.dtype for item in graph.weights.values() if item.count and not item.is_sparse}
    if refused := sorted(types.difference(importer.weight_types)):
        problem = f"The model has weights of type {listed(refused)}, which {name} cannot read"
        advice = "Convert them to float32 or int32, and export again."
        yield error("weights-unsupported", problem, advice)


def check_lookups(case: Case, importer: UnityImporter, name: str) -> Iterator[Finding]:
    """The tensors are there, but ML-Agents cannot get at them through this runtime."""
    if not case.follows("ml-agents"):
        return
    graph = case.graph
    names = [port.name for port in (*graph.inputs, *graph.outputs)]
    if not importer.trims_names and (suffixed := [n for n in names if n != bare(n)]):
        problem = (
            f"The model's {listed(suffixed)} end in :0, which {name} does not trim, so ML-Agents "
            "will not find them"
        )
        advice = "Rename them: tf2onnx has --rename-inputs and --rename-outputs."
        yield error("tensor-missing", problem, advice)
    constants = _constants(graph)
    hidden = [key for key in constants if not graph.output(spelled(graph, key))]
    if hidden and importer.needs_constants_as_outputs:
        problem = (
            f"The model does not list {listed(hidden)} among its outputs, and on {name} "
            "ML-Agents looks only there"
        )
        yield error("tensor-missing", problem, "Add them to the export's output_names.")
    if importer.keeps_integers:
        is_float = {key: key not in _OLD_CONSTANTS for key in constants}
        yield from _check_types(graph, is_float, name)
        prefix = case.action_prefix
        is_float = {f"{prefix}continuous_actions": True}
        if case.model.interface.api_version == 3:
            is_float[f"{prefix}discrete_actions"] = False
        # The importer works an output's type out anew, so the declared one is only a sign.
        yield from map(softened, _check_types(graph, is_float, name))


def _check_types(graph: Graph, is_float: dict[str, bool], name: str) -> Iterator[Finding]:
    """ML-Agents casts each tensor to one of the runtime's two types, and throws on the other."""
    types = {key: dtype for key in is_float if (dtype := _dtype(graph, key))}
    for wanted, noun, dtype in ((True, "floats", "float32"), (False, "integers", "int64")):
        keys = (key for key in types if is_float[key] == wanted != ("float" in types[key]))
        if wrong := [f"{key} ({types[key]})" for key in keys]:
            problem = f"On {name}, ML-Agents reads {listed(wrong)} as {noun}, and that cast fails"
            yield error("tensor-type", problem, f"Export them as {dtype}.")


def _constants(graph: Graph) -> list[str]:
    """The constants that ML-Agents reads, as far as the model has them."""
    shapes = [f"{key.removesuffix('s')}_output_shape" for key in ACTION_OUTPUTS if has(graph, key)]
    return [key for key in (*_CONSTANTS, *(shapes or _OLD_CONSTANTS)) if has(graph, key)]


def _dtype(graph: Graph, name: str) -> str | None:
    name = spelled(graph, name)
    tensor = graph.weight(name) or (graph.output(name) if graph.produces(name) else None)
    return tensor.dtype if tensor else None
