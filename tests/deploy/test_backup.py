"""deploy/backup.sh, with the real sqlite3, pg_dump and rclone."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pytest

from inference_events import EventStore
from tests.archive.conftest import s3, s3_server  # noqa: F401
from tests.archive.support import ARCHIVE, CUT, assert_whole, fleet, ids_of
from tests.checks.support import write
from tests.conftest import ROOT
from tests.postgres import new_database
from tests.processes import wait_until
from tests.server.support import Server, event
from tests.tools import run, tool

pytestmark = pytest.mark.slow
SCRIPT = ROOT / "deploy" / "backup.sh"


def backup(action, folder, status=0, **variables):
    tool("sqlite3"), tool("rclone")
    done = run(SCRIPT, action, folder, **variables)
    assert done.returncode == status, done.stdout
    return done.stdout


@pytest.fixture
def new_db(db, request):
    """An empty place for a store of the same kind."""
    if not db.startswith("postgres"):
        yield str(Path("restored.db").resolve())
        return
    with new_database(request.getfixturevalue("postgres_server")) as url:
        yield url


@contextmanager
def players():
    """Four of them keep sending. Gives the ids that were sent, and those that were acknowledged."""
    sent, acknowledged, ended = [], [], threading.Event()

    def play(server):
        while not ended.is_set():
            events = [event(session_id=uuid4().hex) for _ in range(5)]
            ids = [item["event_id"] for item in events]
            sent.extend(ids)
            assert server.post(events).counts == (5, 0, 0)
            acknowledged.extend(ids)

    with Server() as server, ThreadPoolExecutor(4) as threads:
        playing = [threads.submit(play, server) for _ in range(4)]
        try:
            wait_until(lambda: len(acknowledged) >= 200)
            yield sent, acknowledged
        finally:
            ended.set()
        for player in playing:
            player.result()


@pytest.mark.parametrize("place", ["folder", "s3"])
def test_a_backup_taken_while_events_arrive_has_all_that_were_acknowledged(
    cli, db, new_db, place, request, monkeypatch
):
    warehouse = "ware house" if place == "folder" else request.getfixturevalue("s3").new_warehouse()
    cli("ingest", log := fleet())
    cli("db", "archive", "--before", CUT, "--to", warehouse)
    with players() as (sent, acknowledged):
        before = set(acknowledged)
        assert "and its archive" in backup("save", "my backups/first")
        assert len(acknowledged) > len(before)

    # The disaster takes the archive too.
    lost = Path("my backups/first/warehouse.txt").read_text("utf-8").strip()
    assert run("rclone", "purge", lost, AWS_CA_BUNDLE="").returncode == 0
    monkeypatch.setenv("INFERENCE_EVENTS_DB", new_db)
    assert "--take-over" in backup("restore", "my backups/first")

    with EventStore() as store:
        found = sorted(str(item.event_id) for item in store.events())
    assert before | set(ids_of(log)) <= set(found) <= {*sent, *ids_of(log)}
    assert_whole(new_db, found)

    assert "0 stored" in cli("ingest", shutil.copy(log, "again.jsonl")).out
    cli("db", "archive", "--before", "2026-04-01", status=1)
    assert "Archived 200" in cli("db", "archive", "--before", "2026-04-01", "--take-over").out
    assert_whole(new_db, found)


def test_a_store_without_an_archive_needs_no_rclone(cli, db, new_db):
    cli("ingest", log := fleet())
    Path(write("bin/rclone", "#!/bin/sh\nexit 127")).chmod(0o755)
    path = f"{Path('bin').resolve()}:{Path(tool('sqlite3')).parent}:/usr/bin:/bin"
    backup("save", "first", PATH=path)
    backup("restore", "first", PATH=path, INFERENCE_EVENTS_DB=new_db)
    assert_whole(new_db, ids_of(log))


def test_an_archive_that_changes_meanwhile_gives_no_backup(cli, db):
    cli("ingest", fleet())
    cli(*ARCHIVE)
    archiving = f"{tool('inference-events')} db archive --before 2026-04-01"
    Path(write("bin/rclone", f'#!/bin/sh\n{archiving}\nexec {tool("rclone")} "$@"')).chmod(0o755)
    said = backup("save", "backups/first", 3, PATH=f"{Path('bin').resolve()}:/usr/bin:/bin")
    assert "changed the archive meanwhile" in said
    assert list(Path("backups").iterdir()) == []


def test_nothing_is_written_over(cli, db, new_db):
    assert "names no store" in backup("save", "first", 1)
    cli("ingest", log := fleet())
    cli(*ARCHIVE)
    backup("save", "first")
    assert "is there already" in backup("save", "first", 1)
    assert "Move it away" in backup("restore", "first", 1)
    assert "has no store." in backup("restore", "warehouse", 1, INFERENCE_EVENTS_DB=new_db)

    cli("db", "archive", "--before", "2026-04-01")
    assert "files that the backup lacks" in backup(
        "restore", "first", 1, INFERENCE_EVENTS_DB=new_db
    )
    assert_whole(db, ids_of(log))


def test_shellcheck_accepts_the_script():
    done = run(tool("shellcheck"), SCRIPT)
    assert (done.returncode, done.stdout) == (0, "")
