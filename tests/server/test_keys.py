"""What a player's game says is counted, and never changes what files prove."""

import json
import random
from datetime import timedelta

import pytest

from benchmarks.data import unity_event
from inference_events import build_event
from inference_events.records.times import format_time, now
from tests.conftest import SAMPLES
from tests.ingest.support import model_bytes, put
from tests.releases.support import write_game
from tests.reports.stores import train
from tests.server.support import KEY, READ_KEY, RECORD_KEY, Server, event, lines

MODEL = SAMPLES / "Hybrid.onnx"
# Reports and views that players have no part in.
PROVEN = [
    *(["report", name] for name in ("files", "unused", "duplicates", "training", "runs")),
    *(["report", name] for name in ("releases", "changes", "lineage")),
    *(["report", name, "--game", "Kart"] for name in ("training", "files", "unused")),
    ["report", "history", "--game", "Kart", "--behavior", "Runner"],
    *(
        ["query", f"SELECT * FROM {view}"]
        for view in ("locations", "findings", "projects", "release_agents", "checkpoints")
    ),
    ["query", "SELECT * FROM events WHERE origin <> 'live'"],
]
# Those that may get rows and counts from players, with the columns that may not change.
COUNTED = {
    ("report", "behaviors"): "game_hash behavior_hash model_hash origin status last_seen",
    ("report", "models"): "model_hash behavior_hash weight_size_bytes framework status",
    ("report", "games"): "game_hash releases latest_release",
    ("report", "problems"): "code message location_hash",
    ("query", "SELECT * FROM models"): "model_hash file_sha256 weight_size_bytes producer inputs",
}


def scan(cli, *options):
    for seed in (0, 1):
        cli("ingest", write_game("Kart", seed), "--release", f"v1.{seed}", *options)
    train({100: 0.5, 200: 2.5, 300: 1.5})
    cli("ingest", "results", MODEL, put("loose/Runner.onnx", model_bytes(7)), *options)


def answers(cli):
    def rows(command):
        return cli(*command, "--format", "json").json

    proven = [sorted(map(json.dumps, rows(command))) for command in PROVEN]
    counted = {
        (command, *(json.dumps(row[name]) for name in names.split()))
        for command, names in COUNTED.items()
        for row in rows(command)
    }
    return proven, counted


def arbitrary_events(chance, exported, count):
    """Short events and whole ones, made of what the store has, of junk, and of both."""

    def pick(*values):
        return chance.choice(values)

    for _ in range(count):
        real = chance.choice(exported)
        fields = {
            "event_id": pick(real["event_id"], event()["event_id"], chance.random().hex(), None),
            "occurred_at": pick(
                None, "2099-01-01", format_time(now() - timedelta(chance.randrange(900)))
            ),
            "origin": pick(None, "record", "file", "unity-project", "training", "log"),
            "game": pick("Kart", "Kart", "Junk", None),
            "release": pick("1.0", "v1.1", "V1.1", "9", None),
            "session_id": pick("a", "b", None),
        }
        sent = {key: value for key, value in fields.items() if value is not None}
        if chance.random() < 0.25:
            other = chance.choice(exported)["model"] | {"weight_size_bytes": 999 * 10**9}
            yield pick(real | sent | {"model": other}, unity_event() | {"ModelHash": other["hash"]})
        else:
            yield sent | {
                "behavior": pick("Runner", "Runner", "A", "B", "Hybrid", "Junk"),
                "file_sha256": pick(real["model"]["file_sha256"], "0" * 64),
                **pick({}, {key: real[key] for key in ("training", "model", "observation_specs")}),
            }


@pytest.mark.parametrize("seed", range(3))
def test_arbitrary_events_under_the_write_key_change_no_answer_that_files_give(db, cli, seed):
    scan(cli)
    exported = list(map(json.loads, cli("export", "-").out.splitlines()))
    proven, counted = answers(cli)
    assert all(proven[:9])
    with Server() as server:
        stored, _, rejected = server.post(
            list(arbitrary_events(random.Random(seed), exported, 400))
        ).counts
    assert min(stored, rejected) > 50
    proven_now, counted_now = answers(cli)
    assert proven_now == proven
    assert counted <= counted_now


@pytest.mark.parametrize("count", [1, 20])
def test_an_id_from_the_field_cannot_be_a_scans(db, cli, sql, count):
    scan(cli, "--db", "clean.db")
    scanned = "SELECT event_id, origin, model_hash FROM events WHERE origin <> 'live' ORDER BY 1"
    expected = sql(scanned, "--db", "clean.db")
    squatters = [event(event_id=spell(row[0])) for row in expected for spell in (str, str.upper)]
    with Server() as server:
        for start in range(0, len(squatters), count):
            assert server.post(squatters[start : start + count]).counts[2] == 0
        scan(cli)
        assert server.post(squatters).counts == (0, len(squatters), 0)
    assert sql(scanned) == expected
    assert f"{len(squatters)} duplicate" in cli("ingest", put("a.jsonl", lines(*squatters))).out


def test_a_whole_event_needs_the_record_key(each_server, sql):
    whole = lines(build_event(MODEL).model_dump_json(), unity_event())
    answer = each_server.post(whole + lines(event(origin="record")), KEY)
    assert answer.rejections == [(0, "needs-record-key"), (1, "needs-record-key")]
    assert sql("SELECT origin, weight_size_bytes FROM events") == [("live", None)]
    assert each_server.post(whole, RECORD_KEY).counts == (2, 0, 0)
    assert each_server.post(whole, READ_KEY).status == 401
    assert each_server.get("/metrics", RECORD_KEY).status == 401
    assert each_server.metric('key_uses_total{key="record-1"}') == 1


def test_with_no_key_a_collector_takes_everything_from_its_own_machine(sql):
    with Server(keys="", read_keys="") as server:
        assert server.post(build_event(MODEL).model_dump_json().encode(), None).counts == (1, 0, 0)
    assert sql("SELECT origin FROM events") == [("record",)]
