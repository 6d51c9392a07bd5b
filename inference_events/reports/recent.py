"""The events of any kind that arrived last.

They are among the latest by their own time, or among the delayed ones that the store remembers.
"""

from dataclasses import replace

from sqlalchemy import CTE, FromClause, func, or_, select, true, union

from inference_events.records.origins import SCANNED_ORIGINS
from inference_events.records.times import now
from inference_events.reports.request import Request
from inference_events.store import views
from inference_events.store.filters import Condition, Filters, has_label, setups_with_games
from inference_events.store.portable import all_of
from inference_events.store.steps import Column, Statement, columns, step
from inference_events.store.streams.delayed import KEPT_OF_A_COMMIT, ON_TIME
from inference_events.store.streams.kinds import STREAMS
from inference_events.store.streams.stream import Stream

RECENT_EVENTS = KEPT_OF_A_COMMIT

_EVENT = "event_id occurred_at recorded_at setup_id"
_SHOWN = "origin game_hash game_name release platform behavior_hash behavior_name model_hash"
_SETUP = """origin release platform behavior_hash behavior_name model_hash inference_device kind
    labels_json first_seen last_seen"""


def recent(request: Request) -> Statement:
    """What `ingest` finds on disk is left out, since `batches` tells of that."""
    filters, delayed = request.filters, views.store_delayed_events
    sent = _sent(filters)
    # An event that is dated ahead would otherwise hide all that arrive until its time.
    so_far = replace(filters, until=min(filter(None, (filters.until, now() + ON_TIME))))
    start = _start(so_far, sent)
    candidates = union(
        *(select(_latest(stream, so_far, sent, start)) for stream in STREAMS.values()),
        select(*columns(delayed, _EVENT)).where(
            filters.in_time(delayed.c.occurred_at), _has_labels(filters, delayed, sent)
        ),
    ).subquery("candidates")
    order = columns(candidates, "recorded_at occurred_at event_id")
    return (
        select(
            *columns(candidates, "occurred_at recorded_at"),
            *columns(sent, _SHOWN),
            sent.c.inference_device.label("device"),
            sent.c.kind,
        )
        .join_from(candidates, sent, sent.c.setup_id == candidates.c.setup_id)
        .order_by(*(item.desc() for item in order))
        .limit(RECENT_EVENTS)
    )


def _sent(filters: Filters) -> CTE:
    setups, setup = setups_with_games(*_SETUP.split(), among=views.all_setups), views.all_setups.c
    may_have_labels = (
        has_label(setup.labels_json, *label) | (setup.labels_vary != 0)
        for label in filters.labels.items()
    )
    asked = setups.where(
        setup.origin.not_in(SCANNED_ORIGINS),
        filters.in_time(setup.first_seen, setup.last_seen),
        filters.is_content(setup),
        filters.is_game(setups.selected_columns.game_hash),
        *may_have_labels,
    )
    return step("sent", asked)


def _latest(stream: Stream, filters: Filters, sent: CTE, start: CTE) -> CTE:
    events = stream.rows
    spans = select(*columns(sent, "setup_id first_seen last_seen"))
    own = step(f"setups_of_{stream.name}", spans.where(sent.c.kind == stream.kind))
    # Where no day has enough, that is the start of all.
    first: Column = func.coalesce(
        select(start.c.first_seen).scalar_subquery(),
        select(func.min(own.c.first_seen)).scalar_subquery(),
    )
    return step(
        f"latest_{stream.name}",
        select(*columns(events, _EVENT))
        .where(events.c.occurred_at >= first, filters.is_among(events.c, own))
        .where(_has_labels(filters, events, sent))
        .order_by(events.c.occurred_at.desc(), events.c.event_id.desc())
        .limit(RECENT_EVENTS),
    )


def _start(filters: Filters, sent: CTE) -> CTE:
    """From this time on there are enough events, so earlier days may stay in the archive."""
    usage = views.store_all_daily_usage.c
    shares_labels = (has_label(sent.c.labels_json, *label) for label in filters.labels.items())
    latest = select(usage.first_seen, usage.event_count).where(
        usage.setup_id.in_(select(sent.c.setup_id).where(true(), *shares_labels)),
        filters.covers(usage.first_seen, usage.last_seen),
    )
    time, count = latest.order_by(usage.day.desc()).limit(RECENT_EVENTS).subquery("latest_days").c
    so_far = select(time, func.sum(count).over(order_by=time.desc()).label("events"))
    time, count = so_far.subquery("so_far").c
    return step("start", select(func.max(time).label("first_seen")).where(count >= RECENT_EVENTS))


def _has_labels(filters: Filters, events: FromClause, sent: CTE) -> Condition:
    """`Filters.has_labels` knows the setups of uses alone."""

    def has(label: tuple[str, str]) -> Condition:
        sharing = select(sent.c.setup_id).where(has_label(sent.c.labels_json, *label))
        return or_(events.c.setup_id.in_(sharing), has_label(events.c.labels, *label))

    return all_of(*map(has, filters.labels.items()))
