"""The store as programs use it."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Self
from uuid import UUID

from inference_events.archive.access import require_extra
from inference_events.archive.state import State
from inference_events.archive.wanted import Scope
from inference_events.records.errors import StoreError
from inference_events.records.privacy import Privacy
from inference_events.records.times import format_time
from inference_events.store import schema
from inference_events.store.catalog import tables
from inference_events.store.catalog.names import add_file_names, add_names
from inference_events.store.database import Database, Rows, Transaction
from inference_events.store.statements import (
    check_query,
    distinct_names,
    plain,
    reads_single_events,
)

if TYPE_CHECKING:
    from inference_events.archive.moving import Moved
    from inference_events.archive.trino import Trino
    from inference_events.records import InferenceEvent
    from inference_events.store.streams.cuts import Preview

DEFAULT_PATH = "inference-events.db"

_log = logging.getLogger(__name__)


class EventStore:
    """Events in a SQLite file or a Postgres database.

    `db` is a path or a URL, by default `INFERENCE_EVENTS_DB` or else `inference-events.db`.
    The first write creates the schema. Reading never creates anything. Any method may raise
    `StoreError`, or `StoreUnavailableError` if it is worth trying again later.
    """

    def __init__(
        self, db: str | os.PathLike[str] | None = None, *, privacy: Privacy | None = None
    ) -> None:
        target = os.fspath(db or os.environ.get("INFERENCE_EVENTS_DB") or DEFAULT_PATH)
        self.privacy = privacy or Privacy.from_environment()
        self._target = target.strip()
        self._database = _database_at(self._target)
        self._is_current = self._is_writable = False

    def __reduce__(self) -> tuple[Callable[[], "EventStore"], tuple[()]]:
        """Another process gets the same store, with connections of its own."""
        return partial(EventStore, self._target, privacy=self.privacy), ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __str__(self) -> str:
        """The path, or the URL without its password."""
        return self._database.name

    def close(self) -> None:
        self._database.engine.dispose()
        self._is_current = self._is_writable = False

    def add(
        self, event: "InferenceEvent", *, names: Iterable[str] = (), file_name: str | None = None
    ) -> bool:
        """Store an event and commit. False if it was there already. See `add_many`."""
        file_names = {event.model.hash: file_name} if file_name else {}
        return self.add_many([event], names=names, file_names=file_names)[0]

    def add_many(
        self,
        events: "Iterable[InferenceEvent]",
        *,
        names: Iterable[str] = (),
        file_names: Mapping[str, str] | None = None,
    ) -> list[bool]:
        """Store events in one transaction. For each, the result says whether it was new.

        `names` are the clear texts behind their hashes, kept only if `privacy` says so.
        `file_names` gives the name of a model's file by the model's hash, and is kept alike. If an
        id is taken by other content, this raises `InputError` and stores none of them.
        """
        from inference_events.records.entry import Entry
        from inference_events.store.streams import writes

        entries = list(map(Entry.of, events))
        if {entry.content.event.hash_key_id for entry in entries} - {self.privacy.hash_key_id}:
            raise StoreError("The event was hashed under another key. Give both one `privacy`.")
        with self.writing() as tx:
            outcomes = writes.add_entries(tx, entries)
            for entry, outcome in zip(entries, outcomes, strict=True):
                if outcome in writes.REFUSED:
                    raise writes.refusal(entry, outcome)
            if self.privacy.keep_names:
                files = file_names or {}
                add_file_names(tx, [(key, self.privacy.hash(name)) for key, name in files.items()])
                add_names(tx, {self.privacy.hash(name): name for name in (*names, *files.values())})
        return [outcome == "stored" for outcome in outcomes]

    def get(self, event_id: UUID | str) -> "InferenceEvent | None":
        """An id that is not in the store is searched for in all of the archive, which is slow."""
        key = str(UUID(str(event_id)))
        for scope in (None, Scope(event_id=key)):
            for event in list(self._events("event_id = :id", {"id": key}, scope)):
                return event
        return None

    def events(
        self, where: str = "1 = 1", parameters: Mapping[str, object] | None = None
    ) -> "Iterator[InferenceEvent]":
        """Stream the events that meet a condition on `events`, archived or not, oldest first."""
        return self._events(where, parameters or {}, Scope())

    def _events(
        self, where: str, parameters: Mapping[str, object], scope: Scope | None
    ) -> "Iterator[InferenceEvent]":
        from inference_events.store.chunks import in_chunks
        from inference_events.store.portable import Sql

        condition = Sql(where, dict(parameters))
        for chunk in in_chunks(self, lambda _: condition, lambda example: example.event, scope):
            for row in chunk:
                own = {
                    "event_id": UUID(row.event_id),
                    "occurred_at": datetime.fromisoformat(row.occurred_at),
                    "labels": json.loads(row.labels_json),
                    "session_id": row.session_id,
                    "agent_count": row.agent_count,
                }
                yield row.setup.model_copy(update=own)

    def query(
        self, sql: str, parameters: Mapping[str, object] | None = None, *, trino: str | None = None
    ) -> list[dict[str, Any]]:
        """Run read-only SQL, in which `:name` is a parameter. Raises `QueryError`.

        The views of single events lack those that are archived, unless `trino` is a cluster's URL.
        """
        with self.stream(sql, parameters, trino=trino) as (columns, rows):
            return [dict(zip(columns, row, strict=True)) for row in rows]

    @contextmanager
    def stream(
        self, sql: str, parameters: Mapping[str, object] | None = None, *, trino: str | None = None
    ) -> Iterator[Rows]:
        """Like `query`, but gives the column names and an iterator of tuples."""
        check_query(sql, parameters or {})
        if trino is not None:
            with self.trino(trino).select(sql, parameters or {}) as answer:
                yield _plain(answer)
            return
        with self.select(sql, parameters or {}) as answer:
            if reads_single_events(sql) and (note := self._archived_days()):
                _log.warning(note)
            yield answer

    @contextmanager
    def select(
        self,
        sql: str,
        parameters: Mapping[str, object],
        scopes: Callable[[State], Sequence[Scope]] | None = None,
        *,
        is_scan: bool = False,
    ) -> Iterator[Rows]:
        """Like `stream`, for this package's own use. It also sees the archive within `scopes`.

        `is_scan` tells the database that the statement joins many events, and looks up none.
        """
        check_query(sql, parameters)
        self._require_current()
        archive, recall = self._database.archive, None
        if scopes and archive.state():
            recall = partial(archive.recall, scopes)
        with self._database.select(sql, parameters, is_scan, recall) as answer:
            yield _plain(answer)

    def _archived_days(self) -> str | None:
        sql = "SELECT sum(events) AS events, min(day) AS first, max(day) AS last FROM archived_days"
        [found] = self.query(sql)
        return found["events"] and (
            "this query does not see the archive, which has {events:,} of the events from {first} "
            "to {last}. `daily_usage`, `report`, `export` and `query --trino` include them."
        ).format_map(found)

    @property
    def query_warning(self) -> str | None:
        """After a query: why it could have done more than read the store, if it could."""
        return self._database.query_warning

    def prune(
        self,
        before: datetime | None = None,
        *,
        session: str | None = None,
        labels: Mapping[str, str] | None = None,
        game: str | None = None,
        release: str | None = None,
        confirm: "Callable[[Preview], bool] | None" = None,
    ) -> int:
        """Remove the events that meet all that is given, for good, and return how many.

        The event of a file or an agent stays for as long as that is in place. Releases and
        training runs stay. `confirm` is told what would go, and nothing does unless it agrees.
        """
        from inference_events.store.filters import Filters
        from inference_events.store.streams import cuts, pruning

        asked = Filters(until=before, labels=labels or {}, game=game, release=release)
        cut = cuts.Cut(replace(asked, privacy=self.privacy), session)
        if not confirm:
            self._upgrade_if_there()
        with self.reading() as tx:
            cuts.check(tx, cut)
            preview = cuts.preview(tx, cut) if confirm else None
        if confirm and preview and not confirm(preview):
            return 0
        if not (state := self._database.archive.state()):
            return pruning.prune(self._database, cut)
        with self._database.archive.opened(state) as warehouse:
            _ = warehouse.table  # Nothing is pruned unless the archive can be too.
        from inference_events.archive import creation, moving

        creation.require_home(self._database)
        count = pruning.prune(self._database, cut)
        moving.erase_pruned(self._database)
        return count

    def archive(
        self,
        before: datetime,
        to: str | os.PathLike[str] | None = None,
        *,
        catalog: str | None = None,
        take_over: bool = False,
        observe: Callable[[int], object] = lambda count: None,
    ) -> "Moved":
        """Move the events from before a time to the archive. See docs/archive.md.

        `to` is a folder or an `s3://` URL, and `catalog` a name in pyiceberg's settings. The store
        remembers both. `observe` is told the number of events each time that some have moved.
        """
        require_extra(str(self), "pyiceberg", "pyarrow")
        from inference_events.archive import creation, moving

        self._upgrade_if_there()
        self._require_current()
        creation.attach(
            self._database, None if to is None else os.fspath(to), catalog, take_over=take_over
        )
        return moving.move(self._database, format_time(before), observe)

    def trino(self, url: str | None) -> "Trino":
        """A cluster that reads this store, for this package's own use."""
        require_extra(str(self), "pyiceberg", "pyarrow", "trino")
        from inference_events.archive.trino import Trino

        self._require_current()
        return Trino(url, self._database)

    def upgrade(self) -> bool:
        """Create the schema or bring it up to this release. False if it was current."""
        # Looking first leaves a store that is not ours as it is, journal mode included.
        if self._revision() == schema.REVISIONS[-1]:
            return False
        with self._database.transaction("upkeep") as tx:
            revision = schema.revision_of(self._database, tx)
            if revision != schema.REVISIONS[-1]:
                schema.upgrade(self._database, tx, revision)
        return revision != schema.REVISIONS[-1]

    def reading(self) -> AbstractContextManager[Transaction]:
        """A transaction that only reads, for this package's own use."""
        self._require_current()
        return self._database.transaction("read")

    def writing(self) -> AbstractContextManager[Transaction]:
        """A transaction that commits unless it raises, for this package's own use."""
        if not self._is_writable:
            self.upgrade()
            self._is_current = True
            self._claim_hash_key()
            self._is_writable = True
        return self._database.transaction("write")

    def _revision(self) -> str | None:
        if not self._database.exists():
            return None
        with self._database.transaction("read") as tx:
            return schema.revision_of(self._database, tx)

    def _upgrade_if_there(self) -> None:
        """Scheduled upkeep goes on after an update of the program, as a scheduled write does."""
        if self._revision():
            self.upgrade()

    def _require_current(self) -> None:
        if self._is_current:
            return
        revision = self._revision()
        if revision is None:
            raise StoreError(
                f"{self}: has no events yet. Run `inference-events record MODEL` or "
                "`inference-events ingest FOLDER` first, or give another --db."
            )
        if revision != schema.REVISIONS[-1]:
            raise StoreError(
                f"{self}: is from an older release. Run `inference-events db upgrade`."
            )
        self._is_current = True

    def _claim_hash_key(self) -> None:
        """The first writer sets the key. Hashes under two keys would never join."""
        settings, mine = tables.settings, self.privacy.hash_key_id
        with self.reading() as tx:
            stored = tx.execute(settings.select().where(settings.c.key == "hash_key_id")).first()
        if stored is None:
            with self._database.transaction("write") as tx:
                tx.merge(settings, [("hash_key_id", mine)])
            self._claim_hash_key()  # Another writer may have been first.
        elif stored.value != mine:
            how = "another secret key" if mine else "a secret key"
            advice = "Set INFERENCE_EVENTS_HASH_KEY to that key"
            if stored.value is None:
                how, advice = "no secret key", "Unset INFERENCE_EVENTS_HASH_KEY"
            raise StoreError(f"{self}: hashes names with {how}. {advice}, or give another --db.")


def _plain(answer: Rows) -> Rows:
    columns, rows = answer
    return distinct_names(columns), (tuple(map(plain, row)) for row in rows)


def _database_at(target: str) -> Database:
    scheme, _, rest = target.partition("://")
    kind = scheme.lower().partition("+")[0] if rest or target.endswith("://") else ""
    if kind in ("postgres", "postgresql") or re.match(r"(host|dbname|user|password) ?=", target):
        from inference_events.store.postgres import Postgres

        return Postgres(target)
    if kind not in ("", "sqlite") and len(kind) > 1:
        raise StoreError("The store must be a path or a postgresql:// URL. Correct --db.")
    from inference_events.store.sqlite import Sqlite

    return Sqlite(rest.removeprefix("/") if kind == "sqlite" else target)
