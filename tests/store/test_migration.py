"""Upgrading a store that the release of format 0001 wrote, with something of every kind in it.

In CI without that commit, the same tests run on the smaller store that is kept in `fixtures/`.
"""

import hashlib
import json
import os
import shutil
from contextlib import ExitStack, chdir
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from uuid import UUID

import psycopg
import pytest

from benchmarks import data
from inference_events import EventStore
from inference_events.records.origins import AGENT_ORIGINS
from tests import processes
from tests.conftest import SAMPLES, skip_outside_ci
from tests.ingest.support import append, line, lines, model_bytes, put
from tests.postgres import new_database
from tests.projects import unity_project as unity
from tests.store import released
from tests.store.fixture import holds, write_sources
from tests.store.released import assert_views_hold, released_views, schema_of
from tests.store.support import execute

KEY = {"INFERENCE_EVENTS_HASH_KEY": "a secret that only the studio knows"}
# The release passed over an engine's log in a folder, but read one that was named.
PATHS = ["early", "studio", "Player.log"]
HISTORY = f"""
from datetime import UTC, datetime
cli("ingest", "early", "--keep-names")
with EventStore() as store:
    assert store.prune(datetime.now(UTC))
cli("ingest", "checkout", "--keep-names", "--label", "night=1")
cli("ingest", *{PATHS}, "--keep-names", "--label", "night=2")
model, agent = {str(SAMPLES / "Hybrid.onnx")!r}, {str(SAMPLES / "Hybrid.yaml")!r}
cli("record", model, "--agent", agent, "--label", "match=recorded", "--keep-names")
cli("export", os.environ["EXPORT"], "--keep-names")
with EventStore() as store:
    print(json.dumps([event.model_dump(mode="json") for event in store.events()]))
"""
TRACKS = ["baie", "森", "🏁\x7f"]
AGENTS = f"SELECT game_hash FROM events WHERE origin IN {AGENT_ORIGINS}"


