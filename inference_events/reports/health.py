"""What is wrong, and what the scheduled job did."""

from dataclasses import replace

from inference_events.reports.request import Request
from inference_events.reports.sql import statement
from inference_events.store.filters import Filters


def problems(request: Request) -> str:
    return statement(
        """
        SELECT * FROM problems
        ORDER BY severity, kind, code,
            location NULLS LAST, location_hash, line NULLS FIRST, behavior_hash, message""",
        problems=current_problems(request.filters),
    )


def current_problems(filters: Filters) -> str:
    """A rejection has no event, so any filter but a time leaves it out.

    A finding of severity `info` only says what could not be checked, and would bury the rest.
    """
    is_asked, asked = filters.where_profile()
    # A finding knows its behavior even where the agent has no model, and so no event.
    _, needs_event = replace(filters, behavior=None).where_profile()
    event = "FROM events e WHERE e.event_id = f.event_id"
    about = f"EXISTS (SELECT 1 {event} AND {is_asked})" if needs_event else None
    findings = f"""
        SELECT 'finding' AS kind, severity, code, behavior_hash, behavior_name,
            (SELECT model_hash {event}) AS model_hash,
            location_hash, location, CAST(NULL AS bigint) AS line, message, found_at
        FROM findings f
        WHERE severity <> 'info' AND {filters.where_time("found_at")[0]}
            AND {about or filters.where_behavior()[0]}"""
    rejections = f"""
        UNION ALL
        SELECT 'rejection', 'error', reason, NULL, NULL, NULL,
            location_hash, location, line, detail, rejected_at
        FROM rejections WHERE resolved_at IS NULL AND {filters.where_time("rejected_at")[0]}"""
    return findings if asked else findings + rejections


def batches(request: Request) -> str:
    return statement(f"""
        SELECT batch_id, started_at, finished_at, status,
            read, stored, duplicate, rejected, unchanged, waiting
        FROM batches WHERE {request.filters.where_time("started_at")[0]}
        ORDER BY batch_id DESC""")
