import csv
import json
import shutil
from pathlib import Path

import duckdb
import pytest

from inference_events.export.rows import LOCATION_FIELDS
from sample_models.generate import ml_agents_model
from tests.conftest import SAMPLES
from tests.reports.test_export_unity import CHW, unity_line


def write_run(folder, behavior, rewards, **network):
    """A run as `mlagents-learn` leaves it, with a checkpoint for each step's reward."""
    (folder / behavior).mkdir(parents=True)
    (folder / "run_logs").mkdir()
    for step in rewards:
        model = ml_agents_model(seed=step, **network).SerializeToString()
        (folder / behavior / f"{behavior}-{step}.onnx").write_bytes(model)
    status = {behavior: {"checkpoints": [{"steps": s, "reward": r} for s, r in rewards.items()]}}
    (folder / "run_logs" / "training_status.json").write_text(json.dumps(status), "utf-8")


@pytest.fixture
def fill(cli, corpus):
    """Give a store events of every origin, and locations that have ended."""

    def run(db, *options):
        shutil.copytree(corpus / "unity-volleyball", "in/volleyball")
        shutil.copytree(corpus / "godot-examples" / "3DCarParking", "in/parking")
        write_run(Path("in/results/lauf-ü"), "Walker", {100: -0.1, 200: 1 / 3}, continuous=2)
        line = unity_line("Sentis", "2.1.0", 3, CHW) | {"BehaviorName": "Hallway"}
        Path("in/unity.jsonl").write_text(json.dumps(line) + "\n", "utf-8")
        cli("ingest", "in", "--label", "site=Köln", "--db", db, *options)
        shutil.rmtree("in/parking")
        cli("ingest", "in", "--label", "site=Köln", "--db", db, *options)
        cli("record", SAMPLES / "Barracuda.nn", "--db", db, *options)

    return run


@pytest.mark.parametrize(
    ("options", "key"), [((), ""), (("--keep-names",), ""), (("--keep-names",), "secret")]
)
def test_sqlite_to_export_to_postgres_to_export_gives_the_same_bytes(
    cli, fill, sqlite_db, postgres_db, monkeypatch, options, key
):
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", key)
    fill(sqlite_db, *options)
    cli("export", "move.jsonl.gz", "--db", sqlite_db, *options)
    cli("ingest", "move.jsonl.gz", "--db", postgres_db, *options)
    for extension in ("jsonl", "jsonl.gz"):
        first, second = Path(f"first.{extension}"), Path(f"second.{extension}")
        cli("export", first, "--db", sqlite_db, *options)
        cli("export", second, "--db", postgres_db, *options)
        assert first.read_bytes() == second.read_bytes(), extension
    tables = []
    for db in (sqlite_db, postgres_db):
        for name in ("all.csv", "all.parquet"):
            cli("export", name, "--db", db, *options)
            same = f"SELECT CAST(COLUMNS(* EXCLUDE recorded_at) AS text) FROM '{name}'"
            tables.append(duckdb.sql(same).fetchall())
    assert tables[:2] == tables[2:]

    lines = [json.loads(line) for line in Path("second.jsonl").read_bytes().splitlines()]
    origins = {"record", "file", "training", "unity-project", "godot-project", "log"}
    assert {line["origin"] for line in lines} == origins
    locations = [location for line in lines for location in line.get("locations", ())]
    assert {tuple(location) for location in locations} == {LOCATION_FIELDS}
    assert {location["is_referenced"] for location in locations} == {None, 0, 1}
    assert any(location["ended_at"] for location in locations)
    names = {name for line in lines for name in line.get("names", {}).values()}
    expected = {"Hallway", "lauf-ü", "Barracuda", str(Path("in/volleyball").resolve())}
    assert names >= expected if options else not names


def test_locations_reach_csv_and_parquet_and_their_paths_only_when_asked_for(
    cli, sql, fill, sqlite_db
):
    fill(sqlite_db, "--keep-names")
    for name in ("e.csv", "e.parquet"):
        cli("export", name, "--db", sqlite_db)
        cli("export", f"named-{name}", "--db", sqlite_db, "--keep-names")
    assert "volleyball" not in Path("e.csv").read_text("utf-8-sig")
    assert "volleyball" not in str(duckdb.sql("SELECT locations::text FROM 'e.parquet'").fetchall())

    stored = set(sql("SELECT location, is_referenced FROM locations", "--db", sqlite_db))
    unnested = "(SELECT unnest(locations) AS l FROM 'named-e.parquet')"
    in_parquet = duckdb.sql(f"SELECT l.location, l.is_referenced FROM {unnested}").fetchall()
    with open("named-e.csv", encoding="utf-8-sig", newline="") as file:
        cells = [json.loads(row["locations"] or "[]") for row in csv.DictReader(file)]
    in_csv = {(item["location"], item["is_referenced"]) for cell in cells for item in cell}
    assert set(in_parquet) == in_csv == stored
