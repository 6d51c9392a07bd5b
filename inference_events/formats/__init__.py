"""Model files to one neutral description. A format is a module and a line in `_FORMATS`."""

import os
from pathlib import Path

from inference_events.errors import InputError, Reason, reading
from inference_events.files import MIB, read_bytes
from inference_events.folders import is_model_name
from inference_events.formats import barracuda, onnx, tensorflow
from inference_events.formats.graph import ModelFile
from inference_events.formats.lookalikes import UNREAD_SUFFIXES, explain, is_lookalike
from inference_events.records.base import MAX_ITEMS, validating

MAX_MODEL_BYTES = 2048 * MIB  # Protobuf's own limit. External weights do not count.

_FORMATS = [(module.matches, module.read) for module in (barracuda, onnx, tensorflow)]


def is_model_file(path: str) -> bool:
    """Whether a file that was met in a folder is to be read as a model.

    Most `.pb` and `.bytes` files are something else, so their first bytes decide.
    """
    if not path.lower().endswith(tensorflow.SUFFIXES):
        return is_model_name(path)
    if os.path.basename(path) == tensorflow.TRAINER_FILE:
        return True
    try:
        if not os.path.isfile(path):  # Opening a pipe would wait forever.
            return False
        with open(path, "rb", buffering=0) as file:
            return tensorflow.seems_frozen(file.read(tensorflow.HEAD_BYTES))
    except OSError:
        return False


def is_unread_model(path: str) -> bool:
    """Whether the name is that of a model which `read_model_file` can only name and refuse."""
    return path.lower().endswith(UNREAD_SUFFIXES)


def read_model_file(path: Path, *, scan: bool = False) -> ModelFile:
    """Read a model of any known format, told by its content. Raises `InputError`.

    `scan` also searches the weights for NaN and infinity, which no event needs.
    """
    with reading(path):
        data = read_bytes(path, MAX_MODEL_BYTES)
        for matches, read in _FORMATS:
            if matches(data):
                try:
                    with validating("model", "Export the model again."):
                        return _within_limits(read(data, path, scan))
                except InputError as error:
                    # No format has a signature, so another kind of file may start like one.
                    if error.reason == Reason.EXTERNAL_WEIGHTS or not is_lookalike(data, path):
                        raise
        raise explain(data, path)


def _within_limits(file: ModelFile) -> ModelFile:
    if max(len(file.graph.inputs), len(file.graph.outputs)) > MAX_ITEMS:
        problem = f"has more than {MAX_ITEMS:,} inputs or outputs"
        raise InputError(Reason.TOO_LARGE, problem, "Check that it is the right file.")
    return file
