"""Which files are event logs, and opening one."""

import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from inference_events.ingest.logs.lines import GZIP_DAMAGE, LogFile, unpacked
from inference_events.ingest.sources import STANDARD_INPUT

_HEAD_BYTES = 65536
# Rotation adds a number or a date.
_LOG_NAME = re.compile(r"(?i)\.(?:jsonl?|ndjson|log)(?:[.-][\d_.-]+)?(?:\.gz)?$")
_EVENT_KEYS = [("behavior_?name", "model_?hash"), ("behavior_?hash", "schema_?version")]


def is_stream(argument: str) -> bool:
    return argument == STANDARD_INPUT or (
        os.path.exists(argument) and stat.S_ISFIFO(os.stat(argument).st_mode)
    )


def may_be_log(path: str) -> bool:
    return bool(_LOG_NAME.search(os.path.basename(path))) and os.path.isfile(path)


def is_meant_as_log(path: str) -> bool:
    """For a file that the user named: anything else is tried as a model."""
    return may_be_log(path) or (_peek(path) or b"").startswith((b"{", b"["))


def holds_events(path: str) -> bool:
    """For a file in a folder, most of whose JSON is something else."""
    is_named_so = bool(re.search(r"(?i)\.(jsonl|ndjson)", os.path.basename(path)))
    head = _peek(path)
    if head is None:
        return is_named_so  # Reading it will say what is wrong.
    text = head.lower().decode("latin-1")
    has_keys = any(all(re.search(f'"{key}"\\s*:', text) for key in keys) for keys in _EVENT_KEYS)
    return has_keys and (is_named_so or text.startswith(("{", "[")))


def _peek(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            head = unpacked(file).read(_HEAD_BYTES)
    except (OSError, *GZIP_DAMAGE):
        return None
    # With its NULs gone UTF-16 is recognised too, so that it can be refused by name.
    return head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")


@contextmanager
def open_log(path: str) -> Iterator[LogFile]:
    """A stream goes to a temporary file first, as a log may have to be read twice."""
    if not is_stream(path):
        with open(path, "rb") as file:
            yield LogFile(file, may_grow=True)
        return
    with tempfile.TemporaryFile() as copy:
        if path == STANDARD_INPUT:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        else:
            with open(path, "rb") as pipe:
                shutil.copyfileobj(pipe, copy)
        yield LogFile(copy, may_grow=False)
