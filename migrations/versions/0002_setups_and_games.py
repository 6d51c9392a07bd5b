"""Profiles become setups, and events get a rollup, games and the layout of their database.

All that this needs is spelled out here, because the package's own tables will change. A table that
is replaced, or only serves this revision, is named `store_retired_*` for `store/schema.py` to drop.
"""

import json
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice
from typing import Any

import sqlalchemy as sa
from alembic import op

from inference_events.records.errors import StoreError
from inference_events.records.ids import digest

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")
DAY = sa.Text().with_variant(sa.Date(), "postgresql")
CLOCK = sa.Text().with_variant(sa.Time(), "postgresql")
UUID = sa.Text().with_variant(sa.Uuid(), "postgresql")
INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_MAX_SHARED_VALUES = 32
_MAX_EXTRA_SETUPS = 4096
_BUSY_EVENTS_A_DAY = 100_000
_ROWS_AT_ONCE = 5000

# The labels of files and agents stay as they are. Such events are few, and many share one time.
_MAY_VARY = "origin IN ('record', 'log')"
_CONTENT = """content_id, model_id, spec_id, origin, behavior_hash, inference_device, runtime,
    runtime_version, run_hash, training_step, training_reward"""
# `v` is null for an event whose profile has become a setup as it was.
_OLD_EVENTS = "store_retired_events e LEFT JOIN store_retired_varying v USING (profile_id)"
_SETUP_ID = "coalesce(v.setup_id, e.profile_id)"


def upgrade() -> None:
    is_postgres = op.get_context().dialect.name == "postgresql"
    if is_postgres:
        _retire_on_postgres()
    else:
        _retire_on_sqlite()
    _change_shared_tables()
    _split_labels()
    if is_postgres:
        _run("ANALYZE store_retired_varying")
    _fill_setups()
    _fill_files()
    if is_postgres:
        in_utc = "CAST(e.occurred_at AT TIME ZONE 'UTC' AS {})"
        _fill_daily_usage(in_utc.format("date"), in_utc.format("time"))
        _move_events_on_postgres()
    else:
        _fill_daily_usage("substr(e.occurred_at, 1, 10)", "substr(e.occurred_at, 12, 15)")
        _move_events_on_sqlite()


def _run(sql: str) -> sa.CursorResult[*tuple[Any, ...]]:
    return op.get_bind().exec_driver_sql(sql, execution_options={"no_parameters": True})


def _key(type_: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(n, type_, primary_key=True, autoincrement=False) for n in names.split()]


def _required(type_: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=False) for name in names.split()]


def _optional(type_: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_) for name in names.split()]


def _retire(names: str) -> None:
    _run("DROP INDEX IF EXISTS store_events_by_occurred_at")
    for name in names.split():
        _run(f"ALTER TABLE store_{name} RENAME TO store_retired_{name}")


# Both databases


def _change_shared_tables() -> None:
    for column in _optional(TEXT, "project_hash borrowed stamp"):
        op.add_column("store_sources", column)
    op.create_index("store_sources_by_source_hash", "store_sources", ["source_hash"])
    op.create_table(
        "store_files",
        *_key(TEXT, "file_sha256"),
        *_required(TEXT, "model_hash"),
        *_optional(INT, "model_id spec_id"),
    )
    op.create_table(
        "store_setups",
        *_key(INT, "id"),
        *_required(INT, "content_id"),
        *_optional(INT, "model_id spec_id"),
        *_required(TEXT, "origin behavior_hash"),
        *_optional(TEXT, "inference_device runtime runtime_version run_hash"),
        *_optional(INT, "training_step"),
        *_optional(sa.Double(), "training_reward"),
        *_optional(TEXT, "file_sha256 game_hash release platform"),
        *_required(TEXT, "labels"),
        *_required(INT, "labels_vary event_count"),
        *_required(TIME, "first_seen last_seen"),
    )
    op.create_table(
        "store_daily_usage",
        *_key(DAY, "day"),
        *_key(INT, "setup_id"),
        *_required(INT, "event_count"),
        *_required(CLOCK, "first_clock"),
        *_optional(CLOCK, "last_clock"),
        sqlite_with_rowid=False,
    )
    # It stays empty, as only a project's own files can name its game.
    op.create_table(
        "store_projects",
        *_key(TEXT, "project_hash"),
        *_required(TEXT, "game_hash"),
        *_required(INT, "turn"),
        *_optional(INT, "machine_id"),
        *_required(TIME, "last_seen"),
        *_required(INT, "is_current"),
    )


