"""What a request, a client and a day may cost."""

import gzip
import json
import re
from contextlib import ExitStack, suppress
from dataclasses import asdict

import pytest

from inference_events.server.limits import Limits
from inference_events.server.rates import Quotas, Rates
from tests.conftest import ROOT
from tests.releases.support import write_game
from tests.server.support import KEY, RECORD_KEY, SHA256, Server, answer_on, event, head, lines
from tests.store.support import everything_in


def test_the_manual_lists_every_limit_with_its_default():
    page = (ROOT / "docs" / "reference" / "limits.md").read_text("utf-8")
    listed = re.findall(r"^\| `(\w+)` \| ([\d,]+) \|", page, re.MULTILINE)
    assert {name: int(n.replace(",", "")) for name, n in listed} == asdict(Limits())


def test_a_request_past_a_limit_stores_nothing(sql):
    with Server(body_bytes=2000, request_events=3) as server:
        one = lines(event())
        too_large = [one.ljust(2001), gzip.compress(one.ljust(10**6)), iter([one, b" " * 2000])]
        for body in [*too_large, one * 4, [event()] * 4]:
            assert server.post(body).status == 413
        with server.connect() as connection:  # It need not even be sent.
            connection.sendall(head(10**12))
            assert answer_on(connection).status == 413
        assert sql("SELECT count(*) FROM events") == [(0,)]
        assert server.post(gzip.compress((one * 3).ljust(2000))).counts == (1, 2, 0)


@pytest.mark.parametrize("neighbours", [1, 20])
def test_an_event_past_a_limit_is_rejected_alone(server, neighbours):
    def nested(levels):
        return json.dumps(event())[:-1] + f', "x": {"[" * (levels - 1)}{"]" * (levels - 1)}}}'

    pairs = [
        (event(labels={f"k{n}": "v" for n in range(count)}) for count in (32, 33)),
        (event(labels={"k": "é" * length}) for length in (256, 257)),
        (event(release="r" * length) for length in (200, 201)),
        (event(x="[" * length) for length in (65_000, 65_536)),
        (nested(32), nested(33)),
        (nested(2), nested(20_000)),
    ]
    for within, past in pairs:
        answer = server.post(lines(past, within, *(event() for _ in range(neighbours))))
        assert answer.counts == (1 + neighbours, 0, 1)
        assert answer.rejections[0][0] == 0


def test_a_fast_client_waits_and_others_do_not():
    with Server(events_per_minute=100) as server:

        def post(address, count=1):
            return server.post([event() for _ in range(count)], KEY, {"X-Forwarded-For": address})

        assert post("203.0.113.7", 500).counts == (500, 0, 0)
        refused = post(
            "198.51.100.1, 203.0.113.7"
        )  # What a client itself puts there is not believed.
        assert refused.status == 429
        assert 100 < int(refused.headers["Retry-After"]) <= 240
        assert "Retry-After" in refused.headers["Access-Control-Expose-Headers"]
        assert post("203.0.113.8").status == 200
        assert server.post(gzip.compress(b" " * 10**7)).status == 413
        assert server.post(event()).status == 429


def test_an_allowance_refills_and_one_home_is_one_client():
    rates = Rates(per_minute=60)
    home = rates.slot_of("2001:db8::1")
    assert rates.slot_of("2001:db8::ffff:2") == home
    assert rates.slot_of("::ffff:203.0.113.7") == rates.slot_of("203.0.113.7")
    assert len({rates.slot_of(f"2001:db8:0:{n}::1") for n in range(10)}) > 8
    rates.charge(home, 60, now=1000)
    assert rates.seconds_to_wait(home, now=1000) == 0
    rates.charge(home, 30, now=1000)
    assert [rates.seconds_to_wait(home, now) for now in (1000, 1020, 1030)] == [30, 10, 0]


