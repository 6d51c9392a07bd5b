"""A stream's Iceberg table, its catalog, and the files beside it."""

import os
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from functools import cached_property

from pyiceberg import exceptions
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.expressions import parser
from pyiceberg.io import PY_IO_IMPL
from pyiceberg.manifest import DataFile
from pyiceberg.table import Table
from sqlalchemy.exc import DBAPIError

from inference_events.archive.durable import DurableFileIO
from inference_events.records.errors import ArchiveUnavailableError, StoreError
from inference_events.store.database import Database
from inference_events.store.streams.archived import ArchiveState
from inference_events.store.streams.kinds import STREAMS

NAMESPACE = CATALOG_NAME = "inference_events"
OWNER = "archive-id"  # A file beside the table.
# The table's own properties.
ARCHIVE_ID, LAST_PART = "inference-events.archive-id", "inference-events.last-part"

_EPOCH = date(1970, 1, 1)


class Warehouse:
    """The table is loaded once, so it does not show what others commit afterwards."""

    def __init__(self, database: Database, state: ArchiveState) -> None:
        self.state, self._database = state, database
        self.stream = STREAMS[state.kind]
        self.name = NAMESPACE, self.stream.name
        self.folder = f"{state.warehouse}/{NAMESPACE}"
        self._properties = _file_properties(state)
        self.io = DurableFileIO(self._properties)
        self._planned: dict[str, list[DataFile]] = {}

    @cached_property
    def catalog(self) -> Catalog:
        if not self.state.catalog:
            return _OwnCatalog(self._database, self._properties)
        try:
            return load_catalog(self.state.catalog, **self._properties)
        except (ValueError, ImportError, exceptions.NotInstalledError) as error:
            # The cause may quote a password.
            raise StoreError(
                f"{self._database.name}: the catalog {self.state.catalog!r} cannot be loaded. "
                "Describe it in .pyiceberg.yaml, and install pyiceberg's extra for its type."
            ) from error

    @cached_property
    def table(self) -> Table:
        try:
            with self.decoding("its metadata"):
                table = self.catalog.load_table(self.name)
        except exceptions.NoSuchTableError:
            raise self.damaged("is not in its catalog") from None
        if table.properties.get(ARCHIVE_ID) != self.state.archive_id:
            raise StoreError(
                f"{self._database.name}: the catalog's table {'.'.join(self.name)} is not this "
                "store's archive. Give each store a catalog of its own."
            )
        if int(table.properties[LAST_PART]) < self.state.last_part:
            raise self.damaged("is older than the store")
        return table

    @property
    def newest_part(self) -> int:
        """The table's latest commit, which the store may not have settled yet."""
        return int(self.table.properties[LAST_PART])

    def files(self, condition: str = "true") -> list[DataFile]:
        """Those that may have rows which meet a condition."""
        scan = self.table.scan(parser.parse(condition))
        with self.decoding("a manifest"):
            tasks = list(scan.plan_files())
        if any(task.delete_files for task in tasks):
            raise self.damaged("has rows that another program deleted")
        return [task.file for task in tasks]

    def files_on(self, counts: Mapping[str, int]) -> dict[str, list[DataFile]]:
        """The files of some days, on each of which the store has counted so many events."""
        if self._lacking(counts):  # The store may have been asked after the table was loaded.
            del self.table
            self._planned.clear()
            if day := self._lacking(counts):
                raise FileNotFoundError(f"it lacks events of {day}")
        return {day: self._planned[day] for day in sorted(counts)}

    def _lacking(self, counts: Mapping[str, int]) -> str | None:
        if new := counts.keys() - self._planned.keys():
            first, last = f"{min(new)}T00:00:00+00:00", f"{max(new)}T23:59:59.999999+00:00"
            found = by_day(self.files(f"occurred_at >= '{first}' AND occurred_at <= '{last}'"))
            self._planned |= {day: found[day] for day in (*new, *found)}
        for day, count in counts.items():
            if sum(file.record_count for file in self._planned[day]) < count:
                return day
        return None

    def read(self, name: str) -> bytes:
        with self.io.new_input(f"{self.folder}/{name}").open() as file:
            return file.read()

    def write(self, name: str, content: bytes) -> None:
        with self.io.new_output(f"{self.folder}/{name}").create(overwrite=True) as file:
            file.write(content)

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.table.io.delete(path)

    @contextmanager
    def decoding(self, what: str) -> Iterator[None]:
        """Tell a file whose content is wrong from one that cannot be reached."""
        problem = f"has a damaged file ({what})"
        try:
            yield
        except (ValueError, EOFError, zlib.error, exceptions.ValidationError) as error:
            raise self.damaged(problem) from error
        except OSError as error:
            # Arrow has no class of its own for a page that it cannot decode.
            if type(error) is OSError and not error.errno and "AWS Error" not in str(error):
                raise self.damaged(problem) from error
            raise

    def is_there(self) -> bool:
        return self.io.new_input(f"{self.folder}/{OWNER}").exists()

    def damaged(self, problem: str) -> StoreError:
        return StoreError(
            f"{self.state.warehouse}: the archive {problem}. Restore it, its catalog and the store "
            "from backups of the same time."
        )


class _OwnCatalog(SqlCatalog):
    """It uses the store's connections, so that the store's password is in no other place."""

    def __init__(self, database: Database, properties: dict[str, str]) -> None:
        super().__init__(CATALOG_NAME, uri="sqlite://", init_catalog_tables="false", **properties)
        self.engine = database.engine


def day_of(file: DataFile) -> str:
    return (_EPOCH + timedelta(file.partition[0])).isoformat()


def by_day(files: Collection[DataFile]) -> dict[str, list[DataFile]]:
    days = defaultdict(list)
    for file in files:
        days[day_of(file)].append(file)
    return days


def _file_properties(state: ArchiveState) -> dict[str, str]:
    """Keys come from wherever the AWS tools find them, and are never stored."""
    properties = {
        PY_IO_IMPL: f"{DurableFileIO.__module__}.{DurableFileIO.__name__}",
        "s3.endpoint": s3_endpoint() or state.s3_endpoint,
        "s3.region": s3_region(state),
        "s3.connect-timeout": "5",
        "s3.request-timeout": "30",
    }
    return {key: value for key, value in properties.items() if value}


def s3_region(state: ArchiveState) -> str | None:
    """Without one, pyiceberg would ask Amazon about a bucket that is on another server."""
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    return region or ("us-east-1" if s3_endpoint() or state.s3_endpoint else None)


def s3_endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or None


@contextmanager
def explaining(database: Database, state: ArchiveState) -> Iterator[None]:
    """Turn what can go wrong with a warehouse or a catalog into a `StoreError`."""
    try:
        yield
    except DBAPIError as error:
        if not state.catalog:
            raise database.explain(error.orig or error) from None
        raise _unavailable(state, f"its catalog failed with {type(error).__name__}") from None
    except (exceptions.RESTError, exceptions.CommitStateUnknownException) as error:
        raise _unavailable(state, f"its catalog failed with {type(error).__name__}") from None
    except OSError as error:
        raise _unavailable(state, error.strerror or str(error).partition("\n")[0]) from error


def _unavailable(state: ArchiveState, cause: str) -> StoreError:
    return ArchiveUnavailableError(
        f"{state.warehouse}: the archive is not available ({cause}). Check that this machine can "
        "reach it, and that it has room. Nothing is lost, so try again later."
    )
