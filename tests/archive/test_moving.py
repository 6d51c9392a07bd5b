import json
import os
import shutil
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from benchmarks import data
from inference_events import EventStore, build_event
from inference_events.archive import reading
from inference_events.archive.columns import schema_of
from inference_events.records.times import format_time, now
from inference_events.server.clock import Clock
from inference_events.server.intake import Intake
from inference_events.server.limits import Limits
from inference_events.store.streams.kinds import USES
from inference_events.store.streams.live import Delivery, LiveWriter
from tests.archive.support import (
    ARCHIVE,
    CUT,
    TABLE,
    archived,
    assert_settled,
    assert_whole,
    data_files,
    fleet,
    ids_of,
    respelled,
)
from tests.conftest import ROOT, SAMPLES
from tests.ingest.support import append, put
from tests.processes import finish, modules_imported_by, start
from tests.reports.stores import short_event
from tests.server.support import Server, event
from tests.store.support import everything_in, execute

pytestmark = pytest.mark.usefixtures("small_parts")


def counts(cli, *arguments, status=0):
    summary = cli("ingest", *arguments, "--format", "json", status=status).json
    return summary["stored"], summary["duplicate"], summary["rejected"]


def test_old_events_move_to_a_file_for_each_day_and_a_second_run_finds_nothing(cli, db, log, sql):
    warehouse = f"file://{Path('warehouse').resolve().as_posix()}"
    assert cli(*ARCHIVE, "--format", "json").json == {
        "warehouse": warehouse,
        "archived": 300,
        "staying": 0,
        "before": "2026-03-07T00:00:00.000000Z",
    }
    assert_settled(db, log)
    assert sql("SELECT * FROM archived_days ORDER BY day") == [
        (f"2026-03-0{day}", 50) for day in range(1, 7)
    ]
    assert {path.parent.name for path in data_files()} == {
        f"occurred_day=2026-03-0{day}" for day in range(1, 7)
    }
    files = sorted(TABLE.rglob("*"))
    assert cli("db", "archive", "--before", CUT).out == (
        f"Archived 0 events from before 2026-03-07 00:00:00 UTC to {warehouse}\n"
    )
    assert sorted(TABLE.rglob("*")) == files


def test_duckdb_reads_the_columns_of_the_events_view_and_no_clear_name(cli, db, sql):
    cli("ingest", fleet(), "--keep-names")
    model = SAMPLES / "Hybrid.onnx", "--behavior", "Striker", "--game", "Kart", "--keep-names"
    cli("record", *model, "--at", "2026-03-02T09:30:00.123456", "--label", "équipe=赤")
    shared = """CAST(event_id AS text), CAST(day AS text), origin, game_hash, release, platform,
        behavior_hash, model_hash, weight_size_bytes, session_id, agent_count, labels_json"""
    expected = sql(f"SELECT {shared} FROM events WHERE occurred_at < '{CUT}' ORDER BY 1")
    cli(*ARCHIVE)
    files = f"read_parquet('{TABLE}/data/*/*.parquet')"
    assert duckdb.sql(f"SELECT {shared} FROM {files} ORDER BY 1").fetchall() == expected
    assert datetime(2026, 3, 2, 9, 30, 0, 123456, UTC) in archived()["occurred_at"].to_pylist()
    text = str(archived().to_pylist())
    assert [name for name in ("Kart", "Striker", "Behavior0", "Hybrid") if name in text] == []


def test_the_columns_keep_their_ids_and_are_in_the_manual():
    page = (ROOT / "docs" / "reference" / "formats.md").read_text("utf-8")
    schema = schema_of(USES)
    assert [field.name for field in schema.fields if f"`{field.name}`" not in page] == []
    ids = {"event_id": 1, "occurred_at": 2, "origin": 8, "setup_id": 28, "part": 30}
    assert {name: schema.find_field(name).field_id for name in ids} == ids


def test_what_was_found_on_disk_stays_with_its_locations(cli, db, sql):
    cli("ingest", SAMPLES / "Hybrid.onnx", fleet())
    locations = sql("SELECT * FROM setup_locations")
    outcome = cli("db", "archive", "--before", "9999-12-31T23:59", "--to", "warehouse")
    assert "Archived 500 events" in outcome.out
    assert "Kept 1 event of model files and projects" in outcome.out
    assert execute(db, "SELECT origin FROM events") == [("file",)]
    assert sql("SELECT * FROM setup_locations") == locations


