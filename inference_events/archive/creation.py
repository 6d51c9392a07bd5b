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
from inference_events.archive.access import Archive
from inference_events.archive.warehouse import (
    ARCHIVE_ID,
    LAST_PART,
    NAMESPACE,
    OWNER,
    Warehouse,
    s3_endpoint,
)
from inference_events.records.errors import StoreError
from inference_events.records.ids import digest
from inference_events.records.origins import USE
from inference_events.store.catalog import tables
from inference_events.store.database import Database, Update, replaced
from inference_events.store.streams.archived import ArchiveState
from inference_events.store.streams.kinds import STREAMS
from inference_events.store.streams.tables import archive as states

_PROPERTIES = {
    LAST_PART: "0",
    "commit.manifest-merge.enabled": "true",
    "write.metadata.delete-after-commit.enabled": "true",
    # Random ids have no useful bounds.
    "write.metadata.metrics.column.event_id": "counts",
}


def attach(archive: Archive, to: str | None, catalog: str | None, *, take_over: bool) -> None:
    """Create the archive, or make sure that the one which is named is the store's."""
    database, wanted = archive.database, to and _spelled(to)
    if not (state := archive.state()):
        if not wanted:
            raise StoreError(
                f"{database.name}: has no archive yet. Give --to a folder or s3:// URL."
            )
        place = _setting(database, "archive_id", uuid4().hex), wanted, catalog, _endpoint_of(wanted)
        _create(archive, ArchiveState(*place))
        state = archive.states()[USE]
    if wanted not in (None, state.warehouse) or catalog not in (None, state.catalog):
        where = f"the catalog {state.catalog!r}" if state.catalog else "its own catalog"
        raise StoreError(
            f"{database.name}: has its archive at {state.warehouse}, in {where}, and can have only "
            "one. Leave out --to and --catalog."
        )
    require_home(database, take_over=take_over)
    for kind in STREAMS.keys() - archive.states().keys():
        _create(archive, state._replace(kind=kind, last_part=0, last_seen=None, pruned_before=None))


def require_home(database: Database, *, take_over: bool = False) -> None:
    """A copy of a store, such as one for staging, would delete files that the original needs."""
    here = str(digest(database.identity()))
    if _setting(database, "archive_home", here, replaced if take_over else None) != here:
        raise StoreError(
            f"{database.name}: was copied, moved or restored since it last changed its archive. "
            "If no other copy is in use, run `inference-events db archive --take-over` with your "
            "usual --before."
        )


def _create(archive: Archive, state: ArchiveState) -> None:
    """The store remembers it last, so a mistyped name can still be corrected."""
    database = archive.database
    with archive.opened(state, anew=True) as warehouse:
        _claim(warehouse)
        if not state.catalog:
            with database.transaction("upkeep") as tx:
                SqlCatalogBaseTable.metadata.create_all(tx.connection)
                names = SqlCatalogBaseTable.metadata.tables
                tx.share_new_tables(names, public=names)
        catalog, location = warehouse.catalog, f"{warehouse.folder}/{warehouse.stream.name}"
        with suppress(NamespaceAlreadyExistsError, IntegrityError):
            catalog.create_namespace(NAMESPACE)
        if not catalog.table_exists(warehouse.name):
            properties = _PROPERTIES | {ARCHIVE_ID: state.archive_id}
            with suppress(TableAlreadyExistsError):
                catalog.create_table(
                    warehouse.name,
                    columns.schema_of(warehouse.stream),
                    location,
                    columns.BY_DAY,
                    properties=properties,
                )
        if (found := warehouse.table.location()) != location:
            first = found.removesuffix(f"/{'/'.join(warehouse.name)}")
            raise StoreError(f"{database.name}: has begun its archive at {first}. Give that --to.")
    with database.transaction("write") as tx:
        tx.merge(states, [state])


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
