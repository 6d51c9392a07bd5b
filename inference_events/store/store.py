"""Opening a store, and its transactions."""

import re
from contextlib import AbstractContextManager
from typing import Self

from inference_events.records.errors import StoreError
from inference_events.records.privacy import Privacy
from inference_events.store import schema
from inference_events.store.catalog import tables
from inference_events.store.database import Database, Transaction


class Store:
    """`EventStore` adds the archive, and what users call."""

    def __init__(self, target: str, privacy: Privacy) -> None:
        self.privacy, self.target = privacy, target.strip()
        self.database = _database_at(self.target)
        self._is_current = self._is_writable = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __str__(self) -> str:
        """The path, or the URL without its password."""
        return self.database.name

    def close(self) -> None:
        self.database.engine.dispose()
        self._is_current = self._is_writable = False

    def upgrade(self) -> bool:
        """Create the schema or bring it up to this release. False if it was current."""
        # Looking first leaves a store that is not ours as it is, journal mode included.
        if self._revision() == schema.REVISIONS[-1]:
            return False
        with self.database.transaction("upkeep") as tx:
            revision = schema.revision_of(self.database, tx)
            if revision != schema.REVISIONS[-1]:
                schema.upgrade(self.database, tx, revision)
        return revision != schema.REVISIONS[-1]

    def reading(self) -> AbstractContextManager[Transaction]:
        """A transaction that only reads."""
        self.require_current()
        return self.database.transaction("read")

    def writing(self) -> AbstractContextManager[Transaction]:
        """A transaction that commits unless it raises."""
        if not self._is_writable:
            self.upgrade()
            self._is_current = True
            self._claim_hash_key()
            self._is_writable = True
        return self.database.transaction("write")

    def _revision(self) -> str | None:
        if not self.database.exists():
            return None
        with self.database.transaction("read") as tx:
            return schema.revision_of(self.database, tx)

    def upgrade_if_there(self) -> None:
        """Scheduled upkeep goes on after an update of the program, as a scheduled write does."""
        if self._revision():
            self.upgrade()

    def require_current(self) -> None:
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
        if not self.require_hash_key():
            with self.database.transaction("write") as tx:
                tx.merge(tables.settings, [("hash_key_id", self.privacy.hash_key_id)])
            self.require_hash_key()  # Another writer may have been first.

    def require_hash_key(self) -> bool:
        """Raises `StoreError` if the store has another key. False if nobody has written to it."""
        mine = self.privacy.hash_key_id
        with self.reading() as tx:
            stored = tx.ask("SELECT * FROM hash_key")
        if stored and stored[0][0] != mine:
            how = "another secret key" if mine else "a secret key"
            advice = "Set INFERENCE_EVENTS_HASH_KEY to that key"
            if stored[0][0] is None:
                how, advice = "no secret key", "Unset INFERENCE_EVENTS_HASH_KEY"
            raise StoreError(f"{self}: hashes names with {how}. {advice}, or give another --db.")
        return bool(stored)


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
