"""Every fault ends with each event stored once. `benchmarks/faults.py` has the long forms."""

import json
import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from benchmarks import data
from inference_events import EventStore
from inference_events.store.sqlite import Sqlite
from tests.conftest import skip_outside_ci
from tests.ingest.support import append, line, model_bytes
from tests.postgres import Cluster, NoPostgresError
from tests.processes import finish, start, wait_until
from tests.projects import unity_project as unity
from tests.store.support import execute

SHORT_COMMITS = """
from inference_events.ingest import models
from inference_events.ingest.logs import chunks, lines
chunks.LINES_PER_COMMIT, lines.LINES_IN_GROUP, models.FILES_PER_COMMIT = 40, 20, 5
"""
# Runs `{fault}` just before the nth statement or commit.
AT_STEP = """
import itertools, psutil, sqlalchemy
steps = itertools.count(1)
def step(*_):
    if next(steps) == {n}:
        {fault}
for name in ("before_cursor_execute", "commit"):
    sqlalchemy.event.listen(sqlalchemy.Engine, name, step)
"""
# Waits for a line on stdin in the middle of the sixth transaction that adds events.
PAUSE = """
import itertools
from inference_events.store.streams import counts
calls, add = itertools.count(1), counts.add
def pause_and_add(*arguments):
    if next(calls) == 6:
        print(flush=True); input()
    return add(*arguments)
counts.add = pause_and_add
"""
TOTALS = """
    SELECT (SELECT count(*) FROM events), (SELECT sum(event_count) FROM models),
        (SELECT sum(stored) FROM batches), (SELECT count(*) FROM locations),
        (SELECT count(*) FROM rejections), (SELECT sum(rejected) FROM batches)"""
EACH_ONCE = [(215, 215, 215, 15, 1, 1)]


@pytest.fixture(autouse=True)
def _studio():
    data.write_models(Path("studio/models"), 12)
    assets = {"Main.unity": unity.agent(), "A.onnx": model_bytes(0), "B.onnx": model_bytes(1)}
    unity.write(assets, root=Path("studio/Game"))
    data.write_unity_log(Path("studio/with_ids.jsonl"), 100, models=3)
    data.write_unity_log(Path("studio/without.jsonl"), 99, models=3, ids=False)
    append("studio/without.jsonl", "{bad}\n" + line())


def ingest_until(n, fault, **options):
    before = SHORT_COMMITS + AT_STEP.format(n=n, fault=fault)
    return start("ingest", "studio", before=before, **options)


def kills_until_a_run_ends(steps):
    """How many runs were killed, each at the next of `steps`, before one got to its end."""
    for kills, n in enumerate(steps):
        with ingest_until(n, "psutil.Process().kill()") as process:
            out, err = process.communicate()
        assert "Traceback" not in err, err
        if out:
            return kills
    raise AssertionError("no run got to its end")


@pytest.mark.slow
def test_killed_at_many_points_of_making_the_store(db, sql):
    assert kills_until_a_run_ends(range(5, 2000, 23)) > 3
    assert sql(TOTALS) == EACH_ONCE


@pytest.mark.slow
def test_killed_at_many_points_of_a_batch(cli, db, sql):
    # Making the store takes more statements than the batch, and would draw all the kills.
    cli("db", "upgrade")
    assert kills_until_a_run_ends(range(10, 2000, 4)) > 8
    assert sql(TOTALS) == EACH_ONCE
    cut_short = "SELECT count(*) FROM batches WHERE status = 'unfinished' AND stored > 0"
    assert sql(cut_short)[0][0] > 2


def test_eight_writers_on_overlapping_sources_with_a_reader_throughout(cli, db, sql):
    cli("db", "upgrade")
    roots = [
        ["studio"],
        ["studio/without.jsonl", "studio"],
        ["studio/Game", "studio"],
        ["studio/models"],
    ]
    writers = [start("ingest", *paths, before=SHORT_COMMITS) for paths in roots * 2]

    def all_have_ended():
        [totals] = sql(TOTALS)
        assert totals[0] == (totals[1] or 0) == (totals[2] or 0)
        return all(writer.poll() is not None for writer in writers)

    wait_until(all_have_ended)
    assert sorted(writer.returncode for writer in writers) == [0] * 7 + [1]
    for writer in writers:
        finish(writer, writer.returncode)
    assert sql(TOTALS) == EACH_ONCE


def test_ctrl_c_marks_the_batch_and_loses_nothing(cli, db, sql):
    cli("db", "upgrade")
    finish(ingest_until(60, "raise KeyboardInterrupt"), 130)
    assert sql("SELECT status FROM batches") == [("stopped",)]
    cli("ingest", "studio", status=1)
    assert sql(TOTALS) == EACH_ONCE


