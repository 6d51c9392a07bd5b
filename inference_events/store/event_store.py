"""The store as programs use it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any, Self, TypeVar
from uuid import UUID

from inference_events.errors import StoreError
from inference_events.privacy import Privacy
from inference_events.store import removal, schema, tables
from inference_events.store.database import Database, Rows, Transaction
from inference_events.store.names import add_names
from inference_events.store.statements import check_query, distinct_names, plain
from inference_events.times import format_time

if TYPE_CHECKING:
    from inference_events.records import InferenceEvent

DEFAULT_PATH = "inference-events.db"

_EVENTS_AT_ONCE = 2000
_PROFILES_KEPT = 4000

_T = TypeVar("_T")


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
        self._database = _database_at(target.strip())
        self._is_current = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __str__(self) -> str:
        """The path, or the URL without its password."""
        return self._database.name

    def close(self) -> None:
        self._database.engine.dispose()

    def add(self, event: "InferenceEvent", *, names: Iterable[str] = ()) -> bool:
        """Store an event and commit. False if it was there already.

        `names` are the clear texts behind its hashes, kept only if `privacy` says so.
        Raises `InputError` if its id is taken by other content.
        """
        from inference_events.records import entry as profiles
        from inference_events.store import writes

        if event.hash_key_id != self.privacy.hash_key_id:
            raise StoreError("The event was hashed under another key. Give both one `privacy`.")
        entry = profiles.Entry.of(event)
        with self.writing() as tx:
            known = writes.known(tx, [entry.event_id]).get(entry.event_id)
            if known is None:
                writes.add_entries(tx, [entry])
            elif known.contradicts(entry):
                raise profiles.conflict(entry.event_id)
            if self.privacy.keep_names:
                add_names(tx, {self.privacy.hash(name): name for name in names})
        return known is None

    def get(self, event_id: UUID | str) -> "InferenceEvent | None":
        found = list(self.events("event_id = :id", {"id": str(UUID(str(event_id)))}))
        return found[0] if found else None

    def events(
        self, where: str = "1 = 1", parameters: Mapping[str, object] | None = None
    ) -> "Iterator[InferenceEvent]":
        """Stream the events that meet a condition on the `events` view, oldest first."""
        for chunk in self.chunks(where, parameters, lambda examples: examples):
            for event_id, time, example in chunk:
                own = {"event_id": UUID(event_id), "occurred_at": datetime.fromisoformat(time)}
                yield example.model_copy(update=own)

    def chunks(
        self,
        where: str,
        parameters: Mapping[str, object] | None,
        prepare: "Callable[[dict[int, InferenceEvent]], Mapping[int, _T]]",
    ) -> Iterator[list[tuple[str, str, _T]]]:
        """Each event's id, time and prepared profile, for this package's own use.

        `prepare` gets an event of each new profile, by profile id. The order is oldest first,
        and the same in any store.
        """
        from inference_events.store.reads import events_by_profile

        sql = f"""SELECT event_id, occurred_at, profile_id FROM events WHERE {where}
            ORDER BY occurred_at, profile_id, event_id"""
        prepared: dict[int, _T] = {}
        with self.stream(sql, parameters) as (_, rows):
            while chunk := list(islice(rows, _EVENTS_AT_ONCE)):
                if len(prepared) > _PROFILES_KEPT:
                    prepared.clear()
                if new := {row[2] for row in chunk} - prepared.keys():
                    with self.reading() as tx:
                        examples = events_by_profile(tx, new)
                    prepared.update(prepare(examples))
                yield [
                    (event_id, time, prepared[profile_id])
                    for event_id, time, profile_id in chunk
                    if profile_id in prepared  # Unless it was pruned meanwhile.
                ]

    def query(
        self, sql: str, parameters: Mapping[str, object] | None = None
    ) -> list[dict[str, Any]]:
        """Run read-only SQL, in which `:name` is a parameter. Raises `QueryError`."""
        with self.stream(sql, parameters) as (columns, rows):
            return [dict(zip(columns, row, strict=True)) for row in rows]

    @contextmanager
    def stream(self, sql: str, parameters: Mapping[str, object] | None = None) -> Iterator[Rows]:
        """Like `query`, but gives the column names and an iterator of tuples."""
        check_query(sql, parameters or {})
        self._require_current()
        with self._database.select(sql, parameters or {}) as (columns, rows):
            yield distinct_names(columns), (tuple(map(plain, row)) for row in rows)

    def prune(self, before: datetime) -> int:
        """Remove the events from before a time, for good, and return how many."""
        self._require_current()
        with self._locked() as tx:
            return removal.prune(tx, format_time(before))

    def upgrade(self) -> bool:
        """Create the schema or bring it up to this release. False if it was current."""
        with self._database.connect() as connection:
            # Looking first leaves a store that is not ours as it is, journal mode included.
            if schema.revision_of(self._database, connection) != schema.REVISIONS[-1]:
                connection.rollback()
                self._database.lock(connection)
                if schema.revision_of(self._database, connection) != schema.REVISIONS[-1]:
                    schema.migrate(connection)
                    connection.commit()
                    return True
        return False

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """A look at the private tables, for this package's own use."""
        self._require_current()
        with self._database.connect() as connection:
            yield Transaction(self._database, connection)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """The one write transaction, for this package's own use. It commits unless it raises."""
        if not self._is_current:
            self.upgrade()
            self._is_current = True
        with self._locked() as tx:
            self._claim_hash_key(tx)
            yield tx

    @contextmanager
    def _locked(self) -> Iterator[Transaction]:
        with self._database.connect() as connection:
            self._database.lock(connection)
            yield Transaction(self._database, connection)
            connection.commit()

    def _require_current(self) -> None:
        if self._is_current:
            return
        revision = None
        if self._database.exists():
            with self._database.connect() as connection:
                revision = schema.revision_of(self._database, connection)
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

    def _claim_hash_key(self, tx: Transaction) -> None:
        """The first writer sets the key. Hashes under two keys would never join."""
        settings, mine = tables.settings, self.privacy.hash_key_id
        stored = tx.execute(settings.select().where(settings.c.key == "hash_key_id")).first()
        if stored is None:
            tx.insert(settings, [{"key": "hash_key_id", "value": mine}])
        elif stored.value != mine:
            how = "another secret key" if mine else "a secret key"
            advice = "Set INFERENCE_EVENTS_HASH_KEY to that key"
            if stored.value is None:
                how, advice = "no secret key", "Unset INFERENCE_EVENTS_HASH_KEY"
            raise StoreError(f"{self}: hashes names with {how}. {advice}, or give another --db.")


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
