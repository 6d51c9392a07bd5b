"""Giving a store its archive. Each step can be taken again, so a first run may end anywhere too."""

import os
import re
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from pyiceberg.catalog.sql import SqlCatalogBaseTable
from pyiceberg.exceptions import NamespaceAlreadyExistsError, TableAlreadyExistsError
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from inference_events.archive import columns
from inference_events.archive.state import State
from inference_events.archive.warehouse import (
    ARCHIVE_ID,
    LAST_PART,
    NAMESPACE,
    OWNER,
    TABLE,
    Warehouse,
    s3_endpoint,
)
from inference_events.records.errors import StoreError
from inference_events.records.ids import digest
from inference_events.store.catalog import tables
from inference_events.store.database import Database, Update, replaced

_PROPERTIES = {
    LAST_PART: "0",
    "commit.manifest-merge.enabled": "true",
    "write.metadata.delete-after-commit.enabled": "true",
    # Random ids have no useful bounds.
    "write.metadata.metrics.column.event_id": "counts",
}


def attach(database: Database, to: str | None, catalog: str | None, *, take_over: bool) -> None:
    """Create the archive, or make sure that the one which is named is the store's."""
    wanted = to and _spelled(to)
    if not (state := database.archive.state()):
        if not wanted:
            raise StoreError(
                f"{database.name}: has no archive yet. Give --to a folder or s3:// URL."
            )
        archive_id = _setting(database, "archive_id", uuid4().hex)
        _create(database, State(archive_id, wanted, catalog, _endpoint_of(wanted)))
        state = database.archive.state()
        assert state
    if wanted not in (None, state.warehouse) or catalog not in (None, state.catalog):
        where = f"the catalog {state.catalog!r}" if state.catalog else "its own catalog"
        raise StoreError(
            f"{database.name}: has its archive at {state.warehouse}, in {where}, and can have only "
            "one. Leave out --to and --catalog."
        )
    require_home(database, take_over=take_over)


def require_home(database: Database, *, take_over: bool = False) -> None:
    """A copy of a store, such as one for staging, would delete files that the original needs."""
    here = str(digest(database.identity()))
    if _setting(database, "archive_home", here, replaced if take_over else None) != here:
        raise StoreError(
            f"{database.name}: was copied, moved or restored since it last changed its archive. "
            "If no other copy is in use, run `inference-events db archive --take-over` with your "
            "usual --before."
        )


def _create(database: Database, state: State) -> None:
    """The store remembers it last, so a mistyped name can still be corrected."""
    with database.archive.opened(state, anew=True) as warehouse:
        _claim(warehouse)
        if not state.catalog:
            with database.transaction("upkeep") as tx:
                SqlCatalogBaseTable.metadata.create_all(tx.connection)
                tx.share_new_tables(SqlCatalogBaseTable.metadata.tables, are_public=True)
        catalog, location = warehouse.catalog, f"{warehouse.folder}/{TABLE[1]}"
        with suppress(NamespaceAlreadyExistsError, IntegrityError):
            catalog.create_namespace(NAMESPACE)
        if not catalog.table_exists(TABLE):
            properties = _PROPERTIES | {ARCHIVE_ID: state.archive_id}
            with suppress(TableAlreadyExistsError):
                catalog.create_table(
                    TABLE, columns.SCHEMA, location, columns.BY_DAY, properties=properties
                )
        if (found := warehouse.table.location()) != location:
            first = found.removesuffix(f"/{'/'.join(TABLE)}")
            raise StoreError(f"{database.name}: has begun its archive at {first}. Give that --to.")
    with database.transaction("write") as tx:
        tx.merge(tables.archive, [(1, *state)])


def _claim(warehouse: Warehouse) -> None:
    """Two stores in one warehouse would mix their files."""
    state = warehouse.state
    try:
        owner = warehouse.read(OWNER).decode(errors="replace")
    except FileNotFoundError:
        return warehouse.write(OWNER, state.archive_id.encode())
    if owner != state.archive_id:
        raise StoreError(f"{state.warehouse}: holds another store's archive. Give another --to.")
    return None


def _setting(database: Database, key: str, offered: str, update: Update | None = None) -> str:
    """The value that the store has afterwards. Without `update`, the first one offered stays."""
    setting = tables.settings.c
    with database.transaction("write") as tx:
        tx.merge(tables.settings, [(key, offered)], update)
    with database.transaction("read") as tx:
        return str(tx.execute(select(setting.value).where(setting.key == key)).scalar_one())


def _spelled(to: str) -> str:
    """Iceberg's files name each other in full, so a folder becomes an absolute URL."""
    scheme, _, rest = to.strip().partition("://")
    # `s3:/bucket` is a slip, and no folder. A drive's name has one letter.
    if scheme.lower() == "file" or not (rest or re.match(r"[A-Za-z][\w+.-]+:", scheme)):
        path = re.sub(r"^/(?=[A-Za-z]:)", "", rest) or to.strip()
        url = "file://" + Path(os.path.abspath(os.path.expanduser(path))).as_posix()
    elif rest and scheme.lower() in ("s3", "s3a") and re.match(r"[\w.-]+(/|$)", rest):
        url = f"s3://{rest}"
    else:  # It is not quoted, since it may hold a key.
        raise StoreError("The warehouse must be a folder, or s3://BUCKET/PATH. Correct --to.")
    if re.search(r"[?#\x00-\x1f]", url) or to.strip().endswith("://"):
        raise StoreError("A warehouse's name cannot be empty, or hold ? or #. Correct --to.")
    return url.rstrip("/")


def _endpoint_of(warehouse: str) -> str | None:
    return s3_endpoint() if warehouse.startswith("s3:") else None
