"""Whether a project refers to a model now."""

from sqlalchemy import CTE, case, func, select

from inference_events.reports.selection import Selection
from inference_events.reports.sql import Column, Statement, flag, step


def with_status(selection: Selection, rows: CTE) -> Statement:
    """Adds the status of each model that a scan of a folder has found, whatever the filters say."""
    located, setups = selection.located, selection.setups
    is_in_place = located.c.ended_at.is_(None)
    is_referenced = case((setups.c.is_use != 0, 1), else_=located.c.is_referenced)
    status = status_of(func.max(flag(is_in_place)), func.max(case((is_in_place, is_referenced))))
    found = step(
        "statuses",
        select(setups.c.model_hash, status.label("status"))
        .join_from(located, setups, setups.c.setup_id == located.c.setup_id)
        .group_by(setups.c.model_hash),
    )
    return select(rows, found.c.status).outerjoin(found, found.c.model_hash == rows.c.model_hash)


def status_of(is_in_place: Column, is_referenced: Column) -> Column:
    """`is_referenced` is null outside a project."""
    return case(
        (is_in_place == 0, "gone"),
        (is_referenced == 0, "unused"),
        (is_referenced != 0, "current"),
        else_="on disk",
    )
