"""What only Postgres has: writers side by side, partitions, poolers and roles."""

import re
import subprocess
import uuid
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from benchmarks import data
from tests.conftest import ROOT, SAMPLES, skip_outside_ci
from tests.ingest.support import put, short
from tests.postgres import NoPostgresError, pgbouncer
from tests.processes import finish, start
from tests.store.support import execute

pytestmark = pytest.mark.parametrize("db", ["postgres"], indirect=True)
PARTITIONS = "SELECT relname FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE relkind = 'r'"
# Stalls with its events claimed and all its other work done, just before it commits them.
STALL = """
from inference_events.store.postgres.transaction import PostgresTransaction as Transaction
add_events, commit = Transaction.add_events, Transaction.commit
def stall(tx):
    print("stalled", flush=True)
    input()
    commit(tx)
def add_and_stall(tx, *arguments):
    tx.commit = lambda: stall(tx)
    return add_events(tx, *arguments)
Transaction.add_events = add_and_stall
"""


def partitions(db):
    names = {name.removeprefix("store_events_") for (name,) in execute(db, PARTITIONS)}
    return {name for name in names if not name.endswith(("early", "late"))}


def log_of(name, *days):
    return put(name, "".join(short(event_id=f"{name}{day}", occurred_at=day) for day in days))


def test_a_stalled_writer_of_one_log_stops_no_other(cli, db, sql, monkeypatch):
    cli("db", "upgrade")
    monkeypatch.setenv("INFERENCE_EVENTS_BUSY_SECONDS", "2")
    # They have a setup, a name, a day and a new partition in common.
    one, other = log_of("one.jsonl", "2026-03-01"), log_of("other.jsonl", "2026-03-01")
    with start("ingest", one, "--keep-names", before=STALL, stdin=subprocess.PIPE) as stalled:
        assert stalled.stdout.readline() == "stalled\n"
        assert "1 stored" in cli("ingest", other, "--keep-names").out
        cli("ingest", SAMPLES)
        cli("record", SAMPLES / "Hybrid.onnx")
        stalled.stdin.write("\n")
        finish(stalled)
    assert sql("SELECT events FROM daily_usage WHERE day = '2026-03-01'") == [(2,)]


def test_writers_of_the_same_events_in_other_orders_store_each_once(cli, db, sql):
    cli("db", "upgrade")
    lines = list(data.fleet_lines(3000))
    logs = [put(f"{n}.jsonl", "".join(lines[n::-1] + lines[:n:-1])) for n in (0, 999, 1999, 2999)]
    for writer in [start("ingest", log) for log in logs]:
        finish(writer)
    assert sql("""SELECT count(*), (SELECT sum(events) FROM daily_usage),
        (SELECT sum(stored) FROM batches) FROM events""") == [(3000, 3000, 3000)]


def test_prune_drops_whole_partitions_and_their_events_do_not_come_back(cli, db, sql):
    days = "0001-01-01", "2026-01-31", "2026-02-01", "2026-02-28T23:59:59.999999"
    cli("ingest", log_of("a.jsonl", *days))
    assert partitions(db) == {"2026_01", "2026_02"}
    assert "Removed 3 " in cli("db", "prune", "--before", "2026-02-15").out
    assert partitions(db) == {"2026_02"}
    put("b.jsonl", short(event_id="late", occurred_at="2026-01-05") + Path("a.jsonl").read_text())
    assert "1 stored, 4 duplicate" in cli("ingest", "b.jsonl").out
    assert sql("SELECT day FROM days ORDER BY 1") == [
        ("2026-01-05",),
        ("2026-02-28",),
    ]


def test_a_busy_store_gets_a_partition_for_each_day(cli, db, monkeypatch):
    cli("ingest", log_of("a.jsonl", "2026-01-30"))
    execute(db, "UPDATE store_daily_usage SET event_count = 100000")
    cli("ingest", log_of("b.jsonl", "2026-01-31", "2026-02-01", "2026-02-02"))
    assert partitions(db) == {"2026_01", "2026_02_01", "2026_02_02"}
    cli("db", "prune", "--before", "2026-02-02")
    cli("ingest", log_of("c.jsonl", "2026-02-03"))  # It is quiet again, but the month is in days.
    assert partitions(db) == {"2026_02_02", "2026_02_03"}


