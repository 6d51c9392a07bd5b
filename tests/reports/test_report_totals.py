"""Every report against sums that Python makes from the plain `events` and `labels` views."""

import re
from collections import Counter, defaultdict

import pytest

from benchmarks.data import write_unity_log
from inference_events.records.privacy import Privacy
from inference_events.reports.catalog import REPORTS
from tests.ingest.support import line, put
from tests.reports.stores import game, hash_of, model, train

ODD = 'it\'s 100% :odd \\ 1 = 1 AND "so"'
BEHAVIOR = Privacy().hash("Behavior1")
FILTERS = {
    "none": ([], lambda e: True),
    "since": (["--since", "2026-04-01T12:00"], lambda e: e["occurred_at"] >= "2026-04-01T12:00"),
    "until a date": (["--until", "2026-04-01"], lambda e: e["day"] <= "2026-04-01"),
    "until midnight": (["--until", "2026-04-01T00:00"], lambda e: e["day"] < "2026-04-01"),
    "within a day": (
        ["--since", "2026-04-01T06:00", "--until", "2026-04-01T18:00"],
        lambda e: "2026-04-01T06" <= e["occurred_at"] < "2026-04-01T18",
    ),
    "behavior": (["--behavior", "Runner?team=1"], lambda e: e["behavior_name"] == "Runner"),
    "hash": (["--behavior", BEHAVIOR[:6].upper()], lambda e: e["behavior_hash"] == BEHAVIOR),
    "model": (["--model", "Game/Assets/A.onnx"], lambda e: e["is_model_a"]),
    "prefix": (["--model", "unity:"], lambda e: e["model_hash"].startswith("unity:")),
    "origin": (["--origin", "training"], lambda e: e["origin"] == "training"),
    "device": (["--device", "GPU"], lambda e: e["inference_device"] == "gpu"),
    "label": (["--label", f"note={ODD}"], lambda e: e["labels"].get("note") == ODD),
    "several": (
        ["--label", "build=7", "--label", "team=ai", "--origin", "log", "--since", "2026-03-01"],
        lambda e: e["labels"] == {"build": "7", "team": "ai"} and e["day"] >= "2026-03-01",
    ),
}
SPLITS = {
    "device": lambda e: (e["inference_device"],),
    "runtime": lambda e: (e["runtime"], e["runtime_version"]),
    "producer": lambda e: (e["model_producer"], e["model_producer_version"]),
    "origin": lambda e: (e["origin"],),
    "model": lambda e: (e["model_hash"],),
    "label:team": lambda e: (e["labels"].get("team"),),
    "label": lambda e: (", ".join(map("=".join, sorted(e["labels"].items()))) or None,),
}
PERIODS = {"day": lambda e: (e["day"],), "month": lambda e: (e["day"][:7],), "total": lambda e: ()}


@pytest.fixture
def events(stores, sql):
    game()
    train({100: 1, 200: 2, 300: 3})
    model("shelf/Spare.onnx", hidden=32)
    stores.ingest(".", "--label", "team=art", at="2026-04-01T09:00")
    log = write_unity_log(put("year.jsonl", ""), 150, models=12)
    stores.ingest(log, "--label", "team=ai", "--label", "build=7", at="2026-12-31")
    edges = ["03-31T23:59:59.999999", "04-01T00:00", "04-01T12:00", "04-01T23:59:59.999999"]
    log = put("edges.jsonl", "".join(line(5, occurred_at=f"2026-{edge}Z") for edge in edges))
    stores.ingest(log, at="2026-04-03")
    stores.record("Game/Assets/A.onnx", "2026-04-02", "--label", f"note={ODD}", "--device", "gpu")

    db, labels = stores.targets[0], defaultdict(dict)
    for event_id, key, value in sql("SELECT event_id, key, value FROM labels", "--db", db):
        labels[event_id][key] = value
    rows = stores.cli("query", "SELECT * FROM events", "--format", "json", "--db", db).json
    a = hash_of("Game/Assets/A.onnx")
    return [e | {"labels": labels[e["event_id"]], "is_model_a": e["model_hash"] == a} for e in rows]


def counts(events, key):
    """Each key with its events and uses."""
    all_, uses = Counter(map(key, events)), Counter(key(e) for e in events if e["is_use"])
    return {(*group, count, uses[group]) for group, count in all_.items()}


@pytest.mark.parametrize(("options", "keep"), FILTERS.values(), ids=FILTERS)
def test_every_breakdown_adds_up_to_the_events_that_meet_the_filter(stores, events, options, keep):
    kept = list(filter(keep, events))
    assert 0 < len(kept) < len(events) or not options
    assert set(stores.values("events uses", "overview", *options)) == counts(kept, lambda e: ())
    for report, column in (("models", "model_hash"), ("behaviors", "behavior_hash")):
        rows = stores.values(f"{column} events uses", report, *options)
        assert sorted(rows) == sorted(counts(kept, lambda e, column=column: (e[column],)))

    asked = [(per, None) for per in PERIODS] + [("day", by) for by in SPLITS]
    for per, by in [*asked, ("month", "device"), ("total", "label")]:
        split, period = SPLITS.get(by, lambda e: ()), PERIODS[per]
        rows = stores.report("usage", "--per", per, *(["--by", by] if by else []), *options)
        expected = counts(kept, lambda e, split=split, period=period: period(e) + split(e))
        assert Counter(tuple(row.values()) for row in rows) == Counter(expected), (per, by)

    spanned = [e for e in kept if e["is_use"] or "--origin" in options]
    assert sum(row["events"] for row in stores.report("history", *options)) == len(spanned)
    checkpoints = [e for e in kept if e["run_hash"]]
    assert sum(row["events"] for row in stores.report("training", *options)) == len(checkpoints)
    for report, total in (("unused", "unused_files"), ("problems", "problems")):
        assert [(len(stores.report(report, *options)),)] == stores.values(total, *options)


def test_a_filter_that_nothing_meets_gives_no_rows_and_totals_of_zero(stores, events):
    for options in (["--behavior", "Nobody"], ["--since", "2030-01-01"], ["--until", "2020-01-01"]):
        assert stores.values("events uses models", *options) == [(0, 0, 0)]
        assert stores.values("events uses", "usage", "--per", "total", *options) == [(0, 0)]
        for name in REPORTS.keys() - {"overview", "batches"}:
            assert stores.report(name, *options) == []
    assert stores.run("report", "usage", *options).err == "No events under these filters.\n"


@pytest.mark.parametrize("name", ["none", "label", "hash", "within a day"])
def test_the_sql_that_is_shown_gives_the_reports_rows_through_query(stores, events, name):
    options, _ = FILTERS[name]
    usages = [["usage", "--by", by] for by in ("label", f"label:{ODD}", "runtime")]
    for arguments in [*([report] for report in REPORTS), *usages]:
        shown = stores.run("report", *arguments, *options, "--show-sql").out
        reads_counts = arguments[0] in ("adoption", "health", "compare", "recent")
        assert reads_counts or not re.search(r"\bstore_", shown), "those are private"
        answer = stores.run("query", shown, "--format", "json").json
        assert answer == stores.report(*arguments, *options)
