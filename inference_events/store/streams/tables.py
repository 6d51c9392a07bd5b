"""The private tables that streams share. Each database lays out a stream's events itself."""

from sqlalchemy import ColumnElement, Double, FromClause, Index, Table, TypedColumns, func

from inference_events.records.origins import USE
from inference_events.store.columns import (
    CLOCK,
    DAY,
    INT,
    TEXT,
    TIME,
    UUID,
    key,
    metadata,
    optional,
    required,
)
from inference_events.store.streams.figures import OUTCOME

# A collector has corrected the event's time, so no search by time could find it again.
REDATED = "redated"
# The event was pruned from the archive, and its file has not been written anew yet.
ERASED = "erased"


class _DailyUsage(TypedColumns):
    """A quiet store has a row for nearly every event, so the row is kept small.

    It has only the time of day of its first and last event, and may leave the last null where it
    is the first.
    """

    day = key(DAY)
    setup_id = key(INT)
    event_count = required(INT)
    first_clock = required(CLOCK)
    last_clock = optional(CLOCK)
    kind = required(TEXT, default=USE)
    # How many of its events are in the archive.
    archived_count = required(INT, default="0")


class _Sessions(TypedColumns):
    """By a digest of its id, each session's latest day and its cohort. See `sessions.py`."""

    id = key(INT)
    day = required(DAY)
    cohort_id = required(INT)


class _DailySessions(TypedColumns):
    """A row for each setup of a cohort. `session_id` is empty unless the session is in none."""

    day = key(DAY)
    cohort_id = key(INT)
    session_id = key(TEXT)
    setup_id = key(INT)
    session_count = required(INT)


class _DailyMeasures(TypedColumns):
    """`weight` counts sessions, or in a listed session's row is that of its total."""

    day = key(DAY)
    setup_id = key(INT)
    # Empty unless the session is listed. See `measures.py`.
    session_id = key(TEXT)
    measure = key(TEXT)
    bucket = key(Double[float]())
    weight = required(Double[float]())
    total = required(Double[float]())
    squares = required(Double[float]())


class _SessionMeasures(TypedColumns):
    """By a digest of a session and a behavior, what `daily_measures` has counted of them."""

    id = key(INT)
    day = required(DAY)
    setup_id = required(INT)
    means = required(TEXT)


class _Delayed(TypedColumns):
    """See `delayed.py`."""

    slot = key(INT)
    number = required(INT)
    event_id = required(UUID)
    occurred_at = required(TIME)
    recorded_at = required(TIME)
    setup_id = required(INT)
    labels = optional(TEXT)


class _Marks(TypedColumns):
    mark = key(TEXT)
    kind = key(TEXT)
    event_id = key(UUID)
    day = optional(DAY)


class _Archive(TypedColumns):
    """See `ArchiveState`."""

    archive_id = required(TEXT)
    warehouse = required(TEXT)
    catalog = optional(TEXT)
    s3_endpoint = optional(TEXT)
    last_part = required(INT)
    last_seen = optional(TIME)
    pruned_before = optional(TIME)
    kind = key(TEXT)


class _LooseFiles(TypedColumns):
    """Files of the archive that may have to be deleted once their part is settled."""

    path = key(TEXT)
    part = key(INT)


daily_usage = Table("store_daily_usage", metadata, _DailyUsage, sqlite_with_rowid=False)
sessions = Table("store_sessions", metadata, _Sessions)
daily_sessions = Table("store_daily_sessions", metadata, _DailySessions, sqlite_with_rowid=False)
daily_measures = Table("store_daily_measures", metadata, _DailyMeasures, sqlite_with_rowid=False)
is_outcome = func.substr(daily_measures.c.measure, 1, len(OUTCOME)) == OUTCOME
# `outcome-changed` adds up the outcomes of all days. Postgres hashes them, and SQLite would sort.
Index(
    "store_daily_measures_of_outcomes",
    *daily_measures.c["setup_id", "session_id", "measure", "bucket", "weight", "total", "squares"],
    sqlite_where=is_outcome,
).ddl_if(dialect="sqlite")
session_measures = Table("store_session_measures", metadata, _SessionMeasures)
delayed = Table("store_delayed", metadata, _Delayed)
marks = Table("store_marks", metadata, _Marks, sqlite_with_rowid=False)
archive = Table("store_archive", metadata, _Archive)
loose_files = Table("store_loose_files", metadata, _LooseFiles)


def last_clock(usage: FromClause = daily_usage) -> ColumnElement[str]:
    return func.coalesce(usage.c.last_clock, usage.c.first_clock)
