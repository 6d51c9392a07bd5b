"""A time filter as whole days, which have counts, and the parts of days that it cuts."""

from sqlalchemy import ColumnElement

from inference_events.store.filters import Condition, Filters
from inference_events.store.portable import all_of

_MIDNIGHT = "T00:00:00.000000Z"
_LAST_MOMENT = "T23:59:59.999999Z"


def is_whole_day(filters: Filters, day: ColumnElement[str]) -> Condition:
    since, until = filters.times
    conditions = []
    if since:
        conditions.append(day > since[:10] if _cuts_a_day(since) else day >= since[:10])
    if until:
        conditions.append(day < until[:10])
    return all_of(*conditions)


def partial_days(filters: Filters, time: ColumnElement[str]) -> list[Condition]:
    """A range of `time` for each day that the filters cut, so at most two."""
    since, until = filters.times
    if since and until and since[:10] >= until[:10]:
        return [filters.in_time(time)]
    ranges: list[Condition] = []
    if since and _cuts_a_day(since):
        ranges.append(time.between(since, since[:10] + _LAST_MOMENT))
    if until and _cuts_a_day(until):
        ranges.append((time >= until[:10] + _MIDNIGHT) & (time < until))
    return ranges


def _cuts_a_day(time: str) -> bool:
    return not time.endswith(_MIDNIGHT)
