"""The store and its archive as one, as programs use them."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import UUID

from inference_events.archive import queries
from inference_events.archive.access import Archive, require_extra
from inference_events.records.errors import StoreError
from inference_events.records.privacy import Privacy
from inference_events.records.times import format_time
from inference_events.store.catalog.names import add_file_names, add_names
from inference_events.store.database import Rows
from inference_events.store.statements import check_query, distinct_names, plain
from inference_events.store.store import Store

if TYPE_CHECKING:
    from inference_events.archive.moving import Moved
    from inference_events.archive.trino import Trino
    from inference_events.records import InferenceEvent
    from inference_events.store.streams.cuts import Preview

DEFAULT_PATH = "inference-events.db"


class EventStore(Store):
    """Events in a SQLite file or a Postgres database.

    `db` is a path or a URL, by default `INFERENCE_EVENTS_DB` or else `inference-events.db`.
    The first write creates the schema. Reading never creates anything. Any method may raise
    `StoreError`, or `StoreUnavailableError` if it is worth trying again later.
    """

    def __init__(
        self, db: str | os.PathLike[str] | None = None, *, privacy: Privacy | None = None
    ) -> None:
        target = os.fspath(db or os.environ.get("INFERENCE_EVENTS_DB") or DEFAULT_PATH)
        super().__init__(target, privacy or Privacy.from_environment())
        self.database.archive = self._archive = Archive(self.database)

    def __reduce__(self) -> tuple[Callable[[], "EventStore"], tuple[()]]:
        """Another process gets the same store, with connections of its own."""
        return partial(EventStore, self.target, privacy=self.privacy), ()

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
        from inference_events.store.streams.kinds import USES

        values = {"id": (key := str(UUID(str(event_id))))}
        with self.reading() as tx:
            stored = tx.execute(USES.rows.select().where(USES.rows.c.event_id == key)).first()
        if stored:  # Its time spares the search of the archive.
            values["time"] = stored.occurred_at
        found = self.events("event_id = :id" + " AND occurred_at = :time" * bool(stored), values)
        return next(iter(list(found)), None)

    def events(
        self, where: str = "1 = 1", parameters: Mapping[str, object] | None = None
    ) -> "Iterator[InferenceEvent]":
        """Stream the events that meet a condition on `events`, archived or not, oldest first."""
        from inference_events.store.chunks import in_chunks, in_order

        with self.stream(in_order(where), parameters) as (_, rows):
            for chunk in in_chunks(self, rows, lambda example: example.event):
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

        It sees archived events too. `trino` is the URL of a cluster that is to run it.
        """
        with self.stream(sql, parameters, trino=trino) as (columns, rows):
            return [dict(zip(columns, row, strict=True)) for row in rows]

    @contextmanager
    def stream(
        self,
        sql: str,
        parameters: Mapping[str, object] | None = None,
        *,
        trino: str | None = None,
        is_scan: bool = False,
    ) -> Iterator[Rows]:
        """Like `query`, but gives the column names and an iterator of tuples.

        `is_scan` tells Postgres that the statement joins many rows, and looks up none.
        """
        check_query(sql, parameters := parameters or {})
        self.require_current()
        if trino is None:
            answer = queries.select(self._archive, sql, parameters, is_scan=is_scan)
        else:
            answer = self.trino(trino).select(sql, parameters)
        with answer as (columns, rows):
            yield distinct_names(columns), (tuple(map(plain, row)) for row in rows)

    @property
    def query_warning(self) -> str | None:
        """After a query: why it could have done more than read the store, if it could."""
        return self.database.query_warning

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
            self.upgrade_if_there()
        with self.reading() as tx:
            cuts.check(tx, cut)
            preview = cuts.preview(tx, cut) if confirm else None
        if confirm and preview and not confirm(preview):
            return 0
        if not (states := self._archive.states()):
            return pruning.prune(self.database, cut)
        for state in states.values():
            with self._archive.opened(state) as warehouse:
                _ = warehouse.table  # Nothing is pruned unless the archive can be too.
        from inference_events.archive import creation, moving

        creation.require_home(self.database)
        count = pruning.prune(self.database, cut)
        moving.erase_pruned(self._archive)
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
        require_extra(str(self))
        from inference_events.archive import creation, moving

        self.upgrade_if_there()
        self.require_current()
        creation.attach(
            self._archive, None if to is None else os.fspath(to), catalog, take_over=take_over
        )
        return moving.move(self._archive, format_time(before), observe)

    def trino(self, url: str | None) -> "Trino":
        """A cluster that reads this store, for this package's own use."""
        require_extra(str(self), "trino")
        from inference_events.archive.trino import Trino

        self.require_current()
        return Trino(url, self._archive)
