"""What is wrong, and what the scheduled job did."""

from dataclasses import replace

from sqlalchemy import (
    CTE,
    BigInteger,
    ColumnElement,
    Text,
    cast,
    func,
    literal,
    null,
    select,
    union_all,
)

from inference_events.reports.request import Request
from inference_events.reports.selection import Selection
from inference_events.reports.sql import Column, Statement, columns, nulls_last, step
from inference_events.store import views
from inference_events.store.filters import Filters

_PROBLEM = """kind severity code behavior_hash behavior_name model_hash location_hash location line
    message found_at game_hash game_name"""
_UNKNOWN = "sha256:"
_UNKNOWN_MESSAGE = (
    " is in use, but no scan has seen its file. Ingest the file, or the project that holds it."
)


def problems(request: Request) -> Statement:
    rows = current_problems(Selection(request.filters))
    return select(rows).order_by(
        *nulls_last(rows, "severity kind code location location_hash"),
        rows.c.line.nulls_first(),
        *nulls_last(rows, "behavior_hash game_hash message model_hash"),
    )


def current_problems(selection: Selection) -> CTE:
    filters = selection.filters
    # A rejection has a time, a game and perhaps a release, but no behavior and no event.
    has_rejections = filters.behavior is None and not replace(filters, release=None).needs_event
    findings = _findings(filters)
    if has_rejections:
        findings = findings.where(~_is_also_rejected(filters))
    parts = [_once_each(step("each_location", findings)), _unknown_models(selection)]
    if has_rejections:
        parts.append(_rejections(filters))
    return step("problems", union_all(*parts))


def _findings(filters: Filters) -> Statement:
    """A finding of severity `info` only says what could not be checked, and would bury the rest."""
    findings, events = views.findings, views.events
    its_model = select(events.c.model_hash).where(events.c.event_id == findings.c.event_id)
    own = "severity code behavior_hash behavior_name location_hash location message found_at"
    # An agent with no model has no event, so a finding has its own game and behavior.
    rows = _problem(
        *columns(findings, f"{own} game_hash game_name"),
        kind=literal("finding"),
        model_hash=its_model.scalar_subquery(),
    ).where(
        findings.c.severity != "info",
        filters.in_time(findings.c.found_at),
        filters.is_game(findings.c.game_hash),
        filters.is_behavior(findings.c.behavior_hash),
    )
    if not filters.needs_event:
        return rows
    is_asked = filters.is_content(events.c) & filters.at_any_time.has_labels(events.c)
    return rows.where(its_model.where(is_asked).exists())


def _is_also_rejected(filters: Filters) -> ColumnElement[bool]:
    """An unreadable model is a rejection, which has the cause, and a finding of each user."""
    findings, rejections = views.findings, views.rejections
    of_its_game = _rejections(filters).where(rejections.c.game_hash == findings.c.game_hash)
    return (findings.c.code == "model-unreadable") & of_its_game.exists()


def _once_each(findings: CTE) -> Statement:
    """A prefab's fault is also in each scene that holds it. One of those locations is shown."""
    fault = columns(findings, "game_hash behavior_hash model_hash severity code message")
    order = nulls_last(findings, "location location_hash")
    place = func.row_number().over(partition_by=fault, order_by=order).label("place")
    numbered = step("numbered", select(findings, place))
    return select(*columns(numbered, _PROBLEM)).where(numbered.c.place == 1)


def _unknown_models(selection: Selection) -> Statement:
    counted = selection.counted
    same = columns(counted, "behavior_hash behavior_name model_hash game_hash game_name")
    shown_hash = func.substr(counted.c.model_hash, 1, len(_UNKNOWN) + 12, type_=Text)
    return (
        _problem(
            *same,
            kind=literal("finding"),
            severity=literal("warning"),
            code=literal("model-unknown"),
            message="The model " + shown_hash + _UNKNOWN_MESSAGE,
            found_at=func.min(counted.c.first_seen),
        )
        .where(func.substr(counted.c.model_hash, 1, len(_UNKNOWN)) == _UNKNOWN)
        .group_by(*same)
    )


def _rejections(filters: Filters) -> Statement:
    rejections = views.rejections
    return _problem(
        *columns(rejections, "location_hash location line game_hash game_name"),
        kind=literal("rejection"),
        severity=literal("error"),
        code=rejections.c.reason,
        message=rejections.c.detail,
        found_at=rejections.c.rejected_at,
    ).where(
        rejections.c.resolved_at.is_(None),
        rejections.c.reason != "model-missing",  # Its finding says the same, with the behavior.
        filters.in_time(rejections.c.rejected_at),
        filters.is_game(rejections.c.game_hash),
        # What is wrong with an old release is no problem of today's.
        filters.is_release(rejections.c.release)
        if filters.release
        else rejections.c.release.is_(None),
    )


def _problem(*plain: Column, **renamed: Column) -> Statement:
    """The columns of a problem in their order, with null for those that are not given."""
    values = {"line": cast(null(), BigInteger)} | {item.name: item for item in plain} | renamed
    return select(*(values.get(name, null()).label(name) for name in _PROBLEM.split()))


def batches(request: Request) -> Statement:
    view = views.batches
    counts = "read stored duplicate rejected unchanged waiting text_lines"
    return (
        select(*columns(view, f"batch_id started_at finished_at status {counts}"))
        .where(request.filters.in_time(view.c.started_at))
        .order_by(view.c.batch_id.desc())
    )
