"""Which files are event logs, and opening one."""

import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from inference_events.ingest.logs.lines import (
    GZIP_DAMAGE,
    MAX_INFLATION,
    OTHER_PACKINGS,
    LogFile,
    unpacked,
)
from inference_events.ingest.logs.text import has_event_keys
from inference_events.ingest.sources import STANDARD_INPUT

HEAD_BYTES = 65536

_BLOCK_BYTES = 16 * HEAD_BYTES
# Rotation adds a number, a time or a word. Unity called its log output_log.txt until 2019.
_LOG_NAME = re.compile(
    r"(?i)(?:\.(jsonl?|ndjson|log)|log.*\.txt)"
    r"(?:[._-]\d[\d_.:+TZ-]*)?(?:\.(?:old|bak|backup|prev|previous))?(?:\.(?:gz|bz2|xz|zst|zip))?$"
)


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
    """For a file in a folder, most of whose JSON and logs are something else.

    An engine can print for a long time before the first event, so all of the file is searched. True
    for one that cannot be searched, since reading it will say what is wrong.
    """
    try:
        with open(path, "rb") as file:
            stream, text = unpacked(file), b""
            while block := stream.read(_BLOCK_BYTES):
                is_bomb = stream.tell() > MAX_INFLATION * file.tell() + _BLOCK_BYTES
                if is_bomb or (not text and block.startswith(OTHER_PACKINGS)):
                    return True
                # Without its NULs, UTF-16 is recognised too.
                text = text[-HEAD_BYTES:] + block.replace(b"\0", b"")
                if has_event_keys(text):
                    return True
    except FileNotFoundError:
        return False
    except (OSError, *GZIP_DAMAGE):
        return True
    return False


def _may_hold_text(path: str) -> bool:
    match = _LOG_NAME.search(os.path.basename(path))
    return not match or (match[1] or "log").lower() == "log"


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
