import gzip
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from alembic.script import ScriptDirectory

from inference_events.store import schema
from tests.conftest import SAMPLES
from tests.store.support import everything_in, execute

MODEL = SAMPLES / "Continuous.onnx"


def test_the_listed_revisions_are_those_in_migrations():
    revisions = ScriptDirectory(str(schema.migrations_folder())).walk_revisions()
    assert tuple(reversed([item.revision for item in revisions])) == schema.REVISIONS


def test_upgrade_creates_a_store_once(cli, db):
    assert "now up to date" in cli("db", "upgrade").out
    assert "already up to date" in cli("db", "upgrade").out


@pytest.mark.parametrize(
    "command", [["query", "select 1"], ["report"], ["db", "prune", "--before", "1d"]]
)
def test_reading_creates_nothing_and_says_what_to_run(cli, command):
    outcome = cli(*command, status=None)
    assert "inference-events ingest" in outcome.err
    assert os.listdir() == []


@pytest.mark.parametrize("command", [["record", MODEL], ["query", "select 1"], ["db", "upgrade"]])
def test_a_store_from_a_newer_release_is_refused_untouched(cli, db, command):
    cli("record", MODEL)
    execute(db, "UPDATE alembic_version SET version_num = '9999'")
    before = everything_in(db)
    assert "newer release" in cli(*command, status=1).err
    assert everything_in(db) == before


def test_a_reader_asks_for_an_upgrade_of_an_older_store(cli, db, monkeypatch):
    cli("record", MODEL)
    monkeypatch.setattr(schema, "REVISIONS", (*schema.REVISIONS, "next"))
    assert "db upgrade" in cli("query", "select 1", status=1).err


def test_another_programs_database_is_left_alone(cli, db):
    execute(db, "CREATE TABLE events (theirs text)")
    before = Path(db).read_bytes() if os.path.exists(db) else None
    assert "another program's tables" in cli("record", MODEL, status=1).err
    assert before is None or Path(db).read_bytes() == before


def test_postgres_may_hold_unrelated_tables(cli, postgres_db):
    execute(postgres_db, "CREATE TABLE invoices (total int)")
    assert "Recorded" in cli("record", MODEL, "--db", postgres_db).out


def test_a_file_that_is_no_database_is_left_alone(cli):
    Path("notes.db").write_bytes(gzip.compress(os.urandom(5000)))
    before = Path("notes.db").read_bytes()
    assert "not a SQLite database" in cli("record", MODEL, "--db", "notes.db", status=1).err
    assert (os.listdir(), Path("notes.db").read_bytes()) == (["notes.db"], before)


def test_a_busy_store_asks_to_try_later_and_can_still_be_read(cli, db, sql, monkeypatch):
    cli("record", MODEL)
    monkeypatch.setenv("INFERENCE_EVENTS_BUSY_SECONDS", "0")
    is_postgres = db.startswith("postgres")
    with closing(psycopg.connect(db) if is_postgres else sqlite3.connect(db)) as other:
        lock = f"SELECT pg_advisory_lock({int.from_bytes(b'infevent')})"
        other.execute(lock if is_postgres else "BEGIN IMMEDIATE")
        assert "busy" in cli("record", MODEL, status=3).err
        assert sql("SELECT count(*) FROM events") == [(1,)]
