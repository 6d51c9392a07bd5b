"""Running a statement so that it sees every event.

It runs on the store, unless it reaches a day that has archived events. Then it runs on DuckDB.
"""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from inference_events.archive.access import Archive, require_extra
from inference_events.store.database import Reader, Rows
from inference_events.store.statements import first_word

_DESCRIBING_WORDS = ("explain", "show", "pragma")


@contextmanager
def select(
    archive: Archive, sql: str, parameters: Mapping[str, object], *, is_scan: bool
) -> Iterator[Rows]:
    if not archive.is_known_to_exist or first_word(sql) in _DESCRIBING_WORDS:
        with archive.database.reader(is_scan=is_scan, is_archiving=False) as reader:
            if first_word(sql) in _DESCRIBING_WORDS or not _has_archive(reader):
                with reader.select(sql, parameters) as answer:
                    yield answer
                return
        archive.is_known_to_exist = True
    with (
        archive.database.reader(is_scan=is_scan, is_archiving=True) as reader,
        _select(archive, reader, sql, parameters) as answer,
    ):
        yield answer


def _has_archive(reader: Reader) -> bool:
    with reader.select("SELECT 1 FROM archive_state", {}) as (_, rows):
        return any(rows)


def _select(
    archive: Archive, reader: Reader, sql: str, parameters: Mapping[str, object]
) -> AbstractContextManager[Rows]:
    from inference_events.archive.reach import Reach

    # To find out what it reaches can itself take archived events.
    reach = Reach(reader, sql, parameters, lambda asked: _select(archive, reader, asked, {}))
    if not reach.has_archived_events():
        return reader.select(sql, parameters)
    require_extra(archive.database.name, "duckdb")
    from inference_events.archive import duck

    return duck.select(archive, reader, reach, reader.columns(sql, parameters))
