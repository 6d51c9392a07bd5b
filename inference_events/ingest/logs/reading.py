"""An event log to the store, from where the last run stopped."""

from dataclasses import dataclass, field

from inference_events import ids
from inference_events.errors import InputError, reading
from inference_events.ingest.batch import Batch, Commit, Refusal
from inference_events.ingest.logs.attachments import Attachments, store_attachments
from inference_events.ingest.logs.files import open_log
from inference_events.ingest.logs.lines import LogFile
from inference_events.ingest.logs.plan import (
    REJECTED,
    TAKEN,
    UNREAD,
    Plan,
    fingerprint,
    fingerprint_at,
    plan_reading,
    rejected_in,
)
from inference_events.ingest.sources import STANDARD_INPUT, Source, stamp_of
from inference_events.records.entry import Entry, Known, conflict
from inference_events.store import batches, progress, writes
from inference_events.store.progress import Log, SourceState
from inference_events.wire.decoder import LineReader

LINES_PER_COMMIT = 50_000


class _OvertakenError(Exception):
    """Another run has read on in this log, or the file was rewritten while it was read."""


@dataclass
class _Chunk:
    """Lines that commit together. `start` is the first one's place in the log."""

    start: int
    fingerprints: bytearray = field(default_factory=bytearray)
    marks: bytearray = field(default_factory=bytearray)
    # Each with its place in the chunk and its line number.
    entries: list[tuple[int, int, Entry]] = field(default_factory=list)
    attachments: dict[str, Attachments] = field(default_factory=dict)
    refusals: list[Refusal] = field(default_factory=list)


def store_log(batch: Batch, source: Source) -> None:
    reader = LineReader(batch.privacy, batch.labels)
    name = "standard input" if source.path == STANDARD_INPUT else source.path
    try:
        with reading(name):
            # The state is loaded first, so that the file is never older than what it says.
            state = _state_of(batch, source)
            with open_log(source.path) as file:
                while not _Pass(batch, source, name, file, reader).run(state):
                    pass
    except InputError as error:
        with batch.commit() as commit:
            if source.stamps and stamp_of(source.path) is None:
                commit.wait_for(name)
            else:
                commit.states[source.hash] = SourceState(source.root_id)
                commit.reject_once({source.hash: [Refusal(error, 0)]})


def _state_of(batch: Batch, source: Source) -> SourceState | None:
    with batch.store.reading() as tx:
        return progress.load_sources(tx, batch.machine_id, [source.hash]).get(source.hash)


