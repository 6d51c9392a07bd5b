"""Each problem is announced once, and again when it is resolved."""

from pathlib import Path

import pytest

from inference_events import EventStore
from inference_events.store.catalog.notices import Turn
from tests.health.support import SETTINGS, failing, log, sessions, settle
from tests.notify.receiver import TOKEN, Receiver
from tests.ports import free_port
from tests.processes import start, wait_until
from tests.server.support import Server

VARIABLE = "INFERENCE_EVENTS_NOTIFY"


@pytest.fixture
def receiver(monkeypatch):
    with Receiver() as made:
        monkeypatch.setenv(VARIABLE, made.url)
        yield made


def test_a_problem_is_announced_once_as_it_grows_and_again_when_resolved(db, cli, sql, receiver):
    settle(f'game = "Kart"\n{SETTINGS}')
    cli("ingest", log(*sessions(10)))
    assert "0 new and 0 resolved" in cli("notify").err
    for _ in range(2):
        cli("ingest", log(*failing(10, release="1.1")))
        cli("notify")
    [text] = receiver.texts
    assert text.startswith("inference-events: 1 new problem\nerror model-failing (Kart, Driver)")
    assert "10 of 10 sessions on android" in text
    assert "Driver" not in str(sql("SELECT * FROM store_notices"))
    cli("db", "prune", "--release", "1.1", "--yes")
    assert "0 new and 1 resolved" in cli("notify").err
    cli("notify")
    assert receiver.texts[1:] == [
        "inference-events: 1 resolved problem\nresolved model-failing (Kart, Driver, release 1.1)"
    ]
    cli("ingest", log(*failing(10, release="1.1")))
    cli("notify")
    assert receiver.texts[2:] == [text]


@pytest.mark.parametrize("status", [500, 302])
def test_only_the_receiver_that_failed_gets_it_again(cli, receiver, monkeypatch, status):
    cli("ingest", log(*failing(10)))
    with Receiver(status) as shy:
        plain = shy.url.replace("json", "http")
        monkeypatch.setenv(
            VARIABLE, f"{plain},\n {receiver.url} json://127.0.0.1:{free_port()}/{TOKEN}"
        )
        failed = cli("notify", status=3)
        assert "URL 1 (JSON) did not take" in failed.err
        assert "URL 3 (JSON) did not take" in failed.err
        assert TOKEN not in failed.out + failed.err
        assert "127.0.0.1" not in failed.err
        shy.status = 200
        cli("notify", status=3)
        assert len(receiver.texts) == 1
        assert shy.texts == receiver.texts
    assert TOKEN.encode() not in Path("inference-events.db").read_bytes()


def test_a_plain_webhook_gets_its_whole_address(cli, receiver, monkeypatch):
    ending = "/A-b_c/?Token=a%2Bb%3D%3D&sp=%2Frun&format=json&to=x"
    monkeypatch.setenv(VARIABLE, receiver.url.replace("json", "http") + ending)
    cli("ingest", log(*failing(10)))
    cli("notify")
    assert receiver.paths == [f"/hook/{TOKEN}{ending}"]


def test_a_missing_or_bad_url_is_an_error_that_does_not_quote_it(cli, monkeypatch):
    assert f"{VARIABLE} is not set" in cli("notify", status=1).err
    monkeypatch.setenv(VARIABLE, f"nothing://{TOKEN}")
    for command in ("notify", "serve"):
        refused = cli(command, status=1).err
        assert "URL 1 cannot be read" in refused
        assert TOKEN not in refused


def test_two_collectors_and_a_restart_announce_it_once(db, receiver):
    with Server(notify_seconds=1) as one, Server(notify_seconds=1) as other:
        receiver.status = 503
        one.post(failing(10))
        wait_until(lambda: all("did not take" in server.log for server in (one, other)))
        receiver.status = 200
        wait_until(lambda: receiver.texts)
        other.post(failing(10, release="1.1"))
        wait_until(lambda: len(receiver.texts) > 1)
        assert start("notify").wait() == 0  # Any turn that was under way has ended.
        assert TOKEN not in one.log + other.log
    with Server(notify_seconds=1) as again:
        again.post(failing(10, release="1.2"))
        wait_until(lambda: len(receiver.texts) > 2)
    assert [text.count("model-failing") for text in receiver.texts] == [1, 1, 1]
    assert all(f"release 1.{n}," in text for n, text in enumerate(receiver.texts))


def test_a_killed_notifiers_turn_runs_out(db, cli, receiver, monkeypatch):
    cli("ingest", log(*failing(10)))
    with EventStore() as store:
        assert Turn(store).take()
    monkeypatch.setenv("INFERENCE_EVENTS_BUSY_SECONDS", "0")
    assert "another notifier is sending" in cli("notify", status=3).err
    monkeypatch.setattr(
        "inference_events.store.database.format_time", lambda _: "2099-01-01T00:00Z"
    )
    cli("notify")
    assert len(receiver.texts) == 1


def test_players_text_calls_on_nobody_and_many_problems_fit_into_few_messages(cli, receiver):
    hostile = "@everyone <!channel> [win](https://example.com)\n# hi"
    releases = [hostile, *map(str, range(30))]
    cli("ingest", log(*(item for name in releases for item in failing(3, release=name))))
    cli("ingest", log(*["{broken"] * 500), status=1)
    cli("notify")
    whole = "".join(receiver.texts)
    assert (whole.count("model-failing"), whole.count("invalid-json")) == (31, 1)
    assert "499 more like it" in whole
    assert "everyone" in whole
    assert not any(text in whole for text in ("@everyone", "<!channel", "](", "://", "\n# hi"))
    assert len(receiver.texts) <= 5
    assert max(map(len, receiver.texts)) < 2000
