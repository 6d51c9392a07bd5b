"""Events in SQLite or Postgres. Only `sqlite.py` and `postgres.py` know which."""

from inference_events.store.event_store import EventStore

__all__ = ["EventStore"]
