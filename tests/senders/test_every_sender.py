"""What the senders for Python, Godot and Unity all promise, against a real collector."""

from pathlib import Path
from uuid import UUID

import pytest

from inference_events import Privacy, build_event
from inference_events.records.times import now, parse_time
from tests.processes import wait_until
from tests.senders.network import network
from tests.senders.players import QUEUE, A, B, queued
from tests.server.support import KEY, Server

DRIVER = ["report", "Drivér", A, "cpu", 7]
COUNT = "SELECT count(*) FROM events WHERE origin = 'live'"


def test_an_event_joins_its_model_and_no_name_leaves_the_game(player, server, cli, sql):
    cli("ingest", A)
    start = now().replace(microsecond=0)
    with network(server) as between:
        label = ["label", "träck", 'b"a\\y 赤🏁']
        player.play(["start", f"{between.url}/", KEY], label, DRIVER, ["delivered"])
    [(event_id, time, session_id, *facts)] = sql("""
        SELECT event_id, occurred_at, session_id, game_hash, behavior_hash, release, platform,
            model_hash, inference_device, agent_count, labels_json
        FROM events WHERE origin = 'live'""")
    assert facts == [
        *(Privacy().hash("Kärt"), Privacy().hash("Drivér"), "1.4", "linux"),
        *(build_event(A).model.hash, "cpu", 7, '{"träck": "b\\"a\\\\y 赤🏁"}'),
    ]
    [request] = between.seen
    assert start <= parse_time(time) <= now()
    assert start <= parse_time(request.headers["Sent-At"]) <= now()
    assert (UUID(event_id).version, len(session_id)) == (7, 32)
    assert not any(clear in request.text for clear in ("Driv", 'rt"', "onnx"))
    assert queued() == []


def test_a_use_is_sent_once_and_again_after_a_swap(player, server, sql):
    uses = [(A, "cpu"), (A, "cpu"), (B, "cpu"), (A, "cpu"), (A, "gpu")]
    steps = [step for n, use in enumerate(uses) for step in (["report", "D", *use, n], ["look"])]
    player.play(["start", server.url, KEY], *steps, ["report", "E", A, "gpu", 9])
    player.play(["start", server.url, KEY], ["report", "D", A, "gpu", 10], ["delivered"])
    assert sql("SELECT agent_count FROM events ORDER BY 1") == [(n,) for n in (0, 2, 3, 4, 9, 10)]
    assert sql("SELECT count(DISTINCT session_id) FROM events") == [(2,)]


def test_events_outlast_a_collector_that_is_down_and_a_game_that_is_killed(player, sql):
    server = Server()
    start = ["start", server.url, KEY]
    with pytest.raises(InterruptedError), player.playing(start, DRIVER, ["until", "never"]):  # noqa: PT012
        wait_until(queued)
        raise InterruptedError
    (QUEUE / "0-spoiled.event").write_bytes(b"\0" * 9)
    with player.playing(start, DRIVER, ["delivered"]) as process:
        player.says("is damaged")
        player.says("cannot be reached")
        wait_until(lambda: len(list(QUEUE.glob("*.event"))) == 2)
        with server:
            process.wait(120)
    assert sql("SELECT count(*), count(DISTINCT session_id) FROM events") == [(2, 2)]
    assert queued() == []


@pytest.mark.parametrize(
    "faults",
    [
        ["lose", (200, {}, b"<html>Please log in</html>")],
        [(302, {"Location": "/elsewhere"}, b""), (400, {}, b"A proxy's complaint")],
        [(200, {}, b'{"stored":0,"duplicate":0,"rejected":0,"rejections":[]}'), (502, {}, b"")],
    ],
)
def test_only_a_receipt_takes_an_event_off_the_queue(player, server, sql, faults):
    with network(server, *faults) as between:
        player.play(["start", between.url, KEY], DRIVER, ["delivered"])
    assert [request.path for request in between.seen] == ["/v1/events"] * 3
    assert sql(COUNT) == [(1,)]


def test_it_waits_as_long_as_it_is_told_to(player, server):
    with network(server, (429, {"Retry-After": 2}, b"")) as between:
        player.play(["start", between.url, KEY], DRIVER, ["delivered"])
    first, second = between.seen
    assert second.time - first.time >= 2


def test_too_large_a_request_is_split(player, sql):
    reports = (["report", f"B{n}", A, "cpu", 1] for n in range(5))
    player.play(["start", Server().url, KEY], *reports)
    with Server(request_events=2) as server:
        player.play(["start", server.url, KEY], ["delivered"])
    assert sql(COUNT) == [(5,)]


def test_a_rejected_event_is_warned_of_and_not_sent_again(player, server):
    player.play(["start", server.url, KEY], ["label", "k", "v" * 300], DRIVER, ["delivered"])
    assert "longer than 256 characters" in player.output
    assert queued() == []


@pytest.mark.parametrize(
    ("key", "limits", "warning"),
    [("old-key", {}, "401"), (KEY, {"bytes_per_day": 1}, "bytes_per_day")],
)
def test_a_wrong_key_or_a_spent_quota_loses_nothing(player, sql, key, limits, warning):
    with (
        Server(**limits) as server,
        player.playing(["start", server.url, key], DRIVER, ["until", "go"]),
    ):
        player.says(warning)
        Path("go").touch()
    assert key not in player.output
    with Server() as server:
        player.play(["start", server.url, KEY], ["delivered"])
    assert sql(COUNT) == [(1,)]


def test_a_silent_collector_stops_neither_frames_nor_the_queue_nor_the_exit(player, server):
    second = ["report", "Other", A, "cpu", 1]
    with network(server, "hang") as between:
        steps = ["start", between.url, KEY], DRIVER, ["until", "go"], second, ["until", "end"]
        with player.playing(*steps):
            wait_until(lambda: between.seen)
            Path("go").touch()
            wait_until(lambda: len(queued()) == 2)
            Path("end").touch()
    assert len(between.seen) == 1
