import csv
import gzip
import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from benchmarks import data
from inference_events import EventStore, InferenceEvent
from inference_events.export import jsonl as export_jsonl
from inference_events.export import rows as export_rows
from inference_events.records.errors import StoreUnavailableError
from inference_events.store import chunks
from tests.conftest import ROOT, SAMPLES

FORMATS = ["e.jsonl", "e.jsonl.gz", "e.csv", "e.parquet"]
NAME = '=cmd|"Händler",\n\u2028'


@pytest.fixture
def events(cli, db):
    """Three events, oldest first, of which the last two share a setup."""
    agent = ["--agent", SAMPLES / "Hybrid.yaml", "--behavior", NAME, "--label", "team=Zoë"]
    calls = [
        [SAMPLES / "Hybrid.onnx", *agent, "--at", "2026-03-03T10:00:00.12Z"],
        [SAMPLES / "Godot.onnx", "--at", "2026-03-01"],
        [SAMPLES / "Hybrid.onnx", *agent, "--at", "2026-03-02T10:00:00Z"],
    ]
    stored = [cli("record", *call, "--keep-names", "--format", "json").json for call in calls]
    return [*stored[1:], stored[0]]


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def read_csv(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_line_is_the_events_own_json_and_the_count_goes_to_stderr(cli, events):
    outcome = cli("export", "-")
    assert [list(line.items()) for line in lines(outcome.out)] == [list(e.items()) for e in events]
    assert outcome.err == "Exported 3 events to standard output\n"


def test_the_extension_decides_in_any_case(cli, events):
    cli("export", "E.JSONL")
    cli("export", "E.Jsonl.GZ")
    assert lines(Path("E.JSONL").read_text("utf-8")) == events
    assert gzip.decompress(Path("E.Jsonl.GZ").read_bytes()) == Path("E.JSONL").read_bytes()


def test_chunks_and_a_full_cache_lose_no_event(cli, events, monkeypatch):
    monkeypatch.setattr(chunks, "_EVENTS_AT_ONCE", 1)
    monkeypatch.setattr(chunks, "_SETUPS_KEPT", 0)
    monkeypatch.setattr("inference_events.export.parquet._EVENTS_IN_ROW_GROUP", 2)
    assert lines(cli("export", "-").out) == events
    cli("export", "e.parquet")
    assert pq.read_metadata("e.parquet").num_row_groups == 2
    assert pq.read_table("e.parquet")["event_id"].to_pylist() == [e["event_id"] for e in events]


def test_the_filters_choose_the_events(cli, events):
    def exported(*filters):
        return lines(cli("export", "-", *filters).out)

    assert exported("--since", "2026-03-02", "--until", "2026-03-02") == events[1:2]
    assert exported("--behavior", NAME, "--label", "team=Zoë") == events[1:]
    assert exported("--model", SAMPLES / "Godot.onnx") == events[:1]
    assert exported("--origin", "log") == []


def test_names_are_written_only_when_asked_for(cli, events):
    for name in FORMATS:
        cli("export", name)
    assert "Händler" not in f"{read_csv('e.csv')}{pq.read_table('e.parquet').to_pylist()}"
    for name in FORMATS:
        cli("export", name, "--keep-names")
    named = lines(Path("e.jsonl").read_text("utf-8"))[1]
    assert named == events[1] | {"names": {events[1]["behavior_hash"]: NAME}}
    assert pq.read_table("e.parquet")["behavior_name"].to_pylist() == ["Godot", NAME, NAME]
    assert read_csv("e.csv")[1]["behavior_name"] == f"'{NAME}"


def test_csv_has_a_bom_the_labels_and_the_specs(cli, events):
    cli("export", "e.csv")
    assert Path("e.csv").read_bytes().startswith(b"\xef\xbb\xbfschema_version,event_id,")
    godot, hybrid, _ = read_csv("e.csv")
    assert (godot["runtime"], godot["branch_sizes"], godot["locations"]) == ("", "", "")
    assert (hybrid["runtime_version"], hybrid["branch_sizes"]) == ("2.1.0", "[2, 3]")
    assert hybrid["occurred_at"] == "2026-03-02T10:00:00.000000Z"
    for field in ("labels", "observation_specs"):
        assert json.loads(hybrid[field]) == events[1][field]
    assert json.loads(hybrid["actions"]) == events[1]["action_spec"]["actions"]


def test_parquet_holds_the_whole_event(cli, events):
    cli("export", "e.parquet")
    rows = pq.read_table("e.parquet").to_pylist(maps_as_pydicts="strict")
    assert [InferenceEvent.model_validate(row).model_dump(mode="json") for row in rows] == events


def test_duckdb_reads_the_parquet_with_real_types(cli, events):
    cli("export", "events.parquet")
    *_, documented = (ROOT / "docs" / "reference" / "formats.md").read_text("utf-8").split("```sql")
    assert set(duckdb.sql(documented.partition("```")[0]).fetchall()) == {
        (events[0]["model"]["hash"], None, 1),
        (events[1]["model"]["hash"], "Zoë", 2),
    }
    typed = """SELECT typeof(occurred_at), epoch_ms(occurred_at), action_spec.branch_sizes,
        observation_specs[1].shape FROM 'events.parquet' ORDER BY occurred_at DESC"""
    milliseconds = datetime(2026, 3, 3, 10, tzinfo=UTC).timestamp() * 1000 + 120
    assert duckdb.sql(typed).fetchall()[0] == (
        "TIMESTAMP WITH TIME ZONE",
        milliseconds,
        [2, 3],
        [28],
    )


def test_no_events_give_valid_empty_files(cli, db):
    cli("db", "upgrade")
    for name in FORMATS:
        assert cli("export", name).err == f"Exported 0 events to {name}\n"
    assert read_csv("e.csv") == duckdb.sql("SELECT model.hash FROM 'e.parquet'").fetchall() == []


def test_a_failure_keeps_the_earlier_export_and_leaves_nothing_behind(cli, events, monkeypatch):
    def failing(*arguments):
        yield from export_rows.chunks(*arguments)
        raise StoreUnavailableError("the server went away")

    Path("e.jsonl").write_bytes(b"earlier")
    monkeypatch.setattr(export_jsonl, "chunks", failing)
    cli("export", "e.jsonl", status=3)
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"e.jsonl": b"earlier"}


