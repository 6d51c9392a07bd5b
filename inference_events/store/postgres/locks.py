"""The store's advisory locks, and how upkeep takes several tables away from their readers."""

import time
from collections.abc import Collection
from typing import Any

import psycopg
from psycopg.sql import quote

from inference_events.store.database import busy_seconds

# Writers share this lock, and upkeep takes it for itself.
STORE_LOCK = int.from_bytes(b"infevent")
# Queries on Trino share this lock, and a part of the archive is settled while none has it.
OUTSIDE_READERS = int.from_bytes(b"infevarc")

# Postgres looks for a deadlock once a query has waited for a second.
_TRY_SECONDS = 0.5


def lock_all(connection: psycopg.Connection[Any], statements: Collection[str]) -> None:
    """Run statements that lock tables or views against their readers.

    Queries take their tables in any order, so holding one while waiting for another can deadlock,
    and Postgres may then cancel the query. So each try lets go of all before it comes to that.
    """
    if not statements:
        return
    # As one statement they share a time limit, which the network's delays do not use up.
    block = quote(f"BEGIN {'; '.join(statements)}; END", connection)
    [(timeout,)] = connection.execute("SHOW statement_timeout")
    deadline = time.monotonic() + busy_seconds()
    while True:
        try:
            with connection.transaction():  # Rolling back to this savepoint frees its locks.
                connection.execute(f"SET LOCAL statement_timeout = '{_TRY_SECONDS}s'")
                connection.execute(f"DO {block}")
                connection.execute(f"SET LOCAL statement_timeout = {quote(timeout, connection)}")
            return
        except psycopg.errors.QueryCanceled:
            if time.monotonic() >= deadline:
                raise psycopg.errors.LockNotAvailable from None
        time.sleep(_TRY_SECONDS)
