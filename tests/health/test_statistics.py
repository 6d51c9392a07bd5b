"""Seeded rollouts, looked at after every 50 sessions a side."""

from random import Random

import pytest

from inference_events.records.health import LONGEST_MS, MAX_BUCKETS, SHORTEST_MS, latency_bucket
from inference_events.reports.health.statistics import Values, difference, exceeds
from inference_events.store.streams.measures import bucket_of

ROLLOUTS = 200


def values_of(numbers, values=None):
    values = values or Values()
    for number in numbers:
        values.add(bucket_of("outcome:", number), 1, number, number**2)
    return values


def alarms(before, after, sessions, measures=1):
    """How many rollouts ever show a change. A side gives each session's platform and value."""
    random, count = Random(27), 0
    for _ in range(ROLLOUTS):
        seen = [[{}, {}] for _ in range(measures)]
        for _ in range(sessions // 50):
            for sides in seen:
                for side, play in zip(sides, (before, after), strict=True):
                    for platform, value in (play(random) for _ in range(50)):
                        side[platform] = values_of([value], side.get(platform))
            pairs = ([(one[key], other[key]) for key in one if key in other] for one, other in seen)
            if any(difference(its).is_clear for its in pairs):
                count += 1
                break
    return count


def wins(rate):
    return lambda random: ("", float(random.random() < rate))


def mixed(share_of_phones):
    """Phones win far less often."""

    def play(random):
        is_phone = random.random() < share_of_phones
        return is_phone, float(random.random() < (0.3 if is_phone else 0.8))

    return play


def skewed(random):
    return "", random.lognormvariate(0, 1.5)


@pytest.mark.parametrize(
    ("before", "after", "measures"),
    [
        (wins(0.6), wins(0.6), 3),
        (wins(0.01), wins(0.01), 1),
        (skewed, skewed, 1),
        (mixed(0.2), mixed(0.8), 1),
    ],
    ids=["three win rates", "a rare event", "a long tail", "other players"],
)
def test_at_most_10_of_200_rollouts_with_no_change_ever_raise_an_alarm(before, after, measures):
    assert alarms(before, after, 2000, measures) <= 10


def test_a_fall_from_60_to_45_percent_is_caught_within_500_sessions_in_90_percent():
    assert alarms(wins(0.6), wins(0.45), 500) >= 0.9 * ROLLOUTS


@pytest.mark.parametrize("claim", [1e100, -1e9, 50])
def test_sessions_that_claim_anything_neither_make_a_change_nor_hide_one(claim):
    def after(rate):
        return values_of([1] * int(400 * rate) + [0] * int(400 * (1 - rate)) + [claim] * 3)

    before = values_of([1] * 240 + [0] * 160)
    assert not difference([(before, after(0.6))]).is_clear
    found = difference([(before, after(0.3))])
    assert found.high < 0
    assert found.after == pytest.approx(0.3, abs=0.03)


def test_a_few_sessions_prove_nothing_beside_many_that_agree():
    quiet = Values.of_share(0, 100_000)
    assert not difference([(quiet, Values.of_share(5, 5))]).is_clear
    assert difference([(quiet, Values.of_share(20, 20))]).is_clear
    alike = difference([(Values.of_share(0, 10), Values.of_share(0, 10))])
    assert alike.low < -0.3 < 0.3 < alike.high


def test_a_large_change_in_a_small_rollout_is_not_taken_for_outliers():
    found = difference([(values_of([0.4, 0.5] * 5000), values_of([40, 50] * 10))])
    assert (found.is_clear, found.after) == (True, 45)


def test_a_share_at_its_limit_seldom_ever_seems_past_it():
    random, count = Random(27), 0
    for _ in range(ROLLOUTS):
        some = 0
        for sessions in range(50, 2001, 50):
            some += sum(random.random() < 0.01 for _ in range(50))
            if exceeds(some, sessions, 0.01):
                count += 1
                break
    assert count <= 5
    assert exceeds(10, 100, 0.01)
    assert exceeds(10**6, 10**6, 0.01)


def test_a_time_stays_close_in_its_bucket_and_a_bucket_is_its_own():
    times = [SHORTEST_MS * 1.003**n for n in range(7340)]
    assert times[-1] < LONGEST_MS
    assert all(latency_bucket(time) == pytest.approx(time, rel=0.023) for time in times)
    buckets = set(map(latency_bucket, [0, *times, 1e100]))
    assert len(buckets) <= MAX_BUCKETS
    assert all(latency_bucket(bucket) == bucket for bucket in buckets)
