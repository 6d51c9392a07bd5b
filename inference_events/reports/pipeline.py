"""What came in: the runs of `ingest`, the latest events, and what was rejected."""

from sqlalchemy import CTE, func, select, true

from inference_events.records.origins import COLLECTOR, SCANNED_ORIGINS
from inference_events.reports.request import Request
from inference_events.reports.selection import Selection
from inference_events.reports.sql import Column, Statement, columns, nulls_last, step
from inference_events.store import views
from inference_events.store.filters import Filters

RECENT_EVENTS = 10


def batches(request: Request) -> Statement:
    view = views.batches
    counts = "read stored duplicate rejected unchanged waiting text_lines"
    return (
        select(*columns(view, f"batch_id started_at finished_at status {counts}"))
        .where(request.filters.in_time(view.c.started_at))
        .order_by(view.c.batch_id.desc())
    )


def recent(request: Request) -> Statement:
    """What `ingest` finds on disk is left out, since `batches` tells of that."""
    filters, events = request.filters, views.setup_events
    matching = Selection(filters, uses_only=True).matching
    sent = step("sent", select(matching).where(matching.c.origin.not_in(SCANNED_ORIGINS)))
    latest = step(
        "latest",
        select(*columns(events, "event_id occurred_at recorded_at setup_id"))
        .where(filters.is_among(events.c, sent), filters.has_labels(events.c))
        .where(true() if filters.labels else events.c.day >= _first_recent_day(filters, sent))
        .order_by(events.c.occurred_at.desc(), events.c.event_id.desc())
        .limit(RECENT_EVENTS),
    )
    return (
        select(
            *columns(latest, "occurred_at recorded_at"),
            *columns(sent, "origin game_hash game_name release platform"),
            *columns(sent, "behavior_hash behavior_name model_hash"),
            sent.c.inference_device.label("device"),
        )
        .join_from(latest, sent, sent.c.setup_id == latest.c.setup_id)
        .order_by(latest.c.occurred_at.desc(), latest.c.event_id.desc())
    )


def _first_recent_day(filters: Filters, setups: CTE) -> Column:
    """From this day on there are enough events, so earlier days may stay in the archive."""
    usage = views.daily_usage_by_setup.c
    latest = select(usage.day, usage.event_count).where(
        usage.setup_id.in_(select(setups.c.setup_id)),
        filters.covers(usage.first_seen, usage.last_seen),
    )
    day, count = latest.order_by(usage.day.desc()).limit(RECENT_EVENTS).subquery("latest_days").c
    so_far = select(day, func.sum(count).over(order_by=day.desc()).label("events"))
    day, count = so_far.subquery("so_far").c
    enough = select(func.max(day)).where(count >= RECENT_EVENTS).scalar_subquery()
    return func.coalesce(enough, "0001-01-01")


def rejections(request: Request) -> Statement:
    """Those that are resolved too. One of a collector has neither a batch nor a location."""
    filters, view = request.filters, views.rejections
    return (
        select(
            *columns(view, "rejected_at reason detail"),
            func.nullif(view.c.location_hash, COLLECTOR).label("location_hash"),
            *columns(view, "location line game_hash game_name release batch_id resolved_at"),
        )
        .where(filters.in_time(view.c.rejected_at), filters.is_game(view.c.game_hash))
        .order_by(
            view.c.rejected_at.desc(), *nulls_last(view, "location_hash line detail fingerprint")
        )
    )


def rejection_reasons(request: Request) -> Statement:
    row = rejections(request).order_by(None).subquery("rejected").c
    count = func.count().label("rejections")
    return (
        select(
            row.reason,
            count,
            func.count().filter(row.resolved_at.is_(None)).label("standing"),
            func.max(row.rejected_at).label("last_seen"),
        )
        .group_by(row.reason)
        .order_by(count.desc(), row.reason)
    )
