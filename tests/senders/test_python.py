"""`Sender` in this process, and `record --to`."""

import gc
import math
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from inference_events import EventStore, InferenceEventsError, InputError, Sender, build_event
from inference_events.sender.finite import is_finite
from tests.conftest import ROOT
from tests.processes import modules_imported_by, wait_until
from tests.senders.network import network
from tests.senders.players import QUEUE, A, B, queued
from tests.server.support import KEY, RECORD_KEY, Server


@pytest.fixture(autouse=True)
def _key_and_no_waiting(monkeypatch):
    monkeypatch.setenv("INFERENCE_EVENTS_WRITE_KEY", KEY)
    monkeypatch.setenv("INFERENCE_EVENTS_RECORD_KEY", f"{RECORD_KEY},older")
    monkeypatch.setattr("inference_events.sender.once._WAIT_SECONDS", (0, 0, 0))


@pytest.fixture(autouse=True)
def _no_thread_outlives_its_test():
    yield
    wait_until(lambda: all(thread.name != "inference-events" for thread in threading.enumerate()))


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
        with pytest.raises(InputError, match=r"inference_device.*'npu'.*Change it in this call"):
            sender.report("Driver", A, device="tpu")
        with pytest.raises(InputError, match=r"inference_device.*Change it in this call"):
            sender.failure("Driver", "load-failed", device="tpu")
        with pytest.raises(InputError, match="Give one of model-missing, load-failed"):
            sender.failure("Driver", "C:/Users/me/a.onnx was not found")
        with pytest.raises(InputError, match="Call `report` with its model first"):
            sender.outcome("Driver", "won", 1)
        with pytest.raises(InputError, match="Call `report` with its model first"):
            sender.decision("Driver")
        for name in ("", "n" * 201, "a\0", "\ud800", None):
            with pytest.raises(InputError, match="1 to 200 characters"):
                sender.outcome("Driver", name, 1)
        for value in ("1", None, [1], np.zeros(2)):
            with pytest.raises(InputError, match="Give one number"):
                sender.outcome("Driver", "won", value)
        for size in (-1, 2.5, (1, 21)):
            with pytest.raises(InputError, match="how many values"):
                sender.decision("Driver", observation_size=size)
    assert sender.counts["stored"] == 0
    with pytest.raises(InputError, match="summary_seconds"):
        Sender(server.url, queue=QUEUE, summary_seconds=0)


def test_a_use_lets_the_first_decisions_pass_and_goes_with_the_next_failure(server, monkeypatch):
    monkeypatch.setattr("inference_events.sender.sender._USE_WAITS_SECONDS", 1000)
    with network(server) as between, Sender(between.url, queue=QUEUE) as sender:
        assert sender.flush(100)
        sender.report("D", A)
        server.get("/healthz")
        sender.failure("D", "fell-back")
        wait_until(lambda: sender.counts["stored"] == 2)
    assert len(between.seen) == 1


def test_an_npu_is_a_device(server, cli, sql):
    with Sender(server.url, queue=QUEUE) as sender:
        sender.report("Driver", A, device="npu")
    cli("record", A, "--device", "npu")
    assert sql("SELECT inference_device FROM events") == [("npu",)] * 2


@pytest.fixture
def offline():
    """Its events stay in the queue. The behavior D has a model."""
    sender = Sender(Server().url, queue=QUEUE)
    sender.report("D", A, device="cpu", labels={"tier": "low"})
    yield sender
    sender.close(0)


def health_of(sender, *fields):
    sender.flush(0)
    return [tuple(map(event.get, fields)) for event in queued() if "kind" in event]


def test_bools_and_numpy_scalars_are_outcomes(offline):
    for value in (True, np.False_, np.float32(0.5), np.int64(3), np.array(4.0), 10**400):
        offline.outcome("D", np.str_("score"), value)
    assert health_of(offline, "outcomes") == [({"score": [1, 0, 0.5, 3, 4]},)]