def _split_labels() -> None:
    """List the profiles whose events will hold their own labels, each with its setup."""
    varying = op.create_table(
        "store_retired_varying",
        *_key(INT, "profile_id"),
        *_required(INT, "setup_id"),
        *_required(TEXT, "shared_labels labels"),
    )
    rows = _varying_profiles()
    while part := list(islice(rows, _ROWS_AT_ONCE)):
        op.get_bind().execute(varying.insert(), part)


def _varying_profiles() -> Iterator[dict[str, Any]]:
    splitter, ties = _Splitter(), _ties()
    # The most used come first, so that they get the setups where there is no room for all.
    profiles = sa.text(f"""
        SELECT p.id, p.content_id, p.labels, p.first_seen, m.hash
        FROM store_retired_profiles p JOIN store_models m ON m.id = p.model_id
        WHERE {_MAY_VARY} ORDER BY p.event_count DESC, p.id""")
    with op.get_bind().execute(profiles.execution_options(yield_per=_ROWS_AT_ONCE)) as rows:
        for profile_id, content_id, labels, first_seen, model_hash in rows:
            setup_id, shared = splitter.choose(profile_id, content_id, json.loads(labels))
            winner = ties.get((model_hash, first_seen))
            if winner is not None and (profile_id == winner or setup_id < winner):
                continue
            if setup_id != profile_id:
                yield {
                    "profile_id": profile_id,
                    "setup_id": setup_id,
                    "shared_labels": json.dumps(shared, ensure_ascii=False),
                    "labels": labels,
                }


def _ties() -> dict[tuple[str, object], int]:
    """Where several files of one model share its first time, the profile with the lowest id.

    The `models` view shows that profile's file, so it must keep its id and stay the lowest.
    """
    rows = _run("""
        SELECT hash, first_seen, min(id) FROM (
            SELECT m.hash, p.id, p.model_id, p.first_seen,
                min(p.first_seen) OVER (PARTITION BY m.hash) AS earliest
            FROM store_retired_profiles p JOIN store_models m ON m.id = p.model_id
            WHERE m.hash IN (SELECT hash FROM store_models GROUP BY hash HAVING count(*) > 1)
        ) seen WHERE first_seen = earliest
        GROUP BY hash, first_seen HAVING count(DISTINCT model_id) > 1""")
    return {(model_hash, time): profile_id for model_hash, time, profile_id in rows}


class _Splitter:
    """The rules of `store/setups.py`. What this remembers grows with the setups, not the events."""

    def __init__(self) -> None:
        crowded = f"""SELECT key FROM store_retired_labels
            GROUP BY key HAVING count(DISTINCT value) > {_MAX_SHARED_VALUES}"""
        # For each key that has too many values, those that a file or an agent shares anyway.
        self._allowed: dict[str, set[str]] = {key: set() for key in _run(crowded).scalars()}
        for key, value in _run(f"""
            SELECT DISTINCT l.key, l.value
            FROM store_retired_profiles p JOIN store_retired_labels l ON l.profile_id = p.id
            WHERE NOT {_MAY_VARY}"""):
            if key in self._allowed:
                self._allowed[key].add(value)
        self._room: int = _run(f"""
            SELECT {_MAX_EXTRA_SETUPS} - count(*) + count(DISTINCT content_id)
            FROM store_retired_profiles WHERE NOT {_MAY_VARY}""").scalar_one()
        self._setup_ids: set[int] = set()
        self._content_ids: set[int] = set()

    def choose(
        self, profile_id: int, content_id: int, labels: dict[str, str]
    ) -> tuple[int, dict[str, str]]:
        """A profile's setup, and the labels of that."""
        allowed = self._allowed
        shared = {k: v for k, v in labels.items() if k not in allowed or v in allowed[k]}
        setup_id = profile_id if shared == labels else digest(digest(content_id, shared))
        is_extra = setup_id not in self._setup_ids and content_id in self._content_ids
        if is_extra and shared and self._room <= 0:
            setup_id, shared = digest(digest(content_id, {})), {}
        elif is_extra:
            self._room -= 1
        self._setup_ids.add(setup_id)
        self._content_ids.add(content_id)
        return setup_id, shared


