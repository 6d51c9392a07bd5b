"""One real cluster for all of these. Each test empties the database that its catalogs name."""

import os
import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from uuid import uuid4

import pytest

from inference_events import EventStore
from inference_events.archive.parts import Part
from inference_events.archive.trino.parameters import with_values
from inference_events.records.privacy import Privacy
from inference_events.records.times import parse_time
from inference_events.store.views import DEFINITIONS
from tests import trino_cluster
from tests.archive.support import CUT, WITH_SMALL_PARTS, fleet, ids_of, once_after
from tests.conftest import ROOT, SAMPLES, skip_outside_ci
from tests.ports import free_port
from tests.postgres import new_database
from tests.processes import finish, start, wait_until
from tests.reports.test_cookbook import QUERIES, studio  # noqa: F401
from tests.store.support import execute

pytestmark = pytest.mark.xdist_group("trino")
_ONCE = "SELECT count(*) AS n, count(DISTINCT event_id) AS ids FROM events"
_ROLE = f"trino_{uuid4().hex}"
_READS_FOLDERS = "fs.hadoop.enabled=true\n"


def _create_store(url):
    """Trino has only the rights that the manual gives to a reader."""
    execute(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    with EventStore(url) as store:
        store.upgrade()
    manual = (ROOT / "docs/reference/views.md").read_text("utf-8")
    [grants] = re.findall(r"GRANT [^;]*TO\sanalyst", manual)
    execute(url, f"GRANT USAGE ON SCHEMA public TO PUBLIC; {grants.replace('analyst', _ROLE)}")


@pytest.fixture(scope="module")
def cluster(postgres_server, s3_server, tmp_path_factory):
    if not trino_cluster.HOME:
        skip_outside_ci("no Trino: set INFERENCE_EVENTS_TEST_TRINO")
    catalogs = tmp_path_factory.mktemp("catalogs")
    environment = os.environ | s3_server.environment | {"PGPASSWORD": "p"}
    with new_database(postgres_server) as url:
        execute(url, f"CREATE ROLE {_ROLE} LOGIN PASSWORD 'p'")
        _create_store(url)
        archive = "db", "archive", "--before", CUT, "--to", s3_server.new_warehouse(), "--db", url
        finish(start(*archive, env=os.environ | s3_server.environment))
        reader = re.sub("//.*@", f"//{_ROLE}:p@", url)
        finish(start("db", "trino", "--write", catalogs, "--db", reader))
        with (catalogs / "inference_archive.properties").open("a", encoding="utf-8") as file:
            file.write(_READS_FOLDERS)  # The one cluster reads both kinds of warehouse.
        with trino_cluster.TrinoCluster(catalogs, environment=environment) as running:
            running.db = url
            yield running


@pytest.fixture
def db(cluster, s3, monkeypatch):
    _create_store(cluster.db)
    monkeypatch.setenv("INFERENCE_EVENTS_DB", cluster.db)
    return cluster.db


@pytest.mark.usefixtures("studio")
def test_every_view_and_the_cookbook_are_the_same_after_archiving(cli, sql, cluster, s3):
    cli("ingest", fleet())
    cli("record", SAMPLES / "Hybrid.onnx", "--at", "2026-03-02", "--label", "é'\"=赤\\")
    hashed = Privacy().hash
    values = {"since": "2026-03-03", "day": "2026-03-11", "key": "track"}
    asked = [
        (text, *(f"--param={name}={value}" for name, value in (values | names).items()))
        for text in QUERIES.values()
        for names in (
            {"game": hashed(game), "behavior": hashed(behavior)}
            for game, behavior in (("Kart", "Behavior1"), ("Game", "shared_policy"))
            if ":game" in text or game == "Kart"
        )
    ]
    views = [name for name in DEFINITIONS if not name.startswith("archive")]

    def answers(*options):
        whole = {name: sorted(sql(f"SELECT * FROM {name}", *options), key=repr) for name in views}
        return whole, [sql(*question, *options) for question in asked]

    expected = answers()
    assert sum(map(bool, expected[1])) >= len(QUERIES)
    assert "Archived 307" in cli("db", "archive", "--before", CUT, "--to", s3.new_warehouse()).out
    assert "Created the views" in cli("db", "trino", cluster.url).err
    assert answers("--trino", cluster.url) == expected
    assert cluster.ask(_ONCE) == [(len(expected[0]["events"]),) * 2]


def test_erased_events_are_gone_before_their_files_are_written_anew(
    cli, db, sql, cluster, monkeypatch
):
    cli("ingest", fleet())
    cli("db", "archive", "--before", CUT, "--to", "warehouse")
    monkeypatch.setattr("inference_events.archive.moving.erase_pruned", lambda database: None)
    left = 500 - cli("db", "prune", "--game", "Kart", "--yes", "--format", "json").json["pruned"]
    assert sql("SELECT count(*) FROM store_marks") != [(0,)]
    assert sql("SELECT count(*) FROM events", "--trino", cluster.url) == [(left,)]


def test_both_nodes_read_a_folder_and_only_the_days_that_are_asked_for(cli, db, sql, cluster):
    cli("ingest", fleet(count=5000))
    cli("db", "archive", "--before", "2026-03-10", "--to", "a warehouse")
    question = "SELECT count(DISTINCT session_id) FROM setup_events WHERE "
    assert sql(f"{question} true -- all days", "--trino", cluster.url) == [(1000,)]
    read = cluster.rows_read("-- all days")
    assert set(read) == set(trino_cluster.NODES)
    assert min(read.values()) >= 500
    for number, condition in enumerate(
        [
            "occurred_at >= :since AND occurred_at < '2026-03-04T00:00:00.000000Z'",
            "day = :since",
            "day BETWEEN DATE '2026-03-03' AND '2026-03-03'",
        ]
    ):
        for view in ("setup_events", "events"):
            mark = f"-- {view} {number}"
            text = f"{question.replace('setup_events', view)} {condition} {mark}"
            assert sql(text, "-p", "since=2026-03-03", "--trino", cluster.url) == [(100,)]
            # A task that reads the day's file may also read the archive's state, twice.
            assert 500 <= sum(cluster.rows_read(mark).values()) <= 502


def test_each_event_is_there_once_while_a_run_is_under_way(cli, db, cluster, monkeypatch):
    cli("ingest", log := fleet(count=3000))
    cli("db", "archive", "--before", "2026-01-01", "--to", "warehouse")
    whole, counts = [{"n": 3000, "ids": 3000}], []
    with EventStore(db) as store:
        once_after(
            monkeypatch,
            Part,
            "commit",
            lambda: counts.append(store.query(_ONCE, trino=cluster.url)),
        )
        store.archive(parse_time("2026-03-02"))
        assert counts == [whole]

        run = start("db", "archive", "--before", "2026-03-10", before=WITH_SMALL_PARTS)
        parts = set()
        while run.poll() is None:
            assert store.query(_ONCE, trino=cluster.url) == whole
            parts.update(execute(db, "SELECT last_part FROM archive_state"))
        finish(run)
        assert len(parts) > 2

        store.prune(parse_time("2026-03-05T12:00"))
        left = 3000 - len(ids_of(log, before="2026-03-05T12:00"))
        assert store.query(_ONCE, trino=cluster.url) == [{"n": left, "ids": left}]


def test_a_run_waits_for_a_query_that_began_before_it(cli, db, cluster):
    cli("ingest", fleet())
    cli("db", "archive", "--before", "2026-01-01", "--to", "warehouse")
    with EventStore(db) as store, store.stream("SELECT 1", trino=cluster.url):
        run = start("db", "archive", "--before", CUT)
        waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname ="
        wait_until(lambda: execute(db, f"{waiting} current_database()"))
        assert execute(db, "SELECT count(*) FROM events") == [(500,)]
    assert "Archived 300 events" in finish(run)[0]


def test_a_query_only_reads_and_its_values_stay_text(cli, db, sql, cluster):
    cli("ingest", fleet())
    cli("db", "archive", "--before", CUT, "--to", "warehouse")
    on_it = "--trino", cluster.url
    for statement in (
        "DELETE FROM inference_store.public.store_names",
        "EXPLAIN ANALYZE DELETE FROM inference_store.public.store_names",
        "EXPLAIN /**/ ANALYZE DELETE FROM inference_store.public.store_names",
    ):
        assert "A query can only read" in cli("query", statement, *on_it, status=1).err
    assert "'nothing' cannot be resolved" in cli("query", "SELECT nothing", *on_it, status=1).err
    hostile = "x' OR '1' = '1 -- ? :a"
    assert sql("SELECT :a AS a;", "-p", f"a={hostile}", *on_it) == [(hostile,)]
    question = "SELECT count(*) FROM events WHERE release = :r AND agent_count > :n"
    values = "-p", "r=1.2", "-p", "n=0"
    assert sql(question, *values, *on_it) == sql(
        "SELECT sum(events) FROM daily_usage WHERE release = '1.2'"
    )
    assert "Fragment" in cli("query", f"EXPLAIN {question}", *values, *on_it).out


def test_trino_that_reads_another_store_is_refused(cli, db, cluster, postgres_db):
    for store, warehouse in ((db, "one"), (postgres_db, "other")):
        cli("db", "upgrade", "--db", store)
        cli("db", "archive", "--before", CUT, "--to", warehouse, "--db", store)
    outcome = cli("query", _ONCE, "--trino", cluster.url, "--db", postgres_db, status=1)
    assert "reads another store" in outcome.err


def test_what_is_missing_is_named_and_no_password_is_printed(cli, postgres_db, sqlite_db):
    nobody = f"127.0.0.1:{free_port()}"
    store = "--db", postgres_db.replace("postgres@", "postgres:hunter2@")
    for options, message in ((("--db", sqlite_db), "a SQLite store"), (store, "has no archive")):
        cli("db", "upgrade", *options)
        assert message in cli("query", "SELECT 1", "--trino", nobody, *options, status=1).err
    cli("db", "archive", "--before", CUT, "--to", "склад", *store)
    printed = cli("db", "trino", "--write", "catalog", *store).out
    assert "connection-password=${ENV:PGPASSWORD}" in printed
    assert r"/\u0441\u043a\u043b\u0430\u0434" in printed
    assert all(path.read_text("ascii") in printed for path in Path("catalog").iterdir())
    for url, status, message in [
        (f"https://me:hunter2@{nobody}", 3, "Trino could not answer"),
        (f"http://me:hunter2@{nobody}", 1, "only to an https:// URL"),
        ("ftp://me:hunter2@host", 1, "cannot be read"),
    ]:
        outcome = cli("db", "trino", url, *store, status=status)
        assert message in outcome.err
        assert "hunter2" not in outcome.out + outcome.err


def test_another_server_is_not_taken_for_trino(cli, postgres_db):
    class Page(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n<html>")

    cli("db", "upgrade", "--db", postgres_db)
    cli("db", "archive", "--before", CUT, "--to", "warehouse", "--db", postgres_db)
    with HTTPServer(("127.0.0.1", 0), Page) as server:
        Thread(target=server.handle_request, daemon=True).start()
        url = f"127.0.0.1:{server.server_port}"
        outcome = cli("query", "SELECT 1", "--trino", url, "--db", postgres_db, status=1)
    assert "does not answer as Trino does" in outcome.err


def test_the_files_name_a_catalog_of_ones_own(postgres_db, postgres_server):
    with new_database(postgres_server) as lake:
        uri = lake.replace("postgresql:", "postgresql+psycopg:")
        settings = {"INFERENCE_EVENTS_DB": postgres_db, "PYICEBERG_CATALOG__LAKE__URI": uri}
        archive = "archive", "--before", CUT, "--to", "warehouse", "--catalog", "lake"
        for command in (("upgrade",), archive, ("trino",)):
            printed, _ = finish(start("db", *command, env=os.environ | settings))
    assert _READS_FOLDERS in printed
    assert "iceberg.jdbc-catalog.catalog-name=lake\n" in printed
    assert f"iceberg.jdbc-catalog.connection-url=jdbc:{re.sub('//.*@', '//', lake)}?" in printed


@pytest.mark.parametrize(
    ("type_", "value", "spelled"),
    [
        ("varchar", "1.4", "'1.4'"),
        ("bigint", "-5", "(-5)"),
        ("bigint", "5 OR 1", "CAST('5 OR 1' AS bigint)"),
        ("date", "31.01.2026", "DATE '2026-01-31'"),
        ("timestamp(6)", "2026-01-31T10:30+01:00", "TIMESTAMP '2026-01-31 09:30:00.000000 UTC'"),
        ("unknown", 5, "5"),
    ],
)
def test_a_value_takes_the_type_of_its_place(type_, value, spelled):
    assert with_values("x = :v -- :w", {"v": value}, lambda sql: [type_]) == f"x = {spelled} -- :w"
