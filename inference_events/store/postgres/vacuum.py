"""Giving the space of archived events back to the disk.

From day to day there is no need, since new events reuse it. But a first run can move years.
"""

from typing import Any

import psycopg

# Writers wait while a table is written anew, which for this many events takes a few seconds.
_MOST_EVENTS_REWRITTEN = 5_000_000
_EVENTS_LEFT = """SELECT (SELECT coalesce(sum(event_count), 0) FROM store_setups)
    - (SELECT coalesce(sum(event_count), 0) FROM store_archived_days)"""
# A reader that has one of them would make all writers queue behind the vacuum, so it is skipped.
_VACUUM = "VACUUM (FULL, ANALYZE, SKIP_LOCKED) store_event_ids, store_log_parts, store_events"


def vacuum(connection: psycopg.Connection[Any], archived: int) -> None:
    [(left,)] = connection.execute(_EVENTS_LEFT)
    if left < min(archived, _MOST_EVENTS_REWRITTEN):
        connection.execute(_VACUUM)
