"""Exactly once, through kills and outages. `benchmarks.collector_faults` runs longer."""

import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.conftest import SAMPLES, skip_outside_ci
from tests.ports import listens
from tests.postgres import Cluster, NoPostgresError
from tests.processes import wait_until
from tests.server.fleet import Fleet
from tests.server.support import Server, answer_on, event, head, lines

# While the file `hold` exists, a transaction with events waits before it starts.
HOLD = """
import os, time
from inference_events.store.streams.live import LiveWriter
write = LiveWriter.write
def held(self, deliveries):
    items = [item for delivery in deliveries for item in delivery.items]
    while items and os.path.exists("hold"):
        open("held", "w").close()
        time.sleep(0.01)
    if any(getattr(item, "session_id", None) == "poison" for item in items):
        raise ValueError("poison")
    return write(self, deliveries)
LiveWriter.write = held
"""


@contextmanager
def queued_behind_one(server, bodies):
    """Gives the answers' futures, with the first request in its transaction and the rest queued."""
    Path("hold").touch()
    with ThreadPoolExecutor(len(bodies)) as pool:
        try:
            answers = [pool.submit(server.post, bodies[0])]
            wait_until(Path("held").exists)
            answers += [pool.submit(server.post, body) for body in bodies[1:]]
            wait_until(lambda: server.metric("queued_events") == len(bodies) - 1)
            assert not any(answer.done() for answer in answers)
            yield answers
        finally:
            Path("hold").unlink()


def test_waiting_requests_share_a_transaction_and_each_gets_its_own_answer(db):
    twin = event()
    bodies = [event(), twin, twin, event(file_sha256="bad"), *(event() for _ in range(16))]
    with Server(before=HOLD, store_seconds=600) as server:
        with queued_behind_one(server, bodies) as answers:
            pass
        counts = [answer.result().counts for answer in answers]
        assert sorted(counts[1:3]) == [(0, 1, 0), (1, 0, 0)]
        assert counts[3:] == [(0, 0, 1)] + [(1, 0, 0)] * 16
        assert answers[3].result().rejections == [(0, "invalid-value")]
        assert server.metric("commit_seconds_count") == 2


def test_a_request_that_breaks_its_transaction_takes_no_other_with_it(sql):
    bodies = [event(), event(), event(session_id="poison"), event()]
    with Server(before=HOLD, store_seconds=600) as server:
        with queued_behind_one(server, bodies) as answers:
            pass
        assert [answer.result().status for answer in answers] == [200, 200, 503, 200]
        assert "poison" in server.log
    assert sql("SELECT count(*) FROM events") == [(3,)]


def test_a_full_queue_answers_at_once_and_empties_by_itself():
    with Server(before=HOLD, store_seconds=600, queue_events=3) as server:
        with queued_behind_one(server, [event() for _ in range(4)]) as answers:
            refused = server.post(event())
        assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        assert {answer.result().counts for answer in answers} == {(1, 0, 0)}
        assert server.post(event()).counts == (1, 0, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_sigterm_finishes_every_request_that_has_begun(db, sql):
    with Server(before=HOLD, store_seconds=600) as server, server.connect() as arriving:
        body = lines(event())
        arriving.sendall(head(len(body)) + body[:9])
        with queued_behind_one(server, [event() for _ in range(5)]) as answers:
            server.process.send_signal(signal.SIGTERM)
            wait_until(lambda: not listens(server.port))
            arriving.sendall(body[9:])
        assert {answer.result().counts for answer in answers} == {(1, 0, 0)}
        assert answer_on(arriving).counts == (1, 0, 0)
        assert server.process.wait(60) == 0
    assert sql("SELECT count(*) FROM events") == [(6,)]


def test_a_locked_store_gives_503_and_the_retry_is_stored_once(sql):
    with (
        Server(store_seconds=1) as server,
        closing(sqlite3.connect("inference-events.db")) as other,
    ):
        other.execute("BEGIN IMMEDIATE")
        refused = server.post(sent := event())
        assert (refused.status, refused.headers["Retry-After"]) == (503, "5")
        assert (server.get("/healthz").status, server.metric("store_up")) == (503, 0)
        other.rollback()
        wait_until(lambda: server.get("/healthz").status == 200)
        assert sum(server.post(sent).counts[:2]) == 1
    assert sql("SELECT count(*) FROM events") == [(1,)]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps an open file in place")
@pytest.mark.parametrize("is_replaced", [True, False])
def test_no_event_goes_into_a_deleted_file(server, cli, sql, is_replaced):
    assert server.post(event()).counts == (1, 0, 0)
    for path in Path().glob("inference-events.db*"):
        path.unlink()
    if is_replaced:
        cli("record", SAMPLES / "Godot.onnx")
    sent = event()
    wait_until(lambda: server.post(sent).status == 200)
    assert sql("SELECT event_id FROM events WHERE origin = 'live'") == [(sent["event_id"],)]
    assert sql("SELECT count(*) FROM events") == [(1 + is_replaced,)]
    assert "moved or deleted" in server.log


def test_kills_lose_and_double_nothing(db):
    with Server() as server, Fleet([server]) as fleet:
        for _ in range(3):
            fleet.get_further()
            server.kill()
            server.start()
        fleet.get_further()
    fleet.check(db)


@pytest.mark.slow
def test_two_collectors_start_without_their_postgres_and_outlast_its_restart():
    try:
        cluster = Cluster()
    except NoPostgresError as error:
        skip_outside_ci(str(error))
    with cluster:
        cluster.stop()
        with Server("--db", cluster.url) as one, Server("--db", cluster.url) as other:
            assert one.post(event()).status == 503
            with Fleet([one, other]) as fleet:
                cluster.start()
                fleet.get_further()
                cluster.stop()
                wait_until(lambda: other.get("/healthz").status == 503)
                cluster.start()
                wait_until(lambda: {s.get("/healthz").status for s in (one, other)} == {200})
                fleet.get_further()
            assert "available again" in other.log
        fleet.check(cluster.url)


def test_collectors_that_get_the_same_events_store_each_once(postgres_db, sql):
    events = [event(release=str(n % 7)) for n in range(300)]
    with (
        Server("--db", postgres_db) as one,
        Server("--db", postgres_db) as other,
        ThreadPoolExecutor(6) as pool,
    ):
        answers = pool.map(Server.post, [one, other] * 3, [events, events[::-1]] * 3)
        totals = list(map(sum, zip(*(answer.counts for answer in answers), strict=True)))
    assert totals == [300, 1500, 0]
    assert sql("SELECT sum(events) FROM daily_usage", "--db", postgres_db) == [(300,)]