class _Pass:
    """One try at reading a file to its end."""

    def __init__(
        self, batch: Batch, source: Source, name: str, file: LogFile, reader: LineReader
    ) -> None:
        self._batch, self._source, self._name = batch, source, name
        self._file, self._reader = file, reader
        self._head = self._log_id = self._reported_bytes = 0
        self._standing: set[int] = set()
        self._is_idle = True

    def run(self, state: SourceState | None) -> bool:
        """False if it must be planned anew."""
        plan, fingerprints = self._plan(state)
        self._standing = set(map(ids.shorten, rejected_in(fingerprints, plan.marks)))
        try:
            self._read(plan, fingerprints)
        except _OvertakenError:
            self._batch.observer.advanced(-self._reported_bytes)
            return False
        return True

    def _plan(self, state: SourceState | None) -> tuple[Plan, bytes]:
        first = next(self._file.lines(), None)
        if first is None:
            return Plan(), b""
        self._head = ids.shorten(fingerprint(first[1]))
        with self._batch.store.reading() as tx:
            logs = progress.load_logs(tx, self._head, state and state.log_id)
        fingerprints = bytearray()
        for _, line in self._file.lines() if logs else ():
            fingerprints += fingerprint(line)
        plan = plan_reading(bytes(fingerprints), logs, state) if fingerprints else Plan()
        siblings = sum(log.head == self._head for log in logs)
        self._log_id = plan.log_id or ids.digest(self._head, siblings)
        return plan, bytes(fingerprints)

    def _read(self, plan: Plan, planned: bytes) -> None:
        chunk = _Chunk(start=len(plan.marks) if plan.log_id else 0)
        known_count = len(plan.marks)
        for index, (number, line) in enumerate(self._file.lines()):
            mark = plan.marks[index] if index < known_count else UNREAD
            own = fingerprint(line)
            if mark != UNREAD and own != fingerprint_at(planned, index):
                raise _OvertakenError
            if index < chunk.start:
                continue
            chunk.fingerprints += own
            chunk.marks.append(mark or self._parse(chunk, index, number, line, own))
            # A repair commits whole: its plan cannot be made again once the new log exists.
            if len(chunk.marks) >= LINES_PER_COMMIT and index >= known_count:
                self._commit(chunk, is_last=False)
                chunk = _Chunk(start=index + 1)
        self._commit(chunk, is_last=True)

    def _parse(self, chunk: _Chunk, index: int, number: int, line: bytes, own: bytes) -> int:
        try:
            event_id, time, profile, attachments = self._reader.read(line)
        except InputError as error:
            # A copy has no traceback, which would keep the line in memory.
            light = InputError(*error.args).at(self._name, number)
            chunk.refusals.append(Refusal(light, ids.shorten(own)))
            return REJECTED
        event_id = event_id or ids.event_id("line", self._log_id, index, own.hex())
        chunk.entries.append((index - chunk.start, number, Entry(event_id, time, profile)))
        if attachments:
            chunk.attachments[event_id] = attachments
        return TAKEN

    def _commit(self, chunk: _Chunk, *, is_last: bool) -> None:
        source = self._source
        with self._batch.commit() as commit:
            new = self._sift(commit, chunk)
            lines = Log(self._log_id, self._head, bytes(chunk.fingerprints), bytes(chunk.marks))
            if lines.marks and not progress.extend_log(commit.tx, chunk.start, lines):
                raise _OvertakenError
            writes.add_entries(commit.tx, list(new.values()))
            store_attachments(commit, chunk.attachments, new.keys())
            for refusal in sorted(chunk.refusals, key=lambda item: item.error.line or 0):
                commit.reject(source.hash, refusal)
                self._standing.add(refusal.fingerprint)
            if is_last:
                self._finish(commit)
            if source.stamps:  # A stream is never the same file again.
                signature = source.signature(self._batch.privacy) if is_last else None
                line_count = chunk.start + len(chunk.marks)
                state = SourceState(source.root_id, signature, self._log_id, line_count)
                commit.states[source.hash] = state
        position = source.size_bytes if is_last else self._file.position_bytes
        self._batch.observer.advanced(position - self._reported_bytes)
        self._reported_bytes, self._is_idle = position, False

    def _sift(self, commit: Commit, chunk: _Chunk) -> dict[str, Entry]:
        """The entries that are new. The others are duplicates or conflicts."""
        known = writes.known(commit.tx, {entry.event_id for _, _, entry in chunk.entries})
        new: dict[str, Entry] = {}
        for index, number, entry in chunk.entries:
            event_id = entry.event_id
            if event_id not in known and new.setdefault(event_id, entry) is entry:
                continue
            if (known.get(event_id) or Known.of(new[event_id], commit.tx.now)).contradicts(entry):
                chunk.marks[index] = REJECTED
                own = ids.shorten(fingerprint_at(chunk.fingerprints, index))
                chunk.refusals.append(Refusal(conflict(event_id).at(self._name, number), own))
            else:
                commit.counts["duplicate"] += 1
        commit.counts["stored"] += len(new)
        return new

    def _finish(self, commit: Commit) -> None:
        source, damage = self._source, self._file.damage
        if self._file.is_half_written:
            commit.wait_for(self._name)
        mark = ids.digest(damage.problem, self._file.position_bytes) if damage else 0
        on_record = batches.resolve(commit.tx, {source.hash: {*self._standing, mark}})
        if damage and ((source.hash, mark) not in on_record or not source.stamps):
            commit.reject(source.hash, Refusal(damage.at(self._name), mark))
        elif self._is_idle and not any(commit.counts.values()):
            commit.counts["unchanged"] += 1
