"""A log as numbered lines, however it is packed."""

import codecs
import gzip
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from io import BufferedIOBase, BytesIO
from itertools import chain, compress, repeat

import msgspec

from inference_events.files.limits import MIB, refuse_lfs_pointer, too_large
from inference_events.ingest.logs.text import is_text_line
from inference_events.records.errors import InputError, Reason
from inference_events.wire.nan import nan_as_null, without_nan

MAX_LINE_BYTES = MIB
MAX_DOCUMENT_BYTES = 256 * MIB
# A log of one line repeated shrinks about 250 times, and gzip's best is 1,030.
MAX_INFLATION = 500
LINES_IN_GROUP = 500

# Line numbers, and their lines.
Group = tuple[Sequence[int], list[bytes]]

_BLOCK_BYTES = MIB // 2
_PIECE_BYTES = 65536
_GZIP = b"\x1f\x8b"
# Those of bzip2, xz, Zstandard and zip.
OTHER_PACKINGS = (
    *(b"BZh%d1AY" % n for n in range(10)),
    b"\xfd7zXZ",
    b"\x28\xb5\x2f\xfd",
    b"PK\3\4",
)
GZIP_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile)
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# An array of objects, or an object that is spread over lines.
_DOCUMENT = re.compile(rb'\s*(?:\[\s*[{\]]|\{[^\n]*\n\s*")')


class LogFile:
    """`may_hold_text` is true of an engine's log, where a line need not be an event."""

    def __init__(self, file: BufferedIOBase, *, may_grow: bool, may_hold_text: bool) -> None:
        self.may_hold_text = may_hold_text
        self._file = file
        self._status = os.fstat(file.fileno())
        self._nul_bytes = 0
        self._may_grow = may_grow
        self._is_bomb = _inflates_too_far(file)
        # Both are about the latest pass.
        self.is_half_written = False
        self.damage: InputError | None = None

    @property
    def position_bytes(self) -> int:
        return self._file.tell()

    @property
    def stamp(self) -> list[int]:
        """As `SourceState` keeps it, of the time when it was opened."""
        status = self._status
        return [status.st_size, status.st_mtime_ns, self._nul_bytes, status.st_ino]

    def is_text(self, line: bytes) -> bool:
        """Whether it is an engine's own output, and no event."""
        return self.may_hold_text and is_text_line(line)

    def lines(self) -> Iterator[tuple[int, bytes]]:
        return chain.from_iterable(zip(*group, strict=True) for group in self.groups())

    def groups(self) -> Iterator[Group]:
        return ((numbers, without_nan(lines)) for numbers, lines in self.groups_as_written())

    def groups_as_written(self) -> Iterator[Group]:
        """The lines that are not blank, some hundreds at a time. An array's items count as lines.

        Damage to the file as a whole ends the lines, and what came before it still counts.
        """
        self.is_half_written, self.damage = False, None
        try:
            if self._is_bomb:
                problem = f"inflates to more than {MAX_INFLATION} times its size"
                raise InputError(Reason.TOO_LARGE, problem, "Unpack it first, if it is a log.")
            blocks = self._blocks()
            head = self._after_nuls(blocks).removeprefix(codecs.BOM_UTF8)
            refuse_lfs_pointer(head)
            if head.startswith(OTHER_PACKINGS):
                advice = "Unpack it, or pack it with gzip."
                raise InputError(Reason.UNSUPPORTED_FORMAT, "is packed, and not with gzip", advice)
            if head.startswith(_UTF16) or b"{\0" in head[:8] or head[1:8:2] == bytes(4):
                raise InputError.not_utf8()
            parts = [_items(head, blocks)] if _is_document(head) else self._split(head, blocks)
            for numbers, lines in parts:
                for n in range(0, len(lines), LINES_IN_GROUP):
                    yield numbers[n : n + LINES_IN_GROUP], lines[n : n + LINES_IN_GROUP]
        except InputError as error:
            self.damage = error

    def _after_nuls(self, blocks: Iterator[bytes]) -> bytes:
        """A log that is truncated under a writer which keeps its offset starts with NULs."""
        skipped = 0
        for block in blocks:
            head = block.lstrip(b"\0")
            skipped += len(block) - len(head)
            if head:
                self._nul_bytes = skipped
                return head
        return b""

    def _blocks(self) -> Iterator[bytes]:
        stream, block = unpacked(self._file), bytearray()
        if stream is self._file:
            yield from iter(partial(stream.read, _BLOCK_BYTES), b"")
            return
        try:
            # Small reads lose little of a gzip file that was cut short.
            while piece := stream.read1(_PIECE_BYTES):
                block += piece
                if len(block) >= _BLOCK_BYTES:
                    yield bytes(block)
                    block.clear()
        except GZIP_DAMAGE as error:
            yield bytes(block)
            problem = "is a gzip file that is cut short or damaged"
            raise InputError(Reason.CORRUPT, problem, "Copy or pack it again.") from error
        yield bytes(block)

    def _split(self, head: bytes, blocks: Iterator[bytes]) -> Iterator[Group]:
        number, rest = 0, b""
        for block in chain([head], blocks):
            lines = BytesIO(rest + block).readlines()  # Quicker than `split`.
            rest = b"" if not lines or lines[-1].endswith(b"\n") else lines.pop()
            rest = rest.lstrip(b"\0")[: MAX_LINE_BYTES + 1]  # Enough to be refused as too long.
            yield _trimmed(range(number + 1, number + 1 + len(lines)), lines)
            number += len(lines)
        if rest := nan_as_null(_trim(rest)):
            self.is_half_written = self._may_grow and _is_unfinished(rest)
            # More may follow on an engine's last line, and it has nothing to lose by waiting.
            is_open_text = self._may_grow and self.may_hold_text and is_text_line(rest)
            if not self.is_half_written and not is_open_text:
                yield [number + 1], [rest]


