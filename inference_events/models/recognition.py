"""Which files of a folder are models. No reader is loaded, so a run that reads none stays quick."""

import os
import re

from inference_events.files import DISK, FileTree
from inference_events.files.folders import is_model_name
from inference_events.records.errors import InputError

GRAPH_SUFFIXES = (".pb", ".bytes")
# ML-Agents gives every behavior's graph this name, in a folder named after the behavior.
TRAINER_GRAPH = "frozen_graph_def.pb"

# Models for certain, but in a format that only their engine reads.
_UNREAD_SUFFIXES = (".sentis",)
_HEAD_BYTES = 16384

_SIZE = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
# A graph starts with a node, and a node with its name and its operator. A game's own table of
# names may start so too, but has no attribute that holds a type or a tensor.
_START = re.compile(rb"\n%b\n%b[\w./>-]+\x12[\x01-\x7f][A-Z_]" % (_SIZE, _SIZE))
_ATTRIBUTE = re.compile(rb"\n(?:\x05dtype|\x01T)\x12\x02\x30|\n\x05value\x12%b\x42" % _SIZE)
VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_VARIABLE = re.compile(b"|".join(re.escape(b"\x12%c%b" % (len(n), n.encode())) for n in VARIABLES))


def is_model_file(path: str, tree: FileTree = DISK) -> bool:
    """Whether a file that was met in a folder is to be read as a model.

    Most `.pb` and `.bytes` files are something else, so their first bytes decide.
    """
    if not path.lower().endswith(GRAPH_SUFFIXES):
        return is_model_name(path)
    if os.path.basename(path) == TRAINER_GRAPH:
        return True
    return tree.remember(("is a graph", path), lambda: _is_frozen_graph(tree, path))


def _is_frozen_graph(tree: FileTree, path: str) -> bool:
    try:
        head = tree.read_start(path, _HEAD_BYTES)
    except (OSError, InputError):
        return False
    # A graph that is not frozen holds no weights, so its first variable comes early.
    return starts_as_graph(head) and not _VARIABLE.search(head)


def is_unread_model(path: str) -> bool:
    """Whether the name is that of a model which can only be named and refused."""
    return path.lower().endswith(_UNREAD_SUFFIXES)


def starts_as_graph(data: bytes) -> bool:
    """Whether these are the first bytes of a TensorFlow graph, frozen or not."""
    return bool(_START.match(data) and _ATTRIBUTE.search(data, 0, _HEAD_BYTES))
