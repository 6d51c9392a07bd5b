"""Events in SQLite or Postgres. Only `sqlite/` and `postgres/` know which."""

from inference_events.store.event_store import EventStore

__all__ = ["EventStore"]
