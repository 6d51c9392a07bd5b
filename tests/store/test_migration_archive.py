"""A store of format 0006 with an archive, as that release itself wrote them."""

import json
from pathlib import Path

import pytest

from tests.archive.support import fleet, respelled
from tests.conftest import SAMPLES
from tests.projects import unity_project as unity
from tests.reports.stores import model_bytes
from tests.store.released import schema_of
from tests.store.support import execute
from tests.store.test_migration_ids import before, release

__all__ = ["before", "release"]

VIEWS = "events labels observations actions release_events archived_days archive_state days"
# The cut is within a day, which the store and the archive then share.
CUT = "2026-03-05T12:00"
SCRIPT = f"""
import contextlib, io
def keep(name, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        cli(*arguments, "--format", "json")
    open(name + ".json", "w").write(out.getvalue())

cli("ingest", "fleet.jsonl")
cli("ingest", "Game", "--release", "1.4")
cli("record", {str(SAMPLES / "Hybrid.onnx")!r}, "--at", "2026-03-02", "--label", "é=赤")
keep("adoption", "report", "adoption", "--by", "platform")
for name in {VIEWS!r}.split():
    if name == "archived_days":
        cli("db", "archive", "--before", {CUT!r}, "--to", "warehouse")
    keep(name, "query", "SELECT * FROM " + name)
"""


@pytest.fixture
def log(before):
    log = fleet()
    unity.write({"Main.unity": unity.agent(), "A.onnx": model_bytes(0)}, root=Path("Game"))
    before(SCRIPT)
    return log


def assert_holds(now, name):
    then = json.loads(Path(f"{name}.json").read_text("utf-8"))
    shared = [key for key in then[0] if key != "profile_id"]
    assert sorted(json.dumps([row[key] for key in shared]) for row in now) == sorted(
        json.dumps([row[key] for key in shared]) for row in then
    ), name


def test_it_opens_whole_and_goes_on(cli, db, log):
    cli("db", "upgrade")
    for name in VIEWS.split():
        assert_holds(cli("query", f"SELECT * FROM {name}", "--format", "json").json, name)
    assert cli("ingest", log, respelled(log), "--format", "json").json["stored"] == 0
    cli("db", "archive", "--before", "2026-03-08")
    assert_holds(cli("report", "adoption", "--by", "platform", "--format", "json").json, "adoption")
    assert "Removed 1 event" in cli("db", "prune", "--label", "é=赤", "--yes").out
    cli("db", "prune", "--before", "2026-03-03")
    assert cli("query", "SELECT min(day) AS d FROM events", "--format", "json").json == [
        {"d": "2026-03-03"}
    ]


def test_without_its_warehouse_it_stays_as_it_was(cli, db, log):
    schema = schema_of(db)
    Path("warehouse").rename("away")
    message = " ".join(cli("db", "upgrade", status=3).err.split())
    assert "was not upgraded, and is as it was" in message
    assert "the archive is not available" in message
    assert schema_of(db) == schema
    Path("away").rename("warehouse")
    cli("db", "upgrade")


def test_on_postgres_the_users_view_on_a_removed_one_is_named(cli, postgres_db, release):
    assert release.run("cli('db', 'upgrade')", postgres_db).returncode == 0
    execute(postgres_db, "CREATE VIEW mine AS SELECT * FROM profiles")
    execute(postgres_db, "CREATE VIEW every_column AS SELECT * FROM events")
    message = " ".join(cli("db", "upgrade", "--db", postgres_db, status=1).err.split())
    assert "has no view profiles, which is used by mine" in message
    execute(postgres_db, "DROP VIEW mine")
    cli("record", SAMPLES / "Hybrid.onnx", "--db", postgres_db)
    assert execute(postgres_db, "SELECT origin, profile_id FROM every_column") == [("record", None)]
