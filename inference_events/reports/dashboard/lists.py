"""How long the page's tables may be, and the specs that a model's row opens to."""

from typing import TYPE_CHECKING

from inference_events.reports.dashboard.answers import Answers
from inference_events.reports.sql import counted, statement
from inference_events.store.filters import among

if TYPE_CHECKING:
    from inference_events.records import InferenceEvent

MAX_MODELS = 500
MAX_PROBLEMS = 100
MAX_UNUSED = 50


def specs(answers: Answers, model_hashes: list[str]) -> dict[str, "InferenceEvent"]:
    """For each model, an event like its latest use. Each event carries all of its specs."""
    if not model_hashes:
        return {}
    is_shown, hashes = among("model_hash", model_hashes)
    sql = statement(
        """
        SELECT (
            SELECT event_id FROM occurrences o
            WHERE o.occurred_at = r.first_seen AND o.profile_id = r.profile_id LIMIT 1
        ) AS event_id
        FROM ranked r WHERE place = 1""",
        **counted(answers.filters),
        ranked=f"""
            SELECT profile_id, first_seen, row_number() OVER (
                PARTITION BY model_hash ORDER BY is_use DESC, last_seen DESC, profile_id
            ) AS place
            FROM counted WHERE {is_shown}""",
    )
    rows = answers.store.query(sql, answers.filters.where()[1] | hashes)
    events = answers.store.events(*among("event_id", (row["event_id"] for row in rows)))
    return {event.model.hash: event for event in events}
