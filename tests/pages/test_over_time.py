"""A behavior's charts of failures, time and outcomes."""

import random
import re
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from statistics import fmean

import pytest

from inference_events.pages.latencies import latencies
from inference_events.reports.health.statistics import interval_of_share, margin_of_mean
from tests.health.support import event, failure, log, sessions, settle, summary
from tests.pages.support import Visitor

START = datetime(2026, 1, 1, tzinfo=UTC)


def on(day):
    return {"occurred_at": (START + timedelta(day)).isoformat()}


@pytest.mark.parametrize("days", [10, 100])
def test_each_point_is_the_mean_over_the_sessions_of_its_period(cli, db, days):
    """Some sessions pass midnight, and some swap the model."""
    chance, events = random.Random(days), []
    for session in range(400):
        start, own = chance.uniform(0, days), {"platform": chance.choice(["ios", "android"])}
        events.append(event("use", session, **on(start), **own))
        for step in range(chance.randrange(4)):
            own |= on(start + step / 8) | {"file_sha256": chance.choice("aaaab") * 64}
            events.append(summary(session, won=[chance.randrange(5), 1], **own))
            events += [failure(session, **own)] * (chance.random() < 0.1)
    cli("ingest", log(*events))
    rows = Visitor().csv("/behaviors/Driver?csv=health")
    assert len(rows) > 30
    assert {row["first_day"] == row["last_day"] for row in rows} >= {days == 10}
    for row in rows:
        found = defaultdict(list)
        for item in events:
            is_within = row["first_day"] <= item["occurred_at"][:10] <= row["last_day"]
            if is_within and item["platform"] == row["platform"]:
                found[item["session_id"]].append(item)
        values = [float(any(item["kind"] == "failure" for item in its)) for its in found.values()]
        if row["measure"] == "outcome:won":
            won = (
                [v for e in its for v in e.get("outcomes", {}).get("won", ())]
                for its in found.values()
            )
            values = [fmean(its) for its in won if its]
        assert (int(row["sessions"]), float(row["value"])) == (
            len(values),
            pytest.approx(fmean(values)),
        )
        assert not row["low"] or float(row["low"]) <= float(row["value"]) <= float(row["high"])


def test_releases_are_marked_and_a_gap_is_not_drawn_over(cli, db):
    settle()
    days = {0: "1.0", 1: "1.0", 8: "1.1", 9: "1.1"}
    events = (e for day, name in days.items() for e in sessions(20, release=name, **on(day)))
    cli("ingest", log(*events))
    card = Visitor().part("/behaviors/Driver", "health")
    won = card.rpartition("<figure>")[2]
    marks = re.findall(r'class="release" x1="([\d.]+)%".*?<title>Release (.*?)<', won)
    assert marks == [("80.0", "1.1"), ("0.0", "1.0")]
    assert (won.count("<polyline"), won.count("<polygon")) == (2, 2)
    assert "No session failed in this time" in card
    assert card.count('<line class="budget"') == 1


def test_what_the_charts_leave_out_is_said(cli, db):
    events = (e for day in (0, 199, 200) for e in sessions(2, **on(day + 0.5)))
    cli("ingest", log(*events))
    visitor = Visitor()
    assert "Earlier days are left out" in visitor.text("/behaviors/Driver", "health")
    assert "2026-01-01 to" in visitor.text("/behaviors/Driver?since=2026-01-01", "health")
    cut = f"/behaviors/Driver?since={date(2026, 1, 1) + timedelta(199)}T06:00"
    assert "A day that the time filter cuts is left out" in visitor.text(cut, "health")
    assert visitor.rows(cut, "platforms")[0][2] == "4"
    hidden = visitor.text("/behaviors/Driver?platform=ios", "health")
    assert "Nothing here matches the filters: platform ios" in hidden


def test_a_release_that_sends_only_uses_does_not_thin_out_the_failures(cli, db):
    uses = (event("use", f"old{n}", release="0.9") for n in range(96))
    cli("ingest", log(*sessions(3), failure("x"), *uses))
    rows = Visitor().csv("/behaviors/Driver?csv=health")
    assert [(r["sessions"], r["value"]) for r in rows if r["measure"] == "failure_rate"] == [
        ("4", "0.25")
    ]


def test_intervals_have_their_textbook_values():
    assert interval_of_share(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)
    assert interval_of_share(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert margin_of_mean(4, 10, 30) == pytest.approx(1.96 * (5 / 3 / 4) ** 0.5)
    assert margin_of_mean(1, 10, 100) is None


def test_a_histogram_shows_a_rare_slow_decision_beyond_the_budget():
    drawn = latencies({"ios": {0.5: 100_000, 40.0: 1}}, {"ios": {0.25: 10}}, budget=2)
    bars, before = drawn.platforms["ios"]
    assert [height for height in bars if height] == [100, 3]
    assert before.index(100) < bars.index(100) < drawn.budget * len(bars) / 100 < bars.index(3)
    assert latencies({"ios": {}}, {}, 2) is None
