import sqlite3
from contextlib import closing

import psycopg

from inference_events.store import tables


def execute(db, statement):
    """Run SQL behind the store's back."""
    if db.startswith("postgres"):
        with psycopg.connect(db) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []
    with closing(sqlite3.connect(db)) as connection, connection:
        return connection.execute(statement).fetchall()


def private_tables():
    return [item for item in vars(tables).values() if isinstance(item, tables.TableClause)]


def everything_in(db):
    """Every row of every table, as text."""
    return repr([execute(db, f"SELECT * FROM {table.name}") for table in private_tables()])