def _fill_setups() -> None:
    insert = f"""INSERT INTO store_setups
        (id, {_CONTENT}, labels, labels_vary, event_count, first_seen, last_seen)"""
    _run(f"""{insert}
        SELECT id, {_CONTENT}, labels, 0, event_count, first_seen, last_seen
        FROM store_retired_profiles p
        WHERE NOT EXISTS (SELECT 1 FROM store_retired_varying v WHERE v.profile_id = p.id)""")
    _run(f"""{insert}
        SELECT setup_id, {_CONTENT}, shared_labels, 1, t.event_count, t.first_seen, t.last_seen
        FROM (
            SELECT setup_id, shared_labels, min(id) AS example, sum(event_count) AS event_count,
                min(first_seen) AS first_seen, max(last_seen) AS last_seen
            FROM store_retired_varying v JOIN store_retired_profiles p ON p.id = v.profile_id
            GROUP BY setup_id, shared_labels
        ) t JOIN store_retired_profiles p ON p.id = t.example""")


def _fill_files() -> None:
    """A file gets its first model and its graph's specs, or neither if it has held two models."""
    _run("""
        INSERT INTO store_files (file_sha256, model_hash, model_id, spec_id)
        SELECT file_sha256, hash,
            CASE WHEN is_one_model THEN model_id END, CASE WHEN is_one_model THEN spec_id END
        FROM (
            SELECT m.file_sha256, m.hash, p.model_id,
                min(m.hash) OVER same = max(m.hash) OVER same AS is_one_model,
                first_value(s.id) OVER (same ORDER BY s.id IS NULL, p.first_seen, p.id) AS spec_id,
                row_number() OVER (same ORDER BY p.first_seen, p.id) AS place
            FROM store_setups p JOIN store_models m ON m.id = p.model_id
            LEFT JOIN store_specs s ON s.id = p.spec_id AND s.spec_origin = 'model'
            WHERE m.file_sha256 IS NOT NULL
            WINDOW same AS (PARTITION BY m.file_sha256)
        ) ranked WHERE place = 1""")


def _fill_daily_usage(day: str, clock: str) -> None:
    _run(f"""
        INSERT INTO store_daily_usage (day, setup_id, event_count, first_clock, last_clock)
        SELECT {day}, {_SETUP_ID}, count(*), min({clock}),
            CASE WHEN count(*) > 1 THEN max({clock}) END
        FROM {_OLD_EVENTS} GROUP BY 1, 2""")


# SQLite


def _retire_on_sqlite() -> None:
    # Otherwise SQLite would point the user's views at the retired tables, or stop at a broken one.
    _run("PRAGMA legacy_alter_table = ON")
    try:
        _retire("events profiles labels batches")
    finally:
        _run("PRAGMA legacy_alter_table = OFF")
    # A required column could only be added with a default, which SQLite cannot take off again.
    op.create_table(
        "store_batches",
        sa.Column("id", INT, primary_key=True),
        *_required(TIME, "started_at"),
        *_optional(TIME, "finished_at"),
        *_required(TEXT, "status"),
        *_required(INT, "stored duplicate rejected unchanged waiting text_lines"),
    )
    _run("""
        INSERT INTO store_batches
        SELECT id, started_at, finished_at, status,
            stored, duplicate, rejected, unchanged, waiting, 0
        FROM store_retired_batches""")


