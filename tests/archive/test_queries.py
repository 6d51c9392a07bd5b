"""SQL gives the same rows after archiving, or a refusal. It never gives a part."""

import json
import shutil
from pathlib import Path

import pytest

from inference_events import EventStore, QueryError, StoreError
from inference_events.archive import dialect
from inference_events.records.privacy import Privacy
from inference_events.store import views
from inference_events.store.columns import type_name
from tests.archive.support import ARCHIVE, CUT, fleet
from tests.conftest import SAMPLES
from tests.ingest.support import put
from tests.processes import finish, start
from tests.reports.stores import game, short_event
from tests.reports.test_cookbook import QUERIES
from tests.store.support import execute

VALUES = {
    "game": Privacy().hash("Kart"),
    "behavior": Privacy().hash("Behavior1"),
    "key": "track",
    "since": "2026-03-02",
    "day": "2026-03-05",
    "release": "1.1",
    "n": "3",
    "text": "it's",
}
ON_BOTH = [
    *(f"SELECT * FROM {name}" for name in views.EVENT_VIEWS),
    """SELECT count(*), count(*), min(occurred_at), max(day), min(CAST(event_id AS text))
        FROM events;""",
    'SELECT count(*) FROM "events" AS "E" -- a comment; with a semicolon',
    "SELECT 7 / 2, count(*) / 7, count(*) * 1.0 / 8, -count(*) / 7, count(*) % 7 FROM events",
    "SELECT round(100.0 * sum(agent_count) / count(*), 2), round(avg(agent_count), 3) FROM events",
    "SELECT release, count(*) FROM events GROUP BY 1 ORDER BY 1 LIMIT 2",
    "SELECT release, count(*) FROM events GROUP BY 1 ORDER BY 1 DESC LIMIT 2",
    "SELECT count(*) FROM events WHERE release = :release AND agent_count > :n",
    "SELECT platform, :text AS t FROM events GROUP BY 1 HAVING count(*) > :n ORDER BY 1 LIMIT :n",
    "SELECT count(*) FROM events WHERE platform LIKE 'AND%' OR platform NOT LIKE '%o%'",
    r"SELECT count(*) FROM labels WHERE value LIKE 'a\_b' OR value LIKE 'a!_b' ESCAPE '!'",
    "SELECT upper(value), lower(value), length(value) FROM labels WHERE key = 'é'",
    "SELECT CAST(agent_count * 0.3 + 0.01 AS integer), count(*) FROM events GROUP BY 1",
    "SELECT substr(CAST(occurred_at AS text), 1, 13), count(*) FROM events GROUP BY 1",
    "SELECT count(*) FROM events WHERE occurred_at <= '2026-03-03' OR occurred_at > '2026-03-09'",
    "SELECT count(*) FROM events WHERE NOT occurred_at >= '2026-03-08'",
    "SELECT count(*) FROM events WHERE '2026-03-04' > occurred_at AND occurred_at > '2026-03-03'",
    "SELECT count(*) FROM events WHERE occurred_at < recorded_at AND day = '2026-03-02'",
    "SELECT count(*) FROM events WHERE occurred_at >= (SELECT min(occurred_at) FROM events)",
    "SELECT count(*) FROM events WHERE day IN (SELECT day FROM events WHERE agent_count = 99)",
    "SELECT d.day, (SELECT count(*) FROM events e WHERE e.day = d.day) FROM days d",
    """SELECT count(*) FROM events e WHERE origin = 'log' AND day >= (
        SELECT min(day) FROM days WHERE e.agent_count > 3)""",
    "SELECT d.day FROM days d LEFT JOIN events e ON e.day = d.day WHERE e.origin IS NULL",
    "SELECT count(*) FROM events a, events b WHERE a.session_id = b.session_id AND a.day >= :day",
    """SELECT count(*) FROM labels l LEFT JOIN events e
        ON e.event_id = l.event_id AND e.occurred_at >= '2026-03-09'""",
    "SELECT count(*) FROM labels JOIN events USING (event_id) WHERE occurred_at < '2026-03-03'",
    "WITH days AS (SELECT min(day) AS day FROM events) SELECT day FROM events NATURAL JOIN days",
    "SELECT * FROM events JOIN labels USING (event_id)",
    """WITH t AS (SELECT max(day) AS day FROM days) SELECT * FROM (
        WITH t AS (SELECT min(day) AS day FROM days)
        SELECT count(*) FROM events WHERE day = (SELECT day FROM t)) AS counted""",
    "SELECT labels_json FROM setup_events EXCEPT SELECT labels_json FROM setups",
    "SELECT event_id, rank() OVER (PARTITION BY platform ORDER BY occurred_at) FROM events",
    """SELECT event_id, rank() OVER (ORDER BY CASE WHEN is_use = 1 THEN agent_count / 2 END)
        FROM events""",
    "SELECT count(*) FILTER (WHERE is_use = 1), count(DISTINCT session_id) FROM mine",
    "WITH events AS (SELECT 1 AS n) SELECT count(*), sum(n) FROM mine, events",
    "WITH mine AS (SELECT 1 AS n) SELECT count(*) FROM of_mine, mine",
    "SELECT count(DISTINCT session_id), count(*) AS count FROM events",
    """SELECT count(*) FROM (SELECT count(*) AS value FROM events GROUP BY session_id) AS counts
        WHERE value > 4.5""",
    "SELECT round(count(*)) / 8, round(count(*) * 201.0 / 41400, 1) || '%' FROM events",
    *QUERIES.values(),
]
ON_ONE = {
    "sqlite": [
        "SELECT count(*) FROM days WHERE 1 IN uses",
        "SELECT CASE release WHEN 1.10 THEN 1 END, agent_count * 1.5 % 2 FROM events",
        """SELECT date(occurred_at), strftime('%Y-%m %H', occurred_at), count(*)
            FROM events GROUP BY 1, 2""",
        "SELECT count(*) FROM main.EVENTS WHERE occurred_at >= date('2026-03-09', '-7 days')",
        "SELECT count(*), 1 / 0 FROM events WHERE release = 1.1 OR release IN (1.2)",
        "SELECT json_extract(labels_json, '$.track'), sum(agent_count > 3) FROM events GROUP BY 1",
        """SELECT ifnull(release, '-'), max(iif(is_use, instr(platform, 'o'), 0))
            FROM events GROUP BY 1""",
    ],
    "postgres": [
        """SELECT date_trunc('month', day), date_trunc('hour', occurred_at), count(*)
            FROM events GROUP BY 1, 2""",
        "SELECT extract(hour FROM occurred_at) / 8, to_char(occurred_at, 'YYYY-MM') FROM events",
        "SELECT count(*) FROM public.events WHERE occurred_at >= now() - interval '900 years'",
        "SELECT count(*) FROM events WHERE occurred_at >= '2026-03-07T01:00+09:00'",
        """SELECT labels_json::json ->> 'track', bool_or(platform ILIKE 'AND%')
            FROM events GROUP BY 1""",
        """SELECT round(count(*)::numeric / 7, 5), string_agg(DISTINCT origin, ',' ORDER BY origin)
            FROM events""",
        "SELECT DISTINCT ON (platform) platform, event_id FROM events ORDER BY 1, occurred_at, 2",
        "TABLE setup_events",
        "WITH mine AS (SELECT * FROM mine WHERE is_use = 1) SELECT count(*) FROM mine",
        "SELECT * FROM own.events",
        "SELECT (agent_count / 2.0)::int, round(agent_count::float / 2), spec_id::int8 FROM events",
        "SELECT occurred_at::date, occurred_at, round(agent_count::numeric * 1.005, 2) FROM events",
    ],
}
REFUSED = {
    "sqlite": [
        "SELECT release, platform FROM events GROUP BY release",
        "SELECT count(*) FROM events WHERE agent_count > '2.5'",
        "SELECT count(*) FROM events WHERE strftime('%Y', occurred_at) = 2026",
        "SELECT (agent_count > 3) || 'x' FROM events",
        "SELECT coalesce(agent_count, 0.5) / 2 FROM events",
        "SELECT julianday(occurred_at) FROM events",
        "SELECT strftime('%s', occurred_at) FROM events",
        "SELECT CAST(occurred_at AS date) FROM events",
        "SELECT key FROM events, json_each(labels_json)",
    ],
    "postgres": [
        "SELECT sum(agent_count) / count(*) FROM events",
        "SELECT day FROM events ORDER BY day FETCH FIRST 1 ROWS WITH TIES",
        "SELECT * FROM events JOIN setups USING (setup_id)",
        "SELECT platform::varchar(3) FROM events",
        "SELECT substr(release, -1) FROM events",
        "SELECT labels_json::jsonb FROM events",
        "SELECT count(*) FROM events, own.models",
        "SELECT count(*) / 0 FROM events",
        "SELECT current_setting('port') FROM events",
        "SELECT n FROM events, generate_series(1, 2) n",
    ],
}


