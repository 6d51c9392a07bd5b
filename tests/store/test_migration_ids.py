"""Format 0006 gave events without ids other ids, and trusted the write key with whole events."""

import json
import os
from pathlib import Path
from uuid import NAMESPACE_DNS, uuid5

import pytest

from inference_events import build_event
from tests.conftest import SAMPLES, skip_outside_ci
from tests.ingest.support import append, lines, put, short
from tests.server.support import Server
from tests.store.released import Release

TIMED = [short(occurred_at=1772359200 + 3600 * n, labels={"n": n}) for n in range(100)]
SESSIONS = [short(session_id=n) for n in range(9)]
NAMED = short(event_id=str(uuid5(NAMESPACE_DNS, "a")), occurred_at="2026-03-01")
FORGE = """
import time
from inference_events.server.clock import Clock
from inference_events.server.intake import Intake
from inference_events.server.limits import Limits
from inference_events.store.live import LiveWriter
with EventStore() as store:
    texts = open("forged.txt", "rb").readlines()
    items = Intake(store.privacy, Limits()).read(texts, Clock(time.time(), "", 9))
    assert set(LiveWriter(store, Limits().quotas).write(items)) == {"stored"}
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return Release.unpack(tmp_path_factory.mktemp("release"), "e978ab1") or skip_outside_ci(
        "no git"
    )


@pytest.fixture
def before(release, db):
    def run(script):
        done = release.run(script, db)
        assert done.returncode == 0, done.stderr

    return run


@pytest.fixture
def ingest(cli):
    def run(*arguments, status=0):
        return cli("ingest", *arguments, "--format", "json", status=status).json["stored"]

    return run


@pytest.mark.parametrize(
    "then", ["", 'cli("db", "archive", "--before", "2026-03-04", "--to", "w")']
)
def test_what_it_has_read_does_not_double(before, ingest, cli, sql, then):
    put("logs/timed.jsonl", "".join([TIMED[0], *TIMED]))
    put("logs/sessions.jsonl", "".join(SESSIONS))
    put("logs/named.jsonl", NAMED)
    put("logs/bare.jsonl", lines(0, 1, 0))
    before(f'cli("ingest", "logs")\n{then}\ncli("export", "all.jsonl")')
    assert ingest("logs") == 0
    append("logs/bare.jsonl", lines(0))
    Path("logs/bare.jsonl").rename("logs/bare.jsonl.1")
    put("logs/timed.jsonl", "".join([TIMED[0], *TIMED[:50], *TIMED[51:]]))
    put("logs/sessions.jsonl", "".join(SESSIONS[1:]))
    assert ingest("logs") == 1
    assert ingest(put("merged.jsonl", "".join([*TIMED[::-3], NAMED, *SESSIONS]))) == 0
    with Server(age_days=36_500) as server:
        assert server.post("".join([*TIMED, NAMED]).encode()).counts == (0, 101, 0)
    assert sql("SELECT sum(events) FROM daily_usage") == [(101 + 9 + 1 + 4,)]
    assert ingest("all.jsonl", "--db", "moved.db") == 114
    assert ingest("logs/timed.jsonl", "logs/named.jsonl", "--db", "moved.db") == 0


@pytest.mark.parametrize("is_pruned_before", [True, False])
def test_what_is_pruned_stays_away_from_an_edited_log(before, cli, ingest, is_pruned_before):
    put("a.jsonl", "".join(TIMED))
    prune = "db", "prune", "--before", "2026-03-04"
    before(f'cli("ingest", "a.jsonl")\nif {is_pruned_before}: cli(*{prune})')
    cli(*prune)  # A schedule goes on without `db upgrade`.
    assert ingest(put("a.jsonl", "".join(TIMED[1:]))) == 0
    assert ingest(put("reversed.jsonl", "".join(TIMED[::-1]))) == 0
    assert ingest(put("merged.jsonl", "".join([NAMED, *TIMED]))) == 1


def test_lines_that_it_took_for_copies_can_still_be_stored(before, ingest):
    for name in "abc":
        put(f"logs/{name}.jsonl", lines(0, 1))
    before('cli("ingest", "logs")')
    os.utime("logs/a.jsonl", (1, 1))
    assert ingest("logs/b.jsonl", "logs/c.jsonl") == 0
    assert ingest("logs/b.jsonl", "logs/c.jsonl", "--log-identity", "path") == 4
    assert ingest("logs/b.jsonl", "logs/c.jsonl", "--log-identity", "path") == 0


def test_a_scan_overrules_what_its_collector_was_told(before, ingest, cli, sql):
    model = SAMPLES / "Hybrid.onnx"
    ingest(model, "--db", "other.db")
    [(scans_id,)] = sql("SELECT event_id FROM events", "--db", "other.db")
    real, forged = (
        build_event(model).model,
        build_event(SAMPLES / "Godot.onnx").model_dump(mode="json"),
    )
    forged["model"]["file_sha256"] = real.file_sha256
    put("forged.txt", f"{json.dumps(forged)}\n{short(model.read_bytes(), event_id=scans_id)}")
    before(FORGE)
    assert ingest(model) == 1
    assert sql(
        "SELECT origin FROM events WHERE model_hash = :h ORDER BY 1", f"-ph={real.hash}"
    ) == [
        ("file",),
        ("live",),
    ]