def test_the_store_keeps_nothing_for_each_archived_event(cli, db):
    sizes = []
    for seed in range(2):
        cli("ingest", fleet(f"{seed}.jsonl", 3000, seed))
        cli("db", "archive", "--before", "2027-01-01", "--to", "warehouse")
        counts = ("store_daily_usage", "store_daily_sessions", "store_sessions", "store_delayed")
        counted = sum(len(repr(execute(db, f"SELECT * FROM {name}"))) for name in counts)
        sizes.append(len(everything_in(db)) - counted)
    assert sizes[1] - sizes[0] < 3000
    assert execute(db, "SELECT count(*) FROM store_sessions") == [(1200,)]
    private = (
        ["store_event_ids"] if db.startswith("postgres") else ["store_pruned", "store_details"]
    )
    for name in ("store_events", "store_loose_files", *private):
        assert execute(db, f"SELECT count(*) FROM {name}") == [(0,)]
    if db.startswith("postgres"):
        assert execute(db, "SELECT to_regclass('store_events_2026_03')") == [(None,)]
        assert execute(db, "SELECT pg_relation_size('store_event_ids')") == [(0,)]
    else:
        assert execute(db, "PRAGMA freelist_count") == [(0,)]


def test_an_old_log_is_not_stored_again_however_it_is_spelled(cli, db, log):
    cli("db", "archive", "--before", "2026-04-01", "--to", "warehouse")
    assert execute(db, "SELECT sum(length(fingerprints)) FROM store_log_parts") == [(0,)]
    assert counts(cli, put("copy.jsonl", log.read_bytes()))[0] == 0
    assert counts(cli, respelled(log)) == (0, 500, 0)
    assert_whole(db, ids_of(log))


@pytest.mark.parametrize("has_time", [True, False])
def test_an_archived_log_without_ids_goes_on_from_where_it_was(cli, db, sql, has_time):
    line = short_event("2026-03-01") if has_time else next(data.unity_lines(1, ids=False))
    assert counts(cli, put("game.jsonl", line * 60)) == (60, 0, 0)
    for total in (62, 64):
        cli("db", "archive", "--before", "9000-01-01", "--to", "warehouse")
        append("game.jsonl", line * 2)
        assert counts(cli, "game.jsonl") == (2, 0, 0)
        assert sql("SELECT sum(events) FROM daily_usage") == [(total,)]


def test_an_archived_event_with_an_id_and_no_time_is_known_again(cli, db):
    log = put("a.jsonl", json.dumps(event(), separators=(",", ":")) + "\n")
    cli("ingest", log)
    assert "Archived 1 event" in cli("db", "archive", "--before", "9000-01-01", "--to", "w").out
    assert counts(cli, respelled(log)) == (0, 1, 0)


def test_undated_events_are_known_again_in_a_store_that_they_were_moved_to(cli, db):
    log = data.write_unity_log(Path("game.jsonl"), 6, ids=False)
    cli("ingest", log, "--db", "first.db")
    cli("export", "all.jsonl", "--db", "first.db")
    cli("ingest", "all.jsonl")
    assert "Archived 6 events" in cli("db", "archive", "--before", "9000-01-01", "--to", "w").out
    assert counts(cli, log) == (0, 6, 0)


def test_a_prune_of_times_to_come_keeps_no_new_event_out(cli, db, sql):
    with EventStore() as store:
        store.add(
            build_event(SAMPLES / "Hybrid.onnx", occurred_at=datetime(2099, 1, 1, tzinfo=UTC))
        )
    everything = "--before", "9000-01-01"
    cli("db", "archive", *everything, "--to", "warehouse")
    cli("db", "prune", *everything, "--yes")
    cli("record", SAMPLES / "Hybrid.onnx")
    assert "Archived 1 event " in cli("db", "archive", *everything).out
    assert len(archived()) == len(cli("export", "-").out.splitlines()) == 1


def test_a_copy_of_a_store_reads_the_archive_but_changes_it_only_if_told_to(cli):
    cli("ingest", log := fleet())
    cli(*ARCHIVE)
    shutil.copy("inference-events.db", "copy.db")
    assert_whole("copy.db", ids_of(log))
    prune = "db", "prune", "--before", "2026-03-04", "--db", "copy.db"
    for command in (prune, (*ARCHIVE, "--db", "copy.db")):
        assert "was copied, moved or restored" in cli(*command, status=1).err
    assert_settled("inference-events.db", log)
    cli(*ARCHIVE, "--take-over", "--db", "copy.db")
    assert "Removed 150 events" in cli(*prune).out


