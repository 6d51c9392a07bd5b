"""Postgres through psycopg 3, with writers side by side."""

from inference_events.store.postgres.database import Postgres

__all__ = ["Postgres"]
