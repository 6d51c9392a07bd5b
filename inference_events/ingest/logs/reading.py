"""Event logs to the store, each from where the last run stopped."""

from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from inference_events import ids
from inference_events.errors import InputError, reading
from inference_events.ingest.batch import SCANS, Batch, Commit
from inference_events.ingest.logs.attachments import store_attachments
from inference_events.ingest.logs.chunks import Chunk, OvertakenError, Parser
from inference_events.ingest.logs.copies import CopyWarnings
from inference_events.ingest.logs.files import log_opener
from inference_events.ingest.logs.lines import LogFile
from inference_events.ingest.logs.plan import REJECTED, fingerprint_at, rejected_in
from inference_events.ingest.logs.recognition import Recognition, recognise
from inference_events.ingest.logs.store_records import store_records
from inference_events.ingest.sources import Source, stamp_of
from inference_events.records.rejection import Rejection
from inference_events.store import batches, progress, writes
from inference_events.store.progress import SourceState
from inference_events.wire.bulk import BulkDecoder
from inference_events.wire.decoder import Decoder


def store_logs(batch: Batch, sources: list[Source], paths: Mapping[str, str]) -> None:
    """`paths` has every log that this run has found, changed or not, by its hash."""
    settings = batch.settings
    decoder = Decoder(batch.privacy, settings.labels, settings.game, settings.release)
    bulk = BulkDecoder(decoder)
    warnings = CopyWarnings(batch, paths)
    for source in sources:
        try:
            with reading(source.name), log_opener(source.path) as open_log:
                while True:
                    # The state is loaded first, so that the file is never older than it says.
                    with batch.store.reading() as tx:
                        state = progress.load_source(tx, source.hash).get(batch.machine_id)
                    with open_log() as file:
                        known = recognise(batch, source, file, decoder, state)
                        if _Pass(batch, source, file, known, state).run(bulk):
                            break
            warnings.tell(source, known)
        except InputError as error:
            _reject_log(batch, source, error)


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
        source: Source,
        file: LogFile,
        known: Recognition,
        state: SourceState | None,
    ) -> None:
        self._batch, self._source, self._file = batch, source, file
        self._known, self._state = known, state
        self._standing = set(map(ids.shorten, rejected_in(known.fingerprints, known.plan.marks)))
        self._reported_bytes = 0
        self._is_idle = True

    def run(self, decoder: BulkDecoder) -> bool:
        """False if the file must be recognised anew."""
        known = self._known
        parser = Parser(self._file, self._source.name, decoder, known.log_id)
        try:
            with closing(_ahead(parser.chunks(known.plan, known.fingerprints))) as chunks:
                for chunk in chunks:
                    self._commit(chunk)
        except OvertakenError:
            self._batch.observer.advanced(-self._reported_bytes)
            return False
        return True

    def _commit(self, chunk: Chunk) -> None:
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
            if chunk.marks:
                self._add(commit, chunk)
            self._standing -= chunk.pardoned
            if chunk.is_last:
                self._finish(commit)
            if lock:
                self._state = commit.states[source.hash] = SourceState(
                    source.root_id,
                    source.signature(batch.privacy) if chunk.is_last else None,
                    known.log_id,
                    chunk.start + len(chunk.marks),
                    borrowed=known.borrowed or None,
                    stamp=self._file.stamp,
                )
        position = source.size_bytes if chunk.is_last else chunk.position_bytes
        batch.observer.advanced(position - self._reported_bytes)
        self._reported_bytes, self._is_idle = position, False

    def _add(self, commit: Commit, chunk: Chunk) -> None:
        tx, log_id = commit.tx, self._known.log_id
        last_seen = max((entry.occurred_at or tx.now for entry in chunk.entries), default=None)
        lines = range(chunk.start, chunk.start + len(chunk.marks))
        if not progress.claim_lines(tx, log_id, self._known.head, lines, last_seen):
            raise OvertakenError
        if chunk.records:
            self._add_records(commit, chunk)
        outcomes = writes.add_entries(tx, chunk.entries)
        if not writes.REFUSED.isdisjoint(outcomes):
            self._reject_refused(chunk, outcomes)
        progress.add_lines(tx, log_id, chunk.start, bytes(chunk.fingerprints), bytes(chunk.marks))
        attached = chunk.attachments.items()
        store_attachments(
            commit, ((chunk.entries[n], a, outcomes[n] == "stored") for n, a in attached)
        )
        for rejection in chunk.rejections:
            commit.reject(self._source.hash, rejection)
            self._standing.add(rejection.fingerprint)
        counts = {outcome: outcomes.count(outcome) for outcome in ("stored", "duplicate")}
        commit.counts.update(counts, text_lines=chunk.text_lines)
        if self._batch.privacy.keep_names:
            contents = {entry.content for entry in chunk.entries}
            for name in {name for content in contents for name in content.names}:
                commit.hash(name)

    def _add_records(self, commit: Commit, chunk: Chunk) -> None:
        commit.tx.lock(SCANS)  # Before any event's id is taken, as a scan does.
        for number, records in chunk.records:
            for error in store_records(commit, records):
                rejection = Rejection(
                    error.at(self._source.name, number), ids.digest(error.problem)
                )
                chunk.rejections.append(rejection)

    def _reject_refused(self, chunk: Chunk, outcomes: list[writes.Outcome]) -> None:
        for n, outcome in enumerate(outcomes):
            if outcome in writes.REFUSED:
                place = chunk.places[n] - chunk.start
                chunk.marks[place] = REJECTED
                own = ids.shorten(fingerprint_at(chunk.fingerprints, place))
                error = writes.refusal(chunk.entries[n], outcome).at(
                    self._source.name, chunk.numbers[n]
                )
                chunk.rejections.append(Rejection(error, own))
        chunk.rejections.sort(key=lambda item: item.error.line or 0)

    def _finish(self, commit: Commit) -> None:
        source, damage = self._source, self._file.damage
        if self._file.is_half_written:
            commit.wait_for(source.name)
        mark = ids.digest(damage.problem, self._file.position_bytes) if damage else 0
        on_record = batches.resolve(commit.tx, {source.hash: {*self._standing, mark}})
        if damage and ((source.hash, mark) not in on_record or not source.stamps):
            commit.reject(source.hash, Rejection(damage.at(source.name), mark))
        elif self._is_idle and not any(commit.counts.values()):
            commit.counts["unchanged"] += 1


def _ahead(chunks: Iterator[Chunk]) -> Generator[Chunk, None, None]:
    """Parse each chunk on a second core, while the database takes the one before it."""
    chunk = next(chunks)
    with ThreadPoolExecutor(1) as thread:
        while not chunk.is_last:
            coming = thread.submit(next, chunks)
            yield chunk
            chunk = coming.result()
    yield chunk
