"""Letting one transaction of Postgres see archived events. See `archive/wanted.py`."""

from itertools import chain
from typing import Any

import psycopg

from inference_events.archive.state import STATE_SQL, State
from inference_events.records.errors import StoreError
from inference_events.store.database import Database, Recall


def recall_into(connection: psycopg.Connection[Any], database: Database, recall: Recall) -> None:
    from inference_events.store import recalled

    # The state and the events must be those of one moment. The lock comes before that moment,
    # since a partition that is dropped later would be gone from it too.
    connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    is_replica = connection.info.parameter_status("in_hot_standby") == "on"
    if not is_replica:
        connection.execute("SET TRANSACTION READ WRITE")  # Whatever the role's default is.
    connection.execute("LOCK TABLE setup_events IN ACCESS SHARE MODE")
    [state] = connection.execute(STATE_SQL)
    rows = chain.from_iterable(recall(State(*state)))
    if first := next(rows, None):
        if is_replica:
            raise StoreError(
                f"{database.name}: is a replica, which cannot make the temporary table that "
                "archived events need. Give --db the primary, or a later --since."
            )
        connection.execute(recalled.create_table(database.engine.dialect))
        with connection.cursor().copy(f"COPY {recalled.TABLE} FROM STDIN") as copy:
            for row in chain([first], rows):
                copy.write_row(row)
        statements = [f"ANALYZE {recalled.TABLE}", *recalled.create_views(database.engine.dialect)]
        connection.execute(";".join(statements))
