"""Finding out which known log a file is, and which of its lines are left to read.

A file is a known log if it lies where that lay and has only grown, if it was rotated, or if its
events prove it a copy. Any other file is a new log. The lines in which it resembles a known one are
its *repeats*.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from inference_events.ingest.batch import Batch
from inference_events.ingest.logs import resemblance
from inference_events.ingest.logs.heads import SameHead
from inference_events.ingest.logs.lines import LogFile
from inference_events.ingest.logs.outline import Outline
from inference_events.ingest.logs.plan import (
    AMBIGUOUS,
    COPY,
    FINGERPRINT_BYTES,
    TAKEN,
    UNREAD,
    Plan,
    as_repair_of,
    as_that_log,
    each,
    fingerprint_at,
    line_count,
)
from inference_events.ingest.logs.rotation import Rotations
from inference_events.ingest.sources import Source
from inference_events.records import ids
from inference_events.store.catalog import progress
from inference_events.store.catalog.progress import Log, SourceState
from inference_events.store.database import Transaction
from inference_events.store.streams.copies import SURE_RUN, prove_a_copy
from inference_events.wire.decoder import Decoder

# The second is a repeat of a line that was stored, in a file whose events prove it a copy.
RESEMBLES, IS_STORED = 1, 2


@dataclass
class Recognition:
    """`fingerprints` are the file's, if it was compared with any known log."""

    log_id: int = 0
    head: int = 0
    plan: Plan = field(default_factory=Plan)
    fingerprints: bytes = b""
    # For each line: 0, `RESEMBLES` or `IS_STORED`. Empty where none is a repeat.
    repeats: bytearray = field(default_factory=bytearray)
    original_id: int | None = None  # The log that it repeats.
    # Nothing is known of its path, and no rotation has led to it.
    is_stranger: bool = False
    has_taken_over: bool = False
    borrowed: list[list[int]] | None = None
    # The lines that the user has now called separate uses.
    reopened: Collection[int] = ()

    def is_repeat(self, place: int) -> bool:
        return any(self.repeats[place : place + 1])


class Recogniser:
    """For all logs of one run."""

    def __init__(self, batch: Batch, rotations: Rotations, decoder: Decoder) -> None:
        self.batch, self.rotations, self.decoder = batch, rotations, decoder
        self.same_head = lru_cache(64)(SameHead)
        self._latest: SameHead | None = None

    def recognise(
        self, source: Source, file: LogFile, states: dict[int, SourceState]
    ) -> Recognition:
        """`states` is what each machine has seen at this path."""
        lines = Outline(file, self.decoder)
        if not lines.heads:
            return Recognition()
        self._latest = self.same_head(lines.heads[0], lines.heads[1:])
        with self.batch.store.reading() as tx:
            state = self._state_among(states, file.stamp) if source.stamps else None
            return _Search(self, tx, source, lines, self._latest).run(state)

    def forget(self) -> None:
        """Another run has written meanwhile."""
        self.same_head.cache_clear()

    def note_read(self, source: Source, known: Recognition) -> None:
        self.rotations.note(source, known.log_id, has_taken_over=known.has_taken_over)
        if self._latest is not None and known.log_id:
            self._latest.note_written(known.log_id)

    def _state_among(self, states: dict[int, SourceState], stamp: list[int]) -> SourceState | None:
        """Machines that share a folder see one file. Or they each have their own, at one path."""
        read = {key: state for key, state in states.items() if state.log_id}
        same = (state for state in read.values() if state.stamp and state.stamp[:3] == stamp[:3])
        any_ = next(iter(read.values()), None) if self.batch.settings.log_identity else None
        own = read.get(self.batch.machine_id)
        return own if own and own.stamp == stamp else next(same, own or any_)