def test_the_store_itself_is_never_overwritten(cli):
    cli("record", SAMPLES / "Godot.onnx", "--db", "store.csv")
    refusal = cli("export", Path("store.csv").resolve(), "--db", "sqlite:///store.csv", status=1)
    assert "is the store itself" in refusal.err
    with EventStore("store.csv") as store:
        assert len(list(store.events())) == 1


def test_a_place_that_cannot_be_written_is_named(cli):
    cli("db", "upgrade")
    Path("folder.csv").mkdir()
    assert "folder.csv: is not a file" in cli("export", "folder.csv", status=1).err
    assert "e.csv: cannot be written" in cli("export", "gone/e.csv", status=1).err


def test_without_a_store_nothing_is_created(cli):
    assert "has no events yet" in cli("export", "e.csv", status=1).err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("arguments", [["e.json"], ["e.csv.gz"], ["e"], ["e.csv", "--unity"]])
def test_an_unknown_extension_is_wrong_usage(cli, arguments):
    assert "must end in .jsonl" in cli("export", *arguments, status=2).err


def test_parquet_without_pyarrow_names_the_extra(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "inference_events.export.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "inference-events[parquet]" in cli("export", "e.parquet", status=1).err


@pytest.mark.parametrize("name", ["all.csv", "all.parquet"])
def test_a_table_has_each_column_of_the_events_view_with_its_values(cli, name):
    duckdb = pytest.importorskip("duckdb")
    cli("ingest", data.write_fleet_log(Path("a.jsonl"), 50), SAMPLES, "--keep-names")
    cli("export", name, "--keep-names")
    expected = cli("query", "SELECT * FROM events ORDER BY event_id", "--format", "json").json
    time = "strftime(CAST({0} AS timestamptz) AT TIME ZONE 'UTC', '%Y-%m-%dT%H:%M:%S.%fZ')"
    columns = [time.format(key) if key.endswith("_at") else key for key in expected[0]]
    source = f"read_csv('{name}', all_varchar = true)" if name.endswith("csv") else f"'{name}'"
    found = duckdb.sql(f"SELECT {', '.join(columns)} FROM {source} ORDER BY event_id").fetchall()
    assert [list(map(str, row)) for row in found] == [
        list(map(str, row.values())) for row in expected
    ]
