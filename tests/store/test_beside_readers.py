"""Upkeep on Postgres locks whole tables, and must not get a user's query cancelled for that."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import psycopg
import pytest

from inference_events.store.postgres.locks import STORE_LOCK
from tests.health.support import event, failure, log, summary
from tests.processes import finish, start, wait_until
from tests.store.released import copy_kept_store
from tests.store.support import execute

pytestmark = pytest.mark.parametrize("db", ["postgres"], indirect=True)
VIEWS = "events", "summaries", "failures"
WAITING = """
    SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE NOT granted AND datname = current_database()"""
# Or a slow machine would see a run give up on its space.
PATIENT = "from inference_events.store.postgres import space; space._WAIT_SECONDS = 120"
FILES = """
    SELECT relname, relfilenode FROM pg_class
    WHERE relkind = 'r' AND relname ~ '^store_(event_ids|events_|summaries_|failures_)'"""


@pytest.fixture
def played(cli, db):
    """Each kind has two events in February, one on 1 March and one on 20 March."""
    days = "2026-02-01", "2026-02-02", "2026-03-01", "2026-03-20"
    for day in days:
        at = {"occurred_at": f"{day}T12:00:00Z"}
        cli("ingest", log(event("use", day, **at), summary(day, **at), failure(day, **at)))


def count(reader, view):
    return reader.execute(f"SELECT count(*) FROM {view}").fetchone()[0]


@contextmanager
def held_up(db, source, *command):
    """A reader of `source`, for which the command now waits. It must succeed afterwards."""
    with psycopg.connect(db) as reader:
        count(reader, source)
        process = start(*command, before=PATIENT)
        wait_until(lambda: execute(db, WAITING) or process.poll() is not None)
        assert process.poll() is None, finish(process)
        yield reader
    finish(process)


@pytest.mark.parametrize("first", VIEWS)
def test_an_archive_frees_its_space_once_a_reader_has_read_on(db, played, first):
    before = dict(execute(db, FILES))
    with held_up(db, first, "db", "archive", "--before", "2026-03-10", "--to", "w") as reader:
        assert [count(reader, view) for view in VIEWS] == [1, 1, 1]
    after = dict(execute(db, FILES))
    assert before.keys() - after.keys() == {f"store_{view}_2026_02" for view in VIEWS}
    assert not after.items() & before.items()  # Each table was written anew.


def test_an_archive_looks_at_an_empty_partition_again_when_its_turn_comes(cli, db, played):
    cli("db", "archive", "--before", "2026-01-01", "--to", "w")
    writing = f"pg_advisory_xact_lock_shared({STORE_LOCK})"
    with held_up(db, writing, "db", "archive", "--before", "2026-03-01") as writer:
        writer.execute("DROP TABLE store_events_2026_02")  # As another run would.
        writer.execute("""
            INSERT INTO store_failures
            SELECT (jsonb_populate_record(f, '{"occurred_at": "2026-02-03"}')).*
            FROM store_failures f LIMIT 1""")
    old = [name for name, _ in execute(db, FILES) if name.endswith("2026_02")]
    assert old == ["store_failures_2026_02"]


def test_two_archives_take_turns_at_dropping_the_same_partitions(db, played):
    command = "db", "archive", "--before", "2026-04-01", "--to", "w"
    with psycopg.connect(db) as reader:
        count(reader, "events")
        finish(start(*command))  # It gives up, and leaves all partitions.
    assert sum("_2026_" in name for name, _ in execute(db, FILES)) == 6
    with held_up(db, "events", *command):
        other = start(*command, before=PATIENT)
        wait_until(lambda: len(execute(db, WAITING)) == 2)
    finish(other)
    assert not [name for name, _ in execute(db, FILES) if "_2026_" in name]


@pytest.mark.parametrize("first", VIEWS)
def test_a_prune_waits_until_a_reader_has_read_on(db, played, first):
    with held_up(db, first, "db", "prune", "--before", "2026-03-10") as reader:
        assert [count(reader, view) for view in VIEWS] == [4, 4, 4]
    assert [execute(db, f"SELECT count(*) FROM {view}") for view in VIEWS] == [[(1,)]] * 3


@pytest.mark.parametrize(("first", "second"), [("events", "models"), ("models", "events")])
def test_an_upgrade_waits_until_a_reader_has_read_on(db, first, second):
    copy_kept_store(db)
    [(expected,)] = execute(db, f"SELECT count(*) FROM {second}")
    with held_up(db, first, "db", "upgrade") as reader:
        assert count(reader, second) == expected > 0
    assert execute(db, "SELECT count(*) FROM summaries") == [(0,)]


def test_a_prune_gives_up_on_a_reader_that_does_not_end(cli, db, played, monkeypatch):
    monkeypatch.setenv("INFERENCE_EVENTS_BUSY_SECONDS", "1")
    with psycopg.connect(db) as reader:
        count(reader, "failures")
        assert "is busy" in cli("db", "prune", "--before", "2026-03-10", status=3).err
    assert [execute(db, f"SELECT count(*) FROM {view}") for view in VIEWS] == [[(4,)]] * 3


def test_other_queries_go_on_while_a_prune_waits(db, played):
    with held_up(db, "events", "db", "prune", "--before", "2026-03-10"):
        assert execute(db, "SELECT count(*) FROM events") == [(4,)]


def test_an_upgrade_gets_its_turn_among_queries_that_never_pause(cli, db):
    copy_kept_store(db)
    is_upgraded = Event()

    def poll(view):
        with psycopg.connect(db, autocommit=True, prepare_threshold=None) as reader:
            while not is_upgraded.is_set():
                reader.execute(f"SELECT count(*), pg_sleep(0.03) FROM {view}")

    with ThreadPoolExecutor() as threads:
        polls = [threads.submit(poll, view) for view in ("events", "models", "batches")]
        try:
            cli("db", "upgrade")
        finally:
            is_upgraded.set()
    assert [poll.exception() for poll in polls] == [None] * 3
    assert execute(db, "SELECT count(*) FROM summaries") == [(0,)]
