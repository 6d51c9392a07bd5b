"""Event logs to the store, each from where the last run stopped."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache

from inference_events.ingest.batch import SCANS, Batch, Commit
from inference_events.ingest.logs import ambiguity
from inference_events.ingest.logs.attachments import store_attachments
from inference_events.ingest.logs.chunks import Chunk, OvertakenError, Parser, id_by_place
from inference_events.ingest.logs.files import log_opener
from inference_events.ingest.logs.lines import LogFile
from inference_events.ingest.logs.plan import AMBIGUOUS, COPY, REJECTED, rejected_in
from inference_events.ingest.logs.recognition import Recogniser, Recognition
from inference_events.ingest.logs.rotation import Rotations, in_order
from inference_events.ingest.logs.store_records import store_records
from inference_events.ingest.sources import Source, stamp_of
from inference_events.ingest.survey import Survey
from inference_events.records import ids
from inference_events.records.errors import InputError, reading
from inference_events.records.rejection import Rejection
from inference_events.store.catalog import batches, progress
from inference_events.store.catalog.progress import SourceState
from inference_events.store.streams import writes
from inference_events.store.streams.copies import Offer, Outcome
from inference_events.wire.bulk import BulkDecoder
from inference_events.wire.decoder import Decoder


def store_logs(batch: Batch, survey: Survey) -> None:
    settings = batch.settings
    decoder = Decoder(batch.privacy, settings.labels, settings.game, settings.release)
    bulk, rotations = BulkDecoder(decoder), Rotations(batch.privacy, survey)
    recogniser = Recogniser(batch, rotations, decoder)
    for source in in_order(survey.logs):
        try:
            with reading(source.name), log_opener(source.path) as open_log:
                while True:
                    # The state is loaded first, so that the file is never older than it says.
                    with batch.store.reading() as tx:
                        states = progress.load_source(tx, source.hash)
                    with open_log() as file:
                        known = recogniser.recognise(source, file, states)
                        own = states.get(batch.machine_id)
                        if _Pass(batch, rotations, source, file, known, own).run(bulk):
                            break
                        recogniser.forget()
            recogniser.note_read(source, known)
        except InputError as error:
            _reject_log(batch, source, error)
    batch.ignored_keys = tuple(sorted(decoder.ignored_keys))


def _reject_log(batch: Batch, source: Source, error: InputError) -> None:
    with batch.commit() as commit:
        if source.stamps and stamp_of(source.path) is None:
            commit.wait_for(source.name)
            return
        states = progress.load_source(commit.tx, source.hash)
        state = states.get(batch.machine_id) or SourceState(source.root_id)
        commit.states[source.hash] = state._replace(root_id=source.root_id, signature=None)
        commit.reject_once({source.hash: [Rejection(error, 0)]})


class _Pass:
    """One try at reading a file to its end."""

    def __init__(
        self,
        batch: Batch,
        rotations: Rotations,
        source: Source,
        file: LogFile,
        known: Recognition,
        state: SourceState | None,
    ) -> None:
        self._batch, self._rotations, self._source, self._file = batch, rotations, source, file
        self._known, self._state = known, state
        self._standing = set(map(ids.shorten, rejected_in(known.fingerprints, known.plan.marks)))
        # A new log's marks are counted as they are written.
        self._ambiguous = known.plan.marks.count(AMBIGUOUS) if known.plan.log_id else 0
        self._imported: set[int] | None = None if known.is_stranger else set()
        self._reported_bytes = 0
        self._is_idle, self._is_export = True, False

    def run(self, decoder: BulkDecoder) -> bool:
        """False if the file must be recognised anew."""
        identity = self._batch.settings.log_identity
        parser = Parser(self._file, self._source.name, decoder, self._known, identity)
        try:
            with closing(_ahead(parser.chunks())) as chunks:
                for chunk, parse_next in chunks:
                    self._commit(chunk, self._offer(chunk), parse_next)
        except OvertakenError:
            self._batch.observer.advanced(-self._reported_bytes)
            return False
        return True

    def _offer(self, chunk: Chunk) -> Offer:
        self._is_export = self._is_export or bool(chunk.attachments or chunk.records)
        for entry in chunk.entries if self._is_export else ():
            entry.may_be_ahead = entry.content.spelling == "whole"
        offer = Offer([chunk.entries])
        if not chunk.entries:
            return offer
        bare = [chunk.entries[n] for n in chunk.bare]
        with self._batch.store.reading() as tx:
            offer.look(tx)
            if bare and self._imported is None:
                self._imported = ambiguity.like_imported(tx, offer, bare)
        if self._imported:
            offer.hold_back(e for e in bare if ambiguity.import_key(e) in self._imported)
        if reopened := self._known.reopened:
            placed = zip(chunk.entries, chunk.places, strict=True)
            offer.hold_back(entry for entry, place in placed if entry.copy and place in reopened)
        return offer

    def _commit(self, chunk: Chunk, offer: Offer, meanwhile: Callable[[], object]) -> None:
        batch, source, known = self._batch, self._source, self._known
        # A stream is never the same file again, so it has no state to guard or to keep.
        lock = ids.digest(batch.machine_id, source.hash) if source.stamps else None
        with batch.commit(lock) as commit:
            if (
                lock
                and progress.load_source(commit.tx, source.hash).get(batch.machine_id)
                != self._state
            ):
                raise OvertakenError
            commit.tx.meanwhile = meanwhile
            if chunk.marks:
                self._add(commit, chunk, offer)
            self._standing -= chunk.pardoned
            if chunk.is_last:
                self._finish(commit)
            if lock:
                is_settled = chunk.is_last and not self._ambiguous
                self._state = commit.states[source.hash] = SourceState(
                    source.root_id,
                    source.signature(batch.privacy) if is_settled else None,
                    known.log_id,
                    chunk.start + len(chunk.marks),
                    borrowed=known.borrowed,
                    stamp=self._file.stamp,
                )
        position = source.size_bytes if chunk.is_last else chunk.position_bytes
        batch.observer.advanced(position - self._reported_bytes)
        self._reported_bytes, self._is_idle = position, False

    def _add(self, commit: Commit, chunk: Chunk, offer: Offer) -> None:
        tx, log_id = commit.tx, self._known.log_id
        times = (entry.occurred_at or tx.now for entry in chunk.entries)
        last_seen = min(max(times), tx.now) if chunk.entries else None
        lines = range(chunk.start, chunk.start + len(chunk.marks))
        if not progress.claim_lines(tx, log_id, self._known.head, lines, last_seen):
            raise OvertakenError
        if chunk.records:
            self._add_records(commit, chunk)
        outcomes = offer.add(tx)
        if relatives := self._rotations.relatives(self._source) - {log_id}:
            again = ambiguity.across_a_rotation(tx, relatives, self._known, chunk, outcomes)
            self._add_by_place(commit, chunk, outcomes, again)
        if "ambiguous" in outcomes:
            self._settle(commit, chunk, outcomes)
        if not writes.REFUSED.isdisjoint(outcomes):
            self._reject_refused(chunk, outcomes)
        self._ambiguous += chunk.marks.count(AMBIGUOUS)
        progress.add_lines(tx, log_id, chunk.start, bytes(chunk.fingerprints), bytes(chunk.marks))
        progress.add_bare_lines(tx, log_id, set(chunk.bare.values()))
        attached = chunk.attachments.items()
        store_attachments(
            commit, ((chunk.entries[n], a, outcomes[n] == "stored") for n, a in attached)
        )
        for rejection in chunk.rejections:
            commit.reject(self._source.hash, rejection)
            self._standing.add(rejection.fingerprint)
        duplicates = outcomes.count("duplicate") + chunk.duplicates
        commit.counts.update(
            stored=outcomes.count("stored"), duplicate=duplicates, text_lines=chunk.text_lines
        )
        if self._batch.privacy.keep_names:
            contents = {entry.content for entry in chunk.entries}
            for name in {name for content in contents for name in content.names}:
                commit.hash(name)

    def _settle(self, commit: Commit, chunk: Chunk, outcomes: list[Outcome]) -> None:
        """Do with the ambiguous entries as the user says, or leave them until the user does."""
        identity = self._batch.settings.log_identity
        unsure = [n for n, outcome in enumerate(outcomes) if outcome == "ambiguous"]
        if identity == "path":
            self._add_by_place(commit, chunk, outcomes, unsure)
            return
        for n in unsure:
            chunk.marks[chunk.places[n] - chunk.start] = COPY if identity else AMBIGUOUS
        chunk.duplicates += len(unsure) if identity else 0

    def _add_by_place(
        self, commit: Commit, chunk: Chunk, outcomes: list[Outcome], indexes: list[int]
    ) -> None:
        """These entries are other uses than the stored ones that have their ids."""
        for n in indexes:
            own = id_by_place(self._known.log_id, chunk.places[n], chunk.fingerprint_of(n))
            chunk.entries[n].event_id = own
        added = writes.add_entries(commit.tx, [chunk.entries[n] for n in indexes])
        for n, outcome in zip(indexes, added, strict=True):
            outcomes[n] = outcome

    def _add_records(self, commit: Commit, chunk: Chunk) -> None:
        commit.tx.lock(SCANS)  # Before any event's id is taken, as a scan does.
        for number, records in chunk.records:
            for error in store_records(commit, records):
                rejection = Rejection(
                    error.at(self._source.name, number), ids.digest(error.problem)
                )
                chunk.rejections.append(rejection)

    def _reject_refused(self, chunk: Chunk, outcomes: list[Outcome]) -> None:
        for n, outcome in enumerate(outcomes):
            if outcome in writes.REFUSED:
                chunk.marks[chunk.places[n] - chunk.start] = REJECTED
                error = writes.refusal(chunk.entries[n], outcome)
                error.at(self._source.name, chunk.numbers[n])
                chunk.rejections.append(Rejection(error, ids.shorten(chunk.fingerprint_of(n))))
        chunk.rejections.sort(key=lambda item: item.error.line or 0)

    def _finish(self, commit: Commit) -> None:
        source, damage = self._source, self._file.damage
        if self._file.is_half_written:
            commit.wait_for(source.name)
        mark = ids.digest(damage.problem, self._file.position_bytes) if damage else 0
        unsure = self._ambiguity(commit)
        standing = {*self._standing, mark, unsure.fingerprint if unsure else mark}
        on_record = batches.resolve(commit.tx, {source.hash: standing})
        if unsure:  # It fails every run, since events are missing until the user has answered.
            if (source.hash, unsure.fingerprint) in on_record:
                commit.count_rejected(unsure.error)
            else:
                commit.reject(source.hash, unsure)
            commit.counts["rejected"] += self._ambiguous - 1
        if damage and ((source.hash, mark) not in on_record or not source.stamps):
            commit.reject(source.hash, Rejection(damage.at(source.name), mark))
        elif self._is_idle and not any(commit.counts.values()):
            commit.counts["unchanged"] += 1

    def _ambiguity(self, commit: Commit) -> Rejection | None:
        if not self._ambiguous:
            return None
        where, log_id = (self._batch, self._rotations, self._source), self._known.original_id
        original = ambiguity.original(commit.tx, *where, log_id) if log_id else ""
        return ambiguity.rejection(self._source, self._ambiguous, original)


def _ahead(chunks: Iterator[Chunk]) -> Generator[tuple[Chunk, Callable[[], object]], None, None]:
    """Each chunk, with a function that starts to parse the next on a second core.

    That should wait until the database has the events, since until then both need Python's lock.
    """
    chunk = next(chunks)
    with ThreadPoolExecutor(1) as thread:
        while not chunk.is_last:
            coming = cache(lambda: thread.submit(next, chunks))
            yield chunk, coming
            chunk = coming().result()
    yield chunk, lambda: None
