import sqlite3
from contextlib import closing

import psycopg

from inference_events.store.catalog import tables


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
    names = [*tables.metadata.tables, tables.occurrences.name]
    return repr([execute(db, f"SELECT * FROM {name}") for name in names])
