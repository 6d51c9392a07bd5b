"""An upgraded store has a new one's schema, and keeps what its users built around it."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import pytest
from sqlalchemy import Engine, event

from tests.conftest import SAMPLES
from tests.postgres import new_database
from tests.processes import wait_until
from tests.store import released
from tests.store.fixture import write_sources
from tests.store.released import copy_kept_store, schema_of
from tests.store.support import execute

MODEL = SAMPLES / "Continuous.onnx"
COUNT = [(len(released.kept_events()),)]


@pytest.fixture
def role(postgres_db):
    """Makes a role, and gives its name and its URL."""
    names = []

    def make():
        names.append(name := f"role_{uuid4().hex}")
        execute(postgres_db, f"CREATE ROLE {name} LOGIN PASSWORD 'test'")
        parts = urlsplit(postgres_db)
        host = parts.netloc.rpartition("@")[2]
        return name, parts._replace(netloc=f"{name}:test@{host}").geturl()

    yield make
    for name in names:
        execute(postgres_db, f"DROP OWNED BY {name} CASCADE; DROP ROLE {name}")


def test_an_upgraded_sqlite_store_has_the_schema_of_a_new_one(cli, sqlite_db):
    copy_kept_store(sqlite_db)
    for db in (sqlite_db, "new.db"):
        cli("db", "upgrade", "--db", db)
    assert schema_of(sqlite_db) == schema_of("new.db")


def test_an_upgraded_postgres_store_has_the_schema_of_a_new_one(cli, postgres_db, postgres_server):
    copy_kept_store(postgres_db)
    with new_database(postgres_server) as new:
        for db in (postgres_db, new):
            cli("db", "upgrade", "--db", db)
        assert schema_of(postgres_db) == schema_of(new)


def test_the_users_own_views_and_tables_survive(cli, db):
    copy_kept_store(db)
    own = {
        "mine": "SELECT event_id, model_hash FROM events",
        "runs_of_mine": "SELECT id, stored FROM store_batches",
    }
    for name, query in own.items():
        execute(db, f"CREATE VIEW {name} AS {query}")
    execute(db, "CREATE TABLE store_retired_toys AS SELECT 1 AS price")
    queries = [f"SELECT * FROM {name} ORDER BY 1" for name in (*own, "store_retired_toys")]
    before = [execute(db, query) for query in queries]
    cli("db", "upgrade")
    assert [execute(db, query) for query in queries] == before


def test_a_broken_view_on_sqlite_does_not_stop_the_upgrade(cli, sqlite_db):
    copy_kept_store(sqlite_db)
    execute(sqlite_db, "CREATE VIEW broken AS SELECT * FROM long_gone")
    cli("db", "upgrade", "--db", sqlite_db)


def test_the_users_view_by_a_new_views_name_is_not_replaced(cli, db):
    copy_kept_store(db)
    execute(db, "CREATE VIEW daily_usage AS SELECT day FROM events")
    before = schema_of(db)
    assert "(daily_usage)" in cli("db", "upgrade", status=1).err
    assert schema_of(db) == before


@pytest.mark.parametrize(
    ("statement", "culprit"),
    [
        ("CREATE VIEW mine AS SELECT * FROM store_profiles", "view mine"),
        ("CREATE TABLE notes (event_id uuid REFERENCES store_events)", "on table notes"),
    ],
)
def test_what_depends_on_a_replaced_table_is_named(cli, postgres_db, statement, culprit):
    copy_kept_store(postgres_db)
    execute(postgres_db, statement)
    before = schema_of(postgres_db)
    message = " ".join(cli("db", "upgrade", "--db", postgres_db, status=1).err.split())
    assert "was not upgraded" in message
    assert f"{culprit}. Drop that" in message
    assert schema_of(postgres_db) == before
    assert execute(postgres_db, "SELECT version_num FROM alembic_version") == [("0001",)]


def test_a_reader_keeps_its_grants_and_gets_the_new_views(cli, sql, postgres_db, role):
    copy_kept_store(postgres_db)
    name, url = role()
    execute(postgres_db, f"GRANT SELECT ON {', '.join(released.VIEWS.split())} TO {name}")
    cli("db", "upgrade", "--db", postgres_db)
    assert sql("SELECT count(*) FROM events", "--db", url) == COUNT
    assert sql("SELECT sum(events) FROM daily_usage", "--db", url) == COUNT
    for private in ("store_setups", "store_names"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            execute(url, f"SELECT * FROM {private}")


def test_a_writer_cannot_upgrade_and_goes_on_once_the_owner_has(cli, postgres_db, role):
    copy_kept_store(postgres_db)
    name, url = role()
    tables = "SELECT string_agg(tablename, ', ') FROM pg_tables WHERE schemaname = 'public'"
    [(names,)] = execute(postgres_db, tables)
    execute(postgres_db, f"GRANT SELECT, INSERT, UPDATE, DELETE ON {names} TO {name}")
    execute(postgres_db, f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {name}")
    assert "only its owner" in " ".join(cli("record", MODEL, "--db", url, status=1).err.split())

    cli("db", "upgrade", "--db", postgres_db)
    cli("record", MODEL, "--at", "2019-02-03", "--db", url)
    write_sources()
    summary = cli("ingest", "studio", "--format", "json", "--db", url, status=None).json
    assert summary["stored"] == 0
    pruned = cli("db", "prune", "--before", "2020-01-01", "--format", "json", "--db", url).json
    assert pruned["pruned"] == 1


def test_an_administrators_upgrade_leaves_the_store_to_its_owner(cli, postgres_db, role):
    name, url = role()
    execute(postgres_db, f"GRANT CREATE ON SCHEMA public TO {name}")
    copy_kept_store(url)
    # The owner's path now starts with a schema that does not hold the store.
    execute(postgres_db, f"CREATE SCHEMA AUTHORIZATION {name}")
    cli("db", "upgrade", "--db", postgres_db)
    homes = """
        SELECT relowner::regrole::text, relnamespace::regnamespace::text FROM pg_class
        WHERE relname ~ '^(store_|setup|events)'
        UNION SELECT proowner::regrole::text, pronamespace::regnamespace::text FROM pg_proc
        WHERE proname ~ '^store_'"""
    cli("record", MODEL, "--at", "2019-02-03", "--db", url)
    assert execute(postgres_db, homes) == [(name, "public")]


def test_a_query_during_an_upgrade_waits_and_neither_fails(cli, postgres_db):
    copy_kept_store(postgres_db)
    answers = []

    def query(connection, cursor, statement, *_):
        if "INSERT INTO store_events " in statement:
            answers.append(thread.submit(execute, postgres_db, "SELECT count(*) FROM events"))
            wait_until(lambda: execute(postgres_db, "SELECT 1 FROM pg_locks WHERE NOT granted"))

    with ThreadPoolExecutor(1) as thread:
        event.listen(Engine, "after_cursor_execute", query)
        try:
            cli("db", "upgrade", "--db", postgres_db)
        finally:
            event.remove(Engine, "after_cursor_execute", query)
    assert [answer.result() for answer in answers] == [COUNT]
