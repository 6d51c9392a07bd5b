"""Whatever ends a run, each event is there once, and the next run finishes the work."""

import errno
import shutil
from itertools import count
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import CommitFailedException

from inference_events import EventStore
from inference_events.archive import durable, moving
from inference_events.archive.parts import Part
from inference_events.records.times import parse_time
from inference_events.store.postgres import Postgres
from inference_events.store.streams.late import LateEvents
from tests.archive.support import (
    ARCHIVE,
    CUT,
    TABLE,
    WITH_SMALL_PARTS,
    archived_ids,
    assert_settled,
    assert_whole,
    fleet,
    ids_of,
    once_after,
    respelled,
)
from tests.processes import finish, start
from tests.s3 import S3, SECRET
from tests.store.support import execute

pytestmark = pytest.mark.usefixtures("small_parts")
KILL = """
import os, inference_events.{module} as module
original = module.{name}
def end(*arguments):
    original(*arguments)
    os._exit(9)
module.{name} = end
"""


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("archive.creation", "_claim"),
        ("archive.parts", "pq.ParquetWriter.write_table"),
        ("archive.parts", "Part.add"),
        ("archive.parts", "Part.commit"),
        ("archive.settling", "_delete_events"),
        ("archive.moving", "settle"),
    ],
)
@pytest.mark.slow
def test_a_kill_after_any_step(cli, db, log, module, name):
    finish(start(*ARCHIVE, before=WITH_SMALL_PARTS + KILL.format(module=module, name=name)), 9)
    assert_whole(db, ids_of(log))
    assert "0 stored" in cli("ingest", respelled(log)).out
    cli(*ARCHIVE)
    assert_settled(db, log)


def test_three_runs_at_once_beside_an_ingest_of_the_same_events(cli, db, log):
    runs = [start(*ARCHIVE, "--format", "csv", before=WITH_SMALL_PARTS) for _ in range(3)]
    again = start("ingest", respelled(log))
    moved = [int(finish(run)[0].splitlines()[1].split(",")[1]) for run in runs]
    assert "0 stored" in finish(again)[0]
    assert sum(moved) == 300
    assert_settled(db, log)


@pytest.mark.parametrize("step", ["add", "commit"])
def test_a_run_that_another_overtakes_adds_nothing(cli, db, log, monkeypatch, step):
    with EventStore(db) as other:
        once_after(monkeypatch, Part, step, lambda: other.archive(parse_time("2026-03-04")))
        cli(*ARCHIVE)
    assert_settled(db, log)


@pytest.mark.parametrize("step", ["add", "commit"])
def test_a_prune_during_a_run_stays_pruned(cli, db, log, monkeypatch, step):
    before = "2026-03-01T12:00"
    with EventStore(db) as other:
        once_after(monkeypatch, Part, step, lambda: other.prune(parse_time(before)))
        cli(*ARCHIVE)
    pruned = set(ids_of(log, before=before))
    assert_whole(db, sorted(set(ids_of(log)) - pruned))
    assert archived_ids() == sorted(set(ids_of(log, before=CUT)) - pruned)


def test_an_event_that_arrives_between_the_commit_and_the_delete_is_kept(cli, db, log, monkeypatch):
    late = fleet("late.jsonl", 10, seed=1)
    once_after(monkeypatch, Part, "commit", lambda: finish(start("ingest", late)))
    cli(*ARCHIVE)
    assert_whole(db, ids_of(log, late))
    cli(*ARCHIVE)
    assert_settled(db, log, late)


def test_a_prune_that_ends_before_its_files_are_erased_has_still_pruned(cli, db, log, monkeypatch):
    cli(*ARCHIVE)
    with monkeypatch.context() as patch:
        patch.setattr(moving, "erase_pruned", lambda database: None)
        cli("db", "prune", "--before", "2026-03-03T12:00")
    kept = set(ids_of(log)) - set(ids_of(log, before="2026-03-03T12:00"))
    assert_whole(db, sorted(kept))
    cli(*ARCHIVE)
    assert archived_ids() == sorted(kept.intersection(ids_of(log, before=CUT)))


def test_a_disk_that_fills_up_at_any_file(cli, db, log, monkeypatch):
    flush = durable._Draft.flush
    for room in count():
        written = count()

        def flush_until_full(file, room=room, written=written):
            if next(written) >= room:
                raise OSError(errno.ENOSPC, "No space left on device")
            flush(file)

        monkeypatch.setattr(durable._Draft, "flush", flush_until_full)
        if (outcome := cli(*ARCHIVE, status=None)).status == 0:
            break
        assert outcome.status == 3
        assert "No space left on device" in outcome.err
        assert_whole(db, ids_of(log))
    assert room > 5
    assert_settled(db, log)


