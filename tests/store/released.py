"""Stores of format 0001: written by the release itself, or copied from the one that is kept."""

import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing

import psycopg
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine

from inference_events.store.schema import migrations_folder
from tests.conftest import ROOT
from tests.store.fixture import FIXTURES

COMMIT = "7816e02"
VIEWS = """events occurrences profiles days models observations actions labels profile_labels
    locations findings batches rejections"""
REMOVED_VIEWS = "occurrences", "profiles", "profile_labels"

_PRELUDE = """
import json, os, inference_events
from inference_events import EventStore
from inference_events.cli import main
assert inference_events.__file__.startswith(os.environ["PYTHONPATH"])

def cli(*arguments):
    try:
        main(list(arguments))
    except SystemExit as stop:
        assert (stop.code or 0) in ((0, 1) if arguments[0] == "ingest" else (0,)), arguments
"""


class Release:
    """The released code, which runs in a process of its own."""

    def __init__(self, folder):
        self._folder = folder

    @classmethod
    def unpack(cls, folder, commit=COMMIT):
        """None without git, or in a checkout that has no history."""
        archive = ["git", "-C", ROOT, "archive", commit, "inference_events", "migrations"]
        try:
            packed = subprocess.run(archive, capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            return None
        with tarfile.open(fileobj=io.BytesIO(packed)) as files:
            files.extraction_filter = getattr(tarfile, "data_filter", None)
            files.extractall(folder)
        return cls(folder)

    def run(self, script, db, **settings):
        """The script has `cli(*arguments)` and `EventStore`."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("INFERENCE_EVENTS_")}
        own = {"PYTHONPATH": str(self._folder), "INFERENCE_EVENTS_DB": db}
        return subprocess.run(
            [sys.executable, "-P", "-c", _PRELUDE + script],
            env=inherited | own | settings,
            capture_output=True,
            encoding="utf-8",
        )


def is_postgres(db):
    return db.startswith("postgres")


def connect(db):
    return closing(psycopg.connect(db) if is_postgres(db) else sqlite3.connect(db))


def copy_kept_store(db):
    """On Postgres, revision 0001 makes the tables and they get the kept file's rows."""
    if not is_postgres(db):
        shutil.copy(FIXTURES / "0001.db", db)
        return
    engine = create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(db))
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
        command.upgrade(config, "0001")
    engine.dispose()
    kept = f"{(FIXTURES / '0001.db').as_uri()}?immutable=1"
    with closing(sqlite3.connect(kept, uri=True)) as source, connect(db) as target:
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'store%'"
        for (name,) in source.execute(tables):
            insert(target, name, source.execute(f"SELECT * FROM {name}").fetchall())
        for name in ("store_batches", "store_locations", "store_rejections"):
            target.execute(f"SELECT setval('{name}_id_seq', max(id)) FROM {name}")
        target.commit()


def kept_events():
    rows = map(json.loads, (FIXTURES / "0001.jsonl").read_text("utf-8").splitlines())
    return [row for name, row in rows if name == "store.events()"]


def insert(connection, table, rows):
    if isinstance(connection, psycopg.Connection):
        with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    elif rows:
        marks = ", ".join("?" * len(rows[0]))
        connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)


def released_views(db, like=None):
    """Each view's columns and rows. With `like`, only as many columns as it had then."""
    content = {}
    with connect(db) as connection:
        for name in set(VIEWS.split()).difference(REMOVED_VIEWS):
            every = connection.execute(f"SELECT * FROM {name} LIMIT 0").description
            kept = ", ".join(f'"{column[0]}"' for column in every if column[0] != "profile_id")
            cursor = connection.execute(f"SELECT {kept} FROM {name}")
            width = len(like[name][0]) if like else None
            columns = [(column[0], column[1]) for column in cursor.description][:width]
            content[name] = columns, sorted(repr(row[:width]) for row in cursor)
    return content


def assert_views_hold(db, before):
    for name, content in released_views(db, like=before).items():
        assert content == before[name], name


_SQLITE_SCHEMA = [
    "SELECT type, name, tbl_name, iif(type = 'view', sql, sql LIKE '%WITHOUT ROWID%') "
    "FROM sqlite_master",
    "SELECT m.name, c.* FROM sqlite_master m, pragma_table_xinfo(m.name) c",
    """SELECT m.name, i.name, i."unique", i.origin, i.partial, c.*
    FROM sqlite_master m, pragma_index_list(m.name) i, pragma_index_xinfo(i.name) c""",
]
# Which days and months have a partition depends on the events.
_OURS = r"relnamespace = 'public'::regnamespace AND relname !~ '^store_events_\d'"
_POSTGRES_SCHEMA = [
    f"""SELECT relname, relkind, relpersistence, relowner, relacl::text, reloptions,
        pg_get_partkeydef(oid), pg_get_expr(relpartbound, oid), pg_get_indexdef(oid),
        pg_get_viewdef(oid)
    FROM pg_class WHERE {_OURS}""",
    f"""SELECT relname, rank() OVER (PARTITION BY relname ORDER BY attnum), attname,
        format_type(atttypid, atttypmod), attcollation, attnotnull,
        pg_get_expr(adbin, adrelid)
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE {_OURS}""",
    f"""SELECT relname, conname, pg_get_constraintdef(k.oid)
    FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid WHERE contype <> 'n' AND {_OURS}""",
    """SELECT pg_get_functiondef(oid), proowner, proacl::text FROM pg_proc
    WHERE pronamespace = 'public'::regnamespace""",
]


def schema_of(db):
    with connect(db) as connection:
        queries = _POSTGRES_SCHEMA if is_postgres(db) else _SQLITE_SCHEMA
        return {repr(row) for query in queries for row in connection.execute(query)}
