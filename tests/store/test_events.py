from datetime import UTC, datetime
from uuid import uuid4

import pytest

from inference_events import EventStore, InputError, build_event, read_agent
from inference_events.records import Training
from tests.conftest import SAMPLES
from tests.processes import finish, start
from tests.store.support import execute

MODEL = SAMPLES / "Hybrid.onnx"


@pytest.fixture
def store(db):
    with EventStore(db) as opened:
        yield opened


def test_every_real_model_is_read_back_as_it_was_written(store, corpus):
    paths = sorted(path for path in corpus.rglob("*") if path.suffix in (".onnx", ".nn"))
    events = [build_event(path) for path in paths]
    assert all(map(store.add, events))
    assert len(events) == 58
    assert {event.event_id: event for event in store.events()} == {e.event_id: e for e in events}


def test_an_event_with_every_part_is_read_back_as_it_was_written(store):
    labels = {"naïve 🎮": "\x1b[31m'\"; DROP TABLE x; -- %s :a", "empty": "", "big": "9" * 400}
    event = build_event(
        MODEL,
        agent=read_agent(SAMPLES / "Hybrid.yaml"),
        labels=labels,
        occurred_at=datetime(1, 1, 1, 0, 0, 0, 1, tzinfo=UTC),
    )
    training = Training(run_hash="ab" * 32, step=2**48, reward=0.1 + 0.2)
    event = event.model_copy(update={"training": training})
    store.add(event)
    assert store.get(event.event_id) == event
    assert store.get(uuid4()) is None


def test_actions_keep_their_declared_order(cli, db, sql, tmp_path):
    spec = tmp_path / "agent.yaml"
    actions = "[{name: zoom, kind: discrete, size: 3}, {name: aim, kind: continuous, size: 2}]"
    spec.write_text(f"actions: {actions}", encoding="utf-8")
    cli("record", MODEL, "--agent", spec)
    rows = sql("SELECT position, name, kind, size FROM actions ORDER BY position")
    assert rows == [(0, "zoom", "discrete", 3), (1, "aim", "continuous", 2)]


def test_a_model_and_its_specs_are_stored_once(store, db):
    for day, device in enumerate(["cpu", "gpu", "cpu"], 1):
        time = datetime(2026, 1, 4 - day, tzinfo=UTC)
        store.add(build_event(MODEL, device=device, occurred_at=time))
    assert store.query("SELECT event_count, first_seen, last_seen FROM models") == [
        {
            "event_count": 3,
            "first_seen": "2026-01-01T00:00:00.000000Z",
            "last_seen": "2026-01-03T00:00:00.000000Z",
        }
    ]
    for table, count in {"store_models": 1, "store_specs": 1, "store_setups": 2}.items():
        assert execute(db, f"SELECT count(*) FROM {table}") == [(count,)]


def test_an_event_is_added_once_and_its_id_cannot_be_reused(store):
    event = build_event(MODEL)
    assert [store.add(event), store.add(event)] == [True, False]
    with pytest.raises(InputError, match="reuses the id"):
        store.add(event.model_copy(update={"inference_device": "gpu"}))
    assert list(store.events()) == [event]


def test_processes_that_create_one_store_at_once_all_succeed(db, sql):
    for process in [start("record", MODEL) for _ in range(4)]:
        finish(process)
    assert sql("SELECT count(*) FROM events") == [(4,)]


def test_prune_removes_old_events_and_what_only_they_needed(cli, db, sql):
    cli("record", SAMPLES / "Visual.onnx", "--at", "2020-01-01", "--label", "a=b", "--keep-names")
    cli("record", MODEL, "--at", "2020-01-01", "--keep-names")
    cli("record", MODEL, "--at", "2021-01-01")
    assert cli("db", "prune", "--before", "2021-01-01", "--format", "json").json["pruned"] == 2
    assert sql("SELECT event_count, first_seen FROM models") == [(1, "2021-01-01T00:00:00.000000Z")]
    assert execute(db, "SELECT name FROM store_names ORDER BY 1") == [("Hybrid",), ("Hybrid.onnx",)]
    for table, count in {"store_models": 1, "store_specs": 1, "store_files": 1}.items():
        assert execute(db, f"SELECT count(*) FROM {table}") == [(count,)]
