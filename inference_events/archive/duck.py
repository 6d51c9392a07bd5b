"""A statement on DuckDB, over the store and the archive together.

DuckDB may open no file and no address, and loads no extension. All that it reads is handed to it
as Arrow batches: the columns that it asks for, of the days that the statement reaches.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from functools import cache, partial
from itertools import chain, islice
from tempfile import TemporaryDirectory
from threading import RLock
from types import SimpleNamespace
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.util import find_tables
from sqlglot import exp

from inference_events.archive import columns, dialect, reading
from inference_events.archive.access import Archive, erased_ids
from inference_events.archive.columns import Batch
from inference_events.archive.parsing import name_of
from inference_events.archive.reach import Reach
from inference_events.store import views
from inference_events.store.columns import type_name
from inference_events.store.database import Reader, Row, Rows, span_of
from inference_events.store.portable import to_sql
from inference_events.store.streams import tables
from inference_events.store.streams.archived import ArchiveState, count_archived
from inference_events.store.streams.stream import Stream

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "1GB",
}
# It is not told how many rows a source has, and would put the events into a join's hash table.
_PREPARATION = """SET disabled_optimizers = 'join_order,build_side_probe_side';
    SET TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true"""
_TIME_AS_TEXT = "strftime({}, '%Y-%m-%dT%H:%M:%S.%fZ')"
_NUMBERS = {"bigint": pa.int64(), "double": pa.float64()}
_ROWS_AT_ONCE = 20_000

_Scan = Callable[[Sequence[str]], Iterable[Batch]]


class _Dialect(DefaultDialect):
    name = "duckdb"
    supports_native_boolean = True


class _Source(ds.Dataset):  # type: ignore[misc]
    """DuckDB calls `scanner` each time that it reads a dataset, from any of its threads."""

    def __init__(self, schema: Any, scan: _Scan, failures: list[BaseException]) -> None:
        self._schema, self._scan, self._failures = schema, scan, failures

    @property
    def schema(self) -> Any:
        return self._schema

    def scanner(self, columns: Sequence[str] | None = None, filter: Any = None) -> Any:
        names = list(columns or self._schema.names)
        batches = self._batches(names, filter)
        schema = pa.schema(map(self._schema.field, names))
        # Arrow's own scanner would wait for the store in the threads that Parquet is read with.
        return SimpleNamespace(to_reader=lambda: pa.RecordBatchReader.from_batches(schema, batches))

    def _batches(self, names: list[str], condition: Any) -> Iterator[Any]:
        asked = str(condition)
        read = [name for name in self._schema.names if name in names or name in asked]
        try:
            for batch in self._scan(read):
                typed = batch.cast(pa.schema(map(self._schema.field, read)))
                wanted = typed if condition is None else typed.filter(condition)
                yield from wanted.select(names).to_batches()
        except Exception as error:
            self._failures.append(error)  # DuckDB would keep only its text.
            raise


@contextmanager
def select(archive: Archive, reader: Reader, reach: Reach, names: list[str]) -> Iterator[Rows]:
    """`names` are those of the result's columns, as the store would give them."""
    sql = dialect.for_duckdb(reach.tree, reader)
    with (
        TemporaryDirectory(prefix="inference-events-") as folder,
        closing(duckdb.connect(config={**_SETTINGS, "temp_directory": folder})) as connection,
        closing(_Session(connection, archive, reader, reach.setups())) as session,
    ):
        rows = session.rows(sql, list(map(name_of, reach.tree.find_all(exp.Table))), len(names))
        first = list(islice(rows, 1))  # Most failures come before any output.
        yield names, chain(first, rows)


