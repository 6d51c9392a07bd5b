"""The short event in logs, and the fields that it brought to the other spellings."""

import csv
import json
from hashlib import sha256
from pathlib import Path

import onnx
import pytest

from inference_events import EventStore, Privacy, build_event
from sample_models.generate import ml_agents_model
from tests.ingest.support import line, model_bytes, put, short
from tests.reports.stores import hash_of
from tests.store.support import everything_in

MODEL = model_bytes()
FILE_SHA256 = sha256(MODEL).hexdigest()
WHOLE = {
    "event_id": "6f1c2a0e-8d4b-4c55-9a57-0b1f3e7d2c10",
    "occurred_at": "2026-03-01T09:30:00Z",
    "game": "Kart",
    "release": "1.4",
    "platform": "android",
    "session_id": "c41e",
    "agent_count": 7,
    "inference_device": "burst",
    "labels": {"track": "bay"},
}
USES = "FROM events WHERE is_use = 1"


def test_every_field_is_stored(ingest, sql):
    assert ingest(put("a.jsonl", short(MODEL, **WHOLE)), "--keep-names") == {"stored": 1}
    assert sql(f"""SELECT game_name, release, platform, session_id, agent_count, behavior_name,
        inference_device, labels_json, origin, model_hash, framework {USES}""") == [
        (
            *("Kart", "1.4", "android", "c41e", 7, "Driver", "burst", '{"track": "bay"}', "log"),
            *(f"sha256:{FILE_SHA256}", None),
        )
    ]


@pytest.mark.parametrize("order", [("a.jsonl", "a.onnx"), ("a.onnx", "a.jsonl")])
def test_it_is_joined_to_its_model_whichever_arrives_first(ingest, sql, order):
    put("a.jsonl", short(MODEL, **WHOLE))
    full = build_event(put("a.onnx", MODEL))
    for path in order:
        ingest(path)
    assert sql(f"SELECT model_hash, total_branch_size {USES}") == [(full.model.hash, 5)]
    assert sql("SELECT model_hash, event_count FROM models") == [(full.model.hash, 2)]
    assert sql("SELECT model_hash, uses FROM daily_usage WHERE uses > 0") == [(full.model.hash, 1)]
    assert sql(f"SELECT count(*) FROM actions WHERE event_id = '{WHOLE['event_id']}'") == [(2,)]
    with EventStore() as store:
        event = store.get(WHOLE["event_id"])
    assert (event.model, event.action_spec) == (full.model, full.action_spec)


def test_it_stays_joined_when_the_models_own_event_is_pruned(cli, ingest, sql):
    cli("record", put("a.onnx", MODEL), "--at", "2020-01-01")
    ingest(put("a.jsonl", short(MODEL)))
    cli("db", "prune", "--before", "2021-01-01")
    assert sql("SELECT model_hash, total_branch_size FROM events") == [(hash_of("a.onnx"), 5)]


def test_a_file_that_was_seen_with_two_sets_of_external_weights_is_not_guessed(ingest, sql):
    for seed in (0, 1):
        Path(f"run{seed}").mkdir()
        external = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
        onnx.save(ml_agents_model(continuous=2, seed=seed), f"run{seed}/a.onnx", **external)
    content = Path("run0/a.onnx").read_bytes()
    assert content == Path("run1/a.onnx").read_bytes()
    put("a.jsonl", short(content))
    ingest()
    assert sql(f"SELECT model_hash {USES}") == [(f"sha256:{sha256(content).hexdigest()}",)]


@pytest.mark.parametrize("key", [None, "secret"])
def test_hashes_may_stand_for_the_names(db, ingest, sql, monkeypatch, key):
    monkeypatch.setenv("INFERENCE_EVENTS_HASH_KEY", key or "")
    public = Privacy().hash
    hashed = {"gameHash": public("Kart").upper(), "BehaviorHash": public("Driver")}
    hashed |= {"FileSHA256": FILE_SHA256.upper(), "InferenceDevice": "ComputeShader"}
    clear = short(MODEL, game="Kart", behavior="Driver?team=0", inference_device="compute_shader")
    assert ingest(put("a.jsonl", clear + json.dumps(hashed))) == {"stored": 2}
    assert sql("SELECT game_hash, behavior_hash, events FROM daily_usage") == [
        (Privacy(key).hash("Kart"), Privacy(key).hash("Driver"), 2)
    ]
    assert "Kart" not in everything_in(db)


