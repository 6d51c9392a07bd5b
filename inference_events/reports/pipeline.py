"""What came in: the runs of `ingest`, and what was rejected."""

from sqlalchemy import func, select, true

from inference_events.records.origins import COLLECTOR
from inference_events.reports.request import Request
from inference_events.store import views
from inference_events.store.filters import Condition, Filters
from inference_events.store.portable import all_of, given
from inference_events.store.steps import Statement, columns, nulls_last


def batches(request: Request) -> Statement:
    view = views.batches
    counts = "read stored duplicate rejected unchanged waiting text_lines"
    return (
        select(*columns(view, f"batch_id started_at finished_at status {counts}"))
        .where(request.filters.in_time(view.c.started_at))
        .order_by(view.c.batch_id.desc())
    )


def rejections(request: Request) -> Statement:
    """Those that are resolved too. One of a collector has neither a batch nor a location."""
    filters, view = request.filters, views.rejections
    return (
        select(
            *columns(view, "rejected_at reason detail"),
            func.nullif(view.c.location_hash, COLLECTOR).label("location_hash"),
            *columns(
                view, "location line game_hash game_name release batch_id resolved_at platform"
            ),
        )
        .where(is_asked_rejection(filters))
        .order_by(
            view.c.rejected_at.desc(), *nulls_last(view, "location_hash line detail fingerprint")
        )
    )


def is_asked_rejection(filters: Filters) -> Condition:
    rejection = views.rejections.c
    return all_of(
        filters.in_time(rejection.rejected_at),
        filters.is_game(rejection.game_hash),
        filters.is_release(rejection.release),
        true() if filters.platform is None else rejection.platform == given(filters.platform),
    )


def is_of_a_file() -> Condition:
    """No hash is below a collector's, and unlike `!=` this passes none of its many rejections."""
    return views.rejections.c.source_hash > COLLECTOR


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
