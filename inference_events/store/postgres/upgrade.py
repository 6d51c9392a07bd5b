"""The roles and locks of a migration on Postgres, whichever revisions it runs."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from inference_events.records.errors import StoreError

_HOME = """
    SELECT pg_get_userbyid(relowner), pg_has_role(relowner, 'MEMBER'), relnamespace::regnamespace
    FROM pg_class WHERE oid = 'store_events'::regclass"""
_VIEWS = """
    SELECT oid::regclass, relowner::regrole FROM pg_class
    WHERE relname = ANY (%s) AND relkind = 'v' AND pg_table_is_visible(oid) ORDER BY relname"""
_WRITERS = """
    SELECT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_class, aclexplode(relacl)
    WHERE oid = 'store_events'::regclass AND grantee <> relowner
    GROUP BY grantee HAVING bool_or(privilege_type = 'SELECT')
        AND bool_or(privilege_type IN ('INSERT', 'DELETE'))"""
_READ_BY_WRITERS = """store_occurrences, setups, spec_observations, spec_actions, runs, run_rewards,
    checkpoints, checkpoint_biases, archive_state, archived_days, erased_events"""


@contextmanager
def upgrading(connection: psycopg.Connection[Any], views: Collection[str]) -> Iterator[None]:
    _become_the_owner(connection)
    # A query locks a view and then its tables. In the other order, a migration would deadlock with
    # any reader that came meanwhile. LOCK would take each view's tables too, and this does not.
    for view, owner in connection.execute(_VIEWS, [list(views)]).fetchall():
        connection.execute(f"ALTER VIEW {view} OWNER TO {owner}")
    yield
    for (role,) in connection.execute(_WRITERS).fetchall():
        connection.execute(f"GRANT SELECT ON {_READ_BY_WRITERS} TO {role}")


def _become_the_owner(connection: psycopg.Connection[Any]) -> None:
    """New objects get the owner and the schema of the old, even if an administrator makes them."""
    [(owner, is_allowed, schema)] = connection.execute(_HOME)
    if not is_allowed:
        raise StoreError(
            f'It is from an older release, and only its owner, the role "{owner}", can upgrade it. '
            "Run `inference-events db upgrade` as that role."
        )
    settings = "SELECT set_config('search_path', %s, true), set_config('role', %s, true)"
    connection.execute(settings, [schema, owner])
