"""An export carries the rest of the store too."""

import json
from pathlib import Path

import pytest

from inference_events import Privacy
from tests.ingest.support import put
from tests.projects import unity_project as unity
from tests.releases.support import write_game
from tests.training.support import export_bytes, write_experiment, write_run

VIEWS = """releases release_agents release_events runs run_rewards checkpoints findings rejections
    projects locations"""


@pytest.fixture
def fill(cli, repo):
    def run(db, *options):
        wide = {"Wide.unity": unity.agent("m_BrainParameters:", "  VectorObservationSize: 9")}
        write_game(repo.path, 3, **{"Bad.unity": b"binary"})
        repo.commit("v1")
        write_game(repo.path, 2, **wide, **{"B.onnx": b"junk"})
        repo.commit("v2", "2026-02-01")
        write_run()
        write_experiment()
        put("saved/Boss.onnx", export_bytes(2))
        put("logs/bad.jsonl", '{"behavior": "A", "file_sha256": 1}\n')
        cli("ingest", "repo", "--ref", "v*", "--db", db, *options, status=1)
        cli("ingest", "repo", "results", "logs", "saved", "--db", db, *options, status=1)

    return run


def content(cli, db):
    def rows(*command):
        found = cli(*command, "--db", db, "--format", "json").json
        return sorted(json.dumps({**row, "batch_id": None}) for row in found)

    views = {name: rows("query", f"SELECT * FROM {name}") for name in VIEWS.split()}
    views |= {name: rows("report", name) for name in ("problems", "training", "releases")}
    return views | {"lineage": rows("report", "lineage", "--model", "saved/Boss.onnx")}


@pytest.mark.parametrize("options", [(), ("--keep-names",)])
@pytest.mark.parametrize("is_reversed", [False, True])
def test_a_store_moves_whole_and_only_once(cli, fill, sqlite_db, postgres_db, options, is_reversed):
    source, target = (postgres_db, sqlite_db) if is_reversed else (sqlite_db, postgres_db)
    fill(source, *options)
    expected = content(cli, source)
    assert all(expected.values())
    cli("export", "all.jsonl", "--db", source, *options)
    lines = Path("all.jsonl").read_bytes().splitlines(keepends=True)
    assert all("event_id" in json.loads(line) for line in lines)
    # In another order it is a new log, and so is read again.
    for name in ("all.jsonl", put("again.jsonl", b"".join(reversed(lines)))):
        cli("ingest", name, "--db", target, *options)
        assert content(cli, target) == expected
    assert cli("export", "-", "--db", target, *options).out.encode() == b"".join(lines)


def test_records_beyond_the_events_get_lines_of_their_own(cli, sql, db, monkeypatch):
    monkeypatch.setattr("inference_events.export.store_records._PART_BYTES", 1)
    monkeypatch.setattr("inference_events.export.store_records._CHECKPOINTS_AT_ONCE", 1)
    write_experiment()
    cli("ingest", ".")
    Path("moved").mkdir()
    assert "0 events" in cli("export", "moved/all.jsonl").err
    assert len(Path("moved/all.jsonl").read_bytes().splitlines()) == 2
    cli("ingest", "moved", "--db", "new.db")
    for view in ("runs", "run_rewards", "checkpoints"):
        statement = f"SELECT * FROM {view} ORDER BY 3, 5"
        assert sql(statement, "--db", "new.db") == sql(statement)


def test_names_leave_only_when_asked_for_and_a_filter_leaves_the_rest_behind(cli, fill, sqlite_db):
    fill(sqlite_db, "--keep-names")
    exported = cli("export", "-", "--db", sqlite_db).out.lower()
    assert "store_records" in exported
    assert not any(name in exported for name in ("secret", "runner", "kart", "run1"))
    assert "store_records" not in cli("export", "-", "--game", "Kart", "--db", sqlite_db).out


def test_a_store_with_a_secret_key_hashes_the_records_once_more(cli, fill, sql, monkeypatch):
    fill("old.db")
    cli("export", "all.jsonl", "--db", "old.db")
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", "secret")
    cli("ingest", "all.jsonl")
    hashed = Privacy("secret").hash
    assert sql("SELECT DISTINCT game_hash, behavior_hash FROM release_agents") == [
        (hashed("Kart"), hashed("Runner"))
    ]
    [(settings,)] = sql("SELECT settings FROM runs WHERE trainer = 'ml-agents'")
    assert json.loads(settings)["checkpoint_settings.initialize_from"] == hashed("secretrun")
    assert "also stored" not in cli("ingest", "results").out


def test_a_release_that_differs_is_refused_and_damaged_records_are_rejected(cli, sql, db):
    cli("ingest", write_game("a", 1), "--release", "1.0", "--db", "old.db")
    cli("export", "all.jsonl", "--db", "old.db")
    cli("ingest", write_game("b", 2), "--release", "1.0")
    before = sql("SELECT * FROM release_agents")
    assert "all.jsonl:1: differs in 1" in cli("ingest", "all.jsonl", status=1).err
    assert sql("SELECT * FROM release_agents") == before
    bad = put("bad.jsonl", '{"store_records":{"runs":[{}]}}\n{"store_records":[}\n')
    assert cli("ingest", bad, "--format", "json", status=1).json["rejected"] == 2


def test_findings_that_differ_only_in_their_culprit_all_move(cli, fill, sqlite_db, sql):
    fill(sqlite_db)
    first = json.loads(cli("export", "-", "--db", sqlite_db).out.splitlines()[0])
    finding = first["store_records"]["findings"][0]
    for digit in "ab":
        records = {"findings": [finding | {"culprit_hash": digit * 64}]}
        cli("ingest", put(f"{digit}.jsonl", json.dumps({"store_records": records}) + "\n"))
    assert sql("SELECT culprit_hash FROM findings ORDER BY 1") == [("a" * 64,), ("b" * 64,)]
