"""One run of `ingest`. Events, rejections, progress and counts commit together or not at all."""

import os
import platform
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal, Self

from inference_events.event_store import EventStore
from inference_events.records.errors import InputError, StoreError
from inference_events.records.ids import digest
from inference_events.records.rejection import Rejection
from inference_events.store.catalog import batches, progress
from inference_events.store.catalog.names import add_file_names, add_names
from inference_events.store.database import Transaction

LogIdentity = Literal["content", "path"]
Kept = Literal["release", "training run"]

# Files and projects make up one current state, so their writers take turns. Logs need not.
SCANS = digest("scans")


@dataclass(frozen=True)
class Summary:
    """`read` is `stored` + `duplicate` + `rejected`. `unchanged` and `waiting` count sources."""

    batch_id: int
    read: int
    stored: int = 0
    duplicate: int = 0
    rejected: int = 0
    unchanged: int = 0
    waiting: int = 0
    text_lines: int = 0
    # Keys in logs that mean nothing in an event. Their values were not stored.
    ignored_keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Settings:
    """What the user says of all that a run reads."""

    labels: Mapping[str, str] = field(default_factory=dict)
    game: str | None = None
    release: str | None = None
    log_identity: LogIdentity | None = None
    refs: tuple[str, ...] = ()
    replace: bool = False


class Observer:
    """Hears of a batch as it goes. Override what you need."""

    def started(self, total_bytes: int) -> None: ...

    def advanced(self, size_bytes: int) -> None: ...

    def rejected(self, error: InputError) -> None: ...

    def waiting(self, path: str) -> None: ...

    def mismatched(self, message: str) -> None:
        """An agent was stored, but `check` would fail it."""

    def warned(self, message: str) -> None:
        """A training run was stored, but is of no use as it is."""

    def stored(self, what: Kept) -> None:
        """A release or a training run was stored, or has changed."""


class Batch:
    def __init__(self, store: EventStore, settings: Settings, observer: Observer) -> None:
        self.store = store
        self.privacy = store.privacy
        self.settings = settings
        self.observer = observer
        # File times mean something only on the machine that saw them.
        self.machine_id = digest(self.privacy.hash(platform.node()))
        self._counts: Counter[str] = Counter()
        self.ignored_keys: tuple[str, ...] = ()

    def __enter__(self) -> Self:
        with self.store.writing() as tx:
            self.id = batches.start(tx)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            with self.store.writing() as tx:
                batches.finish(tx, self.id, "done")
        elif not issubclass(failure, StoreError):
            with suppress(StoreError), self.store.writing() as tx:
                batches.finish(tx, self.id, "stopped")

    @property
    def summary(self) -> Summary:
        read = sum(self._counts[name] for name in ("stored", "duplicate", "rejected"))
        return Summary(self.id, read, **self._counts, ignored_keys=self.ignored_keys)

    @contextmanager
    def commit(self, lock: int | None = None) -> Iterator["Commit"]:
        """A transaction that holds `lock`. Nothing is counted or reported before it commits."""
        with self.store.writing() as tx:
            if lock:
                tx.lock(lock)
            commit = Commit(self, tx)
            yield commit
            batches.reject(tx, self.id, commit.rejections)
            batches.count(tx, self.id, commit.counts)
            progress.save_sources(tx, self.machine_id, commit.states)
            add_names(tx, commit.names)
            add_file_names(tx, commit.file_names)
        self._counts += commit.counts
        for error in commit.errors:
            self.observer.rejected(error)
        for path in commit.waiting_paths:
            self.observer.waiting(path)
        for message in commit.mismatches:
            self.observer.mismatched(message)
        for message in commit.warnings:
            self.observer.warned(message)
        for what in commit.kept:
            self.observer.stored(what)


class Commit:
    """What one transaction adds to its batch."""

    def __init__(self, batch: Batch, tx: Transaction) -> None:
        self.tx, self.batch_id = tx, batch.id
        self.counts: Counter[str] = Counter()
        self.states: dict[str, progress.SourceState] = {}
        self.names: dict[str, str] = {}
        self.file_names: list[tuple[str, str]] = []
        self.rejections: list[batches.RejectionRow] = []
        self.errors: list[InputError] = []
        self.waiting_paths: list[str] = []
        self.mismatches: list[str] = []
        self.warnings: list[str] = []
        self.kept: list[Kept] = []
        self._privacy = batch.privacy
        self._hash = lru_cache(16)(batch.privacy.hash)  # A log's bad lines all have one path.

    def hash(self, name: str) -> str:
        """Hash a name or a path, and keep the clear text if the user asked for that."""
        hashed = self._hash(name)
        if self._privacy.keep_names:
            self.names[hashed] = name
        return hashed

    def name_model(self, model_hash: str, path: str | Path) -> None:
        self.file_names.append((model_hash, self.hash(os.path.basename(path))))

    def wait_for(self, path: str) -> None:
        self.counts["waiting"] += 1
        self.waiting_paths.append(path)

    def reject(self, source_hash: str, rejection: Rejection) -> None:
        where = source_hash, self.hash(rejection.error.path or "")
        self.rejections.append(batches.rejection_row(rejection, *where, self.tx.now))
        self.count_rejected(rejection.error)

    def count_rejected(self, error: InputError) -> None:
        self.counts["rejected"] += 1
        self.errors.append(error)

    def reject_each_time(self, source_hash: str, rejection: Rejection) -> None:
        """As `reject_once`, for what must fail every run until the user has dealt with it."""
        if self.reject_once({source_hash: [rejection]}):
            self.count_rejected(rejection.error)

    def reject_once(self, rejections: Mapping[str, Sequence[Rejection]]) -> set[str]:
        """Make these the open rejections of their sources.

        One that an earlier run stored is not counted again. Returns the sources that have one.
        """
        standing = {key: {item.fingerprint for item in items} for key, items in rejections.items()}
        on_record = batches.resolve(self.tx, standing)
        for source_hash, items in rejections.items():
            for rejection in items:
                if (source_hash, rejection.fingerprint) not in on_record:
                    self.reject(source_hash, rejection)
        return {source_hash for source_hash, _ in on_record}
