"""SQLite: one file, with one writer at a time, whom readers never wait for."""

from inference_events.store.sqlite.database import Sqlite

__all__ = ["Sqlite"]
