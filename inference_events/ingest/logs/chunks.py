"""A log's unread lines, parsed into chunks that each commit as a whole."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from inference_events import ids
from inference_events.errors import InputError
from inference_events.ingest.logs.lines import LogFile
from inference_events.ingest.logs.plan import (
    REJECTED,
    TAKEN,
    UNREAD,
    Plan,
    fingerprint,
    fingerprint_at,
)
from inference_events.ingest.logs.text import is_text_line
from inference_events.ingest.rejections import Rejection
from inference_events.records.entry import Entry
from inference_events.wire.attachments import Attachments
from inference_events.wire.decoder import Decoder

# A large commit rewrites each page of the index once for many events. The first ones are smaller,
# so that writing starts early.
LINES_PER_COMMIT = 50_000
_FIRST_LINES = 10_000


class OvertakenError(Exception):
    """Another run has read on in this log, or the file was rewritten while it was read."""


@dataclass
class Chunk:
    """`start` is the place of its first line in the log. Blank lines have no place."""

    start: int
    fingerprints: bytearray = field(default_factory=bytearray)
    marks: bytearray = field(default_factory=bytearray)
    entries: list[Entry] = field(default_factory=list)
    # For each entry, its place in the log and its line number.
    lines: list[tuple[int, int]] = field(default_factory=list)
    # By the place of their entry in `entries`.
    attachments: dict[int, Attachments] = field(default_factory=dict)
    rejections: list[Rejection] = field(default_factory=list)
    # The fingerprints of lines that an earlier release rejected, and that are only text.
    pardoned: set[int] = field(default_factory=set)
    text_lines: int = 0
    position_bytes: int = 0
    is_last: bool = False


@dataclass
class Parser:
    file: LogFile
    name: str
    decoder: Decoder
    log_id: int

    def chunks(self, plan: Plan, planned: bytes) -> Iterator[Chunk]:
        """`planned` has the fingerprints of the lines that `plan` was made for."""
        known_count = len(plan.marks)
        chunk = Chunk(start=known_count if plan.log_id else 0)
        size = min(_FIRST_LINES, LINES_PER_COMMIT)
        for index, (number, line) in enumerate(self.file.lines()):
            own = fingerprint(line)
            if index < known_count and (mark := plan.marks[index]) != UNREAD:
                if own != fingerprint_at(planned, index):
                    raise OvertakenError
                if mark == REJECTED and self._is_text(line):
                    chunk.pardoned.add(ids.shorten(own))
                if index < chunk.start:
                    continue
            else:
                mark = self._parse(chunk, index, number, line, own)
            chunk.fingerprints += own
            chunk.marks.append(mark)
            # A repair commits whole: its plan cannot be made again once the new log exists.
            if len(chunk.marks) >= size and index >= known_count:
                chunk.position_bytes = self.file.position_bytes
                yield chunk
                chunk, size = Chunk(start=index + 1), min(size + _FIRST_LINES, LINES_PER_COMMIT)
        chunk.is_last = True
        yield chunk

    def _parse(self, chunk: Chunk, index: int, number: int, line: bytes, own: bytes) -> int:
        if line[0] != 0x7B and self._is_text(line):  # It does not start with `{`.
            chunk.text_lines += 1
            return TAKEN
        try:
            entry, attachments = self.decoder.read(line)
        except InputError as error:
            if self._is_text(line):
                chunk.text_lines += 1
                return TAKEN
            # A copy has no traceback, which would keep the line in memory.
            light = InputError(*error.args).at(self.name, number)
            chunk.rejections.append(Rejection(light, ids.shorten(own)))
            return REJECTED
        if not entry.event_id:
            entry.event_id = ids.event_id("line", self.log_id, index, own.hex())
        if attachments:
            chunk.attachments[len(chunk.entries)] = attachments
        chunk.entries.append(entry)
        chunk.lines.append((index, number))
        return TAKEN

    def _is_text(self, line: bytes) -> bool:
        return self.file.may_hold_text and is_text_line(line)
