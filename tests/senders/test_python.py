"""`Sender` in this process, and `record --to`."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from inference_events import EventStore, InferenceEventsError, InputError, Sender, build_event
from tests.processes import modules_imported_by, wait_until
from tests.senders.network import network
from tests.senders.players import QUEUE, A, B, queued
from tests.server.support import KEY, RECORD_KEY, Server


@pytest.fixture(autouse=True)
def _key_and_no_waiting(monkeypatch):
    monkeypatch.setenv("INFERENCE_EVENTS_WRITE_KEY", KEY)
    monkeypatch.setenv("INFERENCE_EVENTS_RECORD_KEY", f"{RECORD_KEY},older")
    monkeypatch.setattr("inference_events.sender.once._WAIT_SECONDS", (0, 0, 0))


def test_threads_and_senders_share_a_queue_and_each_event_is_stored_once(server, sql):
    whole = build_event(B)
    with Sender(server.url, queue=QUEUE) as one, Sender(server.url, queue=QUEUE) as other:
        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(lambda n: (one, other)[n % 2].report(f"B{n}", A), range(300)))
        assert one.send(whole)
    assert one.close()
    assert sql("SELECT count(*), count(DISTINCT session_id) FROM events") == [(301, 2)]
    assert queued() == []
    with EventStore() as store:
        assert store.get(whole.event_id) == whole


def test_a_whole_event_waits_in_the_queue_for_the_record_key(server, caplog, sql):
    sender = Sender(server.url, KEY, queue=QUEUE)
    assert [sender.send(build_event(B)), sender.report("Driver", A)] == [True, True]
    wait_until(lambda: sender.counts["stored"] and "RECORD_KEY" in caplog.text)
    assert (sender.close(0), len(queued())) == (False, 1)
    assert Sender(server.url, queue=QUEUE).close(100)
    assert sql("SELECT origin FROM events ORDER BY 1") == [("live",), ("record",)]


def test_a_full_queue_tells_its_caller_who_can_report_again(caplog, sql):
    server = Server()
    sender = Sender(server.url, queue=QUEUE, max_queued=2)
    assert [sender.report(name, A) for name in "abcd"] == [True, True, False, False]
    assert not sender.flush(0.1)
    assert caplog.text.count("is full") == 1
    with server, sender:
        assert sender.flush(100)
        assert sender.report("c", A)
    assert sender.counts == {"stored": 3, "duplicate": 0, "rejected": 0, "dropped": 2}


def test_a_replaced_file_is_a_swap_and_endless_swaps_end():
    sender = Sender(Server().url, queue=QUEUE)
    for number in range(20):
        Path("latest.onnx").write_bytes(Path((A, B)[number % 2]).read_bytes())
        sender.report("Driver", "latest.onnx")
    assert not sender.close(0)
    assert len(queued()) == 10


def test_a_bad_value_is_the_callers_error(server):
    with Sender(server.url, queue=QUEUE) as sender:
        with pytest.raises(InputError, match=r"gone\.onnx"):
            sender.report("Driver", "gone.onnx")
        with pytest.raises(InputError, match="inference_device"):
            sender.report("Driver", A, device="tpu")
    assert sender.counts["stored"] == 0


@pytest.mark.parametrize(
    "url", ["", "localhost:8000", "file:///a", "http://me:hush@localhost", "http://localhost:x"]
)
def test_a_bad_url_is_refused_without_being_quoted(cli, url):
    with pytest.raises(InferenceEventsError, match="URL cannot be read"):
        Sender(url, queue=QUEUE)
    assert "hush" not in cli("record", A, "--to", url, status=1).err


def test_record_sends_the_event_that_it_would_store(cli, sql, monkeypatch):
    with Server("--db", "far.db", "--keep-names") as server, network(server, "lose") as between:
        options = "--game", "Kart", "--label", "a=b", "--format", "json"
        sent = cli("record", A, *options, "--to", between.url).json
        assert "Godot" not in between.seen[0].text
        assert server.url in cli("record", B, "--keep-names", "--to", server.url).out
    with EventStore("far.db") as store:
        assert store.get(sent["event_id"]).model_dump(mode="json") == sent
    assert sql("SELECT behavior_name FROM events ORDER BY 1", "--db", "far.db") == [
        (None,),
        ("Hybrid",),
    ]
    assert not Path("inference-events.db").exists()


def test_record_exits_as_a_scheduler_expects(cli, monkeypatch):
    server = Server()
    assert "cannot be reached" in cli("record", A, "--to", server.url, status=3).err
    cli("record", A, "--to", server.url, "--db", "a.db", status=2)
    with server:
        assert (
            "days ago" in cli("record", A, "--to", server.url, "--at", "2001-01-01", status=1).err
        )
        assert "Check the URL" in cli("record", A, "--to", f"{server.url}/x", status=1).err
        monkeypatch.delenv("INFERENCE_EVENTS_RECORD_KEY")
        assert "RECORD_KEY" in cli("record", A, "--to", server.url, status=1).err
        monkeypatch.setenv("INFERENCE_EVENTS_WRITE_KEY", "hush")
        message = cli("record", A, "--to", server.url, status=1).err
    assert "INFERENCE_EVENTS_WRITE_KEY" in message
    assert "hush" not in message


def test_record_to_imports_neither_the_server_nor_a_database(server):
    modules = modules_imported_by("record", A, "--to", server.url)
    assert not modules & {"starlette", "uvicorn", "sqlalchemy", "prometheus_client"}