def test_a_number_keeps_its_spelling_and_the_options_fill_what_a_line_lacks(ingest, sql):
    own = short(game="Own", origin="live").replace("}", ', "release": 1.10, "session_id": 7}')
    ingest(put("a.jsonl", own + short()), "--game", "Kart", "--release", "2", "--keep-names")
    assert sql("SELECT game_name, release, session_id, origin, is_use FROM events ORDER BY 1") == [
        ("Kart", "2", None, "log", 1),
        ("Own", "1.10", "7", "live", 1),
    ]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"behavior": None}, "needs behavior or behavior_hash"),
        ({"file_sha256": "9b0c"}, "file_sha256"),
        ({"agent_count": -1}, "agent_count"),
        ({"inference_device": "abacus"}, "inference_device"),
        ({"session_id": "a\0b"}, "NUL"),
        ({"release": "x" * 201}, "release"),
        ({"labels": ["bay"]}, "labels"),
        ({"labels": {"laps": [1, 2]}}, "labels.laps"),
    ],
)
def test_a_bad_value_is_named_and_its_neighbours_are_stored(cli, sqlite_db, fields, cause):
    log = put("a.jsonl", short() + short(**fields) + short())
    outcome = cli("ingest", log, "--db", sqlite_db, status=1)
    assert "2 stored" in outcome.out
    assert "a.jsonl:2" in outcome.err
    assert cause in outcome.err


@pytest.mark.parametrize("change", [{"session_id": "x"}, {"game": "Other"}, {"behavior": "Other"}])
def test_an_id_with_another_session_game_or_behavior_is_a_conflict(ingest, sql, change):
    log = put("a.jsonl", short(**WHOLE) * 2 + short(**WHOLE | change))
    assert ingest(log) == {"stored": 1, "duplicate": 1, "rejected": 1}
    assert sql("SELECT reason, line FROM rejections") == [("conflict", 3)]


@pytest.mark.parametrize("is_joined", [False, True])
def test_an_export_moves_it_whole_and_is_a_duplicate_at_home(cli, ingest, is_joined):
    put("studio/a.jsonl", short(MODEL, **WHOLE))
    put("studio/a.onnx", MODEL if is_joined else model_bytes(1))
    ingest("studio", "--keep-names")
    cli("export", "one.jsonl", "--keep-names")
    assert ingest("one.jsonl") == {"duplicate": 2}
    cli("ingest", "one.jsonl", "--keep-names", "--db", "other.db")
    cli("export", "other.jsonl", "--keep-names", "--db", "other.db")
    assert Path("other.jsonl").read_bytes() == Path("one.jsonl").read_bytes()
    assert "Kart" in Path("one.jsonl").read_text("ascii")
    assert "1 duplicate" in cli("ingest", "studio/a.jsonl", "--db", "other.db").out


def test_tables_have_the_new_fields(cli, ingest):
    pq = pytest.importorskip("pyarrow.parquet")
    ingest(put("a.jsonl", short(**WHOLE | {"session_id": "=1+1"})), "--keep-names")
    for name in ("a.csv", "a.parquet"):
        cli("export", name, "--keep-names")
    fields = ("game_name", "release", "platform", "session_id", "agent_count")
    [row] = csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines())
    assert [row[name] for name in fields] == ["Kart", "1.4", "android", "'=1+1", "7"]
    [row] = pq.read_table("a.parquet").to_pylist()
    assert [row[name] for name in fields] == ["Kart", "1.4", "android", "=1+1", 7]


def test_diff_says_that_it_needs_the_file(cli, ingest):
    ingest(put("a.jsonl", short(MODEL)))
    outcome = cli("diff", f"sha256:{FILE_SHA256[:8]}", put("a.onnx", MODEL), status=1)
    assert "Ingest or record its file" in outcome.err


def test_unitys_spelling_keeps_labels_and_the_new_fields(ingest, sql):
    own = line(labels={"map": "bay", "laps": 3}, game="Kart", platform="ios", session_id="s")
    foreign = line(labels=["means something else"], platform={"os": 1})
    assert ingest(put("a.jsonl", own + foreign), "--keep-names") == {"stored": 2}
    assert sql("SELECT labels_json, game_name, platform, session_id FROM events ORDER BY 1") == [
        ('{"laps": "3", "map": "bay"}', "Kart", "ios", "s"),
        ("{}", None, None, None),
    ]


def test_a_label_without_a_value_does_not_cost_the_event(ingest, sql):
    unset = short(labels={"track": "bay", "rival": None})
    nested = line(labels={"track": "bay", "rival": None, "laps": [1, 2]})
    assert ingest(put("a.jsonl", unset + nested)) == {"stored": 2}
    assert sql("SELECT labels_json FROM events") == [('{"track": "bay"}',)] * 2


def test_our_own_model_hash_in_unitys_spelling_is_the_same_model(ingest, sql):
    model_hash = hash_of(put("a.onnx", MODEL))
    ingest(put("a.jsonl", line(ModelHash=model_hash, occurred_at="2020-01-01")), "a.onnx")
    rows = sql("SELECT model_hash, file_sha256, event_count FROM models")
    assert rows == [(model_hash, FILE_SHA256, 2)]