def test_an_archived_id_with_other_content_is_a_conflict(cli, log):
    cli(*ARCHIVE)
    first = log.read_text("utf-8").splitlines()[0].replace("Behavior0", "Other")
    assert "reuses the id" in cli("ingest", put("b.jsonl", f"{first}\n"), status=1).err


def test_late_events_count_at_once_and_their_small_files_are_merged(cli, db, log):
    logs = [log]
    for seed in range(1, 8):
        cli(*ARCHIVE)
        logs.append(fleet(f"late{seed}.jsonl", 5, seed))
        assert counts(cli, logs[-1]) == (5, 0, 0)
        assert_whole(db, ids_of(*logs))
    cli(*ARCHIVE)
    assert_settled(db, *logs)
    assert len(list((TABLE / "data" / "occurred_day=2026-03-01").iterdir())) <= 4


def test_a_collector_knows_an_archived_event_and_takes_new_ones_while_the_archive_is_away(cli, db):
    old, late = (event(occurred_at=f"2026-03-01T09:3{minute}:00Z") for minute in (0, 1))
    with Server(age_days=36_500) as server:
        assert server.post(old).counts == (1, 0, 0)
        cli(*ARCHIVE)
        # A retry's time is corrected a little differently.
        assert server.post([old | {"occurred_at": "2026-03-01T09:30:02Z"}, late]).counts == (
            1,
            1,
            0,
        )
        Path("warehouse").rename("away")
        assert server.post(old).status == 503
        assert server.post(event()).counts == (1, 0, 0)
        assert server.get("/healthz").status == 200
    assert "the archive is not available" in server.log


@pytest.mark.parametrize("is_moved", [False, True])
def test_an_event_with_a_wrong_clock_is_known_after_it_was_archived(cli, db, sql, is_moved):
    def sent_with(skew, events):
        sent_at = {"Sent-At": format_time(now() + timedelta(skew))} if skew else {}
        return server.post(events, headers=sent_at).counts

    days = {0: [-5, 900], -400: [-403, -9000], 30: [27]}
    events = {
        skew: [event(occurred_at=format_time(now() + timedelta(day))) for day in own]
        for skew, own in days.items()
    }
    with Server(*(["--db", "first.db"] if is_moved else [])) as server:
        for skew, own in events.items():
            assert sent_with(skew, own) == (len(own), 0, 0)
    if is_moved:
        cli("export", "all.jsonl", "--db", "first.db")
        cli("ingest", "all.jsonl")
    assert "Archived 5 events" in cli("db", "archive", "--before", "9000-01-01", "--to", "w").out
    with Server() as server:
        for skew in (0, 2, -30, -400):
            assert sent_with(skew, [item for own in events.values() for item in own]) == (0, 5, 0)


def test_no_writer_waits_while_the_archive_is_searched(cli, db, log, monkeypatch):
    cli(*ARCHIVE)
    monkeypatch.setenv("INFERENCE_EVENTS_BUSY_SECONDS", "0")
    find, searches = reading.events, []

    def write_meanwhile(*arguments, **options):
        with EventStore(db) as other:
            searches.append(other.add(build_event(SAMPLES / "Godot.onnx")))
        return find(*arguments, **options)

    monkeypatch.setattr(reading, "events", write_meanwhile)
    assert counts(cli, respelled(log)) == (0, 500, 0)
    with EventStore(db) as store:
        texts, writer = log.read_bytes().splitlines(), LiveWriter(store)
        items, _ = Intake(store.privacy, Limits()).read(texts, Clock(time.time(), "", 36_500))
        assert writer.write([Delivery(items)]) == [["duplicate"] * 500]
    assert searches == [True, True]


def test_a_client_pays_for_each_archived_day_that_it_has_searched(cli, log):
    cli(*ARCHIVE)
    with Server(age_days=36_500, events_per_minute=100) as server:
        old = [event(occurred_at=f"2026-03-0{day}") for day in range(1, 7)]
        assert [server.post(old).status for _ in range(2)] == [200, 429]


def test_the_python_api_reads_archived_events(db):
    march = datetime(2026, 3, 1, tzinfo=UTC)
    stored = build_event(SAMPLES / "Hybrid.onnx", labels={"a": "b"}, occurred_at=march)
    with EventStore(db) as store:
        store.add(stored)
        assert store.archive(datetime(2026, 4, 1, tzinfo=UTC), Path("warehouse")).archived == 1
        assert store.get(stored.event_id) == stored
        assert list(store.events("origin = :o", {"o": "record"})) == [stored]
        for view in ("labels", "observations", "actions", "setup_events"):
            assert list(store.events(f"event_id IN (SELECT event_id FROM {view})")) == [stored]
        assert store.get("00000000-0000-0000-0000-000000000000") is None
        assert store.add(stored) is False


