"""How long the page's tables may be, and the specs that a model's row opens to."""

from typing import TYPE_CHECKING

from inference_events.reports.dashboard.source import Source
from inference_events.reports.sql import counted, statement

if TYPE_CHECKING:
    from inference_events.records import InferenceEvent

MAX_MODELS = 500
MAX_PROBLEMS = 100
MAX_UNUSED = 50


def specs(source: Source, model_hashes: list[str]) -> dict[str, "InferenceEvent"]:
    """For each model, an event like its latest use. Each event carries all of its specs."""
    if not model_hashes:
        return {}
    hashes = {f"hash{n}": model_hash for n, model_hash in enumerate(model_hashes)}
    sql = statement(
        """
        SELECT (
            SELECT event_id FROM occurrences o
            WHERE o.occurred_at = r.first_seen AND o.profile_id = r.profile_id LIMIT 1
        ) AS event_id
        FROM ranked r WHERE place = 1""",
        **counted(source.filters),
        ranked=f"""
            SELECT profile_id, first_seen, row_number() OVER (
                PARTITION BY model_hash ORDER BY is_use DESC, last_seen DESC, profile_id
            ) AS place
            FROM counted WHERE model_hash IN ({_marks(hashes)})""",
    )
    rows = source.store.query(sql, source.filters.where()[1] | hashes)
    ids = {f"id{n}": row["event_id"] for n, row in enumerate(rows)}
    events = source.store.events(f"event_id IN ({_marks(ids) or 'NULL'})", ids)
    return {event.model.hash: event for event in events}


def _marks(parameters: dict[str, str]) -> str:
    return ", ".join(f":{name}" for name in parameters)
