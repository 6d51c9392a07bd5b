"""What Barracuda, Sentis and Inference Engine can import."""

from collections import Counter
from collections.abc import Iterator

from inference_events.checks.case import Case
from inference_events.checks.findings import error, finding, info, listed, warning
from inference_events.formats.graph import Node
from inference_events.records import Finding, Runtime, Severity
from inference_events.runtimes import (
    UnityImporter,
    highest_opset,
    is_listed,
    nearest_importer,
    unity_importers,
)


def check_runtime(case: Case) -> Iterator[Finding]:
    runtime = case.runtime
    if runtime is None or (nearest := nearest_importer(runtime)) is None:
        return
    importer, version = nearest
    is_exact = is_listed(runtime, version)
    yield from _check_file(case, runtime, importer)
    if case.model.file.format_name != "onnx":
        return
    name = str(runtime) if is_exact else f"{importer.name}-{version}"
    # A neighbouring version's list is no reason to stop a build.
    yield from _check_operators(case, importer, name, "error" if is_exact else "warning")
    yield from _check_opset(case, runtime, importer)
    if not is_exact:
        problem = f"The operators of {runtime} are not listed, so those of {name} were used"
        yield info("runtime-unlisted", problem, "Any operator problem is then only a warning.")


def check_extension(case: Case) -> Iterator[Finding]:
    file = case.model.file
    suffix = file.path.suffix.lower()
    if case.ml_agents_major and suffix in {".nn", ".onnx"} - {f".{file.format_name}"}:
        problem = f"The model is in the .{file.format_name} format, but its name ends in {suffix}"
        advice = f"Unity goes by the extension. Rename it to end in .{file.format_name}."
        yield error("format-unsupported", problem, advice)


def _check_file(case: Case, runtime: Runtime, importer: UnityImporter) -> Iterator[Finding]:
    file = case.model.file
    if file.format_name not in importer.formats:
        problem = f"The model is a Barracuda .nn file, which {runtime} cannot import"
        yield error("format-unsupported", problem, "Use an .onnx export of it, or train again.")
    if file.external_files and not importer.reads_external_weights:
        problem = f"The model keeps its weights in another file, which {runtime} cannot read"
        advice = "Export it as one file: in PyTorch, with external_data=False."
        yield error("external-weights", problem, advice)


def _check_operators(
    case: Case, importer: UnityImporter, name: str, severity: Severity
) -> Iterator[Finding]:
    unsupported, forms = _unsupported(case, importer), _refused_forms(case, importer)
    if not unsupported and not forms:
        return
    working = _nearest_working(case, importer)
    if unsupported:
        uses = (op if n == 1 else f"{op} ({n} nodes)" for op, n in sorted(unsupported.items()))
        nowhere = unsupported.keys() - {op for item in unity_importers() for op in item.operators}
        advice = "Rewrite those layers and export again."
        if working:
            advice = f"Move to {working}, the nearest runtime that imports this model, or rewrite "
            advice += "those layers."
        elif nowhere:
            advice = f"No listed Unity runtime has {listed(sorted(nowhere))}. {advice}"
        problem = f"The model uses {listed(uses)}, which {name} cannot import"
        yield finding(severity, "operator-unsupported", problem, advice)
    if forms:
        move = f", or move to {working}" if working else ""
        problem = f"The model uses {listed(forms)}, which {name} cannot import"
        advice = f"Export with opset 9, where axes and sizes are attributes{move}."
        yield finding(severity, "operator-form", problem, advice)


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
        reads_weights = importer.reads_external_weights or not case.model.file.external_files
        if reads_weights and not (_unsupported(case, importer) or _refused_forms(case, importer)):
            return importer
    return None
