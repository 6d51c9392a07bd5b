"""What Barracuda, Sentis and Inference Engine can import."""

import re
from collections import Counter
from collections.abc import Iterator

from inference_events.checks.case import Case
from inference_events.checks.findings import error, info, listed, softened, warning
from inference_events.checks.unity import storage
from inference_events.models.formats.graph import Graph, ModelFile, Node
from inference_events.models.formats.kinds import UNITY_SUFFIXES
from inference_events.models.runtimes import (
    Converter,
    UnityImporter,
    converter_for,
    highest_opset,
    is_listed,
    is_listed_release,
    nearest_importer,
    runtime_of,
    unity_importers,
)
from inference_events.records import Finding, Runtime


def check_runtime(case: Case) -> Iterator[Finding]:
    runtime = case.runtime
    if runtime is None or (nearest := nearest_importer(runtime)) is None:
        return
    importer, version = nearest
    file = case.model.file
    if converter := converter_for(importer, file.format.name):
        yield from _check_conversion(file, converter, runtime)
    elif file.format.name not in importer.formats:
        problem = f"The model is {file.format.title}, which {runtime} cannot import"
        yield error("format-unsupported", problem, file.format.way_to_onnx or "")
    if not file.format.is_onnx:
        return
    name = str(runtime) if is_listed(runtime, version) else f"{importer.name}-{version}"
    doubt = _doubt(case, runtime, version, name)
    if not storage.finds_weights(file, importer):
        problem = f"The model keeps its weights in another file, which {runtime} cannot read"
        yield error("external-weights", problem, storage.ONE_FILE)
    for check in (storage.check_weights, storage.check_lookups, _check_operators):
        found = check(case, importer, name)
        # A neighbouring version's facts are no reason to stop a build.
        yield from map(softened, found) if doubt else found
    yield from _check_opset(case, runtime, importer)
    if doubt:
        advice = "Since the two may differ, an import problem is only a warning."
        yield info("runtime-unlisted", doubt, advice)


def check_extension(case: Case) -> Iterator[Finding]:
    kind, suffix = case.model.file.format, case.model.file.path.suffix.lower()
    if case.runtime and case.ml_agents_major and suffix in UNITY_SUFFIXES - {kind.unity_suffix}:
        problem = f"The model is {kind.title}, but its name ends in {suffix}"
        advice = f"Unity goes by the extension. Rename it to end in {kind.unity_suffix}."
        if not kind.unity_suffix:
            advice = f"Renaming does not convert it. {kind.way_to_onnx}"
        yield error("format-unsupported", problem, advice)


def _doubt(case: Case, runtime: Runtime, version: str, name: str) -> str | None:
    """Why the listed importer may not be the project's own."""
    if not is_listed(runtime, version):
        return f"The operators of {runtime} are not listed, so those of {name} were used"
    release = case.ml_agents_version
    if release and not is_listed_release(release) and runtime == runtime_of(release):
        return f"The runtime of ML-Agents {release} is not listed, so its neighbour's was used"
    return None


def _check_operators(case: Case, importer: UnityImporter, name: str) -> Iterator[Finding]:
    unsupported, forms = _unsupported(case, importer), _refused_forms(case, importer)
    if not unsupported and not forms:
        return
    working = _nearest_working(case, importer)
    if unsupported:
        nowhere = unsupported.keys() - {op for item in unity_importers() for op in item.operators}
        advice = "Rewrite those layers and export again."
        if working:
            advice = f"Move to {working}, the nearest runtime that imports this model, or rewrite "
            advice += "those layers."
        elif nowhere:
            advice = f"No listed Unity runtime has {listed(sorted(nowhere))}. {advice}"
        problem = f"The model uses {_operator_counts(unsupported)}, which {name} cannot import"
        yield error("operator-unsupported", problem, advice)
    if forms:
        move = f", or move to {working}" if working else ""
        problem = f"The model uses {listed(forms)}, which {name} cannot import"
        remedies = dict.fromkeys(_remedy(case, form) for form in forms)
        advice = f"{', and '.join(remedies)}{move}."
        advice = advice[0].upper() + advice[1:]
        yield error("operator-form", problem, advice)