def test_slow_and_silent_senders_are_cut_off():
    with Server(request_seconds=1) as server, ExitStack() as stack:
        silent, in_headers, in_body = (stack.enter_context(server.connect()) for _ in range(3))
        in_headers.sendall(head(9)[:-9])
        in_body.sendall(head(9) + b"{")
        assert [answer_on(slow).status for slow in (in_headers, in_body)] == [408, 408]
        with suppress(ConnectionError):
            assert silent.recv(1) == b""
        assert server.post(event()).counts == (1, 0, 0)


def test_headers_cannot_grow_without_end(server, sql):
    assert server.post(event(), headers={"X-Junk": "x" * 17_000}).status == 431
    with server.connect() as connection, pytest.raises(ConnectionError):  # noqa: PT012
        connection.sendall(head(9)[:-2] + b"X-Junk: ")
        for _ in range(10_000):
            connection.sendall(b"x" * 10_000)
    assert sql("SELECT count(*) FROM events") == [(0,)]


def test_idle_connections_cannot_keep_a_player_out():
    with Server(connections=5, request_seconds=600) as server, ExitStack() as stack:
        for _ in range(12):
            stack.enter_context(server.connect())
        assert server.post(event()).counts == (1, 0, 0)
        assert server.metric('dropped_connections_total{limit="connections"}') >= 8


def from_address(number):
    return {"X-Forwarded-For": f"203.0.113.{number}"}


def test_one_clients_junk_keeps_no_other_out(db, cli, sql):
    cli("ingest", write_game("Kart", seed=1), "--release", "v1.4")
    honest = {"game": "Kart", "release": "1.4", "behavior": "Runner", "platform": "android"}
    junk = [event(**honest | {"platform": f"junk{n}", "game": f"{n}"}) for n in range(1000)]
    with Server() as server:
        answer = server.post(junk, KEY, from_address(1))
        assert 200 < answer.counts[0] < 250
        assert {reason for _, reason in answer.rejections} == {"over-quota"}
        assert "bytes_per_day" in answer.json["rejections"][0]["detail"]
        assert server.post(event(**honest), KEY, from_address(2)).counts == (1, 0, 0)
        assert server.post(junk[-9:], RECORD_KEY, from_address(1)).counts == (9, 0, 0)
    assert sql("SELECT reason FROM rejections") == [("over-quota",)]
    assert sql("SELECT quota, refused FROM quotas") == [("bytes", answer.counts[2])]


@pytest.mark.parametrize("sha256", [SHA256, "bad"])
def test_what_one_client_stores_in_a_day_is_bounded(db, sha256):
    def large(request, number):
        labels = {f"key{n}": f"{request}-{number}".ljust(256, "x") for n in range(32)}
        return event(labels=labels, file_sha256=sha256)

    with Server(events_per_minute=10**9, bytes_per_day=200_000) as server:
        for request in range(6):
            body = gzip.compress(lines(*(large(request, n) for n in range(100))))
            answer = server.post(body, KEY, from_address(1))
    assert {reason for _, reason in answer.rejections} == {"over-quota"}
    assert len(everything_in(db)) < 200_000


def test_a_quota_is_new_each_day_and_loopback_has_one_too(monkeypatch):
    quotas = Quotas(100)
    monkeypatch.setattr("time.time", lambda: 86_400)
    assert [quotas.spend(7, size) for size in (60, 60, 40, 1)] == [True, False, True, False]
    assert [quotas.spend(None, size) for size in (20_000, 1)] == [True, False]
    monkeypatch.setattr("time.time", lambda: 2 * 86_400)
    assert quotas.spend(7, 100)


def test_requests_that_arrive_side_by_side_cannot_pass_the_rate_together():
    body = lines(*(event() for _ in range(150)))
    with Server(events_per_minute=100) as server, ExitStack() as stack:
        connections = [stack.enter_context(server.connect()) for _ in range(5)]
        for connection in connections:
            connection.sendall(head(len(body)))
        assert server.get("/healthz").status == 200
        statuses = []
        for connection in connections:
            connection.sendall(body)
            statuses.append(answer_on(connection).status)
    assert statuses == [200, 429, 429, 429, 429]