class _Search:
    def __init__(
        self, run: Recogniser, tx: Transaction, source: Source, lines: Outline, alike: SameHead
    ) -> None:
        self._rotations, self._identity = run.rotations, run.batch.settings.log_identity
        self._tx, self._source, self._lines = tx, source, lines
        self._unrefreshed = alike
        self._found = Recognition(head=lines.heads[0])

    def run(self, state: SourceState | None) -> Recognition:
        found, own = self._found, self._log(state and state.log_id)
        # As numbered logs move up, a path can get another file that begins like its last.
        is_swapped = state is not None and _is_another_file(state, self._lines.file.stamp)
        if (
            state
            and own
            and not (is_swapped and self._as_rotated())
            and (plan := self._as_grown(own, state))
        ):
            found.borrowed = state.borrowed
            self._go_on(plan, own)
        elif plan := self._as_rotated():
            found.has_taken_over = True
            self._go_on(plan, None)
        elif state and own:
            self._take_as_replaced(own, state)
        elif not self._rotations.follows_a_rotation(self._source):
            found.is_stranger = True
            self._take_as_stranger()
        self._follow_the_users_word()
        found.log_id = found.plan.log_id or self._alike.free_id
        if found.plan.marks or found.repeats:
            found.fingerprints = self._lines.fingerprints
        return found

    @cached_property
    def _alike(self) -> SameHead:
        self._unrefreshed.refresh(self._tx)
        return self._unrefreshed

    @cached_property
    def _earlier(self) -> list[Log]:
        """The logs that rotation may have brought to this path."""
        log_ids = self._rotations.earlier_logs(self._source, self._lines.file.stamp[1])
        return list(filter(None, map(self._log, log_ids)))

    def _log(self, log_id: int | None) -> Log | None:
        return next(iter(progress.load_logs(self._tx, [log_id] if log_id else [])), None)

    def _as_grown(self, own: Log, state: SourceState) -> Plan | None:
        fingerprints, stamp, count = (
            self._lines.fingerprints,
            self._lines.file.stamp,
            state.line_count,
        )
        if not count or not fingerprints.startswith(own.fingerprints[: count * FINGERPRINT_BYTES]):
            return None
        if state.stamp and state.stamp[:3] != stamp[:3]:
            is_as_long = stamp[0] == state.stamp[0] and line_count(fingerprints) == count
            is_restarted = is_as_long or stamp[2] != state.stamp[2]
            may_be_new = is_restarted or self._rotations.has_moved_on(self._source, own.id)
            if may_be_new and not self._is_proven(count):
                return None
        # Otherwise it and a copy of it have each grown in their own way.
        return as_that_log(own, fingerprints) or Plan(None, own.marks[:count])

    def _as_rotated(self) -> Plan | None:
        plans = (as_that_log(log, self._lines.fingerprints) for log in self._earlier)
        return next(filter(None, plans), None)

    def _go_on(self, plan: Plan, own: Log | None) -> None:
        """Its new lines may have been appended from another log, or to a copy of it as well."""
        self._found.plan = plan
        start, end = len(plan.marks), line_count(self._lines.fingerprints)
        if start == end or not self._compare(start):
            return
        other = own and self._log(self._alike.nearest(self._lines.fingerprints, own.id))
        if own and other:
            has_repeats = any(
                mark in own.marks or mark in other.marks for mark in (AMBIGUOUS, COPY)
            )
            if has_repeats or self._identity == "content":
                self._repeat(other, range(start, min(len(other.marks), end)))

    def _take_as_replaced(self, own: Log, state: SourceState) -> None:
        fingerprints, stamp = self._lines.fingerprints, self._lines.file.stamp
        if self._rotations.has_moved_on(self._source, own.id):
            # If it is longer and still the same file, the other may only be a backup of it.
            has_grown = len(fingerprints) > len(own.fingerprints)
            may_be_backup = has_grown and not _is_another_file(state, stamp)
            if not (may_be_backup and fingerprints.startswith(own.fingerprints)):
                self._take_as_edited(self._earlier)
                return
        if not self._take_as_copy(own.id) and not self._take_as_edited([own, *self._earlier]):
            self._compare(0, own.id)

    def _take_as_stranger(self) -> None:
        if not progress.has_logs(self._tx):
            return
        if not self._take_as_copy() and not self._take_as_edited(self._earlier):
            self._compare(0)

    def _take_as_copy(self, but_for: int | None = None) -> bool:
        """If it is no proven copy, the lines that it shares with the nearest log are repeats."""
        if not self._alike:
            return False
        fingerprints = self._lines.fingerprints
        log = self._log(self._alike.nearest(fingerprints, but_for))
        if not log or not (plan := as_that_log(log, fingerprints)):
            return False
        # Standard input has no path, by which its own ambiguous lines could be found again.
        is_back = not self._source.stamps and AMBIGUOUS in log.marks
        if (is_back and log.fingerprints == fingerprints) or self._is_proven(len(plan.marks)):
            self._go_on(plan, None)
            return True
        self._repeat(log, range(len(plan.marks)))
        return False

    def _take_as_edited(self, logs: Collection[Log]) -> bool:
        """True if it is a repair. `logs` lay at this path, or at one that it was rotated from."""
        for log in logs:
            fingerprints = self._lines.fingerprints
            if plan := as_repair_of(log, fingerprints):
                self._found.plan, self._found.repeats = plan, bytearray()
                return True
            if self._lines.may_lack_ids():
                text = self._lines.text_places()
                places = resemblance.in_rewritten(fingerprints, log.fingerprints, text)
                self._repeat(log, places, is_its_own=True)
        return False

    def _compare(self, start: int, but_for: int | None = None) -> bool:
        """Look for known logs among the lines from a place on. False if none needs that."""
        places, bare = self._lines.without_ids(start)
        if not places:
            return False
        left_out = {but_for, self._found.plan.log_id, *self._rotations.relatives(self._source)}
        fingerprints = self._lines.fingerprints
        lines = {ids.shorten(fingerprint_at(fingerprints, place)) for place in places}
        log_ids = progress.logs_with_lines(self._tx, lines) - left_out
        logs = sorted(progress.load_logs(self._tx, log_ids))
        for log in logs:
            self._repeat(log, resemblance.in_merged(fingerprints, log.fingerprints, start))
            if not start:
                self._repeat(log, resemblance.in_edited(fingerprints, log.fingerprints))
        if logs and not self._has_text_of_its_own(logs):
            others = [log.fingerprints for log in logs]
            shared = resemblance.in_scattered(fingerprints, others, places, bare)
            for log, its_places in zip(logs, shared, strict=True):
                self._repeat(log, its_places)
        return True

    def _has_text_of_its_own(self, logs: Collection[Log]) -> bool:
        """An engine's other output, which shows another launch."""
        fingerprints = self._lines.fingerprints
        text = {fingerprint_at(fingerprints, place) for place in self._lines.text_places()}
        return bool(text and text.difference(*(each(log.fingerprints) for log in logs)))

    def _repeat(self, log: Log, places: Collection[int], *, is_its_own: bool = False) -> None:
        if not places:
            return
        found, fingerprints = self._found, self._lines.fingerprints
        found.original_id = found.original_id or log.id
        found.repeats = found.repeats or bytearray(line_count(fingerprints))
        marked = zip(each(log.fingerprints), log.marks, strict=True)
        is_enough = is_its_own or len(places) >= SURE_RUN or self._lines.is_unmistakable
        is_proven = is_enough and self._is_proven()
        stored = {line for line, mark in marked if mark == TAKEN} if is_proven else ()
        for place in places:
            kind = IS_STORED if fingerprint_at(fingerprints, place) in stored else RESEMBLES
            found.repeats[place] = max(found.repeats[place], kind)

    def _is_proven(self, count: int | None = None) -> bool:
        """Whether the file's first lines can be nothing but those of the log that also has them."""
        events = list(self._lines.first_events(count))
        return not events or prove_a_copy(events)

    def _follow_the_users_word(self) -> None:
        """Marks cannot change, so the file becomes a new log if any of them has to."""
        found, marks = self._found, bytearray(self._found.plan.marks)
        if self._identity == "content":
            marks = marks.replace(bytes([AMBIGUOUS]), bytes([COPY]))
        elif self._identity == "path":
            marks = marks.translate(bytes.maketrans(bytes([AMBIGUOUS, COPY]), bytes([UNREAD] * 2)))
            for start, end in found.borrowed or ():
                marks[start:end] = bytes([UNREAD]) * len(marks[start:end])
            found.borrowed = None
        if marks != found.plan.marks:
            found.reopened = {n for n, old in enumerate(found.plan.marks) if old and not marks[n]}
            found.plan = Plan(None, bytes(marks).rstrip(bytes([UNREAD])))


def _is_another_file(state: SourceState, stamp: list[int]) -> bool:
    """By its inode, which format 0006 did not keep. A copy with its size and time is the same."""
    return bool(
        state.stamp and state.stamp[:3] != stamp[:3] and state.stamp[3:] not in ([], stamp[3:])
    )
