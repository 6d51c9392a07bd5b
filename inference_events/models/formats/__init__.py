"""Model files to one neutral description. A format is a module and a line in `_FORMATS`."""

from pathlib import Path

from inference_events.files import DISK, FileTree
from inference_events.files.limits import MIB
from inference_events.models.formats import barracuda, onnx, tensorflow
from inference_events.models.formats.graph import ModelFile, too_large
from inference_events.models.formats.lookalikes import explain, identify
from inference_events.records.base import MAX_ITEMS, validating
from inference_events.records.errors import InputError, Reason, reading

MAX_MODEL_BYTES = 2048 * MIB  # Protobuf's own limit. External weights do not count.

_FORMATS = [(module.matches, module.read) for module in (barracuda, onnx, tensorflow)]


def read_model_file(path: Path, tree: FileTree = DISK, *, scan: bool = False) -> ModelFile:
    """Read a model of any known format, told by its content. Raises `InputError`.

    `scan` also searches the weights for NaN and infinity, which no event needs.
    """
    with reading(path):
        data = tree.read_bytes(path, MAX_MODEL_BYTES)
        for matches, read in _FORMATS:
            if matches(data):
                try:
                    with validating("model", "Export the model again."):
                        return _within_limits(read(data, path, scan, tree))
                except InputError as error:
                    # No format has a signature, so another kind of file may start like one.
                    if error.reason == Reason.EXTERNAL_WEIGHTS or not identify(data, path):
                        raise
        raise explain(data, path)


def _within_limits(file: ModelFile) -> ModelFile:
    if max(len(file.graph.inputs), len(file.graph.outputs)) > MAX_ITEMS:
        raise too_large(f"has more than {MAX_ITEMS:,} inputs or outputs")
    return file
