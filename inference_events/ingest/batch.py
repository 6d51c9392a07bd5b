"""One run of `ingest`. Events, rejections, progress and counts commit together or not at all."""

import platform
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from inference_events.errors import InputError, StoreError
from inference_events.ids import digest
from inference_events.store import EventStore, batches, progress
from inference_events.store.database import Transaction
from inference_events.store.names import add_names
from inference_events.text import for_database


@dataclass(frozen=True)
class Summary:
    """`read` is `stored` + `duplicate` + `rejected`. The last two count files and projects."""

    batch_id: int
    read: int
    stored: int = 0
    duplicate: int = 0
    rejected: int = 0
    unchanged: int = 0
    waiting: int = 0


class Observer:
    """Hears of a batch as it goes. Override what you need."""

    def started(self, total_bytes: int) -> None: ...

    def advanced(self, size_bytes: int) -> None: ...

    def rejected(self, error: InputError) -> None: ...

    def waiting(self, path: str) -> None: ...


class Refusal(NamedTuple):
    """`fingerprint` stands for the refused content."""

    error: InputError
    fingerprint: int


class Batch:
    def __init__(self, store: EventStore, labels: Mapping[str, str], observer: Observer) -> None:
        self.store = store
        self.privacy = store.privacy
        self.labels = labels
        self.observer = observer
        # File times mean something only on the machine that saw them.
        self.machine_id = digest(self.privacy.hash(platform.node()))
        self._counts: Counter[str] = Counter()

    def __enter__(self) -> Self:
        with self.store.writing() as tx:
            self._id = batches.start(tx)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            with self.store.writing() as tx:
                batches.finish(tx, self._id, "done")
        elif not issubclass(failure, StoreError):
            with suppress(StoreError), self.store.writing() as tx:
                batches.finish(tx, self._id, "stopped")

    @property
    def summary(self) -> Summary:
        read = sum(self._counts[name] for name in ("stored", "duplicate", "rejected"))
        return Summary(self._id, read, **self._counts)

    @contextmanager
    def commit(self) -> Iterator["Commit"]:
        """Nothing is counted or reported before it is committed."""
        with self.store.writing() as tx:
            commit = Commit(self, tx)
            yield commit
            batches.reject(tx, self._id, commit.rejections)
            batches.count(tx, self._id, commit.counts)
            progress.save_sources(tx, self.machine_id, commit.states)
            add_names(tx, commit.names)
        self._counts += commit.counts
        for error in commit.errors:
            self.observer.rejected(error)
        for path in commit.waiting_paths:
            self.observer.waiting(path)


class Commit:
    """What one transaction adds to its batch."""

    def __init__(self, batch: Batch, tx: Transaction) -> None:
        self.tx = tx
        self.counts: Counter[str] = Counter()
        self.states: dict[str, progress.SourceState] = {}
        self.names: dict[str, str] = {}
        self.rejections: list[batches.Rejection] = []
        self.errors: list[InputError] = []
        self.waiting_paths: list[str] = []
        self._privacy = batch.privacy

    def hash(self, name: str) -> str:
        """Hash a name or a path, and keep the clear text if the user asked for that."""
        hashed = self._privacy.hash(name)
        if self._privacy.keep_names:
            self.names[hashed] = name
        return hashed

    def wait_for(self, path: str) -> None:
        self.counts["waiting"] += 1
        self.waiting_paths.append(path)

    def reject(self, source_hash: str, refusal: Refusal) -> None:
        error = refusal.error
        location_hash = self.hash(error.path or "")
        detail = for_database(error.detail(with_names=False))
        facts = refusal.fingerprint, error.reason.value, detail, error.line
        self.rejections.append(batches.Rejection(source_hash, location_hash, *facts))
        self.count_rejected(error)

    def count_rejected(self, error: InputError) -> None:
        self.counts["rejected"] += 1
        self.errors.append(error)

    def reject_once(self, refusals: Mapping[str, Sequence[Refusal]]) -> set[str]:
        """Make these the sources' open rejections. One that is on record fails no later run.

        Returns the sources that have such a one.
        """
        standing = {key: {item.fingerprint for item in items} for key, items in refusals.items()}
        on_record = batches.resolve(self.tx, standing)
        for source_hash, items in refusals.items():
            for refusal in items:
                if (source_hash, refusal.fingerprint) not in on_record:
                    self.reject(source_hash, refusal)
        return {source_hash for source_hash, _ in on_record}
