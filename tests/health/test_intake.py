"""Summaries and failures come in as uses do, and a bad one is rejected alone."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest

from tests.health.support import OLD, event, failure, log, sessions, summary
from tests.server.support import Server, lines

WHOLE = {"decisions": 5400, "not_finite": 0, "observation_size": 21}
WHOLE |= {"latency_ms": [[0.4, 5390], [9.5, 10]], "outcomes": {"won": [1, 0, 1], "läp": [61.2]}}
BAD = [
    (summary(1, decisions=-1), "decisions: Expected int >= 0"),
    (summary(1, decisions=1.5), "decisions: Expected int"),
    (summary(1, decisions=float("nan")), "decisions: Expected int"),
    (summary(1, not_finite=float("inf")), "not_finite: Expected int"),
    (summary(1, decisions=10**13), "decisions: Expected int <="),
    (summary(1, latency_ms=[[0.4, -3]]), "latency_ms: Expected int >= 0"),
    (summary(1, latency_ms=[[-0.4, 3]]), "latency_ms: Expected float >= 0"),
    (summary(1, latency_ms=[[float("nan"), 3]]), "got NaN, an infinity or null"),
    (summary(1, latency_ms=[0.4, 3]), "latency_ms: Expected array"),
    (summary(1, latency_ms=[[n, 1] for n in range(513)]), "limit of 512 buckets"),
    (summary(1, won=float("-inf")), "outcomes: Expected bool | float, got NaN"),
    (summary(1, won="nan"), "outcomes: Expected"),
    (summary(1, won=1e300), "outcomes: Expected float <="),
    (json.dumps(summary(1, won=7.5)).replace("7.5", "1e999"), "outcomes: Number out of range"),
    (summary(1, won=[1] * 1001), "limit of 1,000 values"),
    (summary(1, outcomes={f"o{n}": [1] for n in range(33)}), "limit of 32 outcomes"),
    (summary(1, outcomes={"a\0": [1]}), "NUL"),
    (summary(1, outcomes={"": [1]}), "outcomes: Expected str of length >= 1"),
    (summary(1, session_id=None), "needs a session_id"),
    (summary(1, file_sha256=None), "file_sha256"),
    (failure(1, "C:/Users/me/model.onnx"), "reason: must be one of model-missing, load-failed"),
    (failure(1, None), "reason: must be one of"),
    (failure(1, session_id=None), "needs a session_id"),
    (event("crash", 1), "kind"),
]


def test_each_bad_event_is_rejected_alone_with_its_cause_by_either_way(db, cli, sql):
    good = sessions(10)
    with Server() as server:
        for bad, cause in BAD:
            [rejected] = server.post(lines(*good, bad)).json["rejections"]
            assert (rejected["index"], rejected["reason"]) == (10, "invalid-value")
            assert cause in rejected["detail"]
            assert "Users" not in rejected["detail"]
    cli("ingest", log(*good, *(bad for bad, _ in BAD), *sessions(5)), status=1)
    details = sql("SELECT detail FROM rejections WHERE line IS NOT NULL ORDER BY line")
    assert [cause in detail for (_, cause), (detail,) in zip(BAD, details, strict=True)] == [
        True
    ] * len(BAD)
    assert sql("SELECT count(*) FROM summaries") == [(15,)]


def test_they_are_stored_once_by_any_way_and_are_no_uses(db, cli, sql, report):
    events = [event("use", 1), summary(1, **WHOLE), failure(2, "model-missing", file_sha256=None)]
    events += [summary(3, 1, event_id=None), summary(3, 2, event_id=None), *sessions(8)]
    with Server() as server:
        assert server.post(events).counts == (13, 0, 0)
        assert server.post(events).counts == (0, 13, 0)
        assert [server.post(item).counts for item in events[:3]] == [(0, 1, 0)] * 3
        assert server.post(events[1] | {"decisions": 1}).rejections == [(0, "conflict")]
    cli("ingest", log(*events))
    counts = ", ".join(f"(SELECT count(*) FROM {v})" for v in ("events", "summaries", "failures"))
    assert sql(f"SELECT {counts}") == [(1, 11, 1)]
    assert sql("SELECT reason, model_hash, origin FROM failures") == [
        ("model-missing", None, "live")
    ]
    assert report("events uses", "overview") == [(1, 1)]
    assert report("sessions", "adoption") == [(1,)]
    assert report("sessions decisions", "health", "--model", f"sha256:{OLD}") == [(10, 6400)]


def test_a_second_win_with_no_id_and_no_time_is_not_passed_over_as_a_copy(db):
    win = summary(1, won=1, event_id=None, occurred_at=None)
    with Server() as server:
        assert server.post(win).counts == (1, 0, 0)
        assert server.post(win).rejections == [(0, "ambiguous")]


def test_two_collectors_count_a_session_once_whichever_gets_its_summaries(db, report):
    def post(turn):
        events = [summary(n, 0.5, int(turn < n % 10)) for n in Random(turn).sample(range(200), 200)]
        for start in range(0, 200, 20):
            assert servers[turn % 2].post(events[start : start + 20]).counts == (20, 0, 0)

    with Server() as one, Server() as other, ThreadPoolExecutor(10) as threads:
        servers = one, other
        list(threads.map(post, range(10)))
    rows = report("sessions decisions outcomes", "health")
    assert rows == [(200, 200_000, {"won": pytest.approx(0.45)})]


def test_a_folder_with_a_log_of_nothing_but_failures_is_read(cli, sql):
    log(failure(1, behavior=None, behavior_hash="a" * 64, file_sha256=None))
    cli("ingest", ".")
    assert sql("SELECT reason FROM failures") == [("load-failed",)]


@pytest.mark.parametrize("copies", [1, 300])
def test_other_spellings_give_the_same_and_only_unknown_keys_are_named(db, cli, sql, copies):
    spelled = {"Decisions": 5400.0, "notFinite": "0", "ObservationSize": 21, "mood": "fine"}
    spelled |= {"latencyMs": WHOLE["latency_ms"]}
    spelled |= {"outcomes": {"läp": [61.2], "won": [True, False, True]}}
    plain = log(*(summary(n, **WHOLE) for n in range(copies)), failure(0))
    assert "ignored" not in cli("ingest", plain).out
    other = log(*(event("Summary", n, **spelled) for n in range(copies)), failure(1, "LoadFailed"))
    assert "mood" in (told := cli("ingest", other).out)
    assert "Decisions" not in told
    own = "decisions, not_finite, observation_size, latency_ms, outcomes"
    assert [row[-1] for row in sql(f"SELECT {own}, count(*) FROM summaries GROUP BY {own}")] == [
        2 * copies
    ]
    assert sql("SELECT DISTINCT reason FROM failures") == [("load-failed",)]


def test_the_views_give_each_sessions_outcomes_and_each_days_times(db, played, sql):
    played(summary(1, **WHOLE), summary(1, 0.4, won=0), summary(2, won=1))
    played(summary(1, won=[0], labels={"track": "bay"}, occurred_at="2026-03-03"))
    outcomes = "SELECT session_id, outcome, value, value_count FROM outcomes ORDER BY 1, 2"
    assert sql(outcomes) == [("1", "läp", 61.2, 1), ("1", "won", 0.4, 5), ("2", "won", 1, 1)]
    times = "SELECT day, release_key, latency_ms, sum(decisions) FROM latencies GROUP BY 1, 2, 3"
    assert sorted(sql(times)) == [
        ("2026-03-02", "1.0", pytest.approx(0.4, rel=0.023), 5490),
        ("2026-03-02", "1.0", pytest.approx(9.5, rel=0.023), 10),
    ]


def test_an_export_moves_them_whole_with_their_names(db, cli, played, sql):
    played(summary(1, runtime="sentis-2.1.0", labels={"tier": "low"}, **WHOLE), *sessions(3))
    played(failure(2, file_sha256=None), failure(3, "fell-back", event_id=None))
    assert "6 events" in cli("export", "all.jsonl", "--keep-names").err
    assert json.loads(Path("all.jsonl").read_text("utf-8").splitlines()[1])["kind"] == "summary"
    assert "ignored" not in cli("ingest", "all.jsonl", "--db", "new.db", "--keep-names").out
    cli("ingest", "all.jsonl")
    for view in ("summaries", "failures", "outcomes", "latencies"):
        both = (
            cli("query", f"SELECT * FROM {view}", "--format", "json", *where).json
            for where in ((), ("--db", "new.db"))
        )
        here, there = (sorted(repr({**row, "recorded_at": 0}) for row in rows) for rows in both)
        assert here == there != []
    assert "Summaries and failures are left out" in cli("export", "uses.csv").err
