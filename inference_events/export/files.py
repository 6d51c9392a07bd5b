"""Events to a file. A format is a module and a line in `_FORMATS`."""

import gzip
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast
from uuid import uuid4

from inference_events.records.errors import InputError, Reason
from inference_events.store.filters import Filters

if TYPE_CHECKING:
    from inference_events.event_store import EventStore

Writer = Callable[["EventStore", Filters, BinaryIO], int]

# A module is imported when it is asked for, since pyarrow is slow to load and may be absent.
_FORMATS = {
    ".jsonl": "jsonl",
    ".jsonl.gz": "jsonl",
    ".csv": "csv",
    ".parquet": "parquet",
}


def export(
    store: "EventStore",
    path: str | os.PathLike[str],
    filters: Filters | None = None,
    *,
    unity: bool = False,
) -> int:
    """Write events to a .jsonl, .jsonl.gz, .csv or .parquet file, and return how many.

    Raises `InputError` if the file cannot be written, and leaves it as it was.
    """
    try:
        write = choose_writer(os.fspath(path), unity=unity)
    except ValueError as error:
        raise InputError(Reason.UNSUPPORTED_FORMAT, str(error), "Give another name.") from error
    filters = replace(filters or Filters(), privacy=store.privacy)
    return export_file(store, filters, write, Path(path))


def choose_writer(name: str, *, unity: bool = False) -> Writer:
    """The writer for a file's extension. Raises `ValueError` if there is none."""
    extension = next(filter(name.lower().endswith, _FORMATS), None)
    if extension is None:
        raise ValueError(f"{name!r} must end in {', '.join(_FORMATS)}, or be - for stdout")
    if unity and not extension.startswith(".jsonl"):
        raise ValueError("--unity writes JSON Lines, so the name must end in .jsonl or .jsonl.gz")
    try:
        module = import_module(f"inference_events.export.{_FORMATS[extension]}")
    except ImportError as error:
        if extension != ".parquet":
            raise
        advice = "Run `pip install pyarrow`, or export .jsonl or .csv."
        problem = "needs the extra inference-events[parquet]"
        raise InputError(Reason.UNSUPPORTED_FORMAT, problem, advice).at(name) from error
    return cast("Writer", module.write_unity if unity else module.write)


def export_file(store: "EventStore", filters: Filters, write: Writer, path: Path) -> int:
    """Write the events and return how many. After a failure the file is as it was before."""
    _refuse_to_replace(path, store)
    try:
        with _replacing(Path(os.path.realpath(path))) as file:
            if not path.name.lower().endswith(".gz"):
                return write(store, filters, file)
            # Without a name and a time in the header, the same events give the same bytes.
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
                return write(store, filters, cast("BinaryIO", packed))
    except OSError as error:
        problem = f"cannot be written ({error.strerror or error})"
        advice = "Check that its folder exists, is writable and has room."
        raise InputError(Reason.UNREADABLE, problem, advice).at(path) from error


def _refuse_to_replace(path: Path, store: "EventStore") -> None:
    if not os.path.exists(path):
        return
    database = os.path.expanduser(str(store))
    if os.path.exists(database) and path.samefile(database):
        raise InputError(Reason.CONFLICT, "is the store itself", "Give another name.").at(path)
    if not path.is_file():
        raise InputError(Reason.CONFLICT, "is not a file", "Give another name.").at(path)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    # `tempfile` would make a file that only its owner can read.
    temporary = path.with_name(f".export-{uuid4().hex[:12]}.tmp")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