class _Session:
    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        archive: Archive,
        reader: Reader,
        setups: Mapping[str, Mapping[str, set[int]]],
    ) -> None:
        self._connection, self._archive, self._reader = connection, archive, reader
        self._setups = setups
        self._provided: set[str] = set()
        self._failures: list[BaseException] = []
        self._lock, self._is_closed = RLock(), False

    def close(self) -> None:
        """A scan that has read ahead must not touch the store afterwards."""
        with self._lock:
            self._is_closed = True

    def rows(self, sql: str, sources: list[str], width: int) -> Iterator[Row]:
        try:
            self._wait_for(partial(self._execute, sql, sources, width))
            while rows := self._wait_for(partial(self._connection.fetchmany, _ROWS_AT_ONCE)):
                yield from rows
        except (duckdb.Error, OSError) as error:
            if self._failures:
                raise self._failures[0] from None
            raise dialect.refusal(str(error).partition("\n")[0].rstrip(".")) from None

    def _wait_for(self, work: Callable[[], Any]) -> Any:
        """In this thread, DuckDB would miss Ctrl-C, or take it for an error of its own."""
        with ThreadPoolExecutor(1) as thread:
            thread.submit(bool)  # Ctrl-C while the thread starts would leave `work` running.
            result = thread.submit(work)
            try:
                while not wait([result], timeout=0.2).done:
                    pass
            finally:  # It forgets an interrupt that comes between two statements.
                while not wait([result], timeout=0.01).done:
                    self._connection.interrupt()
        return result.result()

    def _execute(self, sql: str, sources: list[str], width: int) -> None:
        self._connection.execute(f"{_PREPARATION}; {dialect.MACROS[self._reader.dialect]}")
        for name in sources:
            self._provide(name)
        described = self._connection.execute(f"DESCRIBE {sql}").fetchall()
        if len(described) != width:
            raise dialect.refusal("DuckDB gives other columns")
        shown = (
            (_TIME_AS_TEXT if "TIME ZONE" in type_ else "{}").format(f"#{number}")
            for number, (_, type_, *_) in enumerate(described, 1)
        )
        self._connection.execute(f"SELECT {', '.join(shown)} FROM ({sql})")

    def _provide(self, name: str) -> None:
        """Create a view of that name, with all that it reads."""
        if name in self._provided or name not in views.COLUMNS:
            return
        self._provided.add(name)
        if not (stream := views.EVENT_VIEWS.get(name)):
            whole = cache(lambda names: list(self._fetch(name, names, "1 = 1")))
            query = self._of_store(name, lambda names: whole(tuple(names)))
        elif name == stream.rows.name:
            stored = self._of_store(name, partial(self._stored_events, stream))
            query = " UNION ALL ".join([stored, *self._of_archive(stream)])
        else:
            definition = views.DEFINITIONS[name]
            for source in find_tables(definition, check_columns=True):
                self._provide(getattr(source, "name", ""))
            options = {"literal_binds": True}
            query = str(definition.compile(dialect=_Dialect(), compile_kwargs=options))
        self._connection.execute(f"CREATE VIEW {name} AS {query}")

    def _of_store(self, name: str, scan: _Scan) -> str:
        """SQLite's times, days and ids stay text, and those of Postgres get their types back."""
        types = {column.name: type_name(column) for column in views.COLUMNS[name]}
        schema = pa.schema({key: _NUMBERS.get(type_, pa.string()) for key, type_ in types.items()})
        self._connection.register(
            f"stored_{name}", _Source(schema, self._guarded(scan), self._failures)
        )
        typed = ", ".join(f'CAST("{key}" AS {type_}) AS "{key}"' for key, type_ in types.items())
        return f"SELECT {'*' if self._reader.dialect == 'sqlite' else typed} FROM stored_{name}"

    def _guarded(self, scan: _Scan) -> _Scan:
        def one_at_a_time(names: Sequence[str]) -> Iterator[Batch]:
            batches = None
            while True:
                with self._lock:
                    if self._is_closed:
                        return
                    batches = batches or iter(scan(names))
                    if (batch := next(batches, None)) is None:
                        return
                yield batch

        return one_at_a_time

    def _fetch(self, name: str, names: Sequence[str], condition: str) -> Iterator[Batch]:
        types = [_NUMBERS.get(type_name(views.COLUMNS[name][key]), pa.string()) for key in names]
        listed = ", ".join(f'"{key}"' for key in names)
        with self._reader.select(f"SELECT {listed} FROM {name} WHERE {condition}", {}) as (_, rows):
            while part := list(islice(rows, _ROWS_AT_ONCE)):
                yield pa.table(list(map(pa.array, zip(*part, strict=True), types)), names)

    def _stored_events(self, stream: Stream, names: Sequence[str]) -> Iterator[Batch]:
        for day, setup_ids in sorted(self._setups.get(stream.kind, {}).items()):
            condition = "occurred_at BETWEEN '{}' AND '{}'".format(*span_of(day))
            condition += f" AND setup_id IN ({', '.join(map(str, setup_ids))})"
            yield from self._fetch(stream.rows.name, names, condition)

    def _of_archive(self, stream: Stream) -> list[str]:
        def ask(statement: Any) -> list[Row]:
            with self._reader.select(*to_sql(statement)) as (_, rows):
                return list(rows)

        days = self._setups.get(stream.kind, {})
        counts = {day: int(n) for day, n in ask(count_archived(stream.kind)) if day in days}
        if not counts:
            return []
        [row] = ask(tables.archive.select().where(tables.archive.c.kind == stream.kind))
        state, erased = ArchiveState(*row), [key for (key,) in ask(erased_ids(stream.kind))]

        def scan(names: Sequence[str]) -> Iterator[Batch]:
            with self._archive.opened(state) as warehouse:
                yield from reading.events(warehouse, counts, erased, names)

        is_text = self._reader.dialect == "sqlite"
        time = pa.timestamp("us") if is_text else columns.TIME
        stored = {"uuid": columns.ID, "timestamptz": time, "text": pa.string(), **_NUMBERS}
        shown = {"uuid": "CAST(CAST({} AS uuid) AS text)", "timestamptz": _TIME_AS_TEXT}
        shown = shown if is_text else {"uuid": "CAST({} AS uuid)"}
        types = {column.name: type_name(column) for column in stream.rows.c}
        schema = pa.schema({key: stored[type_] for key, type_ in types.items()})
        name = f"archived_{stream.rows.name}"
        self._connection.register(name, _Source(schema, self._guarded(scan), self._failures))
        typed = (shown.get(type_, "{}").format(f'"{key}"') for key, type_ in types.items())
        return [f"SELECT {', '.join(typed)} FROM {name}"]
