"""Whatever the store has counted, a report says what the single events say."""

import math
from collections import defaultdict
from random import Random
from statistics import mean

import pytest

from tests.health.support import NEW, OLD, event, failure, summary

QUESTIONS = [
    {},
    {"by": ["release", "device"]},
    {"by": ["label:track"]},
    {"by": ["label:match", "platform"]},
    {"label": ("track", "bay")},
    {"label": ("match", "7"), "by": ["label:track"]},
    {"since": "2026-03-02"},
    {"since": "2026-03-01T23:30", "until": "2026-03-03T00:30", "by": ["label:track"]},
]


def random_events(random):
    """Sessions pass midnight, swap models, change labels, fail, and come out of order."""
    for session in range(120):
        fields = {"release": random.choice(["1.0", "1.1"]), "platform": random.choice("ab")}
        minute = random.choice([600, 1400, 1430, 2000, 2860, 3500])
        for behavior in random.sample(["Driver", "Boss"], random.choice([1, 1, 2])):
            fields |= {"behavior": behavior, "file_sha256": OLD, "labels": {"track": "bay"}}
            for step in range(random.randint(1, 5)):
                day, rest = divmod(minute + 15 * step, 1440)
                fields["occurred_at"] = f"2026-03-0{day + 1}T{rest // 60:02}:{rest % 60:02}"
                if random.random() < 0.15:
                    fields["file_sha256"] = random.choice([OLD, NEW])
                    fields["labels"] = {"track": random.choice(["bay", "desert"])}
                if behavior == "Boss":
                    fields["labels"] = fields["labels"] | {"match": str(random.randrange(60))}
                yield _random_event(random, session, fields)


def _random_event(random, session, fields):
    if (chance := random.random()) < 0.15:
        return event("use", session, **fields)
    if chance < 0.25:
        reason = random.choice(["load-failed", "fell-back"])
        return failure(session, reason, **fields | random.choice([{}, {"file_sha256": None}]))
    times = [[random.lognormvariate(0, 2), random.randrange(50)] for _ in range(4)]
    outcomes = {"won": [random.randrange(2) for _ in range(random.randrange(4))]}
    outcomes |= {"reward": [random.gauss(0, 50)]} if chance < 0.6 else {}
    counts = {"decisions": random.randrange(999), "not_finite": int(chance > 0.95)}
    return summary(session, latency_ms=times, outcomes=outcomes, **counts, **fields)


def expected(events, by=(), label=None, since="", until="~"):
    groups = defaultdict(list)
    for item in events:
        if since <= item["occurred_at"] < until and (not label or label in item["labels"].items()):
            values = item | {"device": "cpu"}
            values |= {f"label:{key}": value for key, value in item["labels"].items()}
            model = item.get("file_sha256") and f"sha256:{item['file_sha256']}"
            groups[item["behavior"], *map(values.get, by), model].append(item)
    return {key: _figures(its) for key, its in groups.items() if {e["kind"] for e in its} - {"use"}}


def _figures(events):
    values = defaultdict(lambda: defaultdict(list))
    for item in events:
        for name, numbers in item.get("outcomes", {}).items():
            for number in numbers:
                values[name][item["session_id"]].append(number)
    times = sorted(t for item in events for t, n in item.get("latency_ms", ()) for _ in range(n))
    decisions = [item["decisions"] for item in events if "decisions" in item]
    failed = (e["session_id"] for e in events if e["kind"] == "failure" or e.get("not_finite"))
    return {
        "sessions": len({item["session_id"] for item in events}),
        "failed_sessions": len(set(failed)),
        "decisions": sum(decisions) if decisions else None,
        "outcomes": pytest.approx({k: mean(map(mean, v.values())) for k, v in values.items()}),
        **{
            f"latency_p{n}_ms": pytest.approx(times[math.ceil(len(times) * n / 100) - 1], rel=0.025)
            if times
            else None
            for n in (50, 95, 99)
        },
    }


def assert_exact(cli, events):
    for question in QUESTIONS:
        by = question.get("by", ())
        options = [f"--by={split}" for split in by]
        options += [f"--{end}={question[end]}" for end in ("since", "until") if end in question]
        options += ["--label={}={}".format(*question["label"])] if "label" in question else []
        rows = cli("report", "health", *options, "--format", "json").json
        found = {tuple(row.values())[3 : 5 + len(by)]: row for row in rows}
        wanted = expected(events, **question)
        assert found.keys() == wanted.keys(), question
        for key, figures in wanted.items():
            assert {name: found[key][name] for name in figures} == figures, (question, key)


def test_health_is_exact_as_events_come_are_archived_and_are_pruned(db, cli, played, sql):
    random = Random(0 if db.endswith(".db") else 1)
    events = list(random_events(random))
    random.shuffle(events)
    for start in range(0, 300, 75):
        played(*events[start : start + 75])
    assert_exact(cli, events[:300])
    views = ("SELECT session_id, outcome, round(sum(value) * 1000) FROM outcomes GROUP BY 1, 2",)
    views += ("SELECT event_id, reason FROM failures", "SELECT event_id, outcomes FROM summaries")
    stored = [sorted(sql(view)) for view in views]
    cli("db", "archive", "--before", "2026-03-02T09:30", "--to", "warehouse")
    assert [sorted(sql(view)) for view in views] == stored
    played(*events[250:])
    assert_exact(cli, events)
    cuts = {
        ("--session", "3"): lambda item: item["session_id"] == "3",
        ("--label", "track=desert"): lambda item: item["labels"]["track"] == "desert",
        ("--before", "2026-03-01T23:40"): lambda item: item["occurred_at"] < "2026-03-01T23:40",
    }
    for options, goes in cuts.items():
        cli("db", "prune", *options, "--yes")
        events = [item for item in events if not goes(item)]
    later = [e | {"event_id": None} for e in events[:60] if e["occurred_at"] > "2026-03-02"]
    later = [{**e, "occurred_at": f"{e['occurred_at']}:01.5"} for e in later if e["kind"] != "use"]
    played(*later)
    assert_exact(cli, events + later)
    uses = {
        (e["session_id"], e["behavior"], e["file_sha256"]) for e in events if e["kind"] == "use"
    }
    adoption = cli("report", "adoption", "--by", "model", "--format", "json").json
    assert sum(row["sessions"] for row in adoption) == len(uses)
    cli("db", "prune", "--game", "Kart", "--yes")
    for table in ("daily_measures", "session_measures", "daily_sessions", "sessions", "setups"):
        assert sql(f"SELECT count(*) FROM store_{table}") == [(0,)], table


def test_a_session_that_keeps_naming_new_outcomes_is_still_counted_exactly(db, played, report):
    names = [[f"o{32 * n + k}" for k in range(31)] for n in range(12)]
    for part in (names[:6], names[6:]):
        played(*(summary(1, outcomes={name: [2] for name in (*its, "all")}) for its in part))
    played(summary(2, outcomes={"all": [4]}))
    [(outcomes,)] = report("outcomes", "health")
    assert (len(outcomes), outcomes["all"], outcomes["o0"]) == (31 * 12 + 1, 3, 2)
