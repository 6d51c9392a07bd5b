"""What guards the pages, and what they say when something is down."""

import asyncio
import os
import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from inference_events import EventStore
from inference_events.pages.visits import Reply, Visit
from inference_events.reports.names import Names
from inference_events.server.limits import Limits
from inference_events.server.pages import Pages
from tests.conftest import SAMPLES, skip_outside_ci
from tests.pages.support import NOTHING
from tests.postgres import Cluster, NoPostgresError
from tests.processes import wait_until
from tests.server.support import KEY, READ_KEY, Server, event

PAGES = "/ /games /behaviors/Driver /models /models?csv=models /problems /pipeline /search?q=a"
BROWSER = {"Accept": "text/html,*/*"}


def basic(text):
    return {"Authorization": f"Basic {b64encode(text.encode()).decode()}"}


def workers_of(server):
    children = psutil.Process(server.process.pid).children()
    return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


def test_every_page_needs_the_read_key_and_has_a_strict_policy(server):
    server.post(event())
    for path in PAGES.split():
        for refused in ({}, basic(f"me:{KEY}"), basic(READ_KEY), {"Authorization": "Basic \xe9"}):
            answer = server.get(path, headers=BROWSER | refused)
            assert answer.status == 401, path
            assert answer.headers["WWW-Authenticate"].startswith("Basic ")
        assert server.get(path, KEY).status == 401
        assert server.request("POST", path, b"", READ_KEY).status == 405
        for answer in (server.get(path, READ_KEY), server.get(path, None, basic(f":{READ_KEY}"))):
            assert answer.status == 200, path
            policy = answer.headers["Content-Security-Policy"]
            assert policy.startswith("default-src 'none'")
            assert "frame-ancestors 'none'" in policy
            assert "unsafe" not in policy
            assert "Access-Control-Allow-Origin" not in answer.headers
            assert READ_KEY.encode() not in answer.body
    assert server.post(event(), None, basic(f":{KEY}")).status == 401


@pytest.mark.parametrize("keys", [{}, {"keys": "", "read_keys": ""}])
def test_a_foreign_host_name_is_refused_before_any_password_is_asked_for(keys):
    with Server(**keys) as server:
        for host in (
            "evil.example",
            "localhost.evil.example:80",
            "127.0.0.1.evil.example",
            "[",
            "",
        ):
            for key in (None, READ_KEY):
                answer = server.get("/", key, BROWSER | {"Host": host})
                assert answer.status == 400, host
                assert b"--allow-host" in answer.body
        for host in ("LOCALHOST:1", "[::1]:8000", "127.0.0.1"):
            assert server.get("/", READ_KEY, {"Host": host}).status == 200, host


def test_a_host_name_can_be_allowed_and_then_needs_the_key(cli):
    for keys, status in (({}, 200), ({"keys": "", "read_keys": ""}, 401)):
        with Server("--allow-host", "https://Agents.Example/", **keys) as server:
            assert server.get("/", READ_KEY, {"Host": "agents.example:443"}).status == status
    assert "give one name" in cli("serve", "--allow-host", "*", status=2).err


def test_names_from_a_path_reach_the_pages(cli):
    cli("ingest", SAMPLES)
    with Server("--names-from", SAMPLES) as server:
        assert b"Hybrid.onnx" in server.get("/models", READ_KEY).body


@pytest.mark.slow
def test_a_store_that_is_down_says_so_without_its_password_and_comes_back():
    try:
        cluster = Cluster()
    except NoPostgresError as error:
        skip_outside_ci(str(error))
    with cluster, Server("--db", cluster.url.replace("postgres@", "postgres:hunter2@")) as server:
        assert server.get("/", READ_KEY).status == 200
        cluster.stop()
        answer = server.get("/", READ_KEY)
        assert (answer.status, answer.headers["Retry-After"]) == (503, "5")
        assert b"The store is not available" in answer.body
        assert b"hunter2" not in answer.body
        cluster.start()
        assert server.get("/", READ_KEY).status == 200


@pytest.mark.skipif(os.name == "nt", reason="Windows deletes no open file")
def test_a_page_does_not_bring_back_a_file_that_was_deleted(server):
    assert server.get("/", READ_KEY).status == 200
    for path in Path().glob("inference-events.db*"):
        path.unlink()
    assert server.get("/", READ_KEY).status == 503
    assert not Path("inference-events.db").exists()


def is_late(answer):
    return answer.status == 503 and b"not ready yet" in answer.body


def test_a_stuck_page_holds_up_no_event_and_a_dead_worker_is_replaced():
    with Server(request_seconds=3, store_seconds=2) as server:
        assert workers_of(server) == []
        wait_until(lambda: server.get("/", READ_KEY).status == 200)
        [worker] = workers_of(server)
        worker.suspend()
        assert is_late(server.get("/models", READ_KEY))
        assert server.post(event()).counts == (1, 0, 0)
        worker.kill()
        wait_until(lambda: server.get("/models", READ_KEY).status == 200)
        [worker] = workers_of(server)
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.slow
def test_a_stuck_page_holds_up_no_other_however_often_it_is_reloaded(db):
    with Server("--db", db, request_seconds=3, store_seconds=2) as server:

        def get(path):
            return server.get(path, READ_KEY)

        wait_until(lambda: get("/").status == 200)
        [stuck] = workers_of(server)
        stuck.suspend()
        with ThreadPoolExecutor(8) as reloads:
            assert all(map(is_late, reloads.map(get, ["/models"] * 8)))
        assert workers_of(server) == [stuck]
        wait_until(lambda: get("/behaviors").status == 200)
        workers = workers_of(server)
        assert len(workers) == 2
        stuck.resume()
        wait_until(lambda: get("/models").status == 200)
    for worker in workers:
        wait_until(lambda w=worker: not w.is_running() or w.status() == psutil.STATUS_ZOMBIE)


def test_a_late_page_is_kept_for_the_next_try_and_then_made_anew(monkeypatch):
    monkeypatch.setattr("inference_events.server.pages._LATE_SECONDS", 10**6)
    gate, made = threading.Event(), []

    def make(visit):
        made.append(visit)
        gate.wait()
        return Reply(200, f"number {len(made)}")

    async def visits(pages):
        visit, pages._make, pages._seconds = Visit("/", "", NOTHING), make, 0.01
        while not made:
            assert await pages._in_turn(visit) is None
        gate.set()
        await asyncio.wrap_future(*pages._underway.values())
        pages._seconds = None
        return [(await pages._in_turn(visit)).text for _ in range(2)]

    with closing(Pages(EventStore(), Names(), (), Limits())) as pages:
        assert asyncio.run(visits(pages)) == ["number 1", "number 2"]
