"""A log's unread lines, parsed into chunks that each commit as a whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from inference_events import ids
from inference_events.errors import InputError
from inference_events.ingest.logs.lines import LogFile
from inference_events.ingest.logs.plan import (
    FINGERPRINT_BYTES,
    REJECTED,
    TAKEN,
    UNREAD,
    Plan,
    fingerprint,
)
from inference_events.ingest.logs.text import is_text_line
from inference_events.records.entry import Entry
from inference_events.records.rejection import Rejection
from inference_events.wire.attachments import Attachments
from inference_events.wire.bulk import BulkDecoder
from inference_events.wire.nan import without_nan
from inference_events.wire.store_records import OWN_LINE_START, StoreRecords

# A large commit rewrites each page of the index once for many events.
LINES_PER_COMMIT = 50_000
# A content takes about 10 KB of memory, where a line that repeats one takes a few hundred bytes.
_CONTENTS_PER_COMMIT = 5000
_RECORDS_PER_COMMIT = 32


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
    places: list[int] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    # By the place of their entry in `entries`.
    attachments: dict[int, Attachments] = field(default_factory=dict)
    # Each with its line number.
    records: list[tuple[int, StoreRecords]] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    # The fingerprints of lines that an earlier release rejected, and that are only text.
    pardoned: set[int] = field(default_factory=set)
    text_lines: int = 0
    position_bytes: int = 0
    is_last: bool = False


class Parser:
    def __init__(self, file: LogFile, name: str, decoder: BulkDecoder, log_id: int) -> None:
        self._file, self._name, self._log_id = file, name, log_id
        self._decoder, self._bulk = decoder.decoder, decoder

    def chunks(self, plan: Plan, planned: bytes) -> Iterator[Chunk]:
        """`planned` has the fingerprints of the lines that `plan` was made for."""
        chunk = Chunk(start=len(plan.marks) if plan.log_id else 0)
        end, learned = 0, self._decoder.learned_count
        for numbers, lines in self._file.groups_as_written():
            start, end = end, end + len(lines)
            marks = plan.marks[start:end]
            lines, entries = (without_nan(lines), None) if marks else self._read_all(lines)
            own = b"".join(map(fingerprint, lines))
            if not own.startswith(
                planned[start * FINGERPRINT_BYTES : (start + len(marks)) * FINGERPRINT_BYTES]
            ):
                raise OvertakenError
            chunk.fingerprints += own[max(0, chunk.start - start) * FINGERPRINT_BYTES :]
            if entries:
                self._add_all(chunk, start, numbers, lines, entries)
            else:
                self._parse_each(chunk, start, numbers, lines, marks)
            new_contents = self._decoder.learned_count - learned
            is_full = len(chunk.marks) >= LINES_PER_COMMIT or new_contents >= _CONTENTS_PER_COMMIT
            is_full |= len(chunk.records) >= _RECORDS_PER_COMMIT
            # A repair commits whole: its plan cannot be made again once the new log exists.
            if is_full and end > len(plan.marks):
                chunk.position_bytes = self._file.position_bytes
                yield chunk
                chunk, learned = Chunk(start=end), self._decoder.learned_count
        chunk.is_last = True
        yield chunk

    def _read_all(self, written: list[bytes]) -> tuple[list[bytes], list[Entry] | None]:
        """The lines without NaN, and their entries unless they must be parsed one by one."""
        # Lines that can be read as JSON hold no NaN, which saves a slow search for it.
        if (entries := self._bulk.read(written)) or (lines := without_nan(written)) is written:
            return written, entries
        return lines, self._bulk.read(lines)

    def _add_all(
        self,
        chunk: Chunk,
        start: int,
        numbers: Sequence[int],
        lines: list[bytes],
        entries: list[Entry],
    ) -> None:
        if not all(map(attrgetter("event_id"), entries)):
            for place, (entry, line) in enumerate(zip(entries, lines, strict=True), start):
                entry.event_id = entry.event_id or self._id_of(place, line)
        chunk.entries += entries
        chunk.places += range(start, start + len(lines))
        chunk.numbers += numbers
        chunk.marks += bytes([TAKEN]) * len(lines)

    def _parse_each(
        self, chunk: Chunk, start: int, numbers: Sequence[int], lines: list[bytes], marks: bytes
    ) -> None:
        all_marks = marks.ljust(len(lines), bytes([UNREAD]))
        for place, (number, line, mark) in enumerate(
            zip(numbers, lines, all_marks, strict=True), start
        ):
            if mark == REJECTED and self._is_text(line):
                chunk.pardoned.add(ids.shorten(fingerprint(line)))
            if place >= chunk.start:
                chunk.marks.append(mark or self._parse(chunk, place, number, line))

    def _parse(self, chunk: Chunk, place: int, number: int, line: bytes) -> int:
        """The line's mark."""
        try:
            if line.startswith(b"{") or not self._is_text(line):
                self._add(chunk, place, number, line)
                return TAKEN
        except InputError as error:
            if not self._is_text(line):
                # A copy has no traceback, which would keep the line in memory.
                light = InputError(*error.args).at(self._name, number)
                chunk.rejections.append(Rejection(light, ids.shorten(fingerprint(line))))
                return REJECTED
        chunk.text_lines += 1
        return TAKEN

    def _add(self, chunk: Chunk, place: int, number: int, line: bytes) -> None:
        if line.startswith(OWN_LINE_START):
            chunk.records.append((number, self._decoder.read_records(line)))
            return
        entry, attachments = self._decoder.read(line)
        if attachments and attachments.records:
            chunk.records.append((number, attachments.records))
        entry.event_id = entry.event_id or self._id_of(place, line)
        if attachments and attachments.is_undated:
            entry.recorded_at = entry.occurred_at  # By which the archive knows such an event.
        if attachments:
            chunk.attachments[len(chunk.entries)] = attachments
        chunk.entries.append(entry)
        chunk.places.append(place)
        chunk.numbers.append(number)

    def _id_of(self, place: int, line: bytes) -> str:
        return ids.event_id("line", self._log_id, place, fingerprint(line).hex())

    def _is_text(self, line: bytes) -> bool:
        return self._file.may_hold_text and is_text_line(line)