def _trimmed(numbers: Sequence[int], lines: list[bytes]) -> Group:
    """Without blank lines, and without what may lie around a line."""
    lines = list(map(bytes.strip, lines))
    are_objects = all(map(bytes.startswith, lines, repeat(b"{")))
    if are_objects and max(map(len, lines), default=0) <= MAX_LINE_BYTES:
        return numbers, lines
    lines = list(map(_trim, lines))
    return list(compress(numbers, lines)), list(filter(None, lines))


def _trim(line: bytes) -> bytes:
    # A crash can leave NULs before a line, and files that were joined a byte order mark.
    return line.lstrip(b"\0").strip().removeprefix(codecs.BOM_UTF8)[: MAX_LINE_BYTES + 1]


def _is_unfinished(line: bytes) -> bool:
    """Whether the line opens a value that it does not close."""
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError) as error:
        is_open = line.startswith((b"{", b"[")) and "trailing characters" not in str(error)
        return is_open and len(line) <= MAX_LINE_BYTES
    return False


def _is_document(head: bytes) -> bool:
    first, _, others = head.lstrip().partition(b"\n")
    return bool(_DOCUMENT.match(head)) and (not others.strip() or _is_unfinished(first))


def _items(head: bytes, blocks: Iterator[bytes]) -> Group:
    text = bytearray(head)
    for block in blocks:
        text += block
        if len(text) > MAX_DOCUMENT_BYTES:
            raise too_large(MAX_DOCUMENT_BYTES)
    try:
        is_array = head.lstrip().startswith(b"[")
        array = nan_as_null(bytes(text) if is_array else b"[" + text + b"]")
        items = msgspec.json.decode(array, type=list[msgspec.Raw])
    except (msgspec.DecodeError, RecursionError) as error:
        advice = "Repair it, or write one event on each line."
        problem = f"is not valid JSON ({str(error).removeprefix('JSON is malformed: ')})"
        raise InputError(Reason.INVALID_JSON, problem, advice) from error
    # Without their layout, the items are the lines that the same events would make.
    return range(1, len(items) + 1), [msgspec.json.format(item, indent=-1) for item in items]


def unpacked(file: BufferedIOBase) -> BufferedIOBase:
    file.seek(0)
    is_packed = file.read(2) == _GZIP
    file.seek(0)
    return gzip.GzipFile(fileobj=file, mode="rb") if is_packed else file


def _inflates_too_far(file: BufferedIOBase) -> bool:
    """Found ahead of the lines, since inflating is far quicker than reading them."""
    stream = unpacked(file)
    with suppress(*GZIP_DAMAGE):
        while stream is not file and stream.read(MIB):
            if stream.tell() > MAX_INFLATION * file.tell() + 4 * MIB:
                return True
    return False
