"""Which files are event logs, and opening one."""

import logging
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from inference_events.ingest.logs.lines import GZIP_DAMAGE, MAX_INFLATION, LogFile, unpacked
from inference_events.ingest.logs.text import has_event_keys
from inference_events.ingest.sources import STANDARD_INPUT

HEAD_BYTES = 65536

_log = logging.getLogger(__name__)
# Rotation adds a number or a date.
_LOG_NAME = re.compile(r"(?i)\.(jsonl?|ndjson|log)(?:[.-][\d_.-]+)?(?:\.gz)?$")
_JSON_START = re.compile(rb"\{|\[\s*\{")


def is_stream(argument: str) -> bool:
    return argument == STANDARD_INPUT or (
        os.path.exists(argument) and stat.S_ISFIFO(os.stat(argument).st_mode)
    )


def may_be_log(path: str) -> bool:
    return bool(_LOG_NAME.search(os.path.basename(path))) and os.path.isfile(path)


def is_meant_as_log(path: str) -> bool:
    """For a file that the user named: anything else is tried as a model."""
    if may_be_log(path):
        return True
    head = _peek(path) or b""
    return head.startswith((b"{", b"[")) or has_event_keys(head)


def holds_events(path: str) -> bool:
    """For a file in a folder, most of whose JSON and logs are something else."""
    is_named_so = bool(re.search(r"(?i)\.(jsonl|ndjson)", os.path.basename(path)))
    head = _peek(path)
    if head is None:
        return is_named_so  # Reading it will say what is wrong.
    if has_event_keys(head) and (is_named_so or _JSON_START.match(head)):
        return True
    return _may_hold_text(path) and _has_an_event_line(path)


def _may_hold_text(path: str) -> bool:
    match = _LOG_NAME.search(os.path.basename(path))
    return not match or match[1].lower() == "log"


def _has_an_event_line(path: str) -> bool:
    """An engine can print for a long time before the game logs its first event."""
    buried = None
    try:
        with _open_file(path) as file:
            for number, line in file.lines():
                if b'"' in line and has_event_keys(line):
                    if line.startswith(b"{"):
                        return True
                    buried = buried or number
    except OSError:
        return False
    if buried:
        advice = "Write each event on a line of its own, with no text before it."
        _log.warning(
            "%s:%d: has an event after other text, and was not read. %s", path, buried, advice
        )
    # UTF-16 gives no lines. Reading it will say so.
    return bool(file.damage) and has_event_keys(_peek(path) or b"")


def _peek(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            stream = unpacked(file)
            while (head := stream.read(HEAD_BYTES)) and not head.strip(b"\0"):
                if stream is not file and stream.tell() > MAX_INFLATION * HEAD_BYTES:
                    break
            head += stream.read(HEAD_BYTES) if head.startswith(b"\0") else b""
    except (OSError, *GZIP_DAMAGE):
        return None
    # With its NULs gone UTF-16 is recognised too, so that it can be refused by name.
    return head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")


@contextmanager
def log_opener(path: str) -> Iterator[Callable[[], AbstractContextManager[LogFile]]]:
    """A log may have to be read again, so a stream goes to a temporary file first."""
    if not is_stream(path):
        yield lambda: _open_file(path)
        return
    with tempfile.TemporaryFile() as copy:
        if path == STANDARD_INPUT:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        else:
            with open(path, "rb") as pipe:
                shutil.copyfileobj(pipe, copy)
        yield lambda: nullcontext(LogFile(copy, may_grow=False, may_hold_text=True))


@contextmanager
def _open_file(path: str) -> Iterator[LogFile]:
    with open(path, "rb") as file:
        yield LogFile(file, may_grow=True, may_hold_text=_may_hold_text(path))
