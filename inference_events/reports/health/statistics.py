"""Judgements that stay valid however often someone looks. Each session is one observation.

Both tests are mixtures of likelihood ratios. Where nothing has changed, such a mixture ever reaches
1 / `FALSE_ALARMS` with at most that chance (Ville's inequality).
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import ceil, exp, inf, log, sqrt
from typing import NamedTuple, Self, TypeVar

_Value = TypeVar("_Value", float, str)

FALSE_ALARMS = 0.025

# The mixture expects a change of about 1 / sqrt(this) standard deviations between sessions.
_TUNING = 10
# How far a share may be above its limit, as parts of the way from there to all sessions.
_EXCESSES = 0.02, 0.1, 0.3, 0.9
_FEWEST_TO_CLIP = 10
_Z = 1.96


class _Moments(NamedTuple):
    sessions: float
    mean: float
    variance: float


class Values:
    """The values of some sessions: for each bucket their number, sum, and sum of squares."""

    def __init__(self) -> None:
        self._buckets: dict[float, list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0])

    @classmethod
    def of_share(cls, some: int, sessions: int) -> Self:
        values = cls()
        values.add(1, some, some, some)
        values.add(0, sessions - some, 0, 0)
        return values

    @classmethod
    def of_all(cls, parts: Sequence["Values"]) -> Self:
        values = cls()
        for part in parts:
            for bucket, sums in part._buckets.items():
                values.add(bucket, *sums)
        return values

    def add(self, bucket: float, sessions: float, total: float, squares: float) -> None:
        if sessions > 0:
            sums = self._buckets[bucket]
            sums[0] += sessions
            sums[1] += total
            sums[2] += squares

    @property
    def sessions(self) -> int:
        return round(sum(sums[0] for sums in self._buckets.values()))

    @property
    def mean(self) -> float:
        return self.moments().mean

    @property
    def is_rate(self) -> bool:
        return all(-1e-9 <= total / n <= 1 + 1e-9 for n, total, _ in self._buckets.values())

    def sessions_above(self, bucket: float) -> int:
        return round(sum(sums[0] for key, sums in self._buckets.items() if key > bucket))

    def sessions_outside(self, least: float, greatest: float) -> int:
        buckets = self._buckets.values()
        return round(sum(n for n, total, _ in buckets if not least <= total / n <= greatest))

    def ordinary(self) -> tuple[float, float]:
        """The least and the greatest value without the tails. Of a few sessions, their median.

        A tail is an ever smaller share, so that what is rare but real comes to count as ordinary.
        """
        count = self.sessions
        tail = ceil(sqrt(count) / 2) if count >= _FEWEST_TO_CLIP else (count - 1) // 2
        means = {total / n: n for n, total, _ in self._buckets.values()}
        return at_rank(means, tail + 1), at_rank(means, count - tail)

    def moments(self, least: float = -inf, greatest: float = inf) -> _Moments:
        """A value beyond these bounds counts as the bound."""
        count = total = squares = 0.0
        for n, its_total, its_squares in self._buckets.values():
            kept = min(max(mean := its_total / n, least), greatest)
            count += n
            total += its_total if kept == mean else n * kept
            squares += its_squares if kept == mean else n * kept**2
        return _Moments(count, total / count, max(squares / count - (total / count) ** 2, 0))


class Difference(NamedTuple):
    """`low` and `high` bound `after - before`. `spread` is the sessions' standard deviation."""

    before: float
    after: float
    low: float
    high: float
    spread: float
    # The sessions whose values were cut back.
    clipped: int

    @property
    def is_clear(self) -> bool:
        return not self.low <= 0 <= self.high


def at_rank(counts: Mapping[_Value, float], rank: float) -> _Value:
    """The least value that has `rank` of them at or below it."""
    for value in sorted(counts):
        if (rank := rank - counts[value]) <= 0:
            return value
    return max(counts)


def margin_of_mean(sessions: float, total: float, squares: float) -> float | None:
    """Half of an ordinary 95% interval, which is for the eye and decides nothing."""
    if sessions < 2:
        return None
    return _Z * sqrt(max(squares - total * total / sessions, 0) / (sessions - 1) / sessions)


def interval_of_share(share: float, sessions: float) -> tuple[float, float]:
    """Wilson's 95% interval, which has a width even if all sessions agree."""
    extra = _Z * _Z / sessions
    margin = sqrt(max(extra * share * (1 - share), 0) + extra * extra / 4)
    low, high = ((share + extra / 2 + side) / (1 + extra) for side in (-margin, margin))
    return max(min(low, share), 0), min(max(high, share), 1)


def exceeds(some: int, sessions: int, limit: float) -> bool:
    """Whether `some` of the sessions are more than chance gives if `limit` is their true share."""
    shares = (limit + excess * (1 - limit) for excess in _EXCESSES)
    ratios = (
        some * log(share / limit) + (sessions - some) * log((1 - share) / (1 - limit))
        for share in shares
    )
    return sum(exp(min(ratio, 100)) for ratio in ratios) >= len(_EXCESSES) / FALSE_ALARMS


def difference(pairs: Sequence[tuple[Values, Values]]) -> Difference:
    """Each pair has the sessions before and after on one platform and device.

    Both sides of a pair get the same weight, so that who plays where makes no difference. The
    interval is Robbins's normal-mixture confidence sequence, with an estimated variance.
    """
    bounds = _bounds(pairs)
    size = before = after = by_side = pooled = 0.0
    for one, other in ((a.moments(*bounds), b.moments(*bounds)) for a, b in pairs):
        sessions = one.sessions + other.sessions
        weight = one.sessions * other.sessions / sessions
        size += weight
        before += weight * one.mean
        after += weight * other.mean
        # About the common mean, a side whose few sessions happen to agree is not taken for certain.
        mean = (one.sessions * one.mean + other.sessions * other.mean) / sessions
        for side in (one, other):
            scatter = side.variance + (side.mean - mean) ** 2
            by_side += weight**2 * scatter / side.sessions
            pooled += weight * scatter * side.sessions / sessions
    before, after, variance = before / size, after / size, max(by_side, pooled) / size
    if variance <= (1e-6 * before) ** 2:  # All agree, so allow for one session that would not.
        variance = (before**2 or 1) / (4 * size)
    ratio = size / _TUNING
    margin = sqrt(variance / size * (1 + 1 / ratio) * log((1 + ratio) / FALSE_ALARMS**2))
    change = after - before
    clipped = sum(side.sessions_outside(*bounds) for pair in pairs for side in pair)
    return Difference(before, after, change - margin, change + margin, sqrt(variance), clipped)


def _bounds(pairs: Sequence[tuple[Values, Values]]) -> tuple[float, float]:
    """Far enough out to leave real changes alone. A session that claims more hides none."""
    sides = [Values.of_all(side) for side in zip(*pairs, strict=True)]
    if max(side.sessions for side in sides) < _FEWEST_TO_CLIP:
        return -inf, inf
    groups = (values for pair in (sides, *pairs) for values in pair if values.sessions >= 3)
    ends = [end for values in groups for end in values.ordinary()]
    least, greatest = min(ends), max(ends)
    reach = 2 * (max(greatest - least, abs(least), abs(greatest)) or 1)
    return least - reach, greatest + reach