def test_a_worker_killed_as_it_starts_costs_nothing(db, sql):
    with start("ingest", "studio", "--jobs", 2) as process:
        parent = psutil.Process(process.pid)
        while not (workers := _workers_of(parent)):
            assert process.poll() is None
        workers[0].kill()
        finish(process, 1)
    assert sql(TOTALS) == EACH_ONCE


def _workers_of(parent):
    return [child for child in parent.children() if "spawn_main" in " ".join(child.cmdline())]


def test_workers_do_not_outlive_a_killed_run(sqlite_db):
    stall = "from inference_events.ingest import Observer; Observer.advanced = lambda *_: input()"
    options = ["--jobs", 2, "--db", sqlite_db]
    with start("ingest", "studio", *options, before=stall, stdin=subprocess.PIPE) as process:
        parent = psutil.Process(process.pid)
        wait_until(lambda: len(_workers_of(parent)) == 2)
        workers = parent.children()
        process.kill()
        process.communicate(timeout=120)  # The workers hold its pipes for as long as they live.
    wait_until(lambda: not any(map(_is_alive, workers)))


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def own_server(monkeypatch):
    try:
        cluster = Cluster()
    except NoPostgresError as error:
        skip_outside_ci(str(error))
    with cluster:
        monkeypatch.setenv("INFERENCE_EVENTS_DB", cluster.url)
        yield cluster


def test_postgres_restarted_in_the_middle_of_a_batch(cli, sql, own_server):
    cli("db", "upgrade")
    process = start("ingest", "studio", before=SHORT_COMMITS + PAUSE, stdin=subprocess.PIPE)
    process.stdout.readline()
    own_server.stop()
    own_server.start()
    print(file=process.stdin, flush=True)
    assert "is not available" in finish(process, 3)[1]
    cli("ingest", "studio", status=1)
    assert sql(TOTALS) == EACH_ONCE


def test_every_outlives_a_restart_and_ends_cleanly(sql, own_server):
    group = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    process = start("ingest", "studio", "--every", "0.1s", "--format", "json", creationflags=group)
    assert json.loads(process.stdout.readline())["stored"] == 215
    own_server.stop()
    wait_until(lambda: "is not available" in process.stderr.readline())
    append("studio/without.jsonl", line())
    own_server.start()
    wait_until(lambda: json.loads(process.stdout.readline())["stored"])
    process.send_signal(getattr(signal, "CTRL_BREAK_EVENT", signal.SIGTERM))
    finish(process)
    assert sql("SELECT count(*) FROM events") == [(216,)]


def test_a_full_sqlite_disk_asks_to_try_later(cli, sql, monkeypatch):
    cli("db", "upgrade")
    opened = Sqlite._open

    def open_with_little_room(self):
        connection = opened(self)
        [(pages,)] = connection.execute("PRAGMA page_count")
        connection.execute(f"PRAGMA max_page_count = {pages + 4}")
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(Sqlite, "_open", open_with_little_room)
        assert "disk is full" in cli("ingest", "studio", status=3).err
    cli("ingest", "studio", status=None)
    assert sql(TOTALS) == EACH_ONCE


def test_a_full_postgres_disk_asks_to_try_later(cli, sql, postgres_db, monkeypatch):
    monkeypatch.setenv("INFERENCE_EVENTS_DB", postgres_db)
    cli("db", "upgrade")
    execute(
        postgres_db,
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql"
        " AS $$ BEGIN RAISE disk_full; END $$;"
        "CREATE TRIGGER no_room BEFORE INSERT ON store_log_parts EXECUTE FUNCTION fail()",
    )
    assert "server's disk is full" in cli("ingest", "studio", status=3).err
    execute(postgres_db, "DROP TRIGGER no_room ON store_log_parts")
    cli("ingest", "studio", status=1)
    assert sql(TOTALS) == EACH_ONCE


def test_a_store_in_a_read_only_folder_can_be_read_but_not_written(cli, monkeypatch):
    cli("ingest", "studio", status=1)
    # Root may write anywhere, so the folder's permission is stood in for.
    monkeypatch.setattr("os.access", lambda *_: False)
    assert len(list(EventStore().events())) == 215
    assert "is writable" in cli("ingest", "studio", status=3).err


@pytest.mark.parametrize(
    "options", [["--every", "soon"], ["--every", "0s"], ["-", "--every", "1m"], ["--jobs", 0]]
)
def test_wrong_usage_starts_no_batch(cli, options):
    cli("ingest", "studio", *options, status=2)
    assert os.listdir() == ["studio"]


def test_a_terminal_gets_a_progress_bar_and_cron_one_line(cli, monkeypatch):
    assert cli("ingest", "studio/models").err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    outcome = cli("ingest", "studio", status=1)
    assert "Reading" in outcome.err
    assert "without.jsonl:100" in outcome.err
    assert len(outcome.out.splitlines()) == 1
