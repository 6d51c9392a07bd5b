"""Running the user's SQL on Postgres."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import Any

import psycopg

from inference_events.store.database import Reader, Row, Rows
from inference_events.store.statements import first_word, replace_parameters

_REACHES_THE_SERVER = """
    SELECT bool_or(pg_has_role(oid, 'USAGE')), bool_or(rolname = current_user AND rolsuper)
    FROM pg_roles WHERE rolname = current_user AND rolsuper OR rolname IN (
        'pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')"""
# The path is pinned first, since its "$user" would come to mean the other role.
_BECOME_A_READER = """
    SELECT set_config('search_path', coalesce((
        SELECT string_agg(quote_ident(name), ',') FROM unnest(current_schemas(false)) name
    ), ''), true), set_config('role', rolname, true)
    FROM pg_roles WHERE rolname = 'pg_read_all_data'"""
_WARNING = (
    "this Postgres role can reach the server's files, and a query cannot be kept from that for "
    "certain. Run SQL that you did not write as a role that may only read the views "
    "(docs/team.md has the grants)."
)
_DEFINITION = """
    SELECT 'CREATE VIEW v AS ' || pg_get_viewdef(oid) FROM pg_class
    WHERE oid = to_regclass(%s) AND relkind = 'v'"""


class PostgresReader(Reader):
    dialect = "postgres"

    def __init__(
        self,
        connection: psycopg.Connection[Any],
        settings: str,
        refusal: Callable[[psycopg.Error], Exception],
    ) -> None:
        self._connection, self._refusal, self._numbers = connection, refusal, count()
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        connection.read_only = True
        connection.execute(settings)
        [(reaches_files, is_superuser)] = connection.execute(_REACHES_THE_SERVER)
        if is_superuser:
            connection.execute(_BECOME_A_READER)
        # A query could take the rights back with `set_config`.
        self.warning = _WARNING if reaches_files else None

    @contextmanager
    def select(self, sql: str, parameters: Mapping[str, object]) -> Iterator[Rows]:
        values: list[object] = []

        def bind(name: str) -> str:
            # Each use is a parameter of its own, so that each takes its type from its place.
            values.append(parameters[name])
            return f"${len(values)}"

        try:
            with self._run(replace_parameters(sql, bind), values) as cursor:
                yield [column.name for column in cursor.description or ()], iter(cursor)
        except psycopg.Error as error:
            raise self._refusal(error) from None

    def columns(self, sql: str, parameters: Mapping[str, object]) -> list[str]:
        with self._connection.transaction(), self.select(sql, parameters) as (names, _):
            return names

    def definition(self, name: str) -> str | None:
        return next((str(sql) for (sql,) in self._connection.execute(_DEFINITION, [name])), None)

    def _run(self, sql: str, values: list[object]) -> psycopg.Cursor[Row]:
        """A cursor on the server streams its rows, but takes queries alone."""
        if first_word(sql) in ("explain", "show"):
            with self._connection.pipeline():  # There the text cannot hold a second statement.
                return psycopg.RawCursor(self._connection).execute(sql, values)
        cursor = psycopg.RawServerCursor(self._connection, f"query{next(self._numbers)}")
        cursor.itersize = 5000
        return cursor.execute(sql, values, binary=False)