def kind_of(db):
    return "postgres" if db.startswith("postgres") else "sqlite"


@pytest.fixture
def store(cli, db):
    odd = {"labels": {"é": "Ünï", "a": "a_b"}, "session_id": "s", "agent_count": 99}
    lines = [short_event("2026-03-02", release=release, **odd) for release in ("1.10", "v1.1")]
    cli("ingest", fleet(count=200), put("odd.jsonl", "".join(lines)), game(), "--keep-names")
    cli("record", SAMPLES / "Visual.onnx", "--at", "2026-03-03T09:00:00.25")
    execute(db, "CREATE VIEW mine AS SELECT is_use, session_id FROM events")
    execute(db, "CREATE VIEW of_mine AS SELECT * FROM mine")
    execute(db, "CREATE VIEW uses AS SELECT DISTINCT 1 FROM events WHERE agent_count = 99")
    if kind_of(db) == "postgres":
        execute(
            db,
            """CREATE SCHEMA own; CREATE TABLE own.models AS SELECT 1 AS n;
            CREATE VIEW own.events AS SELECT date_trunc('month', min(day)),
                to_char(min(occurred_at), 'YYYY-MM') FROM public.events WHERE platform = 'ios'""",
        )
    with EventStore() as store:
        yield store


def answer(store, sql):
    rows = store.query(sql, VALUES)
    texts = [
        json.dumps([[k, float(v) if type(v) is int else v] for k, v in r.items()]) for r in rows
    ]
    return texts if "LIMIT" in sql else sorted(texts)