def write_history():
    write_sources()
    # All of this is pruned, though it stays in place.
    gone = {"Main.unity": unity.agent(name="Old"), "A.onnx": model_bytes(9), "B.onnx": b"cut"}
    unity.write(gone, root=Path("early/Prototype"))
    put("early/2020.jsonl", line(7, event_id=str(UUID(int=7)), occurred_at="2020-01-01T00:00Z"))
    # Two checkouts of one game, between which one of two models was retrained.
    for folder, seed in (("checkout", 2), ("studio", 3)):
        assets = {
            "Race.unity": unity.agent(name="Driver"),
            "Pit.unity": unity.agent(name="Crew", model="B.onnx"),
            "Lost.unity": unity.agent(name="Ghost", model="Missing.onnx"),
            "A.onnx": model_bytes(1),
            "B.onnx": model_bytes(seed),
        }
        unity.write(assets, root=Path(folder, "Kart"))
    for step, seed in ((100, 4), (200, 5)):
        put(f"studio/results/run2/Driver/Driver-{step}.onnx", model_bytes(seed))
    # The release read labels from its own spelling of an event alone.
    uses = [event for event in released.kept_events() if event["origin"] in ("record", "log")]
    matches = [
        json.dumps(
            uses[-1 - number % 3]
            | {"event_id": str(UUID(int=1000 + number)), "hash_key_id": None}
            | {"occurred_at": f"2026-0{1 + number % 3}-0{1 + number % 7}T23:59:{number % 60:02}Z"}
            | {"labels": {"match": f'№ "{number // 2}"\\', "piste": TRACKS[number // 2 % 3]}}
        )
        + "\n"
        for number in range(600)
    ]
    clocks = [line(occurred_at=f"{year}-06-01T00:00:00Z") for year in (1980, 2200)]
    put("studio/matches.jsonl", lines(*matches, '{"BehaviorName": 1}\n', *clocks))
    put("Player.log", lines("Initialize engine version: 6000.0\n", 11, "Loading {scene}\n", 12))
    put("studio/server.log", lines(13, "Unloading 3 unused assets\n", 14))


@dataclass
class Old:
    db: str
    folder: Path
    export: Path
    events: list
    release: released.Release | None
    paths: list
    settings: dict


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    found = released.Release.unpack(tmp_path_factory.mktemp("release"))
    if not found and not os.environ.get("CI"):
        skip_outside_ci(f"this checkout lacks the released commit {released.COMMIT}")
    return found


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def original(request, release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    export = folder / "export.jsonl"
    with ExitStack() as stack:
        db = str(folder / "events.db")
        if request.param == "postgres":
            db = stack.enter_context(new_database(request.getfixturevalue("postgres_server")))
        with chdir(folder):
            if release:
                write_history()
                done = release.run(HISTORY, db, EXPORT=str(export), **KEY)
                assert done.returncode == 0, done.stderr
                rest = json.loads(done.stdout.splitlines()[-1]), release, PATHS, KEY
            else:
                write_sources()
                released.copy_kept_store(db)
                events = released.kept_events()
                put(export, "".join(json.dumps(event) + "\n" for event in events))
                rest = events, None, ["studio"], {}
        yield Old(db, folder, export, *rest)


@pytest.fixture
def old(request, original, tmp_path, monkeypatch):
    """A copy of the store, which is the default of every command."""
    if released.is_postgres(original.db):
        db = request.getfixturevalue("postgres_db")
        name, template = (urlsplit(url).path[1:] for url in (db, original.db))
        with psycopg.connect(request.getfixturevalue("postgres_server"), autocommit=True) as server:
            server.execute(f"DROP DATABASE {name}")
            server.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    else:
        db = str(shutil.copy(original.db, tmp_path))
    for name, value in {"INFERENCE_EVENTS_DB": db, **original.settings}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(original.folder)
    return Old(**vars(original) | {"db": db})


@pytest.fixture
def ingest(cli):
    def run(*arguments):
        return cli("ingest", *arguments, "--keep-names", "--format", "json", status=None).json

    return run


def test_every_row_and_column_of_every_released_view_is_kept(cli, old):
    before = released_views(old.db)
    assert all(rows for _, rows in before.values())
    assert "now up to date" in cli("db", "upgrade").out
    assert_views_hold(old.db, before)
    with EventStore() as store:
        events = {str(event.event_id): event.model_dump(mode="json") for event in store.events()}
    assert len(events) == len(old.events)
    for event in old.events:
        assert holds(events[event["event_id"]], event)


def test_a_label_with_hundreds_of_values_makes_few_setups(cli, old, sql):
    cli("db", "upgrade")
    [(values,)] = sql("SELECT count(DISTINCT value) FROM labels WHERE key = 'match'")
    assert values == (301 if old.release else 0)
    assert sql("SELECT count(*) FROM setups") < [(40,)]


def test_a_rerun_stores_nothing_and_gives_projects_their_game(old, ingest, sql):
    own = "SELECT event_id, occurred_at, recorded_at, origin, model_hash FROM events ORDER BY 1"
    labels = "SELECT * FROM labels ORDER BY 1, 2"
    before = execute(old.db, own), execute(old.db, labels)
    first = ingest(*old.paths)
    assert first["stored"] == 0
    assert first["duplicate"] > 0
    # To the kept store these are other paths, whose bad files it has not seen.
    assert first["rejected"] == 0 or not old.release
    again = ingest(*old.paths)
    assert (again["stored"], again["rejected"]) == (0, 0)
    assert (execute(old.db, own), execute(old.db, labels)) == before

    assert sql(AGENTS)
    assert (None,) not in sql(AGENTS)
    in_place = """SELECT DISTINCT origin, e.game_name, p.game_name
        FROM events e JOIN locations l USING (event_id) JOIN projects p USING (project_hash)
        WHERE ended_at IS NULL AND is_current = 1"""
    assert {origin for origin, *_ in sql(in_place)} >= {"file", *AGENT_ORIGINS}
    assert all(of_event == of_project for _, of_event, of_project in sql(in_place))

    # The game's other checkout is ended, with all that lay in it.
    game = "Kart" if old.release else "Unity"
    folders = f"""SELECT is_current, count(*) - count(ended_at) > 0
        FROM projects JOIN locations USING (project_hash)
        WHERE game_name = '{game}' GROUP BY project_hash, is_current ORDER BY 1"""
    assert sql(folders) == [(0, 0), (1, 1)]


def test_a_rerun_over_both_checkouts_stores_nothing(old, ingest, sql):
    both = ["checkout"] if old.release else []
    assert ingest(*both, *old.paths)["stored"] == 0
    assert (None,) not in sql(AGENTS)


def test_a_log_that_grew_stores_only_its_new_lines(old, ingest, request):
    logs = ["studio/without.jsonl", "studio/with_ids.jsonl"]
    logs += ["Player.log", "studio/server.log"] if old.release else []
    for number, name in enumerate(logs):
        path, size = old.folder / name, os.path.getsize(name)
        request.addfinalizer(lambda path=path, size=size: os.truncate(path, size))
        append(name, "".join(data.unity_lines(2, models=1, ids="ids" in name, seed=number + 1)))
    counted = "SELECT max(id) FROM store_batches"
    [(last_batch,)] = execute(old.db, counted)
    summary = ingest(*logs)
    assert (summary["stored"], summary["batch_id"]) == (2 * len(logs), last_batch + 1)
    assert summary["rejected"] == 0 or not old.release


def test_a_pruned_event_does_not_come_back(old, ingest, tmp_path):
    if not old.release:
        execute(old.db, f"INSERT INTO store_pruned VALUES ('{UUID(int=7)}')")
    summary = ingest(put(tmp_path / "again.jsonl", line(1, event_id=str(UUID(int=7)))))
    assert (summary["stored"], summary["duplicate"]) == (0, 1)


def test_a_short_event_joins_a_model_from_before(old, ingest, sql, tmp_path):
    sha256 = hashlib.sha256((SAMPLES / "Recurrent.onnx").read_bytes()).hexdigest()
    short = {"behavior": "Runner", "file_sha256": sha256, "platform": "ios"}
    assert ingest(put(tmp_path / "live.jsonl", json.dumps(short) + "\n"))["stored"] == 1
    same_file = f"FROM events WHERE file_sha256 = '{sha256}'"
    assert sql(f"SELECT count(*) {same_file}") == [(2,)]
    assert len(sql(f"SELECT DISTINCT model_hash, memory_size, spec_id {same_file}")) == 1


def test_an_old_export_is_known_and_makes_the_same_store_anew(old, ingest, sqlite_db):
    count = len(old.events)
    for db, outcome in ((old.db, "duplicate"), (sqlite_db, "stored")):
        summary = ingest(old.export, "--db", db)
        assert (summary["read"], summary[outcome]) == (count, count)
    with EventStore() as migrated, EventStore(sqlite_db) as fresh:
        assert list(migrated.events()) == list(fresh.events())
        for table in ("store_setups", "daily_usage_by_setup", "store_files"):
            rows = f"SELECT * FROM {table} ORDER BY 1, 2"
            assert migrated.query(rows) == fresh.query(rows), table


def test_the_release_refuses_the_upgraded_store(cli, old):
    cli("db", "upgrade")
    # It tells a newer store from another program's by these two tables.
    assert execute(old.db, "SELECT version_num FROM alembic_version") != [("0001",)]
    assert execute(old.db, "SELECT count(*) FROM store_events") == [(len(old.events),)]
    if old.release:
        done = old.release.run("main(['ingest', 'studio'])", old.db, **KEY)
        assert done.returncode == 1
        assert "newer release" in done.stderr


# With so small a cache, SQLite writes to its files long before the commit.
KILL = """
import os, sqlalchemy
from inference_events.store.sqlite import database
database._CACHE_KIB = 16

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def kill(connection, cursor, statement, *_):
    if {!r} in statement:
        os.kill(os.getpid(), 9)
"""
KILL_POINTS = [
    "RENAME TO store_retired_profiles",
    "INSERT INTO store_events ",
    "DROP TABLE store_observations",
    "DROP TABLE store_retired_events",
]


def test_a_kill_at_any_point_leaves_the_old_store_whole(cli, old):
    before = released_views(old.db), schema_of(old.db)
    for point in KILL_POINTS:
        processes.finish(processes.start("db", "upgrade", before=KILL.format(point)), status=-9)
        assert (released_views(old.db), schema_of(old.db)) == before, point
        assert execute(old.db, "SELECT version_num FROM alembic_version") == [("0001",)]
    if old.release:
        done = old.release.run("print(len(list(EventStore().events())))", old.db, **KEY)
        assert done.stdout.split() == [str(len(old.events))], done.stderr
    assert "now up to date" in cli("db", "upgrade").out
    assert_views_hold(old.db, before[0])


# Neither goes on until both have found the store to be old.
MEET = """
import os, pathlib
from inference_events import EventStore
from tests.processes import wait_until

def meet(store, look=EventStore._revision, folder=pathlib.Path({!r})):
    revision = look(store)
    (folder / f"{{os.getpid()}}.seen").touch()
    wait_until(lambda: len(list(folder.glob("*.seen"))) == 2)
    return revision

EventStore._revision = meet
"""


def test_two_upgrades_at_once_both_succeed(old, tmp_path):
    before = released_views(old.db)
    both = [processes.start("db", "upgrade", before=MEET.format(str(tmp_path))) for _ in range(2)]
    outputs = [processes.finish(process)[0] for process in both]
    assert sorted("already up to date" in text for text in outputs) == [False, True]
    assert_views_hold(old.db, before)