def _remedy(case: Case, form: str) -> str:
    old_opset = "export with opset 9, where axes and sizes are attributes"
    if form.endswith("as an input"):
        return old_opset
    remedy = "name the axis to squeeze, as in x.squeeze(1)"
    if form.startswith("Split"):
        remedy = "list the sizes to split into, as in torch.split(x, [2, 2], 1)"
    # From opset 13 they would become an input, which may be refused in turn.
    return f"{remedy} and {old_opset}" if (case.model.record.opset or 0) >= 13 else remedy


def _check_opset(case: Case, runtime: Runtime, importer: UnityImporter) -> Iterator[Finding]:
    opset = case.model.record.opset
    if opset is None or importer.opsets is None:
        return
    lowest, highest = importer.opsets[0], highest_opset(runtime) or importer.opsets[1]
    if not lowest <= opset <= highest:
        problem = f"The model has opset {opset}, but {runtime} is made for {lowest} to {highest}"
        advice = f"It may still import. To be safe, export with opset {highest}."
        yield warning("opset-version", problem, advice)


def _unsupported(case: Case, importer: UnityImporter) -> Counter[str]:
    operators, interface = importer.operators, case.model.interface
    if interface.api_version == 2 and interface.memory_size:  # Barracuda's legacy importer.
        operators = operators.difference(importer.legacy_importer_lacks)
    return Counter(n.operator for n in case.model.file.nodes if n.operator not in operators)


def _refused_forms(case: Case, importer: UnityImporter) -> list[str]:
    forms = (_refused_form(node, importer) for node in case.model.file.nodes)
    return sorted(set(filter(None, forms)))


def _refused_form(node: Node, importer: UnityImporter) -> str | None:
    attribute, what = ("split", "sizes") if node.operator == "Split" else ("axes", "axes")
    if attribute in node.attributes:
        return None
    if any(node.inputs[1:2]):
        is_refused = node.operator in importer.attribute_only
        return f"{node.operator} with its {what} as an input" if is_refused else None
    is_refused = node.operator in (*importer.attribute_only, *importer.needs_axes)
    return f"{node.operator} without {what}" if is_refused else None


def _nearest_working(case: Case, current: UnityImporter) -> UnityImporter | None:
    """Newer runtimes first, as projects rarely move back."""
    importers = unity_importers()
    index = importers.index(current)
    for importer in [*importers[index + 1 :], *reversed(importers[:index])]:
        is_refused = _unsupported(case, importer) or _refused_forms(case, importer)
        if storage.finds_weights(case.model.file, importer) and not is_refused:
            return importer
    return None


def _check_conversion(file: ModelFile, converter: Converter, runtime: Runtime) -> Iterator[Finding]:
    """A TensorFlow graph on its way into Barracuda, after `tensorflow_to_barracuda.py`."""
    graph = file.graph
    lacking = Counter(node.operator for node in graph.nodes if _is_lacking(node, graph, converter))
    if lacking:
        yield error(
            "operator-unsupported",
            f"The model uses {_operator_counts(lacking)}, which Barracuda's converter "
            f"{converter.script} lacks",
            "It skips such nodes, so the result would compute something else. Rewrite those "
            f"layers, or go by way of ONNX. {file.format.way_to_onnx}",
        )
    yield warning(
        "format-unsupported",
        f"The model is {file.format.title}, which {runtime} imports only once it is converted",
        f"Give the agent the .nn file that {converter.script} makes of it. ML-Agents' trainer "
        f"writes one by itself, and Barracuda has the script in Tools up to {converter.last_in}.",
    )


def _operator_counts(counts: Counter[str]) -> str:
    """`Erf (2 nodes) and If`."""
    return listed(op if n == 1 else f"{op} ({n} nodes)" for op, n in sorted(counts.items()))


def _is_lacking(node: Node, graph: Graph, converter: Converter) -> bool:
    name = node.outputs[0]
    if node.operator in converter.operators or re.match(converter.replaced_scope, name):
        return False
    readers = {reader.operator for reader, _ in graph.readers.get(name, ())}
    return not readers or not readers.issubset(converter.only_before.get(node.operator, ()))
