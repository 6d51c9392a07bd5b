"""What works in the author's editor, and fails in a clone or a built game."""

from inference_events.checks.findings import Code, error, warning
from inference_events.projects.scan import BuildFault, FaultKind
from inference_events.records import Finding

_FILTERS = "Project > Export > Resources"
_MOVE_IN = "Keep the model in the project, and name it by a res:// path."

_WORDING: dict[FaultKind, tuple[Code, str, str]] = {
    "not-included": (
        "model-not-exported",
        "Godot exports a model only if a filter names it, and these presets have no such filter",
        f"In {_FILTERS}, add *.onnx to the filter for non-resource files.",
    ),
    "excluded": (
        "model-not-exported",
        "The model is left out by the exclude filter of these presets",
        f"In {_FILTERS}, narrow that filter, or move the model to a folder that is exported.",
    ),
    "gdignore": (
        "model-not-exported",
        "The model lies in a folder with a .gdignore file, so these presets leave it out",
        "Move it to another folder, and have *.onnx in the filter for non-resource files.",
    ),
    "letter-case": (
        "model-not-exported",
        "The model's path is in another letter case than its file, which works only in the editor "
        "on Windows and macOS",
        "Spell the path as the file is named, or run `git mv` from the file's name to the path's.",
    ),
    "absolute-path": (
        "model-not-exported",
        "The model is named by an absolute path, which works only on this machine",
        _MOVE_IN,
    ),
    "outside-project": (
        "model-not-exported",
        "The model lies outside the project, so no exported game has it",
        _MOVE_IN,
    ),
    "no-package": (
        "runtime-unsupported",
        "No .csproj brings ONNX Runtime, without which the addon cannot load a model",
        "Add the package Microsoft.ML.OnnxRuntime to the game's .csproj, and commit that file.",
    ),
    "web": (
        "device-unsupported",
        "The addon runs models in C#, which Godot 4 cannot export with these presets for the web",
        "Export the game for another platform.",
    ),
    "graphics-api": (
        "device-unsupported",
        "The agent's Inference Device is the GPU, which ML-Agents does not support with the "
        "graphics API that the Player settings choose",
        "Set Inference Device to Burst, or put Vulkan or Metal first among the Graphics APIs.",
    ),
}


def finding_of(fault: BuildFault) -> Finding:
    found_as = error if fault.is_certain else warning
    return found_as(*_WORDING[fault.kind], fault.culprit, at=fault.at)
