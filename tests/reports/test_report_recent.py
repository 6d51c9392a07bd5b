"""`recent` goes by arrival."""

import pytest

from inference_events.store.streams import delayed
from tests.ingest.support import put
from tests.reports.stores import game, short_event, sqlite_steps, time


@pytest.fixture
def arrive(stores):
    def store(at, *events):
        stores.ingest(put(f"{at[-2:]}.jsonl", "".join(events)), at=at)

    return store


def prompt(at, count, **fields):
    return [short_event(at, session_id=f"{at} {n}", **fields) for n in range(count)]


def test_an_old_event_of_any_kind_is_first_until_others_arrive(stores, arrive):
    arrive("2026-01-10", *prompt("2026-01-10", 30, platform="ios"))
    old = {"platform": "web", "session_id": "s", "labels": {"track": "bay"}}
    arrive(
        "2026-01-11",
        short_event("2026-01-02", **old, inference_device="burst"),
        short_event("2026-01-03", **old, kind="summary", decisions=5),
        short_event("2026-01-04", **old, kind="failure", reason="fell-back"),
    )
    stores.ingest(game(), at="2026-01-12")
    late = [("failure", None), ("summary", None), ("use", "burst")]
    assert stores.values("kind device", "recent") == late + [("use", None)] * 7
    for asked in ("--platform web", "--label track=bay", "--until 2026-01-09"):
        assert stores.values("kind device", "recent", *asked.split()) == late, asked
    assert stores.values("kind", "recent", "--since", "2026-01-04")[:2] == [("failure",), ("use",)]
    arrive("2026-01-13", *prompt("2026-01-13", 9, kind="summary"))
    assert stores.values("kind", "recent") == [("summary",)] * 9 + [("failure",)]


def test_events_that_are_dated_ahead_do_not_hide_later_arrivals(stores, arrive):
    arrive("2026-01-10T00:01", *prompt("2026-01-10T09:00", 12))
    arrive("2026-01-10T00:02", *prompt("2026-01-10T00:02", 1))
    times = stores.values("occurred_at", "recent")
    assert times == [(time("2026-01-10T00:02"),)] + [(time("2026-01-10T09:00"),)] * 9


@pytest.mark.parametrize("cut", ["--session gone", "--before 2026-01-03"])
def test_a_pruned_event_is_gone_from_it(stores, arrive, cut):
    arrive("2026-01-10", *prompt("2026-01-10", 1), short_event("2026-01-02", session_id="gone"))
    assert len(stores.report("recent")) == 2
    for db in stores.targets:
        stores.cli("db", "prune", *cut.split(), "--yes", "--db", db)
    assert stores.values("occurred_at", "recent") == [(time("2026-01-10"),)]


def test_the_store_remembers_a_bounded_number_of_delayed_events(stores, arrive, monkeypatch):
    monkeypatch.setattr(delayed, "_SLOTS", 15)
    for day in (10, 11, 12):
        arrive(f"2026-01-{day}", *prompt(f"2025-12-{30 - day}", 10))
    count = stores.run("query", "SELECT count(*) n FROM store_delayed_events", "--format", "json")
    assert count.json == [{"n": 15}]
    assert stores.values("recorded_at", "recent") == [(time("2026-01-12"),)] * 10


def test_its_work_does_not_grow_with_the_events(cli, sqlite_db):
    def steps_after(hours):
        events = (short_event(f"2026-01-01T{h:02}:{m:02}") for h in hours for m in range(60))
        cli("ingest", put(f"{hours[0]}.jsonl", "".join(events)), "--db", sqlite_db)
        return sqlite_steps(sqlite_db, cli("report", "recent", "--show-sql").out)

    assert steps_after(range(1)) * 1.5 > steps_after(range(1, 24))
