"""What the ONNX Runtime behind the Godot plugin can load."""

from collections.abc import Iterator

from inference_events.checks.case import Case
from inference_events.checks.findings import Code, error, finding, info, warning
from inference_events.models.runtimes import (
    GODOT_RUNTIME,
    godot_limits,
    is_listed,
    nearest_version,
    version_key,
)
from inference_events.records import Finding, Runtime


def check_runtime(case: Case) -> Iterator[Finding]:
    if (case.runtime.name != GODOT_RUNTIME) if case.runtime else (case.framework != "godot-rl"):
        return
    file = case.model.file
    if advice := file.format.way_to_onnx:
        problem = f"The model is {file.format.title}, which ONNX Runtime cannot load"
        yield error("format-unsupported", problem, advice)
        return
    if file.external_files:
        problem = (
            "The model keeps its weights in another file, which the Godot plugin looks for in "
            "the working directory, not beside the model"
        )
        advice = "Export it as one file: in PyTorch, with external_data=False."
        yield warning("external-weights", problem, advice)
    yield from _check_limits(case)


def _check_limits(case: Case) -> Iterator[Finding]:
    known = {limits.version: limits for limits in godot_limits()}
    pinned = case.runtime and case.runtime.version
    runtime = Runtime(name=GODOT_RUNTIME, version=pinned or next(iter(known)))
    nearest = known[nearest_version(runtime.version, known)]
    ir_version, opset = case.model.file.ir_version, case.model.record.opset or 0
    working = [
        version
        for version, limits in known.items()
        if ir_version <= limits.max_ir_version and opset <= limits.max_opset
    ]
    # Limits only rise, so a version is sure to fail if a listed one at least as new does.
    failing = (version_key(version) for version in known if version not in working)
    is_sure = version_key(runtime.version) <= max(failing, default=())
    # With neither an agent nor a runtime, the plugin's version is only a guess.
    is_error = is_sure and bool(case.agent or case.runtime)
    name = f"ONNX Runtime {nearest.version}" + ("" if pinned else ", the Godot plugin's own,")
    pin = f", or pin Microsoft.ML.OnnxRuntime {working[0]} in the .csproj" if working else ""
    measures: list[tuple[Code, str, int, int]] = [
        ("ir-version", "IR version", ir_version, nearest.max_ir_version),
        ("opset-version", "opset", opset, nearest.max_opset),
    ]
    for code, what, value, limit in measures:
        if value > limit:
            problem = f"The model has {what} {value}, but {name} loads at most {limit}"
            advice = f"Export it with {what} {limit} or lower{pin}."
            yield finding("error" if is_error else "warning", code, problem, advice)
    if not is_listed(runtime, nearest.version):
        problem = f"The limits of {runtime} are not listed, so those of {nearest.version} were used"
        yield info("runtime-unlisted", problem, "A newer version may load more.")
