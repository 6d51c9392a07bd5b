from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference_events.records.times import (
    format_time,
    now,
    parse_duration,
    parse_since,
    parse_time,
    parse_time_or_age,
    respell_time,
)

TIMES = st.datetimes(timezones=st.just(UTC))


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-31T09:30:00Z",
        "2026-01-31t09:30:00z",
        "2026-01-31T09:30:00.0000000Z",
        "2026-01-31T10:30:00+01:00",
        "2026-01-31T04:30:00-0500",
        " 2026-01-31 09:30 ",
        "2026-01-31 09:30:00 UTC",
        "2026-01-31 11:30:00 GMT+2",
        "2026-01-31 06:30:00 UTC-03:00",
        "20260131T093000Z",
        "2026/01/31 09:30",
        "31.01.2026 09:30",
        "1/31/2026 9:30:00 AM",
        "Sat, 31 Jan 2026 09:30:00 GMT",
        "Sat Jan 31 2026 10:30:00 GMT+0100",
        "1769851800",
        "1769851800.0",
        "1769851800000",
    ],
)
def test_every_spelling_with_one_meaning_gives_the_same_time(text):
    assert parse_time(text) == datetime(2026, 1, 31, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2026", "ambiguous"),
        ("January 2026", "ambiguous"),
        ("", "not a date"),
        ("yesterday", "not a date"),
        ("09:30", "not a date"),
        ("2026-13-45", "not a date"),
        ("2026-01-31 09:30 CST", "not a date"),
        ("9" * 5000, "not a date"),
        ("0001-01-01T00:00:00+01:00", "out of range"),
    ],
    ids=lambda text: text[:30],
)
def test_a_time_is_never_guessed(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(text)


@given(TIMES, TIMES)
def test_formatted_times_read_back_and_sort_as_text(first, second):
    assert parse_time(format_time(first)) == first
    assert (format_time(first) < format_time(second)) == (first < second)


@given(st.text("0123456789-+:/.TZ UTCamh", max_size=30))
def test_any_text_is_a_time_in_utc_or_a_value_error(text):
    with suppress(ValueError):
        assert parse_time_or_age(text).utcoffset() == timedelta()


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("30s", 30),
        ("10m", 600),
        ("1h30m", 5400),
        ("1.5H", 5400),
        ("7 days", 604800),
        ("1w", 604800),
    ],
)
def test_durations_are_read(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "10", "-1m", "500ms", "1 month", "999999w" * 200])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration(text)


def test_an_age_is_counted_back_from_now():
    week = timedelta(days=7)
    assert now() - week <= parse_time_or_age("7d") <= now() - week
    assert parse_time_or_age("2026-01-31") == datetime(2026, 1, 31, tzinfo=UTC)


@given(TIMES, st.from_regex(r"(\.[0-9]{1,9})?", fullmatch=True))
def test_the_short_cut_for_logs_spells_a_time_as_the_long_way_does(time, fraction):
    text = f"{format_time(time)[:19]}{fraction}Z"
    assert respell_time(text) == format_time(parse_time(text))


def test_the_short_cut_refuses_a_day_that_does_not_exist():
    with pytest.raises(ValueError, match="not a date"):
        respell_time("2026-02-30T10:00:00Z")


@pytest.mark.parametrize("text", ["6M", "6 M", " 1d 6M"])
@pytest.mark.parametrize("parse", [parse_duration, parse_time_or_age, parse_since])
def test_a_capital_m_is_neither_months_nor_minutes(parse, text):
    with pytest.raises(ValueError, match=r"ambiguous.*6mo.*6min"):
        parse(text)


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("6mo", "2026-02-28T12:00"),
        ("6 Months", "2026-02-28T12:00"),
        ("1y", "2025-08-31T12:00"),
        ("1 year 2 months", "2025-06-30T12:00"),
        ("6m", "2026-08-31T11:54"),
        ("6MIN", "2026-08-31T11:54"),
        ("1H30M", "2026-08-31T10:30"),
        ("5000y", "0001-01-01"),
        ("12 Mar 2026", "2026-03-12"),
    ],
)
def test_an_age_has_one_meaning(monkeypatch, text, time):
    monkeypatch.setattr(
        "inference_events.records.times.now", lambda: parse_time("2026-08-31T12:00")
    )
    assert parse_time_or_age(text) == parse_time(time)