@pytest.mark.parametrize("before", ["2026-03-03", "2026-03-03T12:00", CUT, "2026-03-09T01:00"])
def test_prune_reaches_the_archive(cli, db, log, sql, before):
    twin = "--db", "twin.db"
    cli("ingest", log, *twin)
    cli(*ARCHIVE)
    prune = "db", "prune", "--before", before
    assert cli(*prune).out == cli(*prune, *twin).out
    for view in ("daily_usage_by_setup", "days"):
        question = f"SELECT * FROM {view} ORDER BY 1, 2"
        assert sql(question) == sql(question, *twin)
    kept = sorted(set(ids_of(log)) - set(ids_of(log, before=before)))
    assert_whole(db, kept)
    in_files = sum(pq.read_metadata(path).num_rows for path in data_files())
    assert in_files == len(archived()) == len(set(kept) & set(ids_of(log, before=CUT)))

    assert counts(cli, put("copy.jsonl", log.read_bytes()))[0] == 0
    outcome = cli("ingest", respelled(log), status=1)
    assert "is dated in a time that was pruned from the archive" in outcome.err
    assert_whole(db, kept)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "has no archive yet. Give --to"),
        (("--to", "gs://bucket"), "must be a folder, or s3://BUCKET/PATH"),
        (("--to", "s3://key:secret@bucket"), "must be a folder, or s3://BUCKET/PATH"),
        (("--to", "s3:/bucket/events"), "must be a folder, or s3://BUCKET/PATH"),
        (("--to", "a#b"), "hold ? or #"),
        (("--to", "fleet.jsonl"), "the archive is not available"),
        (("--to", "elsewhere", "--catalog", "lake"), "the catalog 'lake' cannot be loaded"),
    ],
)
def test_a_wrong_first_run_can_be_corrected(cli, db, log, options, message):
    outcome = cli("db", "archive", "--before", CUT, *options, status=None)
    assert outcome.status in (1, 3)
    assert message in outcome.err
    assert "secret" not in outcome.err
    cli(*ARCHIVE)
    assert_settled(db, log)


def test_a_store_has_one_archive_and_a_warehouse_one_store(cli, log):
    cli(*ARCHIVE)
    assert "can have only one" in cli(*ARCHIVE[:-1], "other", status=1).err
    cli(*ARCHIVE[:-1], Path("warehouse").resolve().as_uri() + "/")
    cli("ingest", log, "--db", "other.db")
    assert "another store's archive" in cli(*ARCHIVE, "--db", "other.db", status=1).err


def test_a_named_catalog_is_remembered(cli, db, log):
    put(".pyiceberg.yaml", f"catalog:\n  lake:\n    uri: sqlite:///{Path('lake.db').resolve()}\n")
    finish(start(*ARCHIVE[:3], "2026-03-03", *ARCHIVE[4:], "--catalog", "lake"))
    finish(start(*ARCHIVE[:4]))
    tables = execute("lake.db", "SELECT catalog_name, table_name FROM iceberg_tables ORDER BY 2")
    assert tables == [("lake", name) for name in ("events", "failures", "summaries")]
    assert len(finish(start("export", "-"))[0].splitlines()) >= 500
    assert len(archived()) == 300


def test_a_folder_may_have_spaces_and_other_letters(cli, db, log):
    cli(*ARCHIVE[:-1], "старые события [100%]")
    assert os.path.isdir("старые события [100%]/inference_events/events/data")
    assert_whole(db, ids_of(log))


def test_the_extra_is_needed_only_for_archived_events(cli, log, monkeypatch):
    cli(*ARCHIVE)
    heavy = {"pyiceberg", "pyarrow", "trino"}
    for command in (("record", SAMPLES / "Hybrid.onnx"), ("report", "usage"), ("report", "recent")):
        assert not heavy & modules_imported_by(*command)
    monkeypatch.setattr("inference_events.archive.access.find_spec", lambda name: None)
    for command in (ARCHIVE, ("export", "all.csv"), ("db", "prune", "--before", "2026-03-02")):
        assert "needs the extra inference-events[archive]" in cli(*command, status=1).err
    cli("export", "recent.csv", "--since", CUT)
