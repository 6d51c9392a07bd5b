"""`adoption` goes by counts of sessions, and must equal a count over the events."""

import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest

from benchmarks import data
from inference_events import EventStore, Filters, ingest
from inference_events.reports import answers
from inference_events.reports.catalog import REPORTS
from inference_events.reports.request import Request
from inference_events.store.portable import to_sql
from inference_events.store.streams import sessions
from tests.ingest.support import put
from tests.reports.stores import short_event, sqlite_steps
from tests.store.support import everything_in, execute

START = datetime(2026, 3, 1, tzinfo=UTC)


def random_log(chance, name, count):
    """Sessions swap models, last for days, come back in later logs, or are missing."""
    lines = []
    for _ in range(count):
        number = chance.randrange(60)
        hours = number + chance.choice([0, 0, 0, 1, 30]) * chance.random()
        own = {
            "release": chance.choice(["1.0", "v1.0", "2"]),
            "platform": ("ios", "web")[number % 2],
        }
        own |= {"session_id": f"session-{number}" if chance.random() < 0.97 else None}
        own |= {"labels": {"track": chance.choice("ab"), "match": str(chance.randrange(40))}}
        own["event_id"] = str(UUID(int=chance.getrandbits(128), version=4))
        at = (START + timedelta(hours=hours)).isoformat()
        lines.append(short_event(at, chance.choice("aab"), chance.choice("XY"), **own))
    return put(name, "".join(lines))


def counted_from_events(store, filters, by):
    condition, values = filters.where()
    rows = store.query(f"SELECT * FROM events WHERE ({condition}) AND session_id <> ''", values)
    wholes, parts = defaultdict(set), defaultdict(list)
    for row in rows:
        whole = row["release_key"], row["behavior_hash"], *(row[name] for name in by)
        wholes[whole].add(row["session_id"])
        parts[*whole, row["model_hash"]].append(row)
    return {
        key: (n, n / len(wholes[key[:-1]]), len(own), max(row["occurred_at"] for row in own))
        for key, own in parts.items()
        for n in [len({row["session_id"] for row in own})]
    }


def assert_exact(store):
    noon = START + timedelta(days=1.5)
    for filters, by in [
        (Filters(), ()),
        (Filters(since=START + timedelta(1)), ("platform",)),
        (Filters(since=noon), ()),
        (Filters(until=noon, labels={"track": "a"}), ()),
        (Filters(labels={"match": "7"}), ()),
    ]:
        found = {
            (r["release"].lstrip("v"), r["behavior_hash"], *(r[n] for n in by), r["model_hash"]): (
                *(r["sessions"], r["share"], r["events"], r["last_seen"]),
            )
            for r in answers.rows(store, REPORTS["adoption"].statement(Request(filters, by)))
        }
        assert found == counted_from_events(store, filters, by), filters


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_counts_stay_exact_through_later_logs_pruning_and_archiving(db, monkeypatch, seed):
    monkeypatch.setattr(sessions, "MAX_COHORT_SETUPS", 5)
    chance = random.Random(seed)
    with EventStore() as store:
        steps = [
            lambda: None,
            lambda: store.prune(labels={"track": "a"}, release="2"),
            lambda: store.archive(START + timedelta(days=1.7), "warehouse"),
            lambda: store.prune(labels={"match": "3"}),
            lambda: store.prune(START + timedelta(days=1.2)),
        ]
        for number, step in enumerate(steps):
            ingest(store, [random_log(chance, f"{number}.jsonl", 90)])
            step()
            assert_exact(store)
        ingest(store, [random_log(chance, "last.jsonl", 90)])
        assert_exact(store)
        assert execute(db, "SELECT 1 FROM store_daily_sessions WHERE session_count <= 0") == []
        store.prune(START + timedelta(days=99))
    for table in ("store_sessions", "store_daily_sessions"):
        assert execute(db, f"SELECT * FROM {table}") == []


def test_writers_that_share_sessions_count_each_once(db):
    chance = random.Random(0)
    logs = [random_log(chance, f"{number}.jsonl", 25) for number in range(16)]

    def write(log):
        with EventStore() as store:
            ingest(store, [log])

    write(logs.pop())
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, logs))
    with EventStore() as store:
        assert_exact(store)


def test_an_erased_session_leaves_nothing(cli, db):
    days = ("2026-03-01", "2026-03-02")
    cli("ingest", put("a.jsonl", "".join(short_event(day, session_id="c41e") for day in days)))
    assert "c41e" in str(execute(db, "SELECT * FROM store_daily_sessions"))
    cli("db", "prune", "--session", "c41e", "--yes")
    assert "c41e" not in everything_in(db)
    assert execute(db, "SELECT * FROM store_sessions") == []


def test_the_work_does_not_grow_with_the_sessions(cli, tmp_path):
    sql, steps = to_sql(REPORTS["adoption"].statement(Request(Filters()))).text, []
    for count in (1000, 10_000):
        log = data.write_fleet_log(tmp_path / f"{count}.jsonl", count, span=timedelta(1))
        cli("ingest", log, "--db", f"{count}.db")
        steps.append(sqlite_steps(f"{count}.db", sql))
    assert steps[1] < 1.5 * steps[0]
