"""Charts must not say what the store does not."""

import re
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference_events.pages import curves, trend
from inference_events.pages.axes import Axis
from tests.ingest.support import put
from tests.pages.support import Visitor
from tests.reports.stores import Clock, short_event


@pytest.fixture
def steady(cli, monkeypatch):
    """Two uses a day, at 06:00 and 18:00, for the 150 days up to Tuesday 26 May 2026."""
    monkeypatch.setattr("inference_events.records.times.datetime", Clock)
    days = (date(2026, 5, 26) - timedelta(n) for n in range(150))
    put("log.jsonl", "".join(short_event(f"{d}T{hour}:00") for d in days for hour in ("06", "18")))
    cli("ingest", "log.jsonl")
    return Visitor()


def bars(visitor, address):
    """Each one's title, its height, and whether it is pale."""
    found = re.findall(r'<g class="bar( partial)?"><title>(.*?)<(.*?)</g>', visitor.html(address))
    return [
        (title, sum(map(float, re.findall(r'height="([\d.]+)%', rects))), bool(partial))
        for partial, title, rects in found
    ]


def test_a_week_that_has_only_begun_is_as_high_as_the_others_and_marked(steady):
    drawn = bars(steady, "/")
    assert len({height for _, height, _ in drawn}) == 1
    assert drawn[-1][::2] == ("2026-05-25 to 2026-05-26: 4 uses, not complete", True)
    assert drawn[-2][::2] == ("2026-05-18 to 2026-05-24: 14 uses", False)
    assert "daily average of a week" in steady.text("/", "usage")


def test_no_day_before_since_or_after_until_is_drawn(steady):
    drawn = bars(steady, "/?since=2026-05-20T12:00&until=2026-05-22")
    assert [bar[::2] for bar in drawn] == [
        ("2026-05-20: 1 use, not complete", True),
        ("2026-05-21: 2 uses", False),
        ("2026-05-22: 2 uses", False),
    ]


def test_silence_up_to_today_is_drawn_and_today_is_not_complete(steady):
    drawn = bars(steady, "/?since=7d&until=2030-01-01")
    assert [title[:10] for title, _, _ in drawn[:: len(drawn) - 1]] == ["2026-05-25", "2026-06-01"]
    assert drawn[-2:] == [
        ("2026-05-31: 0 uses", 0, False),
        ("2026-06-01: 0 uses, not complete", 0, True),
    ]


def test_a_few_uses_from_long_ago_do_not_squeeze_the_rest(cli):
    times = ["2021-01-01", *["2026-03-01"] * 60]
    cli("ingest", put("log.jsonl", "".join(map(short_event, times))))
    assert len(bars(Visitor(), "/")) == 14
    assert "leaves out 1 earlier use, from 2021-01-01 on" in Visitor().text("/", "usage")
    assert bars(Visitor(), "/?since=2021-01-01")[0][0].endswith(": 1 use, not complete")


def test_a_chart_with_too_many_counts_starts_later_and_says_so(cli, db, monkeypatch):
    monkeypatch.setattr(trend, "MAX_COUNTS", 4)
    events = (short_event(f"2026-03-0{day}", file) for day in range(1, 8) for file in "ab")
    cli("ingest", put("log.jsonl", "".join(events)))
    assert [bar[0] for bar in bars(Visitor(), "/")] == [f"2026-03-0{d}: 2 uses" for d in (5, 6, 7)]
    assert "leaves out 8 earlier uses, from 2026-03-01 on" in Visitor().text("/", "usage")
    assert len(Visitor().csv("/?csv=usage")) == 7


def test_a_checkpoint_beyond_the_curve_is_marked_and_gets_no_score():
    rows = [(100, 1.0, "curve"), (150, 1.0, "nearest"), (200, 2.0, "curve")]
    points = [dict(zip(("step", "score", "source"), row, strict=True)) for row in rows]
    drawn = curves.curve({"score_name": "elo"}, points, [{"step": 150}, {"step": 900}])
    assert (drawn.title, drawn.line, drawn.dots) == ("ELO", [(100, 1), (200, 2)], [(150, 1)])
    assert drawn.marked == [(150, 1.0), (900, None)]


def test_the_rarest_values_share_a_series(cli):
    events = (short_event("2026-03-01", platform=f"p{n}") for n in range(9) for _ in range(n + 1))
    put("log.jsonl", "".join(events))
    cli("ingest", "log.jsonl")
    assert Visitor().rows("/?by=platform", "usage") == [["2026-03-01", *"98765", "10", "45"]]
    assert "4 others (10)" in Visitor().text("/?by=platform", "usage")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=4))
def test_an_axis_holds_any_numbers_with_a_few_ticks_that_differ(numbers):
    axis = Axis.over(min(numbers), max(numbers), least_step=1e-4)
    assert all(0 <= axis.place(number) <= 100 for number in numbers)
    labels = [label for _, label in axis.ticks]
    assert 2 <= len(labels) == len(set(labels)) <= 7
