import sqlite3
from contextlib import closing

import psycopg

from inference_events.store.schema import STREAMS, metadata


def execute(db, statement):
    """Run SQL behind the store's back."""
    if db.startswith("postgres"):
        with psycopg.connect(db) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []
    with closing(sqlite3.connect(db)) as connection, connection:
        return connection.execute(statement).fetchall()


def everything_in(db):
    """Every row of every table, as text."""
    names = [*metadata.tables, *(stream.rows.name for stream in STREAMS.values())]
    return repr([execute(db, f"SELECT * FROM {name}") for name in names])
