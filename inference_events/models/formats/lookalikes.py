"""Files that people mistake for a model, and what to do about each.

A stored rejection is known by its problem, so one that is reworded fails a run once more.
"""

import re
from pathlib import Path

from inference_events.models.recognition import is_unread_model
from inference_events.records.errors import InputError, Reason

_SAVED_MODEL = "saved_model.pb"
_TEXT_GRAPH = re.compile(rb"\s*node\s*\{")


def explain(data: bytes, path: Path) -> InputError:
    """Say what a file that no reader wants seems to be."""
    if not data:
        return InputError(Reason.EMPTY, "is empty", "Export or copy the model again.")
    problem, advice = identify(data, path) or (
        "is neither an ONNX nor a Barracuda model",
        "Give the .onnx or .nn file, or the frozen TensorFlow graph, that the trainer exported.",
    )
    return InputError(Reason.UNSUPPORTED_FORMAT, problem, advice)


def identify(data: bytes, path: Path) -> tuple[str, str] | None:
    """The problem and the advice, if it is a known kind of file."""
    head = data[:4096]
    if is_unread_model(path.name):
        return (
            "is a serialized Sentis model, which only Unity can read",
            "That format is not read. Record the ONNX file that it was made from.",
        )
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return (
            "is an HTML page, not a model",
            "Download the file itself, through the page's raw or download link.",
        )
    if head.startswith((b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")):
        return (
            "is a PyTorch checkpoint or another zip or pickle file, not an exported model",
            "Export it to ONNX with `torch.onnx.export`; ML-Agents writes an .onnx file beside "
            "each .pt file.",
        )
    if head.startswith((b"PAR1", b"\xef\xbb\xbfschema_version", b"schema_version")):
        return (
            "is a CSV or Parquet export, which cannot be read back",
            "Only an export as JSON Lines can: run `inference-events export events.jsonl.gz`.",
        )
    if head[8:10] == b'{"':
        return (
            "is a safetensors file, which holds weights but no graph",
            "Export the model to ONNX with `torch.onnx.export`.",
        )
    if path.name.lower() == _SAVED_MODEL:
        return (
            "is part of a TensorFlow SavedModel, whose weights are in other files",
            "Export the folder to ONNX with `python -m tf2onnx.convert --saved-model`.",
        )
    if _TEXT_GRAPH.match(head):
        return (
            "is a TensorFlow graph written as text",
            "Freeze it, and write it with as_text=False.",
        )
    return None