def test_partitions_follow_volume_and_not_the_dates_that_events_claim(cli, db):
    cli("ingest", log_of("a.jsonl", "2026-01-30"))
    execute(db, "UPDATE store_daily_usage SET event_count = 100000")
    days = (date(2026, 1, 1) - timedelta(n) for n in range(1, 3001))
    assert "3,000 stored" in cli("ingest", log_of("b.jsonl", *map(str, days))).out
    assert len(partitions(db)) == 100
    cli("db", "archive", "--before", "2026-02-01", "--to", "warehouse")
    execute(
        db, "UPDATE store_daily_usage SET archived_count = event_count WHERE day = '2026-01-30'"
    )
    cli("ingest", log_of("c.jsonl", "2026-02-02"))  # The busy day has left the store.
    assert partitions(db) == {"2026_02"}


def test_everything_works_behind_pgbouncer_in_transaction_mode(cli, db, sql, monkeypatch):
    execute(db, f"ALTER DATABASE {urlsplit(db).path[1:]} SET TimeZone = 'Asia/Tokyo'")
    try:
        with pgbouncer(db) as pooled:
            monkeypatch.setenv("INFERENCE_EVENTS_DB", pooled)
            for seed in range(3):
                for number in range(8):
                    data.write_fleet_log(Path(f"{number}.jsonl"), 5, seed=seed * 8 + number)
                cli("ingest", ".", SAMPLES)
                assert sql("EXPLAIN SELECT * FROM events")
            assert sql("SELECT count(*), min(occurred_at) FROM events WHERE origin = 'log'") == [
                (120, "2026-01-01T00:00:00.000000Z")
            ]
            assert "Archived 120" in cli("db", "archive", "--before", "2027-01-01", "--to", "w").out
            cli("report", "--html", "page.html")
            assert len(cli("export", "-", "--origin", "log").out.splitlines()) == 120
            cli("db", "prune", "--before", "2026-06-01")
    except NoPostgresError as error:
        skip_outside_ci(str(error))


@pytest.fixture
def role(db, cli):
    """The URL of a new role, with the grants that the manual gives for a role of that name."""
    cli("ingest", SAMPLES, log_of("a.jsonl", "2026-01-01"))
    manual = "".join(
        (ROOT / "docs" / n).read_text("utf-8") for n in ("team.md", "reference/views.md")
    )

    def create(kind):
        name = f"{kind}_{uuid.uuid4().hex}"
        [grants] = [sql for sql in re.findall(r"```sql\n(.*?)```", manual, re.S) if kind in sql]
        execute(db, f"CREATE ROLE {name} LOGIN PASSWORD 'p'; {grants.replace(kind, name)}")
        parts = urlsplit(db)
        return parts._replace(netloc=f"{name}:p@{parts.netloc.rpartition('@')[2]}").geturl()

    return create


def test_a_role_that_may_only_read_the_views_can_query_report_and_export(cli, role):
    reader = "--db", role("analyst")
    assert cli("query", "SELECT count(*) FROM events", *reader).err == ""
    assert cli("export", "-", *reader).out == cli("export", "-").out
    cli("report", "--html", "page.html", *reader)
    assert "permission denied" in cli("query", "SELECT * FROM store_names", *reader, status=1).err
    assert "permission denied" in cli("record", SAMPLES / "Hybrid.onnx", *reader, status=1).err


def test_roles_that_were_there_before_the_archive_can_use_it(cli, db, role):
    reader, writer = ("--db", role("analyst")), ("--db", role("build_agent"))
    expected = cli("export", "-", *reader).out, cli("report", "recent", *reader).out
    assert "Archived 0" not in cli("db", "archive", "--before", "9000-01-01", "--to", "w").out
    assert (cli("export", "-", *reader).out, cli("report", "recent", *reader).out) == expected
    name = urlsplit(reader[1]).username
    execute(db, f"ALTER ROLE {name} SET default_transaction_read_only = on")
    assert cli("export", "-", *reader).out == expected[0]
    assert "1 stored" in cli("ingest", log_of("b.jsonl", "2020-01-01"), *writer).out
    assert "Archived 1 event " in cli("db", "archive", "--before", "9000-01-01", *writer).out


def test_a_role_that_does_not_own_the_store_can_add_events_of_a_new_month(cli, role):
    writer = "--db", role("build_agent")
    assert "1 stored" in cli("ingest", log_of("b.jsonl", "2019-01-01"), *writer).out


@pytest.mark.parametrize("call", ["pg_read_file('PG_VERSION')", "lo_export(0, 'never-written')"])
def test_a_superusers_query_runs_as_a_reader_and_with_a_warning(cli, db, call):
    if execute(db, "SELECT current_setting('is_superuser')") != [("on",)]:
        skip_outside_ci("the tests' role is no superuser")
    cli("record", SAMPLES / "Hybrid.onnx")
    assert "permission denied for function" in cli("query", f"SELECT {call}", status=1).err
    assert "can reach the server's files" in cli("query", "SELECT count(*) FROM events").err
    assert "warning" not in cli("report").err
