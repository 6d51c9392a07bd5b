"""A log's unread lines, parsed into chunks that each commit as a whole."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter

from inference_events.ingest.batch import LogIdentity
from inference_events.ingest.logs.lines import LogFile
from inference_events.ingest.logs.plan import (
    AMBIGUOUS,
    COPY,
    FINGERPRINT_BYTES,
    REJECTED,
    TAKEN,
    UNREAD,
    each,
    fingerprint,
    fingerprint_at,
    line_count,
)
from inference_events.ingest.logs.recognition import IS_STORED, Recognition
from inference_events.records import ids
from inference_events.records.entry import Entry
from inference_events.records.errors import InputError
from inference_events.records.rejection import Rejection
from inference_events.wire.attachments import Attachments
from inference_events.wire.bulk import BulkDecoder
from inference_events.wire.identity import LINES_REMEMBERED, Namer, is_bare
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
    # By the place of their entry in `entries`, the fingerprints of the bare lines.
    bare: dict[int, int] = field(default_factory=dict)
    # Lines that are known to be stored, without asking for their ids.
    duplicates: int = 0
    text_lines: int = 0
    position_bytes: int = 0
    is_last: bool = False

    def fingerprint_of(self, index: int) -> bytes:
        """Of the line of one of `entries`."""
        return fingerprint_at(self.fingerprints, self.places[index] - self.start)


class Parser:
    def __init__(
        self,
        file: LogFile,
        name: str,
        decoder: BulkDecoder,
        known: Recognition,
        identity: LogIdentity | None,
    ) -> None:
        self._file, self._name, self._known, self._identity = file, name, known, identity
        self._decoder, self._bulk = decoder.decoder, decoder
        self._namer: Namer | None = None
        self._last_read = b""

    def chunks(self) -> Iterator[Chunk]:
        plan, planned = self._known.plan, self._known.fingerprints
        compared = line_count(planned) if self._known.repeats else len(plan.marks)
        chunk = Chunk(start=len(plan.marks) if plan.log_id else 0)
        end, learned = 0, self._decoder.learned_count
        for numbers, lines in self._file.groups_as_written():
            start, end = end, end + len(lines)
            marks = plan.marks[start:end]
            is_special = marks or any(self._known.repeats[start:end])
            lines, entries = (without_nan(lines), None) if is_special else self._read_all(lines)
            own = b"".join(map(fingerprint, lines))
            if not own.startswith(
                planned[start * FINGERPRINT_BYTES : min(end, compared) * FINGERPRINT_BYTES]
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
                if not entry.event_id:
                    self._name_entry(chunk, len(chunk.entries) + place - start, place, entry, line)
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
            if mark == REJECTED and self._file.is_text(line):
                chunk.pardoned.add(ids.shorten(fingerprint(line)))
            if mark and self._namer:
                self._namer.pass_over(fingerprint(line))
            elif mark and line.startswith(b"{"):
                self._last_read = line
            if place >= chunk.start:
                chunk.marks.append(mark or self._parse(chunk, place, number, line))

    def _parse(self, chunk: Chunk, place: int, number: int, line: bytes) -> int:
        """The line's mark."""
        try:
            if line.startswith(b"{") or not self._file.is_text(line):
                return self._add(chunk, place, number, line)
        except InputError as error:
            if not self._file.is_text(line):
                # A copy has no traceback, which would keep the line in memory.
                light = InputError(*error.args).at(self._name, number)
                chunk.rejections.append(Rejection(light, ids.shorten(fingerprint(line))))
                return REJECTED
        chunk.text_lines += 1
        return TAKEN

    def _add(self, chunk: Chunk, place: int, number: int, line: bytes) -> int:
        if line.startswith(OWN_LINE_START):
            chunk.records.append((number, self._decoder.read_records(line)))
            return TAKEN
        entry, attachments = self._decoder.read(line)
        if self._known.is_repeat(place) and (mark := self._pass_over(chunk, place, entry, line)):
            return mark
        if attachments and attachments.records:
            chunk.records.append((number, attachments.records))
        if not entry.event_id:
            self._name_entry(chunk, len(chunk.entries), place, entry, line)
        if attachments and attachments.is_undated:
            entry.recorded_at = entry.occurred_at  # By which the archive knows such an event.
        if attachments:
            chunk.attachments[len(chunk.entries)] = attachments
        chunk.entries.append(entry)
        chunk.places.append(place)
        chunk.numbers.append(number)
        return TAKEN

    def _pass_over(self, chunk: Chunk, place: int, entry: Entry, line: bytes) -> int | None:
        """The mark of a line that repeats a known log, unless its id is to decide."""
        if entry.event_id:
            return None
        if self._known.repeats[place] == IS_STORED and not is_bare(entry):
            mark = TAKEN  # Format 0006 gave it another id, and of a pruned event no more is left.
        elif entry.occurred_at or self._identity == "path":
            return None
        else:
            mark = COPY if self._identity else AMBIGUOUS
        if not is_bare(entry):
            self._namer_at(place).pass_over(fingerprint(line))
        chunk.duplicates += mark != AMBIGUOUS
        return mark

    def _name_entry(self, chunk: Chunk, index: int, place: int, entry: Entry, line: bytes) -> None:
        own = fingerprint(line)
        if is_bare(entry):
            entry.event_id = id_by_place(self._known.log_id, place, own)
            chunk.bare[index] = ids.shorten(own)
        else:
            self._namer_at(place).name(entry, line, own)

    def _namer_at(self, place: int) -> Namer:
        if self._namer is None:
            self._namer, time = Namer(self._decoder), None
            if self._last_read:
                with suppress(InputError):
                    time = self._decoder.read(self._last_read)[0].occurred_at
                start, end = (
                    max(0, n) * FINGERPRINT_BYTES for n in (place - LINES_REMEMBERED, place)
                )
                self._namer.go_on_after(each(self._known.fingerprints[start:end]), time)
        return self._namer


def id_by_place(log_id: int, place: int, line_fingerprint: bytes) -> str:
    """For a line that is an event of its own only because it stands there. A stored format."""
    return ids.event_id("line", log_id, place, line_fingerprint.hex())