def test_each_statement_gives_the_same_columns_and_rows(cli, db, store):
    expected = {sql: answer(store, sql) for sql in (*ON_BOTH, *ON_ONE[kind_of(db)])}
    assert sum(map(bool, expected.values())) > 45
    cli(*ARCHIVE)
    for sql, rows in expected.items():
        assert answer(store, sql) == rows, sql


def test_what_duckdb_would_take_differently_is_refused_with_the_way_out(cli, db, store):
    cli(*ARCHIVE)
    execute(db, "CREATE TABLE notes AS SELECT 1 AS n")
    for sql in (*REFUSED[kind_of(db)], "SELECT n FROM events, notes"):
        with pytest.raises(QueryError, match=r"reaches archived days.*occurred_at >="):
            store.query(sql)
    assert store.query("SELECT n FROM notes") == [{"n": 1}]
    with pytest.raises(QueryError, match=r"(SQLite|Postgres) refused the query.*nothing"):
        store.query("SELECT nothing_of_the_kind FROM events")


def test_a_statement_that_keeps_to_the_store_needs_no_warehouse(cli, db, store):
    later = f"occurred_at >= '{CUT}'"
    statements = [
        f"SELECT count(*) FROM events WHERE {later} AND agent_count > 1",
        f"""SELECT count(*) FROM events e LEFT JOIN labels l ON l.event_id = e.event_id
            WHERE {later}""",
        f"SELECT count(*) FROM observations JOIN events USING (event_id) WHERE day >= '{CUT}'",
        "SELECT count(*) FROM events WHERE day = (SELECT max(day) FROM days)",
        "SELECT count(*) FROM events WHERE origin = 'file'",
        "SELECT count(*) FROM events e JOIN locations l ON l.event_id = e.event_id",
        "SELECT sum(events) FROM daily_usage",
    ]
    expected = [store.query(sql) for sql in statements]
    cli(*ARCHIVE)
    shutil.rmtree("warehouse")
    with EventStore() as other:
        assert [other.query(sql) for sql in statements] == expected
        with pytest.raises(StoreError, match="the archive is not available"):
            other.query("SELECT count(*) FROM events")
    for name in ("overview", "adoption", "problems", "recent", "models"):
        cli("report", name)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM read_text('secret.csv')",
        "SELECT * FROM 'secret.csv'",
        "SELECT * FROM glob('*')",
        "SELECT * FROM sqlite_scan('inference-events.db', 'events')",
    ],
)
def test_duckdb_opens_no_file_even_if_a_statement_got_that_far(cli, monkeypatch, sql):
    cli("ingest", fleet(count=20))
    cli(*ARCHIVE)
    Path("secret.csv").write_text("hidden\n1\n", "utf-8")
    assert "hidden" not in cli("query", f"{sql}, events", status=1).out
    monkeypatch.setattr(dialect, "for_duckdb", lambda *_: sql)
    outcome = cli("query", "SELECT day FROM events", status=1)
    assert "disabled by configuration" in outcome.err or "not in the catalog" in outcome.err