def _move_events_on_sqlite() -> None:
    op.create_table(
        "store_events",
        *_key(TIME, "occurred_at"),
        *_key(UUID, "event_id"),
        *_required(INT, "setup_id"),
        *_optional(INT, "agent_count"),
        *_required(INT, "details_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "store_details",
        *_key(INT, "id"),
        *_required(TIME, "recorded_at"),
        *_optional(TEXT, "session_id labels"),
        *_optional(INT, "profile_mask"),
    )
    # This numbers the details, and lets each event look its own up.
    _run("""CREATE TABLE store_retired_details
        (id INTEGER PRIMARY KEY, recorded_at TEXT, profile_id INTEGER)""")
    _run(f"""
        INSERT INTO store_retired_details (recorded_at, profile_id)
        SELECT e.recorded_at, v.profile_id FROM {_OLD_EVENTS}
        GROUP BY 1, 2 ORDER BY min(e.occurred_at)""")
    _run("CREATE INDEX store_retired_lookup ON store_retired_details (recorded_at, profile_id)")
    _run("""
        INSERT INTO store_details (id, recorded_at, labels, profile_mask)
        SELECT d.id, d.recorded_at, v.labels,
            (v.profile_id | v.setup_id) - (v.profile_id & v.setup_id)
        FROM store_retired_details d LEFT JOIN store_retired_varying v USING (profile_id)""")
    _run(f"""
        INSERT INTO store_events (occurred_at, event_id, setup_id, details_id)
        SELECT e.occurred_at, e.event_id, {_SETUP_ID}, (
            SELECT id FROM store_retired_details d
            WHERE d.recorded_at = e.recorded_at AND d.profile_id IS v.profile_id
        ) FROM {_OLD_EVENTS} ORDER BY 1, 2""")
    op.create_index("store_events_by_event_id", "store_events", ["event_id"], unique=True)


# Postgres

# What would keep the replaced tables from being dropped, less their own parts and our views.
_DEPENDENTS = """
    SELECT DISTINCT CASE WHEN r.oid IS NULL THEN pg_describe_object(classid, objid, 0)
        ELSE pg_describe_object(CAST('pg_class' AS regclass), r.ev_class, 0) END
    FROM pg_depend d
    LEFT JOIN pg_rewrite r ON classid = CAST('pg_rewrite' AS regclass) AND r.oid = objid
    WHERE deptype = 'n' AND refclassid = CAST('pg_class' AS regclass)
        AND refobjid = ANY (CAST(
            '{store_events, store_profiles, store_labels, store_pruned}' AS regclass[]))
        AND NOT EXISTS (SELECT FROM pg_depend own WHERE own.deptype = 'a'
            AND (own.classid, own.objid, own.refobjid) = (d.classid, d.objid, d.refobjid))
        AND (r.oid IS NULL OR CAST(CAST(r.ev_class AS regclass) AS text) NOT IN (
            'events', 'occurrences', 'days', 'profiles', 'models', 'observations', 'actions',
            'labels', 'profile_labels', 'locations'))
    ORDER BY 1"""
_GRANTS = """
    SELECT privilege_type, is_grantable,
        CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END
    FROM pg_class, aclexplode(relacl)
    WHERE oid = CAST('store_retired_events' AS regclass) AND grantee <> relowner"""
_NEW_TABLES = """store_events, store_event_ids, store_setups, store_daily_usage, store_files,
    store_projects"""


def _retire_on_postgres() -> None:
    # The drop would fail too, but only after all the events had been moved.
    if dependents := _run(_DEPENDENTS).scalars().all():
        raise StoreError(
            f"This release replaces private tables that are used by {', '.join(dependents)}. "
            "Drop that, or base it on the public views, and run this again."
        )
    _retire("events profiles labels pruned")
    _run("ALTER TABLE store_batches ADD text_lines bigint NOT NULL DEFAULT 0")
    _run("ALTER TABLE store_batches ALTER text_lines DROP DEFAULT")


def _move_events_on_postgres() -> None:
    op.create_table(
        "store_events",
        *_required(UUID, "event_id"),
        *_required(TIME, "occurred_at recorded_at"),
        *_required(INT, "setup_id"),
        *_optional(INT, "profile_id agent_count"),
        *_optional(TEXT, "session_id labels"),
        postgresql_partition_by="RANGE (occurred_at)",
    )
    _run(_PARTITIONING)
    for name, first, end in _partitions():
        _run(f"""CREATE TABLE store_events_{name} PARTITION OF store_events
            FOR VALUES FROM ('{first} 00:00Z') TO ('{end} 00:00Z')""")
    _run(f"""
        INSERT INTO store_events (event_id, occurred_at, recorded_at, setup_id, profile_id, labels)
        SELECT e.event_id, e.occurred_at, e.recorded_at, {_SETUP_ID}, v.profile_id, v.labels
        FROM {_OLD_EVENTS}""")
    op.create_table(
        "store_event_ids", *_required(UUID, "event_id"), *_optional(TIME, "occurred_at")
    )
    _run("""
        INSERT INTO store_event_ids SELECT event_id, occurred_at FROM store_retired_events
        UNION ALL SELECT event_id, NULL FROM store_retired_pruned""")
    # An index is built faster at the end than row by row.
    _run("ALTER TABLE store_event_ids ADD PRIMARY KEY (event_id)")
    for column in ("event_id", "occurred_at"):
        op.create_index(f"store_events_by_{column}", "store_events", [column])
    for privilege, is_grantable, role in _run(_GRANTS).all():
        option = "WITH GRANT OPTION" if is_grantable else ""
        _run(f"GRANT {privilege} ON {_NEW_TABLES} TO {role} {option}")
    _run(f"ANALYZE {_NEW_TABLES}")


def _partitions() -> Iterator[tuple[str, date, date]]:
    """Each one's name, first day and end. Only a month that has a busy day is cut into days."""
    rows = _run("""
        SELECT to_char(day, 'YYYY-MM-DD'), sum(event_count) FROM store_daily_usage
        WHERE day >= '2015-01-01' AND day < '2100-01-01' GROUP BY day""")
    counts = {date.fromisoformat(day): count for day, count in rows}
    busy = {day.replace(day=1) for day, count in counts.items() if count >= _BUSY_EVENTS_A_DAY}
    for month in sorted({day.replace(day=1) for day in counts} - busy):
        yield f"{month:%Y_%m}", month, (month + timedelta(31)).replace(day=1)
    for day in sorted(counts):
        if day.replace(day=1) in busy:
            yield f"{day:%Y_%m_%d}", day, day + timedelta(1)


_PARTITIONING = f"""
CREATE TABLE store_events_early PARTITION OF store_events
    FOR VALUES FROM (MINVALUE) TO ('2015-01-01 00:00Z');
CREATE TABLE store_events_late PARTITION OF store_events
    FOR VALUES FROM ('2100-01-01 00:00Z') TO (MAXVALUE);

SELECT set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true);
CREATE FUNCTION store_add_partitions(days date[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    day date;
    month_name text;
    known text[];
    is_locked boolean := false;
    is_busy boolean;
    first date;
    length interval;
    chosen text;
BEGIN
    LOOP
        SELECT array_agg(relname) INTO known FROM pg_inherits JOIN pg_class ON oid = inhrelid
            WHERE inhparent = 'store_events'::regclass;
        SELECT min(d) INTO day FROM unnest(days) d WHERE d >= '2015-01-01' AND d < '2100-01-01'
            AND NOT known && ARRAY[
                to_char(d, '"store_events_"YYYY_MM'), to_char(d, '"store_events_"YYYY_MM_DD')];
        EXIT WHEN day IS NULL;
        IF NOT is_locked THEN
            IF NOT has_table_privilege(session_user, 'store_events', 'INSERT') THEN
                RAISE insufficient_privilege USING MESSAGE = 'permission denied for store_events';
            END IF;
            -- This keeps out other makers of partitions, but no reader or writer of events.
            LOCK TABLE ONLY store_events IN SHARE UPDATE EXCLUSIVE MODE;
            is_locked := true;
            is_busy := EXISTS (SELECT FROM store_daily_usage u GROUP BY u.day
                HAVING sum(event_count) >= {_BUSY_EVENTS_A_DAY});
            CONTINUE;
        END IF;
        month_name := to_char(day, '"store_events_"YYYY_MM');
        IF is_busy OR EXISTS (SELECT FROM unnest(known) k WHERE starts_with(k, month_name)) THEN
            chosen := month_name || to_char(day, '_DD');
            first := day;
            length := '1 day';
        ELSE
            chosen := month_name;
            first := date_trunc('month', day::timestamp);
            length := '1 month';
        END IF;
        EXECUTE 'CREATE TABLE ' || chosen || ' (LIKE store_events)';
        EXECUTE 'ALTER TABLE store_events ATTACH PARTITION ' || chosen || ' FOR VALUES FROM ('
            || quote_literal(to_char(first, 'YYYY-MM-DD "00:00Z"')) || ') TO ('
            || quote_literal(to_char(first + length, 'YYYY-MM-DD "00:00Z"')) || ')';
    END LOOP;
END $$
"""
