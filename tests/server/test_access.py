"""Keys, CORS, and where the collector listens."""

import pytest

from tests.server.support import KEY, READ_KEY, Server, event


def test_each_key_opens_its_own_routes_alone(server, sql):
    for key in (None, READ_KEY, KEY[:-1], KEY + "1", "é"):
        answer = server.post(event(), key=key)
        assert (answer.status, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert server.post(event(), None, {"Authorization": f"Basic {KEY}"}).status == 401
    assert sql("SELECT count(*) FROM events") == [(0,)]
    assert server.post(event(), None, {"authorization": f"bearer  {KEY}"}).status == 200
    for path in ("/", "/metrics"):
        assert [server.get(path, key).status for key in (None, KEY, READ_KEY)] == [401, 401, 200]
    assert [server.get(path).status for path in ("/healthz", "/openapi.json")] == [200, 200]
    assert server.get("/v1/events", KEY).status == 405


def test_old_and_new_keys_work_side_by_side_and_are_counted():
    with Server(keys=f"new-key, {KEY}") as server:
        assert [server.post(event(), key).status for key in ("new-key", KEY, KEY)] == [200] * 3
        assert [server.metric(f'key_uses_total{{key="{n}"}}') for n in (1, 2)] == [1, 2]


def test_with_a_write_key_alone_nothing_can_be_read():
    with Server(read_keys="") as server:
        assert [server.get("/metrics", key).status for key in (None, KEY)] == [401, 401]


def test_without_keys_only_this_machine_and_its_own_pages_get_in():
    with Server(keys="", read_keys="") as server:
        assert server.post(event(), None, {"Origin": "http://localhost:8060"}).status == 200
        assert server.get("/metrics").status == 200
        strangers = [
            {"X-Forwarded-For": "203.0.113.7"},
            {"Origin": "https://example.org"},
            {"Origin": "null"},
            {"Host": "example.org"},
            {"Host": "[bad"},
        ]
        for headers in strangers:
            assert server.post(event(), None, headers).status == 401
            assert server.get("/metrics", None, headers).status == 401


def test_a_web_build_may_call_the_events_route_alone(server):
    origin = {"Origin": "https://games.example", "Access-Control-Request-Method": "POST"}
    preflight = server.request("OPTIONS", "/v1/events", headers=origin).headers
    assert preflight["Access-Control-Allow-Methods"] == "POST"
    assert {"Authorization", "Sent-At"} < set(preflight["Access-Control-Allow-Headers"].split(", "))
    for key in (KEY, None):
        assert server.post(event(), key, origin).headers["Access-Control-Allow-Origin"] == "*"
    for path in ("/", "/healthz", "/metrics", "/openapi.json"):
        for method in ("GET", "OPTIONS"):
            answer = server.request(method, path, key=READ_KEY, headers=origin)
            assert "Access-Control-Allow-Origin" not in answer.headers


@pytest.mark.parametrize(
    ("options", "keys", "status", "cause"),
    [
        (["--host", "0.0.0.0"], {}, 1, "Set INFERENCE_EVENTS_WRITE_KEY"),
        ([], {"WRITE": "a,hush", "READ": "hush"}, 1, "holds a write key"),
        ([], {"WRITE": "hush", "RECORD": "hush"}, 1, "RECORD_KEY holds a write key"),
        ([], {"WRITE": "hush hush"}, 1, "no spaces"),
        (["--limit", "speed=1"], {}, 2, "bytes_per_day"),
        (["--limit", "labels=0"], {}, 2, "whole number"),
        (["--proxy", "my-proxy"], {}, 2, "--proxy"),
    ],
)
def test_a_wrong_start_says_what_to_change(cli, monkeypatch, options, keys, status, cause):
    for kind, key in keys.items():
        monkeypatch.setenv(f"INFERENCE_EVENTS_{kind}_KEY", key)
    message = cli("serve", "--port", 0, *options, status=status).err
    assert cause in message
    assert "hush" not in message


def test_a_taken_port_and_a_foreign_store_stop_the_start(cli, server, tmp_path):
    assert "another --host or --port" in cli("serve", "--port", server.port, status=1).err
    (tmp_path / "notes.db").write_text("no database" * 100, "utf-8")
    assert "not a SQLite" in cli("serve", "--port", 0, "--db", "notes.db", status=1).err