def test_a_function_of_the_users_is_not_left_with_a_part(cli, postgres_db):
    on = "--db", postgres_db
    cli("ingest", fleet(count=20), *on)
    cli(*ARCHIVE, *on)
    body = "RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM events'"
    execute(postgres_db, f"CREATE FUNCTION all_events() {body}")
    assert "your function all_events" in cli("query", "SELECT all_events()", *on, status=1).err


@pytest.mark.parametrize(
    "preparation",
    ["", "; SELECT sum(range) FROM range(1_000_000_000_000)"],
    ids=["statement", "preparation"],
)
def test_ctrl_c_ends_a_statement_on_duckdb(cli, preparation):
    cli("ingest", fleet(count=20))
    cli(*ARCHIVE)
    endless = """WITH RECURSIVE n AS (
        SELECT count(*) AS i FROM events UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"""
    # A shell's background jobs inherit a SIGINT that is ignored.
    press = f"""if True:
        import _thread, signal, threading
        from inference_events.archive import dialect, duck
        signal.signal(signal.SIGINT, signal.default_int_handler)
        duck._PREPARATION += {preparation!r}
        def translate(*given, first=dialect.for_duckdb):
            threading.Timer(1.5, _thread.interrupt_main).start()
            return first(*given)
        dialect.for_duckdb = translate"""
    finish(start("query", endless, before=press), 130)


def test_it_reads_s3(cli, store, s3):
    sql = "SELECT release, count(DISTINCT session_id) FROM events GROUP BY 1"
    expected = answer(store, sql)
    cli(*ARCHIVE[:-1], s3.new_warehouse())
    assert answer(store, sql) == expected


def test_events_that_move_while_a_statement_is_planned_are_there_once(cli, db, store, monkeypatch):
    [expected] = store.query("SELECT count(*) AS n FROM events")
    cli(*ARCHIVE[:3], "2026-03-03", *ARCHIVE[4:])
    translate = dialect.for_duckdb

    def move_more(*arguments):
        cli(*ARCHIVE)
        return translate(*arguments)

    monkeypatch.setattr(dialect, "for_duckdb", move_more)
    assert store.query("SELECT count(*) AS n FROM events") == [expected]


def test_every_column_has_a_type_that_duckdb_can_be_given():
    found = {type_name(column) for columns in views.COLUMNS.values() for column in columns}
    assert found == {"text", "bigint", "double", "timestamptz", "date", "uuid"}
