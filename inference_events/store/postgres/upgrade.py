"""The roles, locks and views of a migration on Postgres, whichever revisions it runs."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.sql import quote
from sqlalchemy import Dialect
from sqlalchemy.schema import CreateView

from inference_events.records.errors import StoreError
from inference_events.store.database import View
from inference_events.store.postgres.locks import lock_all

_HOME = """
    SELECT pg_get_userbyid(relowner), pg_has_role(relowner, 'MEMBER'), relnamespace::regnamespace
    FROM pg_class WHERE oid = 'store_events'::regclass"""
_VIEWS = """
    SELECT oid::regclass::text FROM pg_class
    WHERE relname = ANY (%s) AND relkind = 'v' AND pg_table_is_visible(oid) ORDER BY relname"""
_RIGHTS = """
    SELECT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
        string_agg(privilege_type, ', ')
    FROM pg_class, aclexplode(relacl) WHERE oid = to_regclass(%s) AND grantee <> relowner
    GROUP BY grantee"""
# Each column's name, and a null of its type.
_COLUMNS = """
    SELECT attname, format('NULL::%%s %%s AS %%I', format_type(atttypid, atttypmod),
        'COLLATE ' || nullif(attcollation, 0)::regcollation, attname)
    FROM pg_attribute WHERE attrelid = to_regclass(%s) AND attnum > 0 ORDER BY attnum"""
_DEPENDENTS = """
    SELECT DISTINCT coalesce(ev_class::regclass::text, pg_describe_object(classid, objid, 0))
    FROM pg_depend LEFT JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid
    WHERE refobjid = to_regclass(%s) AND deptype = 'n' AND ev_class IS DISTINCT FROM refobjid
    ORDER BY 1"""

_Connection = psycopg.Connection[Any]


@contextmanager
def upgrading(connection: _Connection, views: Collection[str]) -> Iterator[None]:
    _become_the_owner(connection)
    # Until the end our views read nothing, so that any table can change. They keep their grants,
    # and the user's own views on them. A query locks a view first, so none gets to the tables.
    emptying = [
        f"CREATE OR REPLACE VIEW {view} AS SELECT {', '.join(_columns(connection, view).values())}"
        for (view,) in connection.execute(_VIEWS, [list(views)]).fetchall()
    ]
    lock_all(connection, emptying)
    yield


def share(connection: _Connection, names: Collection[str], public: Collection[str]) -> None:
    """A writer is who has rights on the batches, and a reader who may read `events`."""
    for role, rights in connection.execute(_RIGHTS, ["store_batches"]).fetchall() if names else ():
        connection.execute(f"GRANT {rights} ON {', '.join(names)} TO {role}")
    for role, rights in connection.execute(_RIGHTS, ["events"]).fetchall() if public else ():
        if "SELECT" in rights:
            connection.execute(f"GRANT SELECT ON {', '.join(public)} TO {role}")


def replace_views(
    connection: _Connection, dialect: Dialect, views: Mapping[str, View], earlier: Collection[str]
) -> None:
    for name in set(earlier) - views.keys():
        if users := _dependents(connection, name):
            raise StoreError(
                f"This release has no view {name}, which is used by {', '.join(users)}. "
                "Drop that, and see the changelog for what to use in its place."
            )
        connection.execute(f"DROP VIEW IF EXISTS {name}")
    for name, (definition, comments) in views.items():
        created = CreateView(definition, name, or_replace=True).compile(dialect=dialect)
        with _narrowing(connection, name, definition.selected_columns.keys()):
            connection.execute(str(created))
        for column, comment in comments.items():
            connection.execute(f"COMMENT ON COLUMN {name}.{column} IS {quote(comment, connection)}")
    connection.execute("GRANT SELECT ON alembic_version TO PUBLIC")
    # Writers read the views too.
    for role, rights in connection.execute(_RIGHTS, ["store_events"]).fetchall():
        if "SELECT" in rights and ("INSERT" in rights or "DELETE" in rights):
            connection.execute(f"GRANT SELECT ON {', '.join(views)} TO {role}")


@contextmanager
def _narrowing(connection: _Connection, name: str, columns: Collection[str]) -> Iterator[None]:
    """A view cannot lose a column in place. If the user's views read the old one, it stays."""
    old, former = _columns(connection, name), f"store_former_{name}"
    if old.keys() <= set(columns):
        yield
        return
    connection.execute(f"ALTER VIEW {name} RENAME TO {former}")
    yield
    for role, rights in connection.execute(_RIGHTS, [former]).fetchall():
        connection.execute(f"GRANT {rights} ON {name} TO {role}")
    if _dependents(connection, former):
        kept = ", ".join(column if column in columns else null for column, null in old.items())
        connection.execute(f"CREATE OR REPLACE VIEW {former} AS SELECT {kept} FROM {name}")
    else:
        connection.execute(f"DROP VIEW {former}")


def _columns(connection: _Connection, view: str) -> dict[str, str]:
    return dict(connection.execute(_COLUMNS, [view]).fetchall())


def _dependents(connection: _Connection, view: str) -> list[str]:
    return [name for (name,) in connection.execute(_DEPENDENTS, [view])]


def _become_the_owner(connection: _Connection) -> None:
    """New objects get the owner and the schema of the old, even if an administrator makes them."""
    [(owner, is_allowed, schema)] = connection.execute(_HOME)
    if not is_allowed:
        raise StoreError(
            f'It is from an older release, and only its owner, the role "{owner}", can upgrade it. '
            "Run `inference-events db upgrade` as that role."
        )
    settings = "SELECT set_config('search_path', %s, true), set_config('role', %s, true)"
    connection.execute(settings, [schema, owner])