def tensor(*values):
    """As much of PyTorch's as is needed."""
    return SimpleNamespace(isfinite=lambda: np.isfinite(values))


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ([np.zeros((2, 3), np.float16), np.arange(3), 10**400], True),
        ([np.zeros(2), np.array([[0, np.inf]])], False),
        ({"action": (1, [2.0, {"deep": math.nan}]), "name": "left"}, False),
        (np.float32("nan"), False),
        (np.array([None, math.nan]), False),
        (tensor(1, 2), True),
        (tensor(1, math.nan), False),
        (SimpleNamespace(numpy=lambda: np.array([-np.inf])), False),
        (SimpleNamespace(isfinite=lambda: 1 / 0), None),
        (["left", None, np.array(["right"]), object()], None),
    ],
)
def test_any_output_is_checked_or_else_left_unknown(output, expected):
    assert is_finite(output) is expected


def test_an_exception_in_a_decision_is_a_failure_and_keeps_the_size(offline):
    with pytest.raises(KeyboardInterrupt), offline.decision("D"):
        raise KeyboardInterrupt
    assert health_of(offline) == []
    for _ in range(3):
        with pytest.raises(ValueError, match="hush"), offline.decision("D", observation_size=5):
            raise ValueError("hush")
    assert health_of(offline, "reason", "observation_size", "decisions", "labels") == [
        ("inference-error", None, None, {"tier": "low"}),
        (None, 5, None, {"tier": "low"}),
    ]
    assert "hush" not in str(queued())


def test_a_decision_belongs_to_the_model_that_began_it(offline):
    with offline.decision("D"):
        offline.report("D", B)
    assert health_of(offline, "file_sha256") == [(build_event(A).model.file_sha256,)]


def test_a_game_that_plays_on_without_its_model_is_not_stopped(offline):
    assert offline.failure("Boss", "model-missing", "gone.onnx", device="gpu")
    offline.outcome("Boss", "won", 1)
    with offline.decision("Boss"):
        pass
    fields = "reason", "file_sha256", "inference_device"
    assert health_of(offline, *fields) == [("model-missing", None, "gpu")]


def test_measuring_after_close_is_warned_of(offline, caplog):
    offline.close(0)
    offline.outcome("D", "won", 1)
    assert health_of(offline) == []
    assert "is closed" in caplog.text


def test_threads_lose_no_measurement(offline):
    def play(number):
        with offline.decision("D"):
            offline.outcome("D", "n", number)
        if number % 500 == 0:
            offline.flush(0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(play, range(5000)))
    summaries = health_of(offline, "decisions", "outcomes")
    assert sum(count or 0 for count, _ in summaries) == 5000
    assert sorted(n for _, found in summaries if found for n in found["n"]) == [*range(5000)]


@pytest.mark.parametrize("end", [Sender.close, lambda sender: sender.close(0), id])
def test_a_sender_for_each_match_leaves_no_thread(server, sql, end):
    before = set(threading.enumerate())
    for number in range(100):
        sender = Sender(server.url, queue=QUEUE)
        sender.report("D", A)
        sender.outcome("D", "score", number)
        end(sender)
    del sender
    gc.collect()
    wait_until(lambda: set(threading.enumerate()) <= before)
    assert sql("SELECT count(DISTINCT session_id), sum(value) FROM outcomes") == [(100, 4950)]


def test_senders_that_cannot_reach_their_collector_leave_no_thread():
    before, url = set(threading.enumerate()), Server().url
    assert all(Sender(url, queue=QUEUE).report("D", A) for _ in range(20))
    wait_until(lambda: set(threading.enumerate()) <= before)
    assert len(queued()) == 20


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_does_not_send_its_parents_measurements():
    program = f"""
import os, sys
from inference_events import Sender
sender = Sender({Server().url!r}, queue={str(QUEUE)!r})
sender.report("D", {A!r})
with sender.decision("D") as decision:
    decision.output = [[0.5]]
assert "numpy" not in sys.modules
if os.fork():
    os.wait()
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True, timeout=100)
    assert [event["decisions"] for event in queued() if "kind" in event] == [1]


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
