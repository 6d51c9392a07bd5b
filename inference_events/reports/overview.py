"""The headline figures, as one row."""

from inference_events.reports.files import files
from inference_events.reports.health import current_problems
from inference_events.reports.request import Request
from inference_events.reports.sql import counted, statement


def overview(request: Request) -> str:
    return statement(
        """
        SELECT totals.*, unused.*, wrong.*,
            (SELECT started_at FROM last_batch) AS last_batch_at,
            (SELECT status FROM last_batch) AS last_batch_status
        FROM totals, unused, wrong""",
        **counted(request.filters),
        totals="""
            SELECT coalesce(sum(events), 0) AS events, coalesce(sum(uses), 0) AS uses,
                count(DISTINCT behavior_hash) AS behaviors, count(DISTINCT model_hash) AS models,
                count(DISTINCT CASE WHEN uses > 0 THEN model_hash END) AS used_models,
                count(DISTINCT run_hash) AS runs,
                min(first_seen) AS first_seen, max(last_seen) AS last_seen
            FROM counted""",
        files=files(request.filters),
        unused="""
            SELECT count(*) AS unused_files, coalesce(sum(file_size_bytes), 0) AS unused_bytes
            FROM files WHERE is_referenced = 0""",
        problems=current_problems(request.filters),
        wrong="""
            SELECT count(*) AS problems,
                count(*) FILTER (WHERE kind = 'finding' AND severity = 'error') AS errors,
                count(*) FILTER (WHERE severity = 'warning') AS warnings,
                count(*) FILTER (WHERE kind = 'rejection') AS rejections
            FROM problems""",
        last_batch=f"""
            SELECT started_at, status FROM batches
            WHERE {request.filters.where_time("started_at")[0]}
            ORDER BY batch_id DESC LIMIT 1""",
    )
