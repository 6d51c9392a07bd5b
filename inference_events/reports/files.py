"""Model files, where they lie now."""

from inference_events.reports.request import Request
from inference_events.reports.sql import LOCATED, statement
from inference_events.store.filters import Filters


def unused(request: Request) -> str:
    return statement(
        """
        SELECT model_hash, file_size_bytes, project_hash, project, location_hash, location,
            last_seen
        FROM files WHERE is_referenced = 0
        ORDER BY file_size_bytes DESC NULLS LAST, location NULLS LAST, location_hash""",
        files=files(request.filters),
    )


def duplicates(request: Request) -> str:
    return statement(
        """
        SELECT * FROM copied WHERE copies > 1
        ORDER BY copies DESC, model_hash, location NULLS LAST, location_hash""",
        files=files(request.filters),
        copied="""
            SELECT model_hash, count(*) OVER (PARTITION BY model_hash) AS copies,
                file_size_bytes, location_hash, location, last_seen
            FROM files""",
    )


def files(filters: Filters) -> str:
    """A time filter keeps the files that were seen at some time within it."""
    return f"""
        SELECT model_hash, max(file_size_bytes) AS file_size_bytes, project_hash, project,
            location_hash, location, is_referenced, max(l.last_seen) AS last_seen
        FROM {LOCATED}
            AND is_use = 0 AND ended_at IS NULL
            AND {filters.where_time("l.first_seen", "l.last_seen")[0]}
            AND {filters.where_profile()[0]}
        GROUP BY model_hash, project_hash, project, location_hash, location, is_referenced"""