def test_s3_that_goes_away_and_comes_back(cli, db, log, s3, monkeypatch):
    with S3() as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        cli("db", "archive", "--before", "2026-03-03", "--to", server.new_warehouse())
        monkeypatch.delenv("AWS_ENDPOINT_URL")  # The store remembers it.
        once_after(monkeypatch, Part, "commit", server.stop)
        for command in (ARCHIVE[:4], ("export", "all.csv"), ("ingest", respelled(log))):
            outcome = cli(*command, status=3)
            assert "the archive is not available" in outcome.err
            assert SECRET not in outcome.err
        assert cli("report", "usage", "--per", "total", "--format", "json").json[0]["events"] == 500
        server.start()
        assert "Archived 200 events" in cli(*ARCHIVE[:4]).out
        assert "0 stored" in cli("ingest", "again.jsonl").out
        assert_whole(db, ids_of(log))


@pytest.mark.parametrize("kind", ["*.parquet", "*.metadata.json", "snap-*.avro", "*-m0.avro"])
@pytest.mark.slow
def test_a_file_that_is_gone_or_damaged_is_an_error_and_no_shorter_answer(cli, kind):
    cli("ingest", fleet())
    cli(*ARCHIVE)
    files = {path: path.read_bytes() for path in TABLE.rglob(kind)}
    for damage in (
        lambda b: b"",
        lambda b: b[: len(b) // 2],
        lambda b: b[:200] + b"\xff" * 8 + b[208:],
    ):
        for path, content in files.items():
            path.write_bytes(damage(content))
        assert "has a damaged file" in finish(start("export", "all.csv"), 1)[1]
    for path in files:
        path.unlink()
    assert "lacks a file" in finish(start("export", "all.csv"), 1)[1]
    assert not Path("all.csv").exists()


def test_a_run_that_is_overtaken_within_a_file_goes_on(cli, db, log, monkeypatch):
    with EventStore(db) as other:
        once_after(
            monkeypatch, pq.ParquetWriter, "write_table", lambda: other.archive(parse_time(CUT))
        )
        cli(*ARCHIVE)
    assert_settled(db, log)


def test_an_event_that_moves_while_it_is_offered_again_is_a_duplicate(
    cli, postgres_db, monkeypatch
):
    monkeypatch.setenv("INFERENCE_EVENTS_DB", postgres_db)
    monkeypatch.setattr(Postgres, "free_space", lambda *arguments: None)
    cli("ingest", log := fleet())
    cli("db", "archive", "--before", "2026-01-01", "--to", "warehouse")
    with EventStore(postgres_db) as other:
        once_after(monkeypatch, LateEvents, "look_up", lambda: other.archive(parse_time(CUT)))
        assert "0 stored, 500 duplicate" in cli("ingest", respelled(log)).out
    assert_settled(postgres_db, log)


def test_a_catalog_from_an_older_backup_is_refused(cli, db, log):
    cli(*ARCHIVE)
    execute(db, "UPDATE iceberg_tables SET metadata_location = previous_metadata_location")
    for command in (ARCHIVE, ("export", "all.csv")):
        assert "is older than the store" in cli(*command, status=1).err


def test_a_store_from_a_backup_archives_the_same_events_again(cli, sqlite_db, monkeypatch):
    monkeypatch.setenv("INFERENCE_EVENTS_DB", sqlite_db)
    cli("ingest", log := fleet())
    cli("db", "archive", "--before", "2026-03-03", "--to", "warehouse")
    shutil.copy(sqlite_db, "backup.db")
    cli(*ARCHIVE)
    shutil.copy("backup.db", sqlite_db)
    assert "Archived 200 events" in cli(*ARCHIVE).out
    assert_whole(sqlite_db, ids_of(log))
    assert archived_ids() == ids_of(log, before=CUT)


@pytest.mark.parametrize("has_landed", [True, False])
def test_a_commit_whose_answer_is_lost_deletes_nothing(cli, db, log, monkeypatch, has_landed):
    commit = SqlCatalog.commit_table

    def lose_the_answer(*arguments):
        monkeypatch.setattr(SqlCatalog, "commit_table", commit)
        if has_landed:
            commit(*arguments)
        files.extend(path for path in TABLE.rglob("*") if path.is_file())
        raise CommitFailedException

    files = []
    monkeypatch.setattr(SqlCatalog, "commit_table", lose_the_answer)
    cli(*ARCHIVE, status=0 if has_landed else 3)
    assert [path for path in files if not path.exists()] == []
    cli(*ARCHIVE)
    assert_settled(db, log)
