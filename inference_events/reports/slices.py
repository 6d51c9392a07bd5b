"""A *slice* is some of a version's events that are close in time.

Sorting every event would take minutes, so each slice is as wide as it can be:

- A version that overlaps no other is one slice, and so is one that keeps taking turns with others.
- Any other has a slice for each day, from the daily counts.
- On a *contested* day, where such slices overlap, the events themselves are read.
- Players' builds are placed by their releases, in `builds.py`.
"""

from typing import Any

from sqlalchemy import CTE, FromClause, Text, case, cast, func, literal, select, union_all

from inference_events.reports.builds import build_slices
from inference_events.reports.selection import Selection, event_counts
from inference_events.store import views
from inference_events.store.filters import Condition
from inference_events.store.portable import CrossJoin
from inference_events.store.steps import Statement, columns, flag, greatest, step, sums, whole_span

# A version that comes back more often runs beside the others, and is shown as one span.
MAX_SPANS = 5

# Events are indexed by time alone, so reading a contested day means passing all of its events.
_MAX_EVENTS_PASSED = 200_000
# Beyond this many contested events, a slice is a minute and not a moment.
_MAX_EVENTS_SORTED = 20_000
_MOMENT, _MINUTE = 32, len("2026-01-31T09:30")
_SLICE = "version behavior_key events first_seen last_seen"


def slices(selection: Selection, every: CTE) -> CTE:
    """`every` has the setups of all versions.

    `first_seen` and `last_seen` place a slice, and `turn` orders the builds of one moment. Its
    events within the filters are from `first_event` to `last_event`.
    """
    sliced = _of_other_uses(selection, every)
    ends = sliced.c.first_seen.label("first_event"), sliced.c.last_seen.label("last_event")
    others = select(sliced, *ends, literal(0).label("turn"))
    return step("slices", union_all(others, build_slices(every)))


def in_order(spans: FromClause) -> dict[str, Any]:
    """The window of one behavior's spans of time."""
    order = columns(spans, "first_seen last_seen version")
    return {"partition_by": spans.c.behavior_key, "order_by": order}


def overlaps(spans: FromClause) -> Condition:
    """Another of the behavior's spans has some time in common with this one."""
    next_start = func.lead(spans.c.first_seen).over(**in_order(spans))
    latest_end = func.max(spans.c.last_seen).over(**in_order(spans), rows=(None, -1))
    return (next_start <= spans.c.last_seen) | (latest_end >= spans.c.first_seen)


def _of_other_uses(selection: Selection, every: CTE) -> FromClause:
    version, is_other = every.c.version, every.c.is_build == 0
    totals = step(
        "other_versions",
        select(
            version, *greatest(every, "behavior_key"), *sums(every, "events"), *whole_span(every)
        )
        .where(is_other)
        .group_by(version),
    )
    is_overlapped = flag(overlaps(totals)).label("is_overlapped")
    whole = select(totals.c.version, is_overlapped).subquery("whole")
    overlapped = step(
        "overlapped",
        select(*columns(every, "setup_id version behavior_key")).where(
            is_other, version.in_(select(whole.c.version).where(whole.c.is_overlapped != 0))
        ),
    )
    days = _days(selection, overlapped)
    contested = func.sum(days.c.is_contested).over(partition_by=days.c.version)
    marked = select(days, flag(contested <= MAX_SPANS).label("is_calm")).subquery("marked_days")
    sliced = step("sliced_days", select(marked).where(marked.c.is_calm != 0))
    read = _days_to_read(sliced)
    is_read = (sliced.c.is_contested != 0) & sliced.c.day.in_(select(read.c.day))
    return union_all(
        select(*columns(totals, _SLICE)).where(totals.c.version.not_in(select(sliced.c.version))),
        select(*columns(sliced, _SLICE)).where(~is_read),
        _from_events(selection, every, sliced, read),
    ).subquery("other_slices")


def _days(selection: Selection, setups: CTE) -> CTE:
    """Each day of each version of these setups."""
    daily = selection.daily()
    days = (
        select(
            daily.c.day,
            setups.c.version,
            *greatest(setups, "behavior_key"),
            func.sum(daily.c.event_count).label("events"),
            *whole_span(daily),
        )
        .select_from(CrossJoin(daily, setups))
        .where(setups.c.setup_id == daily.c.setup_id)
        .group_by(daily.c.day, setups.c.version)
        .subquery("days_of_versions")
    )
    return step("version_days", select(days, flag(overlaps(days)).label("is_contested")))


def _days_to_read(sliced: CTE) -> CTE:
    """The contested days that the limits allow, the quietest first.

    `width` is how many characters of their time the events of one slice share.
    """
    counted = views.daily_usage_by_setup.c
    all_events = select(func.sum(counted.event_count)).where(counted.day == sliced.c.day)
    days = step(
        "contested_days",
        select(
            sliced.c.day, *sums(sliced, "events"), *whole_span(sliced), all_events.label("passed")
        )
        .where(sliced.c.is_contested != 0)
        .group_by(sliced.c.day),
    )
    passed, sorted_ = (
        func.sum(count).over(order_by=[days.c.passed, days.c.day])
        for count in (days.c.passed, days.c.events)
    )
    planned = select(
        *columns(days, "day first_seen last_seen"),
        passed.label("passed"),
        case((sorted_ <= _MAX_EVENTS_SORTED, _MOMENT), else_=_MINUTE).label("width"),
    ).subquery("planned")
    return step("read_days", select(planned).where(planned.c.passed <= _MAX_EVENTS_PASSED))


def _from_events(selection: Selection, setups: CTE, sliced: CTE, read: CTE) -> Statement:
    events = views.setup_events
    contested = step(
        "contested_setups",
        select(sliced.c.day, *columns(setups, "setup_id version behavior_key"))
        .join_from(sliced, setups, setups.c.version == sliced.c.version)
        .where(sliced.c.is_contested != 0, setups.c.is_build == 0),
    )
    # The days' bounds come from events within the time filters, so those are met already.
    return (
        select(*columns(contested, "version behavior_key"), *event_counts())
        .select_from(CrossJoin(CrossJoin(read, events), contested))
        .where(
            events.c.occurred_at.between(read.c.first_seen, read.c.last_seen),
            events.c.day.in_(select(read.c.day)),  # By this, other days may stay in the archive.
            contested.c.setup_id == events.c.setup_id,
            contested.c.day == read.c.day,
            selection.filters.has_labels(events.c),
        )
        .group_by(
            *columns(contested, "version behavior_key"),
            func.substr(cast(events.c.occurred_at, Text), 1, read.c.width),
        )
    )
